"""No mutual alibi: a variable keeps an edge to a group whose members only separate one another from it.

If x and z are near copies, or one determines the other, each separates the other from their effect y, and PC
removes both edges. Call a separation from y *founded* if it rests, however indirectly, on no such circle. In a
faithful DAG every separation can be founded: the first of any group in causal order is separated from y by its
own parents or by y's, and none of those is in the group. So if every member of an unfounded group depends on y
given all sets from outside it, the group has a real edge to y.
"""

import math
from collections.abc import Iterator
from itertools import chain, combinations, islice, zip_longest

import numpy as np

from ..data.relations import Determinism, determines
from ..graph.pdag import neighbour_lists
from ..jit import kernel
from .levels import NOT_SEPARATED
from .runner import Runner
from .schedule import MOST_SUBSETS
from .skeleton import Skeleton

# A weaker dependence is more often the echo of some other edge that was lost by chance.
_CLEAR = 1e-6

Group = dict[int, int]  # each member, and the row of its pair with y; the most strongly associated come first


def restore_edges(
    skeleton: Skeleton,
    runner: Runner,
    determinism: Determinism,
    alpha: float,
    max_k: int | None,
    allowed: np.ndarray | np.bool_,
) -> None:
    """Give each unfounded group its strongest edge back, in place. Only `allowed` rows can be edges."""
    clear = math.log(min(alpha, _CLEAR))
    groups = _unfounded_groups(skeleton, allowed & ~skeleton.present & (skeleton.marginal_log_p < clear))
    if not groups:
        return
    start, nodes, _ = neighbour_lists(skeleton.n_nodes, skeleton.edges)
    regained: dict[int, list[int]] = {}

    def sets_from_outside(x: int, y: int, group: Group) -> Iterator[tuple[int, tuple[int, ...] | None]]:
        around = ([*nodes[start[v] : start[v + 1]].tolist(), *regained.get(v, ())] for v in (y, x))
        return (
            (x, given) for given in _subsets([[z for z in pool if z not in group] for pool in around], max_k)
        )

    for y, group in sorted(groups.items()):
        while group := _still_unfounded(skeleton, group):
            largest = dict.fromkeys(group, -math.inf)
            in_turns = zip_longest(*(sets_from_outside(x, y, group) for x in group))
            for x, given in filter(None, chain.from_iterable(in_turns)):
                if given is None:
                    break  # too many sets to try, so x gets the benefit of the doubt
                if not determines(determinism, x, y, given):
                    largest[x] = max(largest[x], runner.ask(x, y, given).log_p)
                if largest[x] > clear:
                    break
            else:
                x, row = next(iter(group.items()))
                skeleton.alibis[row] = skeleton.sets[row, : skeleton.set_size[row]]
                skeleton.present[row], skeleton.set_size[row], skeleton.log_p[row] = (
                    True,
                    NOT_SEPARATED,
                    largest[x],
                )
                regained.setdefault(x, []).append(y)
                regained.setdefault(y, []).append(x)
            del group[x]


def _subsets(pools: list[list[int]], max_k: int | None) -> Iterator[tuple[int, ...] | None]:
    """Of either pool: the small ones and the whole pools first. `None` says that some were left out."""
    largest = max(map(len, pools))
    most = largest if max_k is None else min(largest, max_k)
    wholes = [pool for pool in pools if len(pool) <= most]
    parts = (given for size in range(most + 1) for pool in pools for given in combinations(pool, size))
    yield from (tuple(sorted(given)) for given in chain(wholes, islice(parts, MOST_SUBSETS)))
    if most < largest or next(parts, None) is not None:
        yield None


def _still_unfounded(skeleton: Skeleton, group: Group) -> Group:
    """Without the members whose separating sets no longer lead into a circle."""
    vouchers = {x: skeleton.sets[row, : max(skeleton.set_size[row], 0)].tolist() for x, row in group.items()}
    while founded := [x for x in group if group.keys().isdisjoint(vouchers[x])]:
        group = {x: row for x, row in group.items() if x not in founded}
    return group


def _unfounded_groups(skeleton: Skeleton, suspect: np.ndarray) -> dict[int, Group]:
    """For each y, the variables whose separation from it is unfounded, among the `suspect` rows."""
    unfounded = np.column_stack((suspect, suspect))
    _strike_founded(skeleton.pairs, skeleton.sets, skeleton.set_size, skeleton.row_of, unfounded)
    groups: dict[int, Group] = {}
    for row, end in zip(*(part.tolist() for part in np.divmod(np.flatnonzero(unfounded), 2)), strict=True):
        groups.setdefault(int(skeleton.pairs[row, end]), {})[int(skeleton.pairs[row, 1 - end])] = row
    return groups


@kernel
def _strike_founded(
    pairs: np.ndarray, sets: np.ndarray, set_size: np.ndarray, row_of: np.ndarray, unfounded: np.ndarray
) -> None:
    """`unfounded[row, end]` is about the separation of a pair from its end y."""
    changed = True
    while changed:
        changed = False
        for row in range(len(pairs)):
            for end in range(2):
                if unfounded[row, end]:
                    y, doubtful = pairs[row, end], False
                    for i in range(set_size[row]):
                        other = row_of[y, sets[row, i]]
                        doubtful |= other >= 0 and unfounded[other, 1 if sets[row, i] < y else 0]
                    unfounded[row, end] = doubtful
                    changed |= not doubtful
