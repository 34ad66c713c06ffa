"""Pairs that only a set from beyond their neighbours separates, as hidden causes can make it.

FCI tries all subsets of Possible-D-Sep at every edge, which takes most of its time and loses true edges to chance.
But if neither end's parents separate x and y, the true graph has u ↔ x and y ↔ v, where u is an ancestor of y
and v of x (Claassen, Mooij and Heskes 2013). That pattern is rare, and shows in a few tests. Only the edges that
show it are searched.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from .levels import NOT_SEPARATED
from .plan import Plan
from .retests import retest
from .runner import Runner
from .schedule import has_room
from .skeleton import Pair, Skeleton


def remove_distant(skeleton: Skeleton, plan: Plan, runner: Runner) -> Skeleton:
    """Each removal can reveal the pattern at another edge."""
    unbarred = plan._replace(
        no_parent=None, method="exhaustive" if plan.method == "exhaustive" else "ordered"
    )
    tried: set[tuple[Pair, frozenset[int]]] = set()
    while True:
        pattern, verdicts, abridged = _Pattern(skeleton, plan, runner), {}, skeleton.abridged.copy()
        for x, y in _open_pairs(skeleton, plan):
            if (pool := pattern.pool(x, y)) is None or ((x, y), frozenset(pool)) in tried:
                continue
            tried.add(((x, y), frozenset(pool)))
            row, is_cut_short = skeleton.row_of[x, y], True
            if not _is_hopeless(len(pool), plan):
                as_neighbours = np.array([(end, member) for member in pool for end in (x, y)])
                found, [is_cut_short] = retest(np.array([(x, y)]), as_neighbours, unbarred, runner)
                if found.set_size[0] != NOT_SEPARATED:
                    verdicts[x, y] = (found.sets[0, : found.set_size[0]].tolist(), found.log_p[0])
            abridged[row] = is_cut_short and skeleton.present[row]
        skeleton = replace(skeleton, abridged=abridged).with_verdicts(verdicts, skeleton.repairs)
        if not verdicts:
            return skeleton


def _is_hopeless(pool_size: int, plan: Plan) -> bool:
    """Whether the bounded search would stop before it came to a set with u, v and one more."""
    return plan.method != "exhaustive" and not has_room(pool_size, 3)


def _open_pairs(skeleton: Skeleton, plan: Plan) -> list[Pair]:
    """The edges that a further set could remove, and the forbidden pairs that still need a set."""
    pairs = skeleton.pairs[(skeleton.set_size == NOT_SEPARATED) & ~skeleton.no_evidence & ~skeleton.abridged]
    if plan.constraints is not None:
        pairs = pairs[~plan.constraints.demand(pairs)]
    return [(x, y) for x, y in pairs.tolist() if (x, y) not in skeleton.repairs.restored]


class _Pattern:
    """Looks for u ↔ x – y ↔ v. It relies on the members of a minimal separating set being ancestors of an end."""

    def __init__(self, skeleton: Skeleton, plan: Plan, runner: Runner) -> None:
        self._skeleton, self._plan, self._runner = skeleton, plan, runner
        self._around = skeleton.graph.lists.as_lists()

    def pool(self, x: int, y: int) -> list[int] | None:
        """The nodes among which the pair has a separating set if it has any, or None if the pattern is absent."""
        x, y = sorted((x, y), key=lambda end: len(self._around[end]))  # so that a hub is seldom looked at
        if not (at_x := self._spouses(x, y)):
            return None
        both = [(u, v) for u, v in product(at_x, self._spouses(y, x)) if self._meet_at(u, v, x, y)]
        if not both:
            return None
        at_x, at_y = (list(dict.fromkeys(spouses)) for spouses in zip(*both, strict=True))

        def may_be_ancestor(node: int) -> bool:
            """An end that separates a node from its spouse is that node's ancestor, and so not its descendant."""
            return (
                node not in (x, y)
                and (self._depend(node, x) or self._depend(node, y))
                and any(self._may_collide(u, x, node) for u in at_x)
                and any(self._may_collide(v, y, node) for v in at_y)
            )

        return min(self._reach(x, at_x, may_be_ancestor), self._reach(y, at_y, may_be_ancestor), key=len)

    def _spouses(self, x: int, y: int) -> list[int]:
        """The neighbours of x that could be ancestors of y, with no path to it through x."""
        return [u for u in self._around[x] if u != y and self._depend(u, y) and self._may_collide(u, x, y)]

    def _meet_at(self, u: int, v: int, x: int, y: int) -> bool:
        """Whether x and y are both common effects, or effects of a common cause, of u and of v."""
        if u == v or self._skeleton.graph.arcs[u, v]:
            return False
        given = self._skeleton.separating_set(u, v)
        if given is None:  # the knowledge forbids their edge
            return True
        return x not in given and y not in given and all(self._opens(u, v, [*given, end]) for end in (x, y))

    def _opens(self, u: int, v: int, given: list[int]) -> bool:
        question = (min(u, v), max(u, v), tuple(sorted(given)))
        return not self._plan.allows(given) or self._runner.ask(question).log_p <= math.log(self._plan.alpha)

    def _reach(self, end: int, spouses: list[int], is_useful: Callable[[int], bool]) -> list[int]:
        """The useful nodes among an end's neighbours, and those that it reaches through possible colliders."""
        steps = [(end, spouse) for spouse in spouses]
        seen, pool = set(steps), dict.fromkeys(filter(is_useful, self._around[end]))
        for previous, node in steps:
            if _is_hopeless(len(pool), self._plan):
                break
            for other in self._around[node]:
                is_new = (node, other) not in seen and other != previous
                if is_new and self._may_collide(previous, node, other) and is_useful(other):
                    seen.add((node, other))
                    steps.append((node, other))
                    pool[other] = None
        return list(pool)

    def _depend(self, a: int, b: int) -> bool:
        return not self._skeleton.are_independent(a, b)

    def _may_collide(self, a: int, middle: int, b: int) -> bool:
        return (
            a == b
            or self._skeleton.graph.arcs[a, b]
            or middle not in (self._skeleton.separating_set(a, b) or ())
        )
