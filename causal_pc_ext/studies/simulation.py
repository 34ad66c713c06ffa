"""Random networks, and data drawn from them."""

import inspect
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError, check_choice, check_count
from ..graph.pag import pag_of_dag
from ..graph.pdag import is_dag, topological_order
from ..results.any_graph import HasMarks, NamedMarks, named_marks, read_marks
from ..results.distances import cpdag
from . import realistic
from .models import MODELS

_KINDS: dict[str, Any] = {**MODELS, **realistic.FAMILIES}


@dataclass(frozen=True, repr=False)
class Simulation(HasMarks):
    """A table and the network that made it. In `weights` and `dag`, `.loc[a, b]` is about a → b.

    Those two, and `cpdag`, have the `hidden` variables too. `data` and `pag` do not.
    """

    data: pd.DataFrame
    weights: pd.DataFrame
    groups: np.ndarray | None = None  # the cluster of each row, for "clustered" data
    latent: pd.DataFrame | None = None  # the data before their margins were changed, for a "copula"
    hidden: tuple[Hashable, ...] = ()

    @property
    def dag(self) -> pd.DataFrame:
        return self.weights != 0

    @cached_property
    def cpdag(self) -> pd.DataFrame:
        """The best that any method can recover from the data alone, if no variable is hidden."""
        return cpdag(self.dag)

    @cached_property
    def pag(self) -> pd.DataFrame:
        """The best that a method can recover if it allows for hidden causes, like `Discovery.marks`."""
        return named_marks(self._pag_marks, list(self.data.columns))

    @cached_property
    def _pag_marks(self) -> np.ndarray:
        return pag_of_dag(self.dag.to_numpy(), self.weights.columns.get_indexer(self.data.columns))

    def _by_column(self, beside_pag: bool) -> NamedMarks:
        if self.hidden or beside_pag:
            return NamedMarks(list(self.data.columns), self._pag_marks)
        return read_marks(self.cpdag)

    def __repr__(self) -> str:
        n_rows, n_columns = self.data.shape
        hidden = f" and {len(self.hidden)} hidden" * bool(self.hidden)
        return (
            f"Simulation({n_rows:,} rows, {n_columns} variables{hidden}, {self.dag.to_numpy().sum()} edges)"
        )


