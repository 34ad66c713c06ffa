"""A valid MAG from any evidence. With an oracle's, it is equivalent to the true one.

FCI's rules, run on the clear evidence alone, decide which edges get two heads. A hidden node then takes the
place of each, and the other edges are directed as in PC.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..graph.ancestral import Mag, false_heads, inducing_paths
from ..graph.marks import ARROW, TAIL, MarkedGraph
from ..graph.meek import apply_meek
from ..graph.pag import put_knowledge
from ..graph.pdag import Pdag, orient_unless_cyclic, pdag
from ..graph.triples import look_up, unshielded_triples
from ..graph.zhang import COLLIDER, KNOWLEDGE, Draft, Reason, apply_local_rules, apply_rules_1_to_4
from ..knowledge.constraints import Constraints
from ..orient.guards import apply_knowledge, best_order, orient_colliders
from .claims import claimed_heads


class Evidence(NamedTuple):
    """Positive for a collider, negative against, and 0 or NaN for none."""

    triples: np.ndarray  # the unshielded ones
    of_triples: np.ndarray
    of_paths: Callable[[np.ndarray], np.ndarray]  # for the middle of each discriminating path
    clear: float


def assemble(n_nodes: int, edges: np.ndarray, evidence: Evidence, constraints: Constraints | None) -> Mag:
    marked = _by_clear_evidence(n_nodes, edges, evidence, constraints)
    has_two_heads = (marked.ends == ARROW).all(axis=1)
    others = apply_knowledge(n_nodes, edges[~has_two_heads], constraints)
    place = _order(others, edges[has_two_heads], _one_headed(marked), evidence)
    arrows = np.take_along_axis(others.edges, place[others.edges].argsort(axis=1), axis=1)
    return _made_valid(Mag.of(n_nodes, arrows, edges[has_two_heads]), constraints)


def _by_clear_evidence(
    n_nodes: int, edges: np.ndarray, evidence: Evidence, constraints: Constraints | None
) -> MarkedGraph:
    graph, (triples, of_triples, of_paths, clear) = Draft(n_nodes, edges), evidence
    if constraints is not None:
        put_knowledge(graph, *constraints)
    graph.put_all(claimed_heads(triples, of_triples, clear, n_nodes), ARROW, Reason(COLLIDER))

    def discriminate(paths: np.ndarray) -> np.ndarray:
        weights = of_paths(paths)
        return np.where(np.abs(weights) > clear, np.sign(weights), 0)

    unsure = set(map(tuple, triples[~(of_triples < -clear)].tolist()))
    apply_rules_1_to_4(graph, discriminate, unsure)
    if constraints is not None:
        # Without knowledge, every a o→ b can be a → b. With it, each such choice can bear on the other circles.
        for tail, head in graph.open_tails():
            graph.put(tail, head, TAIL, Reason(KNOWLEDGE))
            apply_local_rules(graph, unsure)
    return graph.marked()


def _one_headed(graph: MarkedGraph) -> np.ndarray:
    """As (tail, head) rows."""
    is_head = graph.ends == ARROW
    return np.take_along_axis(graph.edges, is_head.argsort(axis=1), axis=1)[is_head.sum(axis=1) == 1]


def _order(others: Pdag, two_headed: np.ndarray, proposed: np.ndarray, evidence: Evidence) -> np.ndarray:
    """Each node's place. The search starts from the colliders, and from the proposed arrows that fit them."""
    n_nodes = len(others.arcs)
    causes = np.column_stack((two_headed.ravel(), n_nodes + np.arange(len(two_headed)).repeat(2)))
    known = pdag(np.pad(others.arcs, (0, len(two_headed))), np.concatenate((others.edges, causes)))
    known.arcs[causes[:, 1], causes[:, 0]] = True
    graph, triples = known._replace(arcs=known.arcs.copy()), unshielded_triples(known)

    # Seen from one end of its edge, a hidden node stands for the other end.
    ends, middle = triples[:, :2], triples[:, 2:]
    both_ends = np.append(np.zeros(n_nodes, dtype=np.int64), two_headed.sum(axis=1))
    observed = np.sort(np.where(ends < n_nodes, ends, both_ends[ends] - middle))
    weights = look_up(np.hstack((observed, middle)), evidence.triples, np.nan_to_num(evidence.of_triples))
    shielded, weights = triples[np.isnan(weights)], np.nan_to_num(weights)

    orient_colliders(graph, triples, weights)
    proposed = proposed[graph.arcs[proposed[:, 0], proposed[:, 1]]]
    orient_unless_cyclic(graph, proposed, np.empty(len(proposed), dtype=bool))
    apply_meek(graph, rule_4=True, ambiguous=shielded)
    return best_order(graph, known, triples, weights)


def _made_valid(mag: Mag, constraints: Constraints | None) -> Mag:
    """Take a head off each two-headed edge that keeps the graph from being ancestral or maximal, in place."""

    def is_allowed(tail: int, head: int) -> bool:
        return constraints is None or not constraints.forbidden[tail, head]

    while True:
        ancestors = mag.ancestors()
        arrows = false_heads(mag, ancestors)
        if not arrows and (path := next(inducing_paths(mag, ancestors), None)):
            end, collider = path[:2]
            arrows = [(collider, end) if is_allowed(collider, end) else (end, collider)]
        if not arrows:
            return mag
        for tail, head in arrows:
            mag.part_spouses(tail, head)
            if is_allowed(tail, head):  # or else it is dropped, as PC drops one with no legal direction
                mag.parents[head].add(tail)
