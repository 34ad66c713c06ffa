"""Our tests as causal-learn's: `pc(X, 0.01, "pearson")`."""

import math
import traceback
from collections.abc import Iterable
from typing import Any

import numpy as np
lazy from causallearn.utils import cit

from ..ci.catalog import CATALOG, OUR_FAMILIES
from ..ci.problem import Problem, prepare, read_for
from ..errors import warn
from ..interrupts import interruptible
from ..search.skeleton import Repairs
from .registry import register_tests, users_tests, without_cache

_ask = interruptible(Problem.ask)


class PluginTest(cit.CIT_Base):
    """One of this package's tests, answering by the caller's column positions."""

    method = "auto"
    data: np.ndarray | None

    @interruptible
    def __init__(
        self,
        data: np.ndarray,
        *,
        types: Any = None,
        groups: Any = None,
        random_state: int = 0,
        n_jobs: int | None = 1,
        **options: Any,
    ) -> None:
        if _is_called_by("mvpc"):
            raise ValueError(
                f"pc(mvpc=True) would put its own Fisher's z in place of {self.method!r} for the correction. Call "
                "causal_pc_ext.mpc with the same arguments, or leave mvpc out: our tests drop gaps test by test."
            )
        # cdnod appends its context column without saying so. For any other caller, a short list is a mistake.
        if isinstance(types, list | tuple) and len(types) == np.shape(data)[1] - 1 and _is_called_by("cdnod"):
            types = [*types, None]
        if groups is not None and np.ndim(groups) == 0:
            raise ValueError(
                "Inside causal-learn every column is a variable: pass groups as one label a row."
            )
        family, own = CATALOG[self.method], ("types", "groups", "random_state", "n_jobs")
        problem = prepare(
            read_for(data, family, None, types, groups),
            family,
            without_cache(options),
            n_jobs=n_jobs,
            types=types,
            seed=random_state,
            other_options=own,
        )
        self._adopt(problem, Repairs({}, {}), None)
        self.data = data

    @classmethod
    def of(cls, problem: Problem, repairs: Repairs, max_k: int | None) -> PluginTest:
        """The test of one of our runs. It keeps that run's repairs and limit, for `mpc_orient`."""
        test = cls.__new__(cls)
        test._adopt(problem, repairs, max_k)
        return test

    def _adopt(self, problem: Problem, repairs: Repairs, max_k: int | None) -> None:
        self.problem, self.repairs, self.max_k, self.method = problem, repairs, max_k, problem.family.name
        self.data = None if problem.table.source is None else problem.table.numbers()
        self.sample_size, self.num_features = problem.table.n_rows, len(problem.table)
        self.pvalue_cache: dict[Any, float] = {}
        self.cache_path = None
        self.untestable: set[tuple[int, int]] = set()

    def __call__(self, X: int, Y: int, condition_set: Iterable[int] | None = None) -> float:
        x, y = (int(X), int(Y)) if X < Y else (int(Y), int(X))
        given = frozenset(() if condition_set is None else map(int, condition_set))
        p_value = self.pvalue_cache.get((x, y, given))
        if p_value is None:
            outcome = _ask(self.problem, x, y, given)
            if outcome.df < 0:
                self._report_untestable(x, y, given)
            p_value = self.pvalue_cache[x, y, given] = math.exp(outcome.log_p)
        return p_value

    def _report_untestable(self, x: int, y: int, given: frozenset[int]) -> None:
        if not given:
            names = self.problem.table.names
            warn(
                f"{names[x]!r} and {names[y]!r} cannot be tested, so their edge stays. Drop one, or add rows."
            )
        self.untestable.add((x, y))

    def __deepcopy__(self, memo: Any) -> PluginTest:
        # pc copies its graph, test and all, several times. Nothing here needs a copy.
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return PluginTest.of, (self.problem, self.repairs, self.max_k)


def _is_called_by(function: str) -> bool:
    """Whether a function of causal-learn, named by a part of its own name, is on the stack."""
    return any(
        frame.f_globals.get("__name__", "").startswith("causallearn.") and function in frame.f_code.co_name
        for frame, _ in traceback.walk_stack(None)
    )


_OURS = {name: type(f"PluginTest_{name}", (PluginTest,), {"method": name}) for name, *_ in OUR_FAMILIES}
register_tests(_OURS | users_tests())
