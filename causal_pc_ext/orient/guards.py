"""The MPC orientation rules, whose guards make a valid graph of any evidence."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..graph.extension import extend_to_dag, keep_colliders_only
from ..graph.marks import MarkedGraph
from ..graph.meek import apply_meek
from ..graph.pdag import (
    Pdag,
    both_ways,
    closes_cycle,
    orient_unless_cyclic,
    pdag,
    undirected,
    undirected_pdag,
)
from ..graph.reordering import improve_order
from ..graph.triples import are_colliders
from ..jit import kernel
from ..knowledge.constraints import Constraints

# What Rule 0 did with a triple.
NOT_TRIED, ORIENTED, OPPOSED, CYCLIC, UNFAITHFUL = range(5)


@dataclass(frozen=True)
class Orientation:
    """The final graph, and the record of how it came about."""

    graph: Pdag
    triples: np.ndarray
    evidence: np.ndarray
    ambiguous: np.ndarray  # per triple: the rule was asked, and could not tell
    rule_0: np.ndarray  # per triple
    guarded: np.ndarray  # Meek's notes per edge, before the graph was made valid
    final: np.ndarray  # and after

    @property
    def marked(self) -> MarkedGraph:
        return MarkedGraph.of(self.graph)

    @property
    def arcs(self) -> np.ndarray:
        return self.graph.arcs

    def doubtful(self, constraints: Constraints | None) -> np.ndarray:
        """The arrows that rest on an ambiguous triple. The conservative PC would leave their edges undirected."""
        if not self.ambiguous.any():
            return np.zeros_like(self.arcs)
        sure = self.graph._replace(arcs=self.arcs.copy())
        keep_colliders_only(sure, self.triples[~self.ambiguous])
        if constraints is not None:
            sure.arcs[constraints.forbidden] = False
        apply_meek(sure, constraints is not None, self.triples[self.ambiguous])
        return (sure.arcs & ~self.arcs).T


def apply_knowledge(n_nodes: int, edges: np.ndarray, constraints: Constraints | None) -> Pdag:
    """Orient what the knowledge decides. An edge with no legal direction is dropped."""
    graph = undirected_pdag(n_nodes, edges)
    if constraints is None:
        return graph
    arrows = both_ways(edges)
    arrows = arrows[constraints.forbidden[arrows[:, 1], arrows[:, 0]]]
    arrows = arrows[np.argsort(~constraints.required[arrows[:, 0], arrows[:, 1]], kind="stable")]
    legal = np.empty(len(arrows), dtype=bool)
    orient_unless_cyclic(graph, arrows, legal)
    arcs = graph.arcs & ~undirected(n_nodes, arrows[~legal])
    return pdag(arcs, edges[arcs[edges[:, 0], edges[:, 1]] | arcs[edges[:, 1], edges[:, 0]]])


def orient(graph: Pdag, triples: np.ndarray, evidence: np.ndarray, valid: bool) -> Orientation:
    """Orient `graph` in place. The arrows that it already has are knowledge, and stay.

    With `valid`, finish with the equivalence class of a DAG. Evidence is NaN where there is none to weigh.
    """
    ambiguous, evidence = evidence == 0, np.where(np.isnan(evidence), 0.0, evidence)
    tail, head = both_ways(graph.edges).T
    is_known = ~graph.arcs[head, tail]
    known_tail, known_head = tail[is_known], head[is_known]
    has_knowledge = len(known_tail) > 0
    known = graph._replace(arcs=graph.arcs.copy())

    rule_0 = orient_colliders(graph, triples, evidence)
    if not valid:
        _undo_unfaithful(graph.arcs, triples, evidence, rule_0)
        graph.arcs[known_head, known_tail] = False
    guarded = apply_meek(graph, has_knowledge)
    if not valid:
        return Orientation(graph, triples, evidence, ambiguous, rule_0, guarded, guarded)

    place = best_order(graph, known, triples, evidence)
    graph.arcs[tail, head] = place[tail] < place[head]
    keep_colliders_only(graph, triples)
    graph.arcs[known_head, known_tail] = False
    return Orientation(graph, triples, evidence, ambiguous, rule_0, guarded, apply_meek(graph, has_knowledge))


def orient_colliders(graph: Pdag, triples: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """Rule 0, in place, with the strongest first. Returns what it did with each triple."""
    rule_0 = np.zeros(len(triples), dtype=np.int8)
    strongest_first = np.argsort(-evidence, kind="stable")[: np.count_nonzero(evidence > 0)]
    _orient_colliders(graph, triples, strongest_first, rule_0)
    return rule_0


def best_order(graph: Pdag, known: Pdag, triples: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """Each node's place in a DAG whose colliders fit the evidence. It starts from `graph`, and obeys `known`."""
    # Even a collider that nothing speaks against has a small price, so that none is made without need.
    place = extend_to_dag(graph, triples, np.maximum(-evidence, 0.0) + 1e-9)
    return improve_order(known, place, triples, support_of(evidence))


def support_of(evidence: Any) -> Any:
    """A wrongly removed edge gives huge, wrong evidence: the logarithm lets several triples outvote it."""
    return np.sign(evidence) * np.log1p(np.abs(evidence))


@kernel
def _orient_colliders(graph: Pdag, triples: np.ndarray, order: np.ndarray, rule_0: np.ndarray) -> None:
    """First come, first served: never overwrite an arrow, and never close a cycle."""
    arcs = graph.arcs
    for triple in order:
        x, y, z = triples[triple, 0], triples[triple, 1], triples[triple, 2]
        if not (arcs[x, z] and arcs[y, z]):
            rule_0[triple] = OPPOSED
        elif (arcs[z, x] and closes_cycle(graph, x, z)) or (arcs[z, y] and closes_cycle(graph, y, z)):
            rule_0[triple] = CYCLIC
        else:
            rule_0[triple] = ORIENTED
            arcs[z, x] = arcs[z, y] = False


def _undo_unfaithful(arcs: np.ndarray, triples: np.ndarray, evidence: np.ndarray, rule_0: np.ndarray) -> None:
    """Where two arrows met against the evidence of their own triple, both go."""
    unfaithful = are_colliders(arcs, triples) & (evidence < 0)
    x, y, z = triples[unfaithful].T
    arcs[z, x] = arcs[z, y] = True
    rule_0[unfaithful] = UNFAITHFUL
