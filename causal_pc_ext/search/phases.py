"""The two phases of PC on a `Problem`. This is where the columns that were set aside rejoin the graph."""

from dataclasses import dataclass

import numpy as np

from ..ci.problem import Problem
from ..graph.pdag import true_pairs
from ..graph.triples import unshielded_triples
from .constraints import Constraints
from .evidence import collider_evidence
from .orientation import Orientation, apply_knowledge, orient
from .runner import Runner
from .skeleton import Skeleton, find_skeleton

_COPY_EVIDENCE = -1e9  # nothing may make a collider of a column and its copy


@dataclass
class Search:
    """One run. All graphs are in the problem's node order."""

    problem: Problem
    runner: Runner
    constraints: Constraints | None
    max_k: int | None

    @property
    def n_searched(self) -> int:
        return len(self.problem.screened.searched)

    def skeleton(self, alpha: float, stable: bool) -> tuple[Skeleton, np.ndarray]:
        """The skeleton of the searched columns, and the edges of the whole graph."""
        known = self.constraints and self.constraints.select(np.arange(self.n_searched))
        skeleton = find_skeleton(self.runner, self.problem.screened.determinism, alpha, stable, self.max_k, known)
        return skeleton, np.concatenate((skeleton.edges, self._edges_of_unsearched()))

    def _edges_of_unsearched(self) -> np.ndarray:
        copies = self.problem.screened.copies
        links = self.problem.node_of[np.array([list(copies.values()), list(copies)], dtype=np.int64).T]
        if self.constraints is None:
            return links
        required, forbidden = self.constraints
        links = links[~(forbidden & forbidden.T)[links[:, 0], links[:, 1]]]
        demanded = true_pairs(required | required.T)
        return np.unique(np.concatenate((links, demanded[demanded[:, 1] >= self.n_searched])), axis=0)

    def orientation(self, skeleton: Skeleton, edges: np.ndarray, maxp: bool) -> Orientation:
        graph = apply_knowledge(len(self.problem.table), edges, self.constraints)
        triples = unshielded_triples(graph)
        x, y, z = triples.T
        searched = np.maximum(y, z) < self.n_searched
        evidence = np.zeros(len(triples))
        evidence[searched] = collider_evidence(
            self.runner, skeleton, triples[searched], self.problem.screened.determinism, maxp, self.max_k
        )
        if self.problem.screened.copies:
            original = np.full(len(self.problem.table), -1)
            for copy, column in self.problem.screened.copies.items():
                original[self.problem.node_of[copy]] = self.problem.node_of[column]
            evidence[(original[x] == z) | (original[y] == z)] = _COPY_EVIDENCE
        return orient(graph, triples, evidence, valid=maxp)
