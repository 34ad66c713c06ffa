"""A variable's best parents among a few candidates, with every answer remembered."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..ci.score import MOST_PARENTS, local_score
from ..jit import inline_step, step
from ..knowledge.constraints import Constraints

_TIE = 1e-6
_MEMBER, _FAMILY, _POOL = range(3)


class Memo(NamedTuple):
    """A hash table. A set's key is the XOR of its members' random codes, and new entries evict old."""

    codes: np.ndarray
    keys: np.ndarray
    values: np.ndarray


class Judge(NamedTuple):
    """What a family is worth, beside its score."""

    price: np.ndarray  # of each number of parents
    surcharge: np.ndarray  # by pair
    required: np.ndarray
    forbidden: np.ndarray
    memo: Memo
    members: np.ndarray  # scratch


def new_judge(constraints: Constraints, surcharge: np.ndarray) -> Judge:
    n_nodes = len(constraints.required)
    size = 2 ** min(22, math.ceil(math.log2(4096 * n_nodes)))
    memo = Memo(
        np.random.default_rng(0).integers(1, 2**63, (3, n_nodes)),
        np.zeros(size, dtype=np.int64),
        np.empty(size),
    )
    return Judge(
        np.zeros(MOST_PARENTS + 1),
        surcharge,
        *constraints,
        memo,
        np.empty(2 * MOST_PARENTS + 2, dtype=np.int64),
    )


def repriced(judge: Judge, price: np.ndarray, turn: int) -> Judge:
    """The scores still hold. New codes forget the choices that were made at the old prices."""
    codes = judge.memo.codes.copy()
    codes[_POOL] = codes[_FAMILY] + turn + 1
    return judge._replace(price=price, memo=judge.memo._replace(codes=codes))


def forgetful(judge: Judge) -> Judge:
    """With a memo of one entry, for a result to keep."""
    return judge._replace(memo=Memo(judge.memo.codes, np.zeros(1, dtype=np.int64), np.zeros(1)))


@inline_step
def _key(memo: Memo, kind: int, node: int, members: np.ndarray) -> tuple[int, int]:
    key = memo.codes[kind, node]
    for member in members:
        key ^= memo.codes[_MEMBER, member]
    return key, key & (len(memo.keys) - 1)


@inline_step
def worth(score: Any, judge: Judge, child: int, parents: np.ndarray) -> float:
    if len(parents) > MOST_PARENTS:
        return -math.inf
    key, slot = _key(judge.memo, _FAMILY, child, parents)
    if judge.memo.keys[slot] != key:
        judge.memo.keys[slot], judge.memo.values[slot] = (
            key,
            _charged_score(score, judge.surcharge, child, parents),
        )
    return judge.memo.values[slot] - judge.price[len(parents)]


@step
def _charged_score(score: Any, surcharge: np.ndarray, child: int, parents: np.ndarray) -> float:
    value = local_score(score, child, parents)
    for parent in parents:
        value -= surcharge[parent, child]
    return value


@inline_step
def unpack(pool: np.ndarray, chosen: int, members: np.ndarray) -> int:
    """Copy the members of the pool whose bits are set, and count them."""
    count = 0
    for i in range(len(pool)):
        members[count] = pool[i]
        count += chosen >> i & 1
    return count


@step
def best_parents(score: Any, judge: Judge, child: int, pool: np.ndarray) -> int:
    """As bits, one for each member of the sorted pool. From the whole pool, drop or add the one that gains most."""
    key, slot = _key(judge.memo, _POOL, child, pool)
    if judge.memo.keys[slot] == key:
        return int(judge.memo.values[slot])
    required, allowed, members = 0, 0, judge.members
    for i in range(len(pool)):
        required |= int(judge.required[pool[i], child]) << i
        allowed |= int(not judge.forbidden[pool[i], child]) << i
    chosen, best = allowed, worth(score, judge, child, members[: unpack(pool, allowed, members)])
    if best == -math.inf:
        chosen = required
        best = worth(score, judge, child, members[: unpack(pool, chosen, members)])
    while True:
        current = chosen
        for i in range(len(pool)):
            other = (current ^ 1 << i | required) & allowed
            value = worth(score, judge, child, members[: unpack(pool, other, members)])
            if value > best + _TIE:
                chosen, best = other, value
        if chosen == current:
            break
    judge.memo.keys[slot], judge.memo.values[slot] = key, chosen
    return chosen
