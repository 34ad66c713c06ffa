"""Refinement: a search over variable orders that starts from the PC result.

PC never takes a deletion back, and one lost edge misleads the arrows around it. Here each variable picks its
parents by score among the candidates that precede it, and variables move to their best place in turn.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..ci.score import MOST_PARENTS, local_score
from ..errors import DataError
from ..graph.extension import extension_order
from ..graph.pdag import neighbour_lists, true_pairs
from ..graph.reordering import place_at_cut, renumbered, sort_by_place
from ..jit import kernel
from ..knowledge.constraints import Constraints
from .parents import TIE, Choice, Memo, best_score, family_score, new_memo

_MOST_ROUNDS = 12
_IDLE_ROUNDS = 2
_NEW_CANDIDATES = 3  # for each variable, conditioning set and round
_IDLE_TURNS = 4  # turns without gain, in which ties still move the order across a plateau
_NEAR_MISS = 8.0
_MOST_PASSES = 50
_NODES_PER_CALL = 8  # so that Ctrl-C is answered


@dataclass(frozen=True)
class Refinement:
    """The DAG that was found, with the means to weigh any edge against it."""

    score: Any
    memo: Memo
    dag: np.ndarray
    place: np.ndarray

    def family(self, a: int, b: int) -> tuple[int, np.ndarray]:
        """The later of two nodes, and its parents apart from the earlier."""
        earlier, later = sorted((a, b), key=lambda node: self.place[node])
        parents = np.flatnonzero(self.dag[:, later])
        return int(later), parents[parents != earlier]

    def gain(self, a: int, b: int) -> float:
        """What an edge between the two adds, or would add, to the score."""
        child, others = self.family(a, b)
        with_edge = family_score(self.score, self.memo, child, np.append(others, a + b - child))
        return with_edge - family_score(self.score, self.memo, child, others)


def refine_graph(score: Any, arcs: np.ndarray, constraints: Constraints | None, seed: int) -> Refinement:
    """`arcs` are PC's graph of the searched nodes."""
    n_nodes, rng = len(arcs), np.random.default_rng(seed)
    if constraints is None:
        constraints = Constraints(*np.zeros((2, n_nodes, n_nodes), dtype=bool))
    constraints = constraints.select(np.arange(n_nodes))
    if constraints.required.sum(axis=0).max() > MOST_PARENTS:
        raise DataError(
            f"refine=True allows {MOST_PARENTS} parents, and the knowledge requires more. Leave it out."
        )
    banned = constraints.banned(n_nodes) | np.eye(n_nodes, dtype=bool)
    candidates, place, memo = arcs | arcs.T, extension_order(arcs), new_memo(n_nodes)
    best, best_total, idle = Refinement(score, memo, arcs, place), -np.inf, 0
    for _ in range(_MOST_ROUNDS):
        lists = neighbour_lists(n_nodes, true_pairs(candidates))
        choice = Choice(lists, place, constraints, memo, *np.empty((2, n_nodes + 1), dtype=np.int64))
        _settle(score, choice, rng)
        dag, total = _parents(score, choice)
        idle = 0 if total > best_total + TIE else idle + 1
        if idle == 0 or best_total == -np.inf:
            best, best_total = Refinement(score, memo, dag, place.copy()), total
        if idle == _IDLE_ROUNDS:
            break
        candidates |= _promising(score, dag, candidates | banned, rng)
    return best


def _settle(score: Any, choice: Choice, rng: np.random.Generator) -> None:
    """Move nodes until each has had some turns with no gain by it or by a candidate of it."""
    n_nodes = len(choice.place)
    idle, around, totals = np.zeros(n_nodes, np.int64), np.empty(n_nodes, np.int64), np.empty(n_nodes + 1)
    for _ in range(_MOST_PASSES):
        choice.place[:] = renumbered(choice.place)
        nodes, chances = (
            rng.permutation(np.flatnonzero(idle < _IDLE_TURNS)),
            rng.uniform(0.01, 0.99, (n_nodes, 2)),
        )
        if len(nodes) == 0:
            return
        for start in range(0, len(nodes), _NODES_PER_CALL):
            _move_each(score, choice, nodes[start : start + _NODES_PER_CALL], chances, idle, around, totals)


@kernel
def _move_each(
    score: Any,
    choice: Choice,
    nodes: np.ndarray,
    chances: np.ndarray,
    idle: np.ndarray,
    scratch: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Move each node to its best place among its candidates, taking ties at random."""
    place, required = choice.place, choice.constraints.required
    for node in nodes:
        idle[node] += 1
        around = scratch[: sort_by_place(choice.candidates, place, node, scratch)]
        if len(around) == 0:
            continue
        current, first, last = 0, 0, len(around)
        for i, other in enumerate(around):
            current += place[other] < place[node]
            first = i + 1 if required[other, node] else first
            last = min(last, i) if required[node, other] else last
        # As the node passes a candidate, only their two scores change.
        others, best, old_place = 0.0, -np.inf, place[node]
        for cut in range(first, last + 1):
            if cut > first:
                others -= best_score(score, choice, around[cut - 1], False)[0]
            place[node] = place_at_cut(place, around, cut, 0.5)
            if cut > first:
                others += best_score(score, choice, around[cut - 1], False)[0]
            totals[cut] = others + best_score(score, choice, node, False)[0]
            best = max(best, totals[cut])
        n_tied, place[node] = 0, old_place
        for cut in range(first, last + 1):
            n_tied += totals[cut] > best - TIE
        pick = int(chances[node, 0] * n_tied)
        for cut in range(first, last + 1):
            if totals[cut] > best - TIE:
                if pick == 0:
                    place[node] = place_at_cut(place, around, cut, chances[node, 1])
                pick -= 1
        if best > totals[current] + TIE:
            idle[node] = 0
            for other in around:
                idle[other] = 0


def _parents(score: Any, choice: Choice) -> tuple[np.ndarray, float]:
    dag, total = np.zeros((len(choice.place),) * 2, dtype=bool), 0.0
    for child in range(len(dag)):
        value, count = best_score(score, choice, child, True)
        dag[choice.parents[:count], child] = True
        total += value
    return dag, total


def _promising(score: Any, dag: np.ndarray, known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each node, the others that add most to its parents, to all its neighbours, and in place of a parent."""
    found, gains = np.zeros_like(dag), np.empty(len(dag))
    for child, (into, out_of) in enumerate(zip(np.ascontiguousarray(dag.T), dag, strict=True)):
        parents, around = np.flatnonzero(into), np.flatnonzero(into | out_of)[:MOST_PARENTS]
        sets = [parents, around][: 1 + (len(around) > len(parents))]
        if len(parents):
            sets.append(np.delete(parents, rng.integers(len(parents))))
        for given in sets:
            _mark_best(score, child, np.append(given, 0), known[child], gains, found[child])
    return found | found.T


@kernel
def _mark_best(
    score: Any, child: int, members: np.ndarray, known: np.ndarray, gains: np.ndarray, found: np.ndarray
) -> None:
    """Mark the few nodes that gain most as the last of `members`, if they come near to paying for themselves."""
    without = local_score(score, child, members[:-1])
    for other in range(len(gains)):
        members[-1] = other
        gains[other] = -np.inf if known[other] else local_score(score, child, members) - without
    for _ in range(_NEW_CANDIDATES):
        best, best_gain = -1, -_NEAR_MISS
        for other in range(len(gains)):
            if gains[other] > best_gain + TIE:
                best, best_gain = other, gains[other]
        if best >= 0:
            found[best], gains[best] = True, -np.inf
