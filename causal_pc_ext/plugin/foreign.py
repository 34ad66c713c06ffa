"""causal-learn's tests, and plain callables, as ours."""

import inspect
import math
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from causallearn.utils import cit

from ..ci.base import UNTESTABLE, IndependenceTest, Outcome
from ..ci.catalog import CATALOG
from ..ci.family import Family, Setup
from ..errors import DataError, check_choice, listing
from ..table.limits import FEWEST_SHARED_ROWS
from .registry import PluginTest, refuse_cache

# These treat x and y differently, or draw random numbers, and no option of theirs refers to a column.
_KERNEL_TESTS = {"kci": cit.KCI_CInd, "fastkci": cit.FastKCI_CInd, "rcit": cit.RCIT_CInd}
_OTHER_BUILT_IN = ("mv_fisherz", "d_separation")


def resolve_test(indep_test: Any) -> Family:
    """The family of whatever was passed as `indep_test`."""
    if isinstance(indep_test, Family):
        return indep_test
    if isinstance(indep_test, str):
        check_choice("test", indep_test, [*CATALOG, *_KERNEL_TESTS, *_OTHER_BUILT_IN, *cit._custom_ci_tests])
        if indep_test in CATALOG:
            return CATALOG[indep_test]
        if indep_test in (*_KERNEL_TESTS, "mv_fisherz"):
            own = (
                inspect.signature(_KERNEL_TESTS[indep_test]).parameters if indep_test in _KERNEL_TESTS else ()
            )
            return Family(indep_test, partial(_on_searched, indep_test), "numbers", (*own, "cache_path"))
        return Family(
            indep_test,
            partial(_on_whole, indep_test),
            "types",
            takes_other_options=True,
            may_ignore_data=True,
        )
    if isinstance(indep_test, type) or not callable(indep_test):
        raise TypeError(
            f"indep_test takes a name, a CIT_Base instance or a function (x, y, condition_set) -> p; "
            f"got {indep_test!r}."
        )
    name = getattr(indep_test, "method", None) or getattr(indep_test, "__name__", type(indep_test).__name__)
    return Family(
        str(name), partial(_from_callable, indep_test), "types", takes_matrix=True, may_ignore_data=True
    )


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


def _on_searched(name: str, setup: Setup, /, **options: Any) -> ForeignTest:
    refuse_cache(options.get("cache_path"))
    values = np.array(setup.table.numbers(), dtype=float)
    test = (
        _OnSharedRows(name, values, options)
        if setup.table.missing.any()
        else cit.CIT(values, name, **options)
    )
    return ForeignTest(test, np.arange(len(setup.table)), setup.seed)


def _on_whole(name: str, setup: Setup, /, **options: Any) -> ForeignTest:
    refuse_cache(options.get("cache_path"))
    return ForeignTest(cit.CIT(np.array(setup.whole.numbers()), name, **options), setup.columns, setup.seed)


def _from_callable(function: Callable[..., Any], setup: Setup) -> ForeignTest:
    if getattr(function, "num_features", len(setup.whole)) != len(setup.whole):
        raise DataError(
            f"The test was built on other columns than {listing(setup.whole.names)}. Pass the same table."
        )
    return ForeignTest(function, setup.columns, setup.seed)


def runs_on_our_kernels(test: Any) -> bool:
    """Whether a causal-learn test object is one that we have a compiled equal of."""
    return type(test) in (cit.FisherZ, cit.Chisq_or_Gsq)
