"""What `compare` runs."""

import contextlib
import inspect
import math
import time
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy import networkx as nx

from ..api.options import as_knowledge
from ..api.pipeline import discover
from ..ci.catalog import OUR_FAMILIES
from ..errors import check_choice, without_warnings
from ..graph.marks import CIRCLE
from ..plugin.builtin import builtin_fci, builtin_pc, check_builtin_options, tests_run
from ..plugin.foreign import resolve_test
from ..plugin.graphs import to_background_knowledge
from ..results.any_graph import read_marks
from ..results.discovery import Discovery
from ..table.cells import column_names
from ..table.intake import read_table
from ..table.matrix import Correlation

BUILT_IN = "causal-learn"
MethodSpec = str | Mapping[str, Any] | Callable[..., Any]

_WARM_UP_ROWS, _WARM_UP_COLUMNS = 300, 6


class Run(NamedTuple):
    readings: list[np.ndarray]  # of its marks, in the order of the table's columns
    seconds: float
    n_tests: float
    all_untestable: bool


class Method(NamedTuple):
    algorithm: Any  # None for ours, BUILT_IN, or the user's function
    options: dict[str, Any]

    @property
    def is_bound_to_one_table(self) -> bool:
        return callable(self.options.get("indep_test")) or not self.options.keys().isdisjoint(
            ("matrix", "true_dag")
        )

    def gives_pag(self, marks: np.ndarray) -> bool:
        return bool(self.options.get("hidden") or (marks == CIRCLE).any())

    @property
    def has_knowledge(self) -> bool:
        return any(self.options.get(name) is not None for name in ("knowledge", "background_knowledge"))

    def reordered(self, order: np.ndarray) -> Method:
        """For the same table with its columns in this order."""
        if callable(self.algorithm):
            return self
        return self._replace(
            options={name: _reordered(name, value, order) for name, value in self.options.items()}
        )

    def run(self, frame: pd.DataFrame, groups: Any) -> Run:
        if callable(self.algorithm):
            started, graph = time.perf_counter(), self.algorithm(frame.copy(), **self.options)
            seconds, readings = time.perf_counter() - started, _marks_by_column(graph, list(frame.columns))
        else:
            options = dict(self.options)
            test = options.get("indep_test", "auto" if self.algorithm is None else None)
            if test in ("auto", "gee", "glmm"):
                options.setdefault("groups", groups)
            with without_warnings():
                graph, seconds = (_run_ours if self.algorithm is None else _run_built_in)(frame, options)
            readings = [read_marks(graph)._replace(names=None).among(list(frame.columns))]
        return Run(
            [marks.astype(np.int8) for marks in readings],
            seconds,
            getattr(graph, "n_tests", None) or tests_run(graph),
            isinstance(graph, Discovery) and 0 < len(graph.untestable) == math.comb(frame.shape[1], 2),
        )

    def warm_up(self, frame: pd.DataFrame, groups: Any) -> None:
        """Run on a corner of the table, so that compiling and loading are not timed."""
        rows = np.unique(np.linspace(0, len(frame) - 1, _WARM_UP_ROWS).astype(int))
        of_whole_table = ("knowledge", "background_knowledge", "types", "node_names", "groups")
        options = {name: value for name, value in self.options.items() if name not in of_whole_table}
        if self.is_bound_to_one_table:
            options = {"alpha": options["alpha"]}
        with contextlib.suppress(Exception):  # the real run reports any fault
            self._replace(options=options).run(
                frame.iloc[rows, :_WARM_UP_COLUMNS], None if groups is None else groups[rows]
            )


def as_method(spec: MethodSpec, alpha: float, shared: Mapping[str, Any]) -> Method:
    """Its own options come before the `shared` ones."""
    if callable(spec):
        return Method(spec, _taken_by(spec, shared))
    if isinstance(spec, str):
        spec = {"algorithm" if spec == BUILT_IN else "indep_test": spec}
    options = {"alpha": alpha, **shared, **spec}
    algorithm = options.pop("algorithm", None)
    if algorithm is not None:
        check_choice("algorithm", algorithm, [BUILT_IN])
        check_builtin_options(
            options.get("indep_test", "fisherz"), options, also=("knowledge", "types", "hidden")
        )
    else:
        resolve_test(options.get("indep_test", "auto"))  # now, and not after the other methods have run
    return Method(algorithm, options)


def _taken_by(function: Callable[..., Any], shared: Mapping[str, Any]) -> dict[str, Any]:
    """The options that it has a parameter for, or takes among any keywords, and that no `partial` has set."""
    parameters = inspect.signature(function).parameters if shared else {}
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
    own = {name.removeprefix("background_") for name in getattr(function, "keywords", ())}
    return {
        name: value for name, value in shared.items() if (takes_any or name in parameters) and name not in own
    }


def _reordered(option: str, value: Any, order: np.ndarray) -> Any:
    """The options that count in column positions must follow their columns."""
    is_by_name = option == "types" and isinstance(value, pd.Series)
    if option in ("types", "node_names") and np.ndim(value) == 1 and not is_by_name:
        return [list(value)[column] for column in order]
    if option == "indep_test" and callable(value):
        return lambda x, y, given: value(int(order[x]), int(order[y]), tuple(order[list(given)].tolist()))
    if option == "true_dag":
        return nx.relabel_nodes(value, dict(zip(order.tolist(), range(len(order)), strict=True)))
    if option == "matrix" and isinstance(value, Correlation):
        return Correlation(
            _reordered(option, value.matrix if value.names is None else value.to_frame(), order),
            value.n_samples,
        )
    if option == "matrix":
        return (
            value.iloc[order, order]
            if isinstance(value, pd.DataFrame)
            else np.asarray(value)[np.ix_(order, order)]
        )
    return value


def _marks_by_column(graph: Any, columns: list[Hashable]) -> list[np.ndarray]:
    """By name, or by position if the function numbered the columns. Both are possible if those are X1, X2, …."""
    found, readings = read_marks(graph), []
    own = set(map(str, found.names or ()))
    for labels in (columns, range(len(columns)), column_names(None, len(columns))):
        if own == set(map(str, labels)) or (not found.names_all and own <= set(map(str, labels))):
            readings.append(found.among(labels))
    return readings or [found.among(columns)]


def _run_ours(frame: pd.DataFrame, options: dict[str, Any]) -> tuple[Any, float]:
    options["show_progress"] = False
    result = discover(frame, **options)
    return result, result.seconds


def _run_built_in(frame: pd.DataFrame, options: dict[str, Any]) -> tuple[Any, float]:
    """With text coded as numbers, and the best of its tests for the table, unless one is named."""
    table = read_table(frame, "types", types=options.pop("types", None))
    options.setdefault(
        "indep_test", "gsq" if table.levels.all() else "mv_fisherz" if table.missing.any() else "fisherz"
    )
    family = resolve_test(options["indep_test"])
    if family in OUR_FAMILIES and family.reads == "types":
        # The array has lost the types. The test is left to infer again which codes are grades.
        options["types"] = [
            None if inferred else kind
            for kind, inferred in zip(table.types, table.maybe_ordered, strict=True)
        ]
    if (knowledge := options.pop("knowledge", None)) is not None:
        names = options.get("node_names") or table.names
        known = as_knowledge(knowledge, names)
        known.about(names)  # causal-learn would pass over a misspelt name
        options.setdefault("background_knowledge", to_background_knowledge(known))
    coded = pd.DataFrame(table.numbers(), columns=frame.columns)
    search, started = builtin_fci if options.pop("hidden", False) else builtin_pc, time.perf_counter()
    return search(coded, **options), time.perf_counter() - started
