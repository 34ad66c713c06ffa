"""A random walk among DAGs, each with an order of its nodes, that dwells on them as their scores say.

Two moves take turns. A node draws each of its possible edges afresh. Then it draws a new place in the order: to pass
a neighbour, it turns their edge around, and the two choose again among the parents that either had.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..ci.score import MOST_PARENTS
from ..jit import inline_step, kernel, step
from .parents import Judge, best_parents, unpack, worth

_EARLIER, _LATER = -1, 1
_NEAR_MISS = 12.0  # a pair that loses less than this with an edge is tried in every sweep
_whole: Any = np.int64  # a literal would compile the step that it is passed to once more
_REACH = 40.0  # a loss from which a move is not followed further


class Chain(NamedTuple):
    arcs: np.ndarray
    parents: np.ndarray  # the first `n_parents[v]` of each row
    n_parents: np.ndarray
    place: np.ndarray  # from 0 to 1
    is_near: np.ndarray  # by pair
    random: np.ndarray  # (1,): the generator's state
    pool: np.ndarray  # scratch, from here on
    trail: np.ndarray  # the families that a walk changed: the child, its number of parents, and those


def new_chain(dag: np.ndarray, place: np.ndarray, rng: np.random.Generator) -> Chain:
    """It changes `dag` in place."""
    n_nodes = len(dag)
    parents = np.zeros((n_nodes, MOST_PARENTS + 1), dtype=np.int64)
    for child, row in enumerate(np.ascontiguousarray(dag.T)):
        parents[child, : row.sum()] = np.flatnonzero(row)
    return Chain(
        arcs=dag,
        parents=parents,
        n_parents=dag.sum(axis=0),
        place=(place + 0.5) / n_nodes,
        is_near=dag | dag.T,
        random=rng.integers(2**63, size=1),
        pool=np.empty(2 * MOST_PARENTS + 2, dtype=np.int64),
        trail=np.empty((n_nodes, MOST_PARENTS + 2), dtype=np.int64),
    )


@kernel
def visit(
    score: Any, judge: Judge, chain: Chain, nodes: np.ndarray, heat: float, turn: int, period: int
) -> None:
    """Make both moves, or with no heat the first. Pairs that are not near are tried once in `period` turns."""
    for node in nodes:
        _draw_edges(score, judge, chain, node, turn % period, period)
        if heat > 0:
            _draw_place(score, judge, chain, node, heat)


@inline_step
def _uniform(chain: Chain) -> float:
    """Knuth's linear congruential generator. NumPy's own would need reference counts."""
    chain.random[0] = chain.random[0] * 6364136223846793005 + 1442695040888963407
    return ((chain.random[0] >> 24 & 2**40 - 1) + 0.5) / 2**40


@inline_step
def _assign(chain: Chain, child: int, parents: np.ndarray) -> None:
    for i in range(chain.n_parents[child]):
        chain.arcs[chain.parents[child, i], child] = False
    for i in range(len(parents)):
        chain.arcs[parents[i], child], chain.parents[child, i] = True, parents[i]
    chain.n_parents[child] = len(parents)


@inline_step
def _worth_of(score: Any, judge: Judge, chain: Chain, child: int) -> float:
    return worth(score, judge, child, chain.parents[child, : chain.n_parents[child]])


@inline_step
def _draw_edges(score: Any, judge: Judge, chain: Chain, child: int, due: int, period: int) -> None:
    current = _worth_of(score, judge, chain, child)
    for other in range(len(chain.place)):
        is_due = other == due
        due += period * is_due
        if not (is_due or chain.is_near[child, other]) or chain.place[other] >= chain.place[child]:
            continue
        if judge.forbidden[other, child] or judge.required[other, child]:
            continue
        count = 0
        for parent in chain.parents[child, : chain.n_parents[child]]:
            chain.pool[count] = parent
            count += parent != other
        is_parent = count < chain.n_parents[child]
        chain.pool[count] = other
        toggled = chain.pool[: count + (not is_parent)]
        value = worth(score, judge, child, toggled)
        # A family that cannot be scored sheds parents until it can.
        gain = math.inf if is_parent and current == -math.inf else value - current
        chain.is_near[child, other] = chain.is_near[other, child] = is_parent or gain > -_NEAR_MISS
        if gain > -_REACH and _uniform(chain) * (1 + math.exp(-gain / 2)) < 1:
            _assign(chain, child, toggled)
            current = value


@inline_step
def _next_neighbour(chain: Chain, node: int, direction: int) -> tuple[int, float]:
    """The last parent or the first child, and its place; or -1, and the end of the order."""
    found, limit = -1, 0.0 if direction == _EARLIER else 1.0
    if direction == _EARLIER:
        for parent in chain.parents[node, : chain.n_parents[node]]:
            if chain.place[parent] > limit:
                found, limit = parent, chain.place[parent]
    else:
        for child in range(len(chain.place)):
            if chain.arcs[node, child] and chain.place[child] < limit:
                found, limit = child, chain.place[child]
    return found, limit


@inline_step
def _draw_place(score: Any, judge: Judge, chain: Chain, node: int, heat: float) -> None:
    """Each stretch between two neighbours is as likely as its length and its score make it."""
    way, n_steps = _whole(_LATER), 0
    low, high = _next_neighbour(chain, node, -way)[1], _next_neighbour(chain, node, way)[1]
    best = _drawn_weight(chain, 0.0, high - low)
    for direction in range(_EARLIER, _LATER + 1, 2):
        other = _next_neighbour(chain, node, direction)[0]
        gain, steps = 0.0, _whole(0)
        _save(chain, node, steps)
        while (
            other >= 0
            and gain > -_REACH * math.sqrt(heat)
            and not (judge.required[node, other] or judge.required[other, node])
        ):
            steps, near = steps + 1, chain.place[other]
            _save(chain, other, steps)
            gain += _turn_edge(score, judge, chain, node, other)
            other, far = _next_neighbour(chain, node, direction)
            weight = _drawn_weight(chain, gain / heat, direction * (far - near))
            if weight > best:
                best, way, n_steps, low, high = weight, direction, steps, near, far
        for entry in range(steps + 1):
            saved = chain.trail[entry]
            _assign(chain, saved[0], saved[2 : 2 + saved[1]])
    for _ in range(n_steps):
        _turn_edge(score, judge, chain, node, _next_neighbour(chain, node, way)[0])
    chain.place[node] = low + _uniform(chain) * (high - low)


@inline_step
def _drawn_weight(chain: Chain, gain: float, length: float) -> float:
    """With Gumbel's noise, the largest log weight is a draw from all of them."""
    return gain / 2 + math.log(length / -math.log(_uniform(chain)))


