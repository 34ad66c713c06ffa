"""What `compare` runs, and how it runs it under a time limit."""

import contextlib
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib.externals.loky import ProcessPoolExecutor

from ..api.pipeline import discover
from ..errors import without_warnings
from ..plugin.builtin import builtin_pc, tests_run
from ..results.distances import read_marks
from ..table.intake import read_table

BUILT_IN = "causal-learn"
Method = str | Mapping[str, Any] | Callable[[pd.DataFrame], Any]

_WARM_UP_ROWS, _WARM_UP_COLUMNS = 300, 6


class Run(NamedTuple):
    marks: np.ndarray  # in the order of the table's columns
    seconds: float
    n_tests: float


def run_method(method: Method, frame: pd.DataFrame, alpha: float, groups: Any) -> Run:
    if callable(method):
        started, graph = time.perf_counter(), method(frame.copy())
        seconds = time.perf_counter() - started
    else:
        if isinstance(method, str):
            method = {"algorithm" if method == BUILT_IN else "indep_test": method}
        options: dict[str, Any] = dict(method)
        alpha = options.pop("alpha", alpha)
        if options.pop("algorithm", None) == BUILT_IN:
            graph, seconds = _run_built_in(frame, alpha, options)
        else:
            if options.get("indep_test", "auto") in ("auto", "gee", "glmm"):
                options.setdefault("groups", groups)
            options["show_progress"] = False
            with without_warnings():
                graph = discover(frame, alpha, **options)
            seconds = graph.seconds
    names, marks = read_marks(graph)
    if names is not None and set(map(str, names)) == set(map(str, frame.columns)):
        order = pd.Index(map(str, names)).get_indexer(list(map(str, frame.columns)))
        marks = marks[np.ix_(order, order)]
    if len(marks) != frame.shape[1]:
        raise ValueError(f"The method returned {len(marks)} variables, and the table has {frame.shape[1]}.")
    return Run(marks.astype(np.int8), seconds, getattr(graph, "n_tests", None) or tests_run(graph))


def _run_built_in(frame: pd.DataFrame, alpha: float, options: dict[str, Any]) -> tuple[Any, float]:
    """With text coded as numbers, and the best of its tests for the table, unless one is named."""
    table = read_table(frame, "types", types=options.pop("types", None))
    suited = "gsq" if table.levels.all() else "mv_fisherz" if table.missing.any() else "fisherz"
    coded = pd.DataFrame(table.numbers(), columns=frame.columns)
    started = time.perf_counter()
    return builtin_pc(coded, alpha, **{"indep_test": suited, **options}), time.perf_counter() - started


def warm_up(method: Method, frame: pd.DataFrame, alpha: float, groups: Any) -> None:
    """Run on a corner of the table, so that compiling and loading are not timed."""
    rows = np.unique(np.linspace(0, len(frame) - 1, _WARM_UP_ROWS).astype(int))
    if isinstance(method, Mapping):
        method = {option: value for option, value in method.items() if option not in ("knowledge", "types")}
    with contextlib.suppress(Exception):  # the real run reports any fault
        run_method(
            method, frame.iloc[rows, :_WARM_UP_COLUMNS], alpha, None if groups is None else groups[rows]
        )


def _ready() -> None:
    """Sending this to a worker makes it import the package."""


class Worker:
    """A process that can be stopped, since a peer's search cannot be asked to. With no limit, there is none."""

    def __init__(self, time_limit: float | None) -> None:
        self.time_limit = time_limit
        self._pool: Any = None

    def call(self, function: Callable[..., Any], *arguments: Any, grace: float = 0.0) -> Any:
        """The function's result. Raises `TimeoutError` past the limit."""
        if self.time_limit is None:
            return function(*arguments)
        if self._pool is None:
            self._pool = ProcessPoolExecutor(max_workers=1)
            self._pool.submit(_ready).result()  # its start and imports are not on the clock
        try:
            return self._pool.submit(function, *arguments).result(self.time_limit + grace)
        except TimeoutError:
            self.close()
            raise

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None
