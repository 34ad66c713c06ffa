"""The skeleton search: the paper's third heuristic, or PC-stable."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..data.relations import Determinism
from ..graph.pdag import NeighbourLists, marks_of, neighbour_lists, true_pairs
from .constraints import Constraints
from .forecast import Forecast
from .levels import NOT_SEPARATED, NOTHING_BARRED, Findings, Level, sweep
from .runner import Runner
from .schedule import GROWN_FROM, Schedule, Step, confine_hubs
from .subsets import ANY_BLOCK, new_walk

METHODS = ("ordered", "exhaustive", "stable")
_MOST_PAIRS = 2**22  # at level 0; each takes about 100 bytes


class Rules(NamedTuple):
    """What limits the edges and the conditioning sets of one run."""

    determinism: Determinism
    max_k: int | None
    constraints: Constraints | None
    no_parent: np.ndarray | None  # [v, w]: w cannot be v's parent, so v's pairs need no conditioning on it

    def select(self, nodes: np.ndarray) -> "Rules":
        no_parent = None if self.no_parent is None else self.no_parent[np.ix_(nodes, nodes)]
        constraints = self.constraints and self.constraints.select(nodes)
        return Rules(self.determinism.select(nodes), self.max_k, constraints, no_parent)


class Alibi(NamedTuple):
    """How a restored edge was lost."""

    effect: int
    member: int  # of the group
    given: np.ndarray  # the set that separated the two
    stand_ins: np.ndarray  # those of the set that are in the group too


@dataclass
class Skeleton:
    """One row per pair that was tested. A pair with no row is marginally independent."""

    n_nodes: int
    pairs: np.ndarray  # (m, 2) with x < y; after level 0, the most strongly associated come first
    present: np.ndarray  # whether the pair is an edge
    log_p: np.ndarray  # its largest, or -inf if no test could be computed
    set_size: np.ndarray  # of its separating set, or NOT_SEPARATED
    sets: np.ndarray  # (m, at least the largest size)
    untested: np.ndarray  # its number of tests that could not be computed
    no_evidence: np.ndarray  # not even the marginal one could
    abridged: np.ndarray  # it stayed unseparated, and had too many conditioning sets to try them all
    marginal_log_p: np.ndarray
    alibis: dict[int, Alibi] = field(default_factory=dict)  # by row
    imputed: set[int] = field(default_factory=set)  # the rows that only completed tables separated

    @property
    def edges(self) -> np.ndarray:
        return self.pairs.compress(self.present, axis=0)

    @cached_property
    def row_of(self) -> np.ndarray:
        """Each pair's row, both ways, or -1."""
        rows = np.full((self.n_nodes, self.n_nodes), -1, dtype=np.int32)
        x, y = self.pairs.T
        rows[x, y] = rows[y, x] = np.arange(len(x))
        return rows

    def separating_set(self, x: int, y: int) -> np.ndarray | None:
        row = self.row_of[x, y]
        if row < 0:
            return np.empty(0, dtype=np.int64)
        return None if self.set_size[row] == NOT_SEPARATED else self.sets[row, : self.set_size[row]]

    def separate_after_imputing(self, row: int, given: np.ndarray, log_p: float) -> None:
        self.sets = np.pad(self.sets, ((0, 0), (0, max(len(given) - self.sets.shape[1], 0))))
        self.sets[row, : len(given)], self.set_size[row], self.log_p[row] = given, len(given), log_p
        self.present[row] = self.abridged[row] = False
        self.imputed.add(row)
        self.alibis.pop(row, None)

    def take_repairs(self, earlier: "Skeleton") -> None:
        """From the search that found this skeleton, for the pairs that are still as it left them."""
        for row in (*earlier.alibis, *earlier.imputed):
            own = int(self.row_of[tuple(earlier.pairs[row])])
            if own < 0 or self.present[own] != earlier.present[row]:
                continue
            if row in earlier.alibis:
                self.alibis[own] = earlier.alibis[row]
            else:
                self.log_p[own] = earlier.log_p[row]
                self.imputed.add(own)