@inline_step
def _save(chain: Chain, node: int, entry: int) -> None:
    chain.trail[entry, 0], chain.trail[entry, 1] = node, chain.n_parents[node]
    for i in range(chain.n_parents[node]):
        chain.trail[entry, 2 + i] = chain.parents[node, i]


@step
def _turn_edge(score: Any, judge: Judge, chain: Chain, a: int, b: int) -> float:
    """Let the head of their edge come first, and return the gain."""
    tail, head = (a, b) if chain.arcs[a, b] else (b, a)
    before = _worth_of(score, judge, chain, a) + _worth_of(score, judge, chain, b)
    shared, size = chain.pool, 0
    for end in (tail, head):
        for parent in chain.parents[end, : chain.n_parents[end]]:
            if parent != tail and (end == tail or not chain.arcs[parent, tail]):
                size = _insert(shared, size, parent)
    _choose(score, judge, chain, head, shared[:size])
    _choose(score, judge, chain, tail, shared[: _insert(shared, size, head)])
    return _worth_of(score, judge, chain, a) + _worth_of(score, judge, chain, b) - before


@inline_step
def _insert(ordered: np.ndarray, size: int, node: int) -> int:
    slot = size
    while slot > 0 and ordered[slot - 1] > node:
        ordered[slot] = ordered[slot - 1]
        slot -= 1
    ordered[slot] = node
    return size + 1


@step
def _choose(score: Any, judge: Judge, chain: Chain, child: int, pool: np.ndarray) -> None:
    chosen = best_parents(score, judge, child, pool)
    _assign(chain, child, judge.members[: unpack(pool, chosen, judge.members)])
