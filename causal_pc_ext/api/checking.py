"""`check`, for a graph from anywhere."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError, is_slip, listing, unknown, warn
from ..graph.ancestral import Mag, mag_of
from ..graph.distances import validity
from ..graph.marks import ARROW, CIRCLE, NO_EDGE
from ..graph.pag import is_pag, mag_within
from ..interrupts import interruptible
from ..questions.fit import check_checkable, check_fit
from ..results.answers import AnsweringGraph
from ..results.any_graph import named_marks, read_marks
from ..table.frames import as_pandas
from .options import Options

_OPTIONS = {"node_names", "types", "groups", "n_jobs", "random_state", "show_progress"}


@interruptible
def check(
    graph: Any, data: Any, alpha: float = 0.01, indep_test: Any = "auto", **options: Any
) -> pd.DataFrame:
    """Test the independences that a graph implies.

    Each variable is tested against each earlier one that it has no edge to, given its parents. So the check can
    find a missing edge or a wrong collider, but never a needless edge.

    Parameters
    ----------
    graph : any that `shd` takes, or a list of (cause, effect)
        A DAG, a CPDAG or a PAG. Its variables that the table lacks are taken as hidden.
    data : any that `discover` takes
        Columns that are not in the graph are left out.
    alpha : float
        The chance that a true graph has any violation, by Holm's correction.
    indep_test, **options
        As in `discover`: `types`, `groups` and the test's own.

    Returns
    -------
    DataFrame
        A row for each independence, the worst first: `x`, `y`, `given`, its `p_value`, whether it is `violated`,
        the `adjusted_p` that decides that, and for the first 1000 the `strength` of the dependence.

    References
    ----------
    Textor et al. (2016). Robust causal inference using directed acyclic graphs: the R package 'dagitty'.

    Examples
    --------
    >>> data = cpx.simulate(4, 1000, 2, random_state=1).data
    >>> cpx.check([("X2", "X1"), ("X4", "X1"), ("X3", "X2")], data).violated.tolist()
    [False, False, False]
    """
    checked = Options.of(alpha, indep_test, options)
    for option in options.keys() - _OPTIONS - checked.test_options.keys():
        raise ValueError(f"check searches for no graph, so it takes no {option}. Leave it out.")
    if isinstance(graph, AnsweringGraph):
        graph = named_marks(graph._member().marked().renumbered(graph._nodes.column_of).marks(), graph.names)
    if isinstance(graph, list) and all(isinstance(pair, tuple) and len(pair) == 2 for pair in graph):
        graph = pd.DataFrame(graph, columns=["cause", "effect"])
    names, marks, _ = read_marks(graph)
    check_checkable(len(marks), alpha)
    data = as_pandas(data)
    if names is not None:
        data, checked = _without_unused(data, [str(name) for name in names], checked)
    table = checked.read(data)
    position = {str(name): node for node, name in enumerate(table.names if names is None else names)}
    if len(position) != len(marks):
        raise DataError(
            f"The graph has {len(marks)} variables and the table {len(table)}. Give the graph names."
        )
    problem = checked.problem(table, np.flatnonzero([str(name) in position for name in table.names]))
    observed = [position[str(name)] for name in problem.nodes.names]
    order = observed + sorted(set(range(len(marks))) - set(observed))
    return check_fit(
        problem, _as_mag(marks[np.ix_(order, order)], len(observed)), alpha, (), checked.show_progress
    )


def _without_unused(data: Any, wanted: list[str], options: Options) -> tuple[Any, Options]:
    """A DataFrame's other columns are not even read, since they may be identifiers or free text."""
    is_by_name = (
        isinstance(data, pd.DataFrame) and options.node_names is None and not isinstance(options.types, list)
    )
    columns = [str(name) for name in (data.columns if is_by_name else options.read(data).names)]
    groups = {str(options.groups)} if np.ndim(options.groups) == 0 else set()
    hidden, unused = sorted(set(wanted) - set(columns)), sorted(set(columns) - set(wanted) - groups)
    for name in hidden:
        if any(is_slip(name, column) for column in unused) or len(hidden) == len(wanted):
            raise DataError(unknown("variable in the graph,", name, columns))
    if hidden:
        warn(f"The table has no {listing(hidden)}, so the graph is checked with those as hidden variables.")
    if unused:
        warn(
            f"The graph has no {listing(unused)}, so those columns are not checked. Add them to it, or drop them."
        )
    if isinstance(options.types, dict):
        options = replace(
            options, types={name: kind for name, kind in options.types.items() if str(name) not in unused}
        )
    return data.loc[:, ~np.isin(columns, unused)] if is_by_name else data, options


def _as_mag(marks: np.ndarray, n_observed: int) -> Mag:
    """Among the first nodes. An edge with two heads is a hidden cause."""
    if (mag := mag_within(marks)) is None:
        raise DataError(
            "The graph has a directed cycle, so it implies nothing that can be checked. Remove an arrow."
        )
    if (marks == CIRCLE).any():
        is_valid = is_pag(marks, has_knowledge=True)
    else:
        one_headed = np.where((marks == ARROW) & (marks.T == ARROW), NO_EDGE, marks)
        is_valid = validity(one_headed)["valid"]
    if not is_valid:
        raise DataError("No DAG has the graph's colliders and no others. Direct its undirected edges.")
    return mag_of(mag.with_hidden_causes(), np.arange(n_observed))