def find_skeleton(runner: Runner, rules: Rules, alpha: float, method: str) -> Skeleton:
    """Remove every pair that some subset of its neighbours separates."""
    determinism, max_k, constraints, no_parent = rules
    n_nodes = len(determinism.tolerance)
    pairs, found = marginal_tests(
        runner, determinism, alpha, _candidates(runner, determinism, alpha, constraints)
    )
    no_marginal_test, marginal_log_p = found.untested > 0, found.log_p.copy()
    required, allowed = np.zeros(len(pairs), dtype=bool), np.ones(len(pairs), dtype=bool)
    if constraints is not None:
        x, y = pairs.T
        required = constraints.required[x, y] | constraints.required[y, x]
        allowed = constraints.allow(pairs)
    found.rows[:] *= method == "ordered"
    # A set that holds both ends of an untestable pair is untestable too.
    if method == "ordered" and no_marginal_test.any():
        no_parent = marks_of(n_nodes, pairs[no_marginal_test]) | (False if no_parent is None else no_parent)
    schedule = Schedule(n_nodes, max_k, bounded=method == "ordered")
    while True:
        # A forbidden pair is no edge, but it is still tested: its separating set decides colliders.
        is_open = found.set_size == NOT_SEPARATED
        present = required | (is_open & allowed)
        edges, block = pairs.compress(present, axis=0), np.full(len(pairs), ANY_BLOCK)
        lists, confined = neighbour_lists(n_nodes, edges), None
        if (
            method == "ordered"
            and schedule.next_size.max(initial=1) > 1
            and (hubs := confine_hubs(lists, edges))
        ):
            block[present], confined = hubs
        step = schedule.next_step(_choices(lists, confined, no_parent, pairs[is_open & ~present]))
        if step is None:
            break
        if step.size > found.sets.shape[1]:
            found = found._replace(sets=np.pad(found.sets, ((0, 0), (0, step.size))))
        if step.growing:
            is_open &= found.best_size == step.size - 1
        queue = np.flatnonzero(is_open)[::-1]
        ends = step.nodes[pairs.take(queue, axis=0)]
        queue, n_drawn = queue[ends[:, 0] | ends[:, 1]], 1 if step.growing else step.size
        usable = _usable(lists, edges, step, no_parent)
        level = Level(
            step.size,
            n_drawn,
            math.log(alpha),
            queue,
            pairs,
            found,
            required,
            block,
            usable,
            NOTHING_BARRED,
            determinism,
        )
        walk = new_walk(lists, usable.copy() if method == "stable" else usable, step.size, confined)
        forecast = Forecast(runner, walk, level, step.size if schedule.bounded else schedule.max_k)
        for done in runner.run(
            sweep, walk, level, len(queue), f"Skeleton, sets of {step.size}", method != "stable"
        ):
            forecast.look(done)
    no_evidence = no_marginal_test & (found.log_p == -np.inf)
    abridged = is_open & present & ~required & (schedule.crowded[pairs[:, 0]] | schedule.crowded[pairs[:, 1]])
    return Skeleton(
        n_nodes=n_nodes,
        pairs=pairs,
        present=present,
        log_p=found.log_p,
        set_size=found.set_size,
        sets=found.sets,
        untested=found.untested,
        no_evidence=no_evidence,
        abridged=abridged,
        marginal_log_p=marginal_log_p,
    )


def _choices(
    lists: NeighbourLists,
    confined: np.ndarray | None,
    no_parent: np.ndarray | None,
    forbidden_pairs: np.ndarray,
) -> np.ndarray:
    """The most neighbours that any one of each node's pairs can condition on."""
    degree = np.diff(lists.start)
    if confined is None and no_parent is None:
        return degree - 1
    n_nodes, owner = len(degree), np.repeat(np.arange(len(degree)), degree)
    usable = np.ones(len(owner), dtype=bool) if no_parent is None else ~no_parent[owner, lists.node]
    # A pair that is no edge has no block, and no place of its own in the list.
    unlisted = np.bincount(forbidden_pairs.ravel(), minlength=n_nodes) > 0
    block = 0 if confined is None else np.where(unlisted[owner], ANY_BLOCK, confined) - ANY_BLOCK
    pools, pool = np.unique(owner * (n_nodes + 1) + block, return_inverse=True)
    others = np.bincount(pool, usable, len(pools)).astype(np.int64)[pool] - (usable & ~unlisted[owner])
    choices = np.zeros(n_nodes, dtype=np.int64)
    np.maximum.at(choices, owner, others)
    return choices


