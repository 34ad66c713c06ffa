"""What one run found out about each pair of nodes."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..ci.problem import Problem
from ..graph.pdag import is_adjacent, true_pairs
from ..knowledge.knowledge import Known
from ..refine.phase import Refinement
from ..screening.nodes import NodeMap
from ..search.marginal import marginal_tests
from ..search.plan import Plan
from ..search.runner import Runner
from ..search.skeleton import INDEPENDENT, UNASKED, Skeleton


@dataclass(frozen=True)
class Record:
    problem: Problem
    plan: Plan
    skeleton: Skeleton
    refinement: Refinement | None = None
    rule: str = "maxp"
    knowledge: Known | None = None

    @property
    def nodes(self) -> NodeMap:
        return self.problem.nodes

    def is_searched(self, x: int, y: int) -> bool:
        return max(x, y) < self.nodes.n_searched

    def row(self, x: int, y: int) -> int:
        """A pair's row in the skeleton, or what stands in its place."""
        return int(self.skeleton.row_of[x, y]) if self.is_searched(x, y) else UNASKED

    def separating_set(self, x: int, y: int) -> list[int] | None:
        """A copy is separated by its original, and a constant by nothing."""
        if not self.is_searched(x, y):
            originals = {self.nodes.original_of[end] for end in (x, y) if end in self.nodes.original_of}
            return None if originals & {x, y} else list(originals)
        given = self.skeleton.separating_set(x, y)
        if self.refinement is None or np.isnan(self.refinement.probability[x, y]):
            return given
        if is_adjacent(self.refinement.orientation.arcs, x, y):
            return None
        return self.refinement.family(x, y)[1].tolist() if given is None else given

    def largest_p(self, x: int, y: int) -> float:
        """NaN for a pair that was not, or could not be, tested."""
        if (row := self.row(x, y)) >= 0:
            return math.nan if self.skeleton.no_evidence[row] else math.exp(self.skeleton.log_p[row])
        return math.exp(self.problem.test(min(x, y), max(x, y), ()).log_p) if row == INDEPENDENT else math.nan

    def is_only_required(self, x: int, y: int) -> bool:
        """Whether the pair is an edge of the skeleton although a test separates it."""
        return (
            (row := self.row(x, y)) >= 0
            and self.skeleton.present[row]
            and self.skeleton.separating_set(x, y) is not None
        )

    def is_abridged(self, x: int, y: int) -> bool:
        return (row := self.row(x, y)) >= 0 and bool(self.skeleton.abridged[row])

    @cached_property
    def log_p(self) -> np.ndarray:
        """Every pair's largest log p, with NaN as in `largest_p`. The search skipped those that were plainly large."""
        skeleton, matrix = self.skeleton, np.full((len(self.nodes),) * 2, np.nan)
        skipped, rest = marginal_tests(
            true_pairs(skeleton.row_of == INDEPENDENT), self.plan, Runner(self.problem.test)
        )
        for (x, y), log_p, no_evidence in (
            (skeleton.pairs.T, skeleton.log_p, skeleton.no_evidence),
            (skipped.T, rest.log_p, rest.untested > 0),
        ):
            matrix[x, y] = matrix[y, x] = np.where(no_evidence, np.nan, log_p)
        return matrix
