"""The two phases of PC on a `Problem`. This is where the columns that were set aside rejoin the graph."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..ci.problem import Problem
from ..graph.pdag import true_pairs
from ..graph.triples import are_colliders, unshielded_triples
from .alibis import restore_edges
from .constraints import Constraints
from .evidence import collider_evidence
from .gap_edges import remove_gap_edges
from .orientation import Orientation, apply_knowledge, orient, with_leaves
from .refinement import Refinement, refine
from .runner import Runner
from .skeleton import Rules, Skeleton, find_skeleton, given_skeleton

_LOG_USUAL_ALPHA = np.log(0.05)  # a CausalGraph does not keep its own


@dataclass
class Search:
    """One run. All graphs are in the problem's node order."""

    problem: Problem
    runner: Runner
    constraints: Constraints | None
    max_k: int | None
    score: Any = None  # for refinement

    @property
    def n_searched(self) -> int:
        return len(self.problem.screened.searched)

    @property
    def _among_searched(self) -> Constraints | None:
        return self.constraints and self.constraints.select(np.arange(self.n_searched))

    def skeleton(self, alpha: float, method: str) -> tuple[Skeleton, np.ndarray]:
        """The skeleton of the searched columns, and the edges of the whole graph."""
        table, known = self.problem.screened.table, self._among_searched
        no_parent = None if known is None else known.forbidden.T
        if table.groups is not None and method == "ordered":
            # Given a mean over the cluster's rows, two variables of whole clusters can look independent.
            varies = table.varies_within_groups()
            no_parent = np.outer(~varies, varies) | (False if no_parent is None else no_parent)
        rules = Rules(self.problem.screened.determinism, self.max_k, known, no_parent)
        skeleton = find_skeleton(self.runner, rules, alpha, method)
        if method == "ordered":  # the others are as published
            restore_edges(skeleton, self.runner, rules, alpha)
            remove_gap_edges(skeleton, self.runner, rules, alpha, self.problem)
        return skeleton, np.concatenate((skeleton.edges, self._edges_of_unsearched()))

    def adopted(
        self, adjacent: np.ndarray, sets: dict[tuple[int, int], list[int] | None]
    ) -> tuple[Skeleton, np.ndarray]:
        """As `skeleton`, for the one that another search found, brought into line with the knowledge."""
        if self.constraints is not None:
            required, forbidden = self.constraints
            banned = forbidden & forbidden.T
            # causal-learn gives a forbidden pair an empty set without testing it, which is no evidence.
            for x, y in true_pairs(banned[: self.n_searched, : self.n_searched]).tolist():
                sets.setdefault((x, y), [] if self.problem.test(x, y, ()).log_p > _LOG_USUAL_ALPHA else None)
            adjacent = (adjacent & ~banned) | required | required.T
            sets = {pair: members for pair, members in sets.items() if not adjacent[pair]}
        edges = true_pairs(adjacent)
        searched = edges[:, 1] < self.n_searched
        skeleton = given_skeleton(self.runner, self.problem.screened.determinism, edges[searched], sets)
        return skeleton, np.concatenate((skeleton.edges, edges[~searched]))

    def _edges_of_unsearched(self) -> np.ndarray:
        copies = self.problem.screened.copies
        links = self.problem.node_of[np.array([list(copies.values()), list(copies)], dtype=np.int64).T]
        if self.constraints is None:
            return links
        required = self.constraints.required
        links = links[self.constraints.allow(links)]
        demanded = true_pairs(required | required.T)
        return np.unique(np.concatenate((links, demanded[demanded[:, 1] >= self.n_searched])), axis=0)

    def orientation(self, skeleton: Skeleton, edges: np.ndarray, maxp: bool) -> Orientation:
        def weigh(triples: np.ndarray) -> np.ndarray:
            return collider_evidence(
                self.runner, skeleton, triples, self.problem.screened.determinism, maxp, self.max_k
            )

        return self.oriented(edges, weigh, valid=maxp)

    def refined(self, start: Orientation, seed: int) -> tuple[Refinement, Orientation]:
        size = self.n_searched
        known = self._among_searched
        refinement = refine(self.score, start.graph.marks[:size, :size].copy(), known, seed)
        dag = refinement.dag
        edges = np.concatenate((true_pairs(dag | dag.T), self._edges_of_unsearched()))
        return refinement, self.oriented(
            edges, lambda triples: 2.0 * are_colliders(dag, triples) - 1, valid=True
        )

    def oriented(
        self, edges: np.ndarray, weigh: Callable[[np.ndarray], np.ndarray], valid: bool
    ) -> Orientation:
        """Orient the edges by the knowledge, and by the evidence that `weigh` gives for triples of searched nodes."""
        is_link = self._hangs_freely(edges)
        graph = apply_knowledge(len(self.problem.table), edges[~is_link], self.constraints)
        triples = unshielded_triples(graph)
        searched = np.maximum(triples[:, 1], triples[:, 2]) < self.n_searched
        evidence = np.zeros(len(triples))
        evidence[searched] = weigh(triples[searched])
        orientation = orient(graph, triples, evidence, valid)
        return with_leaves(orientation, edges[is_link], self.constraints) if is_link.any() else orientation

    def _hangs_freely(self, edges: np.ndarray) -> np.ndarray:
        """The edges that are a copy's only one, and may point into it. They have no bearing on the rest."""
        degree = np.bincount(edges.ravel(), minlength=len(self.problem.table))
        original, copy = edges.T
        free = (original < self.n_searched) & (copy >= self.n_searched) & (degree[copy] == 1)
        return free if self.constraints is None else free & ~self.constraints.forbidden[original, copy]
