"""Meek's rules, with the MPC guards: no rule may close a cycle or make a new collider.

On a graph that some DAG fits the guards never act, and these are the ordinary rules.
"""

import numpy as np

from ..jit import kernel, pasted_step, step
from .pdag import Pdag, closes_cycle, is_adjacent, is_arrow, is_undirected, neighbours
from .triples import has_triple

# What became of a direction. Rules 1 to 4 are noted by their number.
NO_RULE, CLOSES_CYCLE, MAKES_COLLIDER = 0, -1, -2
_NO_TRIPLES = np.empty((0, 3), dtype=np.int64)


def apply_meek(graph: Pdag, rule_4: bool, ambiguous: np.ndarray = _NO_TRIPLES) -> np.ndarray:
    """Apply the rules in place, to a fixed point. Rule 4 is needed only with background knowledge.

    No rule relies on one of the sorted `ambiguous` triples being no collider.
    Returns an (m, 2) array: for each edge (a, b), what became of a → b and of b → a.
    """
    notes = np.zeros((len(graph.edges), 2), dtype=np.int8)
    _close(graph, ambiguous, rule_4, notes)
    return notes


@kernel
def _close(graph: Pdag, ambiguous: np.ndarray, rule_4: bool, notes: np.ndarray) -> None:
    changed = True
    while changed:
        changed = False
        for edge in range(len(graph.edges)):
            for end in range(2):
                a, b = graph.edges[edge, end], graph.edges[edge, 1 - end]
                if not is_undirected(graph.arcs, a, b) or notes[edge, end] != NO_RULE:
                    continue
                rule = _rule_for(graph, ambiguous, a, b, rule_4)
                if rule == NO_RULE:
                    continue
                if closes_cycle(graph, a, b):
                    notes[edge, end] = CLOSES_CYCLE
                elif _has_parent_apart_from(graph, ambiguous, b, a):
                    notes[edge, end] = MAKES_COLLIDER
                else:
                    notes[edge, end] = rule
                    graph.arcs[b, a] = False
                    changed = True


@step
def _must_not_collide(graph: Pdag, ambiguous: np.ndarray, a: int, middle: int, b: int) -> bool:
    return not is_adjacent(graph.arcs, a, b) and not has_triple(ambiguous, a, b, middle)


@step
def _has_parent_apart_from(graph: Pdag, ambiguous: np.ndarray, node: int, other: int) -> bool:
    for parent in neighbours(graph.lists, node):
        if is_arrow(graph.arcs, parent, node) and _must_not_collide(graph, ambiguous, parent, node, other):
            return True
    return False


@pasted_step
def _rule_for(graph: Pdag, ambiguous: np.ndarray, a: int, b: int, rule_4: bool) -> int:
    """The number of a rule that turns a – b into a → b."""
    arcs = graph.arcs
    if _has_parent_apart_from(graph, ambiguous, a, b):
        return 1
    for c in neighbours(graph.lists, b):
        if not (is_arrow(arcs, c, b) and is_adjacent(arcs, a, c)):
            continue
        if is_arrow(arcs, a, c):
            return 2
        for d in neighbours(graph.lists, a):
            if d in (b, c) or not is_undirected(arcs, a, d):
                continue
            if (
                is_arrow(arcs, d, b)
                and is_undirected(arcs, a, c)
                and _must_not_collide(graph, ambiguous, c, a, d)
            ):
                return 3
            if rule_4 and is_arrow(arcs, d, c) and _must_not_collide(graph, ambiguous, d, a, b):
                return 4
    return NO_RULE
