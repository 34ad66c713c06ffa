"""causal-learn's tests, and plain callables, as ours."""

import inspect
import math
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
lazy import joblib
lazy from causallearn.utils import cit

from ..ci.base import UNTESTABLE, IndependenceTest, Outcome
from ..ci.catalog import CATALOG
from ..ci.family import Family, Setup
from ..errors import DataError, check_choice, listing
from ..seeding import seeded
from ..table.limits import FEWEST_SHARED_ROWS
from .registry import users_tests
lazy from .graphs import CausalGraph
lazy from .test import PluginTest

# These treat x and y differently, or draw random numbers, and no option of theirs refers to a column.
_KERNEL_TESTS = {"kci": "KCI_CInd", "fastkci": "FastKCI_CInd", "rcit": "RCIT_CInd"}


def resolve_test(indep_test: Any) -> Family:
    """The family of whatever was passed as `indep_test`."""
    if isinstance(indep_test, Family):
        return indep_test
    if isinstance(indep_test, str):
        return _by_name(indep_test)
    if isinstance(indep_test, type) or not callable(indep_test):
        raise TypeError(
            f"indep_test takes a name, a CIT_Base instance or a function (x, y, condition_set) -> p; "
            f"got {indep_test!r}."
        )
    name = getattr(indep_test, "method", None) or getattr(indep_test, "__name__", type(indep_test).__name__)
    return Family(
        str(name), partial(_from_callable, indep_test), "types", takes_matrix=True, may_ignore_data=True
    )


def _by_name(name: str) -> Family:
    """As in causal-learn, a test that the user registered comes before any other of that name."""
    if name in CATALOG and name not in users_tests():
        return CATALOG[name]
    registered = {"d_separation": cit.D_Separation} | users_tests()
    check_choice("test", name, [*CATALOG, *_KERNEL_TESTS, *registered])
    if name in registered:
        _, *parameters = inspect.signature(registered[name]).parameters.values()
        own = tuple(each.name for each in parameters if each.kind != each.VAR_KEYWORD)
        build = partial(_registered, registered[name], own)
        return Family(
            name,
            build,
            "types",
            own,
            takes_other_options=True,
            takes_groups="groups" in own,
            may_ignore_data=True,
        )
    options = tuple(inspect.signature(getattr(cit, _KERNEL_TESTS[name])).parameters)
    return Family(name, partial(_kernel_test, name), options=options, sees_any_shape=True)


class ForeignTest(IndependenceTest):
    """Calls `function` with its own column numbers."""

    def __init__(self, function: Callable[..., Any], columns: np.ndarray, seed: int) -> None:
        self.function, self.columns, self.seed = function, columns.tolist(), seed

    def __call__(self, x: int, y: int, given: tuple[int, ...]) -> Outcome:
        question = (self.columns[x], self.columns[y], tuple([self.columns[z] for z in given]))
        if isinstance(self.function, PluginTest):
            return self.function.problem.ask(*question)
        try:
            with seeded(zlib.crc32(np.array([self.seed, x, y, *given]).tobytes())):
                answer = self.function(*question)
        except np.linalg.LinAlgError:
            return UNTESTABLE
        if answer is None or np.size(answer) != 1:
            raise TypeError(f"The test returned {answer!r} for {question}. It must return one p-value.")
        p_value = float(np.ravel(answer)[0])
        if math.isnan(p_value):
            return UNTESTABLE
        if not -1e-6 < p_value < 1 + 1e-6:
            raise ValueError(
                f"The test returned {p_value} for {question}. It must return a p-value, from 0 to 1."
            )
        rows = len(self.function.shared(*question)) if isinstance(self.function, _OnSharedRows) else 0
        return Outcome(math.log(min(p_value, 1.0)) if p_value > 0 else -math.inf, rows=rows)


class _OnSharedRows:
    """One of causal-learn's kernel tests, run on the rows where the columns in question are all observed."""

    def __init__(self, name: str, values: np.ndarray, options: dict[str, Any]) -> None:
        self.name, self.values, self.options = name, values, options

    def shared(self, x: int, y: int, given: tuple[int, ...]) -> np.ndarray:
        chosen = self.values[:, [x, y, *given]]
        return chosen[~np.isnan(chosen).any(axis=1)]

    def __call__(self, x: int, y: int, given: tuple[int, ...]) -> float:
        chosen = self.shared(x, y, given)
        if len(chosen) < min(FEWEST_SHARED_ROWS + len(given), len(self.values)):
            return math.nan
        # fastkci would draw its random numbers in workers of its own, which no seed reaches.
        with joblib.parallel_config("sequential"):
            return float(cit.CIT(chosen, self.name, **self.options)(0, 1, range(2, 2 + len(given))))


def _kernel_test(name: str, setup: Setup, /, **options: Any) -> ForeignTest:
    test = _OnSharedRows(name, np.array(setup.table.numbers(), dtype=float), options)
    return ForeignTest(test, np.arange(len(setup.table)), setup.seed)


def _registered(test: type, own: tuple[str, ...], setup: Setup, /, **options: Any) -> ForeignTest:
    """`pc` would hand it these keywords of ours as well, so it gets them if it names them."""
    shared = {
        "random_state": setup.seed,
        "groups": setup.whole.groups,
        "n_jobs": setup.n_jobs,
        "types": setup.types,
    }
    options |= {name: value for name, value in shared.items() if name in own and value is not None}
    with seeded(setup.seed):
        return ForeignTest(test(np.array(setup.whole.numbers()), **options), setup.columns, setup.seed)


def _from_callable(function: Callable[..., Any], setup: Setup) -> ForeignTest:
    if getattr(function, "num_features", len(setup.whole)) != len(setup.whole):
        raise DataError(
            f"The test was built on other columns than {listing(setup.whole.names)}. Pass the same table."
        )
    return ForeignTest(function, setup.columns, setup.seed)


def family_of_graph(cg: CausalGraph) -> Family:
    """That of its test, or our compiled equal of it. With no test, nothing but its recorded sets separates."""
    if type(cg.test) in (cit.FisherZ, cit.MV_FisherZ, cit.Chisq_or_Gsq):
        return CATALOG[cg.test.method]
    if isinstance(cg.test, cit.MC_FisherZ):  # it takes two more arguments, which the graph supplies
        return resolve_test(cg.ci_test)
    return resolve_test((lambda x, y, given: 0.0) if cg.test is None else cg.test)
