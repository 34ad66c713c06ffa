"""A variable's best parents among the candidates that precede it, by grow–shrink, with every score remembered."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..ci.score import MOST_PARENTS, local_score
from ..graph.pdag import NeighbourLists, neighbours
from ..jit import inline_step, kernel
from ..knowledge.constraints import Constraints

TIE = 1e-6
_MEMBER, _FAMILY, _POOL = range(3)


class Memo(NamedTuple):
    """A hash table of scores. A set's key is the XOR of its members' random codes, and new entries evict old."""

    codes: np.ndarray
    keys: np.ndarray
    values: np.ndarray


class Choice(NamedTuple):
    candidates: NeighbourLists
    place: np.ndarray
    constraints: Constraints
    memo: Memo
    pool: np.ndarray  # scratch
    parents: np.ndarray  # the latest choice


def new_memo(n_nodes: int) -> Memo:
    size = 2 ** min(23, math.ceil(math.log2(4096 * n_nodes)))
    codes = np.random.default_rng(0).integers(1, 2**63, (3, n_nodes))
    return Memo(codes, np.zeros(size, dtype=np.int64), np.empty(size))


@inline_step
def _key(memo: Memo, kind: int, node: int, members: np.ndarray) -> tuple[int, int]:
    key = memo.codes[kind, node]
    for member in members:
        key ^= memo.codes[_MEMBER, member]
    return key, key & (len(memo.keys) - 1)


@inline_step
def family_score(score: Any, memo: Memo, child: int, parents: np.ndarray) -> float:
    key, slot = _key(memo, _FAMILY, child, parents)
    if memo.keys[slot] != key:
        memo.keys[slot], memo.values[slot] = key, local_score(score, child, parents)
    return memo.values[slot]


@kernel
def best_score(score: Any, choice: Choice, child: int, keep_parents: bool) -> tuple[float, int]:
    """The child's score at the present places. With `keep_parents`, also how many of `choice.parents` it has."""
    pool, parents, n_pool, n_required = choice.pool, choice.parents, 0, 0
    for other in neighbours(choice.candidates, child):
        if choice.constraints.required[other, child]:
            parents[n_required] = other
            n_required += 1
        elif choice.place[other] < choice.place[child] and not choice.constraints.forbidden[other, child]:
            pool[n_pool] = other
            n_pool += 1
    key, slot = _key(choice.memo, _POOL, child, pool[:n_pool])
    if choice.memo.keys[slot] == key and not keep_parents:
        return choice.memo.values[slot], -1

    count, best = n_required, family_score(score, choice.memo, child, parents[:n_required])
    while n_pool > 0 and count < MOST_PARENTS:
        chosen = -1
        for i in range(n_pool):
            parents[count] = pool[i]
            value = family_score(score, choice.memo, child, parents[: count + 1])
            if value > best + TIE:
                best, chosen = value, i
        if chosen < 0:
            break
        n_pool -= 1
        parents[count], pool[chosen] = pool[chosen], pool[n_pool]
        count += 1
    while count > n_required:
        chosen, last = -1, parents[count - 1]
        for i in range(n_required, count):
            left_out, parents[i] = parents[i], last
            value = family_score(score, choice.memo, child, parents[: count - 1])
            parents[i] = left_out
            if value > best + TIE:
                best, chosen = value, i
        if chosen < 0:
            break
        parents[chosen] = last
        count -= 1
    choice.memo.keys[slot], choice.memo.values[slot] = key, best
    return best, count
