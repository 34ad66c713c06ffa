"""The schedule of the walk: heat it to leave local optima, cool it, and count the graphs that it then visits."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from ..ci.score import Addressed
from ..graph.extension import cpdag_of
from ..interrupts import check_interrupt
from .chain import Chain, visit
from .parents import Judge, repriced
from .prior import prices_of_parents

_FIRST_COOLING = np.geomspace(8, 1, 48).reshape(4, -1)  # a heat for each sweep, in stages
_LATER_COOLING = np.geomspace(4, 1, 10)
# Turning an edge drops the weak ones around it, so a last sweep only draws the edges.
_BEFORE_EACH_GRAPH = 1.0, 1.0, 0.0
_ROUNDS, _GRAPHS_PER_ROUND = 4, 6
_SWEEPS_PER_PRIOR = 12
_PERIODS = 6, 32  # sweeps between two looks at a pair that is not near: more in a larger graph
N_SWEEPS = _FIRST_COOLING.size + _ROUNDS * (len(_LATER_COOLING) + _GRAPHS_PER_ROUND * len(_BEFORE_EACH_GRAPH))


class Walker:
    """Runs a chain, in calls short enough for Ctrl-C, and keeps its prior up to date."""

    def __init__(
        self,
        chain: Chain,
        score: Any,
        judge: Judge,
        alpha: float,
        nodes_per_call: int,
        rng: np.random.Generator,
        bar: tqdm,
    ) -> None:
        self.chain, self.score, self.judge, self.alpha = chain, score, judge, alpha
        self._nodes_per_call, self._rng, self._bar, self._turn = nodes_per_call, rng, bar, 0
        self._period = int(np.clip(len(chain.place) // 16, *_PERIODS))

    def sample(self, scores: Iterator[Any]) -> list[np.ndarray]:
        """The (tail, head) arcs of each sampled class. Each stage takes the next score, which may be the same."""
        for heats in _FIRST_COOLING:
            self._sweep(heats)
            self._take(next(scores))
        graphs = []
        for number in range(_ROUNDS):
            if number:
                self._take(next(scores))
            self._sweep(_LATER_COOLING)
            for _ in range(_GRAPHS_PER_ROUND):
                self._sweep(_BEFORE_EACH_GRAPH)
                arcs = cpdag_of(self.chain.arcs, self.judge.forbidden)
                graphs.append(np.column_stack(np.divmod(np.flatnonzero(arcs), len(arcs))))
        return graphs

    def _take(self, score: Any) -> None:
        if score is not self.score:
            self.score = score
            self.judge.memo.keys[:] = 0

    def _sweep(self, heats: Iterable[float]) -> None:
        """Visit every node once at each heat."""
        score = Addressed.of(self.score)
        for heat in heats:
            if self._turn % _SWEEPS_PER_PRIOR == 0:
                self.judge = repriced(
                    self.judge, prices_of_parents(self.chain.n_parents, self.alpha), self._turn
                )
            nodes, period = self._rng.permutation(len(self.chain.place)), self._period if self._turn else 1
            for start in range(0, len(nodes), self._nodes_per_call):
                some = nodes[start : start + self._nodes_per_call]
                visit(score, self.judge, self.chain, some, heat, self._turn, period)
                check_interrupt()
            self._turn += 1
            self._bar.update()
