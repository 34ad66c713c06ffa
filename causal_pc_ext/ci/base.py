"""What an independence test is, and the one call through which the search runs any of them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..graph.pdag import Pdag
from ..jit import Dispatch, kernel
from .treatment import Treatment


class Outcome(NamedTuple):
    """The answer to one question. `df` is negative when the test could not be computed."""

    log_p: float
    statistic: float = 0.0
    df: float = 1.0
    rows: int = 0


# No evidence is not independence: such a test has p = 0, and never separates a pair.
UNTESTABLE = Outcome(-math.inf, 0.0, -1.0, 0)

Question = tuple[int, int, tuple[int, ...]]


class Opinion(NamedTuple):
    given: tuple[int, ...]
    log_p: float


class IndependenceTest(ABC):
    """Answers whether columns x < y are independent given a sorted tuple of other columns."""

    batch = 16  # tests that the search runs before it comes back to report progress
    releases_gil = False
    treatment: Treatment | None = None  # if it reads some columns otherwise than they were typed

    @abstractmethod
    def __call__(self, x: int, y: int, given: tuple[int, ...]) -> Outcome: ...

    def is_below(self, x: int, y: int, given: tuple[int, ...], floor: float) -> bool:
        """Whether a part of the test's work already shows that its log p is below `floor`."""
        return False

    def second_opinion(self, question: Question, others: Sequence[int] = ()) -> Opinion | None:
        """By a slower model that assumes less, and may condition on some `others` too. None if there is no doubt."""
        return None

    def candidates(self, n_columns: int, alpha: float) -> np.ndarray:
        """A Boolean matrix that covers at least the pairs that are marginally dependent."""
        return np.ones((n_columns, n_columns), dtype=bool)

    def score(self, graph: Pdag, related: np.ndarray) -> Any:
        """The state of a `local_score`, or None. `graph` is PC's skeleton, and `related` marks exact relations."""
        return None

    def outruns(self, score: Any, dag: np.ndarray) -> np.ndarray:
        """The arcs of PC's DAG that this test can judge, and its score cannot."""
        return np.zeros_like(dag)


class CompiledTest(IndependenceTest):
    """A test whose whole state is a `NamedTuple` of arrays, with a kernel registered by `evaluates`."""

    @abstractmethod
    def new_state(self, depth: int) -> Any:
        """The state, with scratch of its own for conditioning sets of up to `depth` columns."""

    def __call__(self, x: int, y: int, given: tuple[int, ...]) -> Outcome:
        # Each caller takes a state out for the length of the call, so that threads never share scratch.
        idle = vars(self).setdefault("_idle", [])
        try:
            depth, state = idle.pop()
        except IndexError:
            depth = -1
        if len(given) > depth:
            depth, state = len(given), self.new_state(len(given))
        outcome = Outcome(*_answer(state, x, y, np.array(given, dtype=np.int64)))
        idle.append((depth, state))
        return outcome

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_idle": []}


def evaluate(test: Any, x: int, y: int, given: np.ndarray, floor: float) -> Outcome:
    """Run one test. In compiled code, `test` is a state and this is its family's kernel.

    The caller has no use for a log p below `floor`, so a kernel may report such a one as -inf.
    """
    return test(int(x), int(y), tuple(sorted(given.tolist())), floor)


evaluates = Dispatch(evaluate)


@kernel
def _answer(state: Any, x: int, y: int, given: np.ndarray) -> tuple[float, float, float, int]:
    """A plain tuple, because numba crashes if Ctrl-C comes while it hands a `NamedTuple` to Python."""
    outcome = evaluate(state, x, y, given, -math.inf)
    return outcome.log_p, outcome.statistic, outcome.df, outcome.rows
