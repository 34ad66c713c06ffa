"""causal-learn's tests, and plain callables, as ours."""

import difflib
import inspect
import math
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from causallearn.utils import cit

from ..ci.base import UNTESTABLE, IndependenceTest, Outcome
from ..ci.catalog import ALL_TESTS, Entry
from ..data.limits import FEWEST_SHARED_ROWS
from ..data.table import Table
from ..errors import DataError, listing, unknown
from .registry import PluginTest, refuse_cache

# These treat x and y differently, or draw random numbers, and no option of theirs refers to a column.
_KERNEL_TESTS = ("kci", "fastkci", "rcit")
_OTHER_BUILT_IN = ("mv_fisherz", "d_separation")


def resolve_test(indep_test: Any) -> tuple[str, Entry | None]:
    """The name and the catalogue entry of whatever was passed as `indep_test`. "auto" has no entry yet."""
    if isinstance(indep_test, str):
        if indep_test == "auto" or indep_test in ALL_TESTS:
            return indep_test, ALL_TESTS.get(indep_test)
        known = ["auto", *ALL_TESTS, *_KERNEL_TESTS, *_OTHER_BUILT_IN, *cit._custom_ci_tests]
        if indep_test not in known:
            raise ValueError(unknown("test", indep_test, known))
        reads: Any = "numbers" if indep_test in (*_KERNEL_TESTS, "mv_fisherz") else "types"
        return indep_test, Entry(partial(_by_name, name=indep_test), reads, may_ignore_data=reads == "types")
    if isinstance(indep_test, type) or not callable(indep_test):
        raise TypeError(
            f"indep_test takes a name, a CIT_Base instance or a function (x, y, condition_set) -> p; "
            f"got {indep_test!r}."
        )
    name = getattr(indep_test, "method", None) or getattr(indep_test, "__name__", type(indep_test).__name__)
    build = partial(_from_callable, function=indep_test)
    return str(name), Entry(build, "types", takes_matrix=True, may_ignore_data=True)


class ForeignTest(IndependenceTest):
    """Calls `function` with its own column numbers, and with NumPy's global generator seeded."""

    def __init__(self, function: Callable[..., Any], columns: np.ndarray, seed: int) -> None:
        self.function, self.columns, self.seed = function, columns.tolist(), seed

    def __call__(self, x: int, y: int, given: tuple[int, ...]) -> Outcome:
        question = (self.columns[x], self.columns[y], tuple([self.columns[z] for z in given]))
        if isinstance(self.function, PluginTest):
            return self.function.problem.ask(*question)
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed(zlib.crc32(np.array([self.seed, x, y, *given]).tobytes()))  # noqa: NPY002
        try:
            p_value = float(self.function(*question))
        except np.linalg.LinAlgError:
            return UNTESTABLE
        finally:
            np.random.set_state(state)  # noqa: NPY002
        if math.isnan(p_value):
            return UNTESTABLE
        if not -1e-6 < p_value < 1 + 1e-6:
            raise ValueError(
                f"The test returned {p_value} for {question}. It must return a p-value, from 0 to 1."
            )
        rows = len(self.function.shared(*question)) if isinstance(self.function, _OnSharedRows) else 0
        return Outcome(math.log(min(p_value, 1.0)) if p_value > 0 else -math.inf, rows=rows)


class _OnSharedRows:
    """One of causal-learn's tests, run on the rows where the columns in question are all observed."""

    def __init__(self, name: str, values: np.ndarray, options: dict[str, Any]) -> None:
        self.name, self.values, self.options = name, values, options

    def shared(self, x: int, y: int, given: tuple[int, ...]) -> np.ndarray:
        chosen = self.values[:, [x, y, *given]]
        return chosen[~np.isnan(chosen).any(axis=1)]

    def __call__(self, x: int, y: int, given: tuple[int, ...]) -> float:
        chosen = self.shared(x, y, given)
        if len(chosen) < FEWEST_SHARED_ROWS + len(given):
            return math.nan
        return float(cit.CIT(chosen, self.name, **self.options)(0, 1, range(2, 2 + len(given))))


def _by_name(
    table: Table,
    whole: Table,
    searched: np.ndarray,
    seed: int,
    other_options: Sequence[str],
    name: str,
    **options: Any,
) -> ForeignTest:
    refuse_cache(options.get("cache_path"))
    _check_options(name, options, other_options)
    if name in (*_KERNEL_TESTS, "mv_fisherz"):
        values, columns = np.array(table.numbers(), dtype=float), np.arange(len(table))
        if table.missing.any():
            return ForeignTest(_OnSharedRows(name, values, options), columns, seed)
    else:
        values, columns = np.array(whole.numbers()), searched
    return ForeignTest(cit.CIT(values, name, **options), columns, seed)


def _check_options(name: str, options: dict[str, Any], ours: Sequence[str]) -> None:
    """causal-learn's tests swallow unknown keywords, and a misspelt `knowledge` must not go unnoticed."""
    kernels = {"kci": cit.KCI_CInd, "fastkci": cit.FastKCI_CInd, "rcit": cit.RCIT_CInd}
    own = list(inspect.signature(kernels[name]).parameters) if name in kernels else []
    for option in options:
        is_wrong = (
            option not in own
            if name in (*kernels, "mv_fisherz")
            else difflib.get_close_matches(option, ours, cutoff=0.8)
        )
        if is_wrong:
            raise ValueError(unknown(f"option for the test {name!r},", option, [*own, *ours]))


def _from_callable(
    table: Table, whole: Table, searched: np.ndarray, seed: int, function: Callable[..., Any]
) -> ForeignTest:
    if getattr(function, "num_features", len(whole)) != len(whole):
        raise DataError(
            f"The test was built on other columns than {listing(whole.names)}. Pass the same table."
        )
    return ForeignTest(function, searched, seed)


def runs_on_our_kernels(test: Any) -> bool:
    """Whether a causal-learn test object is one that we have a compiled equal of."""
    return type(test) in (cit.FisherZ, cit.Chisq_or_Gsq)