def _usable(lists: NeighbourLists, edges: np.ndarray, step: Step, no_parent: np.ndarray | None) -> np.ndarray:
    """`[v, w]`: whether this step conditions v's pairs on w."""
    usable = marks_of(len(step.nodes), edges)
    if no_parent is not None:
        # The parents of one end separate a pair. Any other neighbour can only do so by chance.
        usable &= ~no_parent
    usable[~step.nodes] = False
    if step.growing:
        for node in np.flatnonzero(step.nodes):
            around = lists.node[lists.start[node] : lists.start[node + 1]]
            usable[node, around[usable[node, around]][GROWN_FROM:]] = False
    return usable


def _candidates(
    runner: Runner, determinism: Determinism, alpha: float, constraints: Constraints | None
) -> np.ndarray:
    """The pairs that get a row. Where they would be too many to hold, the independent ones are sifted out."""
    n_nodes = len(determinism.tolerance)
    candidates = runner.test.candidates(n_nodes, alpha)
    if np.count_nonzero(candidates) > 2 * _MOST_PAIRS:
        height = max(1, _MOST_PAIRS // n_nodes)
        for top in range(0, n_nodes, height):
            pairs = true_pairs(candidates[top : top + height, top:]) + top
            pairs, found = marginal_tests(runner, determinism, alpha, pairs)
            candidates[pairs[:, 0], pairs[:, 1]] = found.set_size == NOT_SEPARATED
    if constraints is not None:
        candidates |= constraints.required | constraints.required.T
    return true_pairs(candidates)


def marginal_tests(
    runner: Runner, determinism: Determinism, alpha: float, pairs: np.ndarray
) -> tuple[np.ndarray, Findings]:
    """Level 0 for these pairs, which come back sorted by log p, then by statistic / df."""
    n_nodes, m = len(determinism.tolerance), len(pairs)
    found, nothing, block = Findings.none(m), marks_of(n_nodes, pairs[:0]), np.full(m, ANY_BLOCK)
    level = Level(
        0,
        0,
        math.log(alpha),
        np.arange(m),
        pairs,
        found,
        np.ones(m, dtype=bool),
        block,
        nothing,
        NOTHING_BARRED,
        determinism,
    )
    walk = new_walk(neighbour_lists(n_nodes, pairs[:0]), nothing, 0)
    for _ in runner.run(sweep, walk, level, m, "Skeleton, sets of 0", sequential=False):
        pass
    order = _strongest_first(np.where(found.untested > 0, 0.0, found.log_p), found.strength)
    sorted_ = {
        name: getattr(found, name)[order] for name in ("log_p", "strength", "set_size", "untested", "rows")
    }
    return pairs.take(order, axis=0), found._replace(**sorted_)


def _strongest_first(log_p: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Single precision, so that rounding error cannot break a tie that the canonical order should."""
    high, low = (np.abs(key).astype(np.float32).view(np.uint32).astype(np.int64) for key in (log_p, strength))
    return np.argsort(-(high << 32 | low), kind="stable")


def given_skeleton(
    runner: Runner, determinism: Determinism, edges: np.ndarray, sets: dict[tuple[int, int], list[int] | None]
) -> Skeleton:
    """A skeleton that another search found. `sets` may leave out the pairs whose separating set is empty."""
    strongest_first, marginal = marginal_tests(runner, determinism, 1.0, edges)
    pairs = np.concatenate((strongest_first, np.array(list(sets), dtype=np.int64).reshape(-1, 2)))
    sizes = [NOT_SEPARATED if members is None else len(members) for members in sets.values()]
    padded = np.zeros((len(pairs), max([1, *sizes])), dtype=np.int32)
    for row, members in enumerate(sets.values(), start=len(edges)):
        padded[row, : len(members or ())] = members or ()
    log_p, untested = (np.pad(of_edges, (0, len(sets))) for of_edges in (marginal.log_p, marginal.untested))
    return Skeleton(
        n_nodes=len(determinism.tolerance),
        pairs=pairs,
        present=np.arange(len(pairs)) < len(edges),
        log_p=log_p.copy(),
        set_size=np.array([NOT_SEPARATED] * len(edges) + sizes, dtype=np.int64),
        sets=padded,
        untested=untested,
        no_evidence=untested > 0,
        abridged=np.zeros(len(pairs), dtype=bool),
        marginal_log_p=log_p,
    )