def simulate(
    n_variables: int = 20,
    n_samples: int = 1000,
    neighbours: float = 3.0,
    *,
    kind: str = "gaussian",
    graph: str | pd.DataFrame = "random",
    hidden: int | Iterable[Hashable] = 0,
    random_state: int = 0,
    **options: Any,
) -> Simulation:
    """Draw a random DAG and a table from it, with the columns in random order.

    Parameters
    ----------
    neighbours : float
        The mean number of neighbours of a variable.
    kind : str
        The model, each with options of its own (see `studies.models`): "gaussian", "nonlinear", "copula",
        "mixed", "categorical" or "clustered". Weights are uniform on ±[0.1, 1], and positive for "copula".
        Tables that look like real ones have weights on ±[0.25, 0.8]: "normal", "skewed", "clinic", "curved",
        "curved_clinic", "interactions", "survey" and "outliers".
    graph : "random", "hubs" or a DataFrame
        Every forward pair is equally likely, or well-connected variables attract more children. Or give
        the weights, as in `Simulation.weights`, in place of `n_variables` and `neighbours`.
    hidden : int or list of names
        Leave so many of the variables out of the table, drawn among those with two children or more; or these.

    Returns
    -------
    Simulation

    References
    ----------
    Tsagris (2019). Bayesian network learning with the PC algorithm: an improved and correct variation.

    Examples
    --------
    >>> cpx.simulate(5, 100, kind="clinic").data.shape
    (100, 5)
    """
    check_choice("kind", kind, _KINDS)
    for option in options:
        check_choice(
            f"option for {kind!r} data,", option, list(inspect.signature(_KINDS[kind]).parameters)[3:]
        )
    if n_variables < 2 or n_samples < 1 or neighbours < 0:
        raise ValueError("simulate needs at least 2 variables and 1 row, and neighbours of 0 or more.")
    rng = np.random.default_rng(random_state)
    if isinstance(graph, pd.DataFrame):
        graph = _rows_like_columns(graph)
        if not is_dag(graph.to_numpy() != 0):
            raise DataError("graph has a cycle. Pass the weights of a DAG, with .loc[a, b] for a → b.")
        names, causal_order = list(graph.columns), topological_order(graph.to_numpy() != 0)
        weights, order = (
            graph.to_numpy(dtype=float)[np.ix_(causal_order, causal_order)],
            np.argsort(causal_order),
        )
    else:
        check_choice("graph", graph, _GRAPHS)
        dag = _GRAPHS[graph](n_variables, neighbours, rng)
        signs = 1.0 if kind == "copula" else rng.choice([-1.0, 1.0], dag.shape)
        sizes = rng.uniform(*(realistic.WEIGHTS if kind in realistic.FAMILIES else (0.1, 1.0)), dag.shape)
        weights, order = dag * sizes * signs, rng.permutation(n_variables)
        names = [f"X{number}" for number in range(1, n_variables + 1)]
    drawn = _KINDS[kind](weights, n_samples, rng, **options)

    network = pd.DataFrame(weights[np.ix_(order, order)], names, names)
    left_out = _hidden_variables(network != 0, hidden, rng)

    def shown(columns: Any) -> pd.DataFrame:
        return pd.DataFrame(columns).iloc[:, order].set_axis(names, axis=1).drop(columns=left_out)

    latent = None if drawn.latent is None else shown(drawn.latent)
    return Simulation(shown(drawn.columns), network, drawn.groups, latent, tuple(left_out))


def _hidden_variables(dag: pd.DataFrame, hidden: Any, rng: np.random.Generator) -> list[Hashable]:
    if isinstance(hidden, Iterable):
        chosen = [hidden] if isinstance(hidden, str) else list(hidden)
        for name in chosen:
            check_choice("hidden variable", name, list(dag))
    else:
        check_count("hidden", hidden)
        common_causes = dag.index[dag.sum(axis=1) >= 2]
        if hidden > len(common_causes):
            raise DataError(
                f"hidden={hidden} needs as many variables with two children, and this graph has "
                f"{len(common_causes)}. Hide fewer, or ask for more variables or neighbours."
            )
        chosen = list(common_causes[rng.permutation(len(common_causes))[:hidden]])
    return [name for name in dag if name in chosen]


def _rows_like_columns(weights: pd.DataFrame) -> pd.DataFrame:
    """Rows are matched by name. Those that are merely numbered are taken in order."""
    if weights.columns.is_unique and len(weights) == weights.shape[1]:
        if set(weights.index) == set(weights.columns):
            return weights.loc[weights.columns]
        if weights.index.equals(pd.RangeIndex(len(weights))):
            return weights
    raise DataError(
        "graph needs one row and one column for each variable, with the same names: .loc[a, b] is a → b."
    )


def _random_dag(size: int, neighbours: float, rng: np.random.Generator) -> np.ndarray:
    return np.triu(rng.random((size, size)) < neighbours / (size - 1), 1)


def _dag_with_hubs(size: int, neighbours: float, rng: np.random.Generator) -> np.ndarray:
    """Preferential attachment: a new variable picks its parents in proportion to their degree."""
    dag, pull = np.zeros((size, size), dtype=bool), np.ones(size)
    for child in range(1, size):
        count = min(child, int(neighbours / 2 + rng.random()))
        parents = rng.choice(child, count, replace=False, p=pull[:child] / pull[:child].sum())
        dag[parents, child] = True
        pull[parents] += 1
        pull[child] += max(count - 1, 0)
    return dag


_GRAPHS = {"random": _random_dag, "hubs": _dag_with_hubs}
