"""The skeleton search: the paper's third heuristic, or PC-stable."""

import math
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ..ci.base import evaluate
from ..data.relations import Determinism, is_determined
from ..errors import warn
from ..graph.blocks import edge_blocks
from ..graph.pdag import NeighbourLists, marks_of, neighbour_lists, true_pairs
from ..jit import kernel
from .constraints import Constraints
from .runner import NEXT, PAUSED, STOP, TESTS, Runner
from .subsets import ANY_BLOCK, Walk, new_walk, next_subset, start_walk

NOT_SEPARATED = -1
_HUB_NEIGHBOURS, _HUB_BRANCHES = 11, 6
_PATIENCE_SECONDS = 5.0
_ALARMING_SECONDS = 300.0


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


class Level(NamedTuple):
    """The work of one size of conditioning set. Arrays of pairs are the skeleton's own."""

    size: int
    log_alpha: float
    queue: np.ndarray  # the rows to test, in order
    pairs: np.ndarray
    log_p: np.ndarray
    strength: np.ndarray  # statistic / df, at that log p: it orders level 0's ties
    set_size: np.ndarray
    sets: np.ndarray
    untested: np.ndarray
    required: np.ndarray
    block: np.ndarray
    adjacent: np.ndarray
    determinism: Determinism


def find_skeleton(
    runner: Runner,
    determinism: Determinism,
    alpha: float,
    stable: bool,
    max_k: int | None,
    constraints: Constraints | None,
) -> Skeleton:
    """Remove every pair that some subset of its neighbours separates."""
    n_nodes = len(determinism.tolerance)
    skeleton = marginal_tests(runner, determinism, alpha, _candidates(runner, n_nodes, alpha, constraints))
    required = np.zeros(len(skeleton.pairs), dtype=bool)
    allowed = np.ones(len(skeleton.pairs), dtype=bool)
    if constraints is not None:
        x, y = skeleton.pairs.T
        required = constraints.required[x, y] | constraints.required[y, x]
        allowed = ~(constraints.forbidden[x, y] & constraints.forbidden[y, x])
    size = 0
    while True:
        size += 1
        # A forbidden pair is no edge, but it is still tested: its separating set decides colliders.
        is_open = skeleton.set_size == NOT_SEPARATED
        skeleton.present = required | (is_open & allowed)
        edges = skeleton.edges
        lists = neighbour_lists(n_nodes, edges)
        queue = np.flatnonzero(is_open)[::-1]
        others = (lists.start[1:] - lists.start[:-1])[skeleton.pairs.take(queue, axis=0)] - skeleton.present[
            queue, None
        ]
        queue = queue[(others[:, 0] >= size) | (others[:, 1] >= size)]
        if len(queue) == 0 or (max_k is not None and size > max_k):
            return skeleton
        if size > skeleton.sets.shape[1]:
            skeleton.sets = np.hstack((skeleton.sets, np.zeros_like(skeleton.sets)))
        adjacent = marks_of(n_nodes, edges)
        if constraints is not None:
            # The parents of one end separate a pair. Any other neighbour can only do so by chance.
            adjacent &= ~constraints.forbidden.T
        level = _level(skeleton, size, alpha, queue, required, adjacent, determinism)
        confined = None
        if not stable and size >= 2 and others.max() >= _HUB_NEIGHBOURS - 1:
            level.block[skeleton.present], confined = _confine_hubs(lists, edges)
        walk = new_walk(lists, adjacent.copy() if stable else adjacent, size, confined)
        if _run_level(runner, walk, level, sequential=not stable) == 0:
            return skeleton
        skeleton.no_evidence &= skeleton.log_p == -np.inf


def _confine_hubs(lists: NeighbourLists, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each edge's block, and the block to which each entry of a hub's list is confined.

    A neighbour on no path between two variables is never needed to separate them. Where many branches
    meet only at one hub, trying all their subsets would take exponential time, and lose true edges to chance.
    """
    n_nodes = len(lists.start) - 1
    blocks = edge_blocks(lists, edges)
    owner = np.repeat(np.arange(n_nodes), np.diff(lists.start))
    block = blocks[lists.edge]
    memberships = np.sort(owner * n_nodes + block)
    branches = np.bincount(memberships[np.diff(memberships, prepend=-1) > 0] // n_nodes, minlength=n_nodes)
    is_hub = (branches >= _HUB_BRANCHES) & (np.diff(lists.start) >= _HUB_NEIGHBOURS)
    return blocks, np.where(is_hub[owner], block, ANY_BLOCK)


def _candidates(runner: Runner, n_nodes: int, alpha: float, constraints: Constraints | None) -> np.ndarray:
    candidates = runner.test.candidates(n_nodes, alpha)
    if constraints is not None:
        candidates |= constraints.required | constraints.required.T
    return true_pairs(candidates)


def marginal_tests(runner: Runner, determinism: Determinism, alpha: float, pairs: np.ndarray) -> Skeleton:
    """Level 0 for these pairs, which come back sorted by log p, then by statistic / df."""
    n_nodes, m = len(determinism.tolerance), len(pairs)
    log_p, set_size = np.full(m, -np.inf), np.full(m, NOT_SEPARATED)
    sets, untested = np.zeros((m, 4), dtype=np.int32), np.zeros(m, dtype=np.int64)
    skeleton = Skeleton(n_nodes, pairs, np.ones(m, dtype=bool), log_p, set_size, sets, untested, untested > 0)
    nothing = marks_of(n_nodes, pairs[:0])
    level = _level(skeleton, 0, alpha, np.arange(m), skeleton.present, nothing, determinism)
    _run_level(runner, new_walk(neighbour_lists(n_nodes, pairs[:0]), nothing, 0), level, sequential=False)
    order = _strongest_first(np.where(untested > 0, 0.0, log_p), level.strength)
    skeleton.pairs = pairs.take(order, axis=0)
    skeleton.log_p, skeleton.set_size, skeleton.untested = log_p[order], set_size[order], untested[order]
    skeleton.no_evidence = skeleton.untested > 0
    return skeleton


def _strongest_first(log_p: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Single precision, so that rounding error cannot break a tie that the canonical order should."""
    high, low = (np.abs(key).astype(np.float32).view(np.uint32).astype(np.int64) for key in (log_p, strength))
    return np.argsort(-(high << 32 | low), kind="stable")


def given_skeleton(
    runner: Runner, determinism: Determinism, edges: np.ndarray, sets: dict[tuple[int, int], list[int] | None]
) -> Skeleton:
    """A skeleton that another search found. `sets` may leave out the pairs whose separating set is empty."""
    marginal = marginal_tests(runner, determinism, 1.0, edges)
    pairs = np.concatenate((marginal.pairs, np.array(list(sets), dtype=np.int64).reshape(-1, 2)))
    sizes = [NOT_SEPARATED if members is None else len(members) for members in sets.values()]
    set_size = np.array([NOT_SEPARATED] * len(edges) + sizes, dtype=np.int64)
    padded = np.zeros((len(pairs), max([1, *sizes])), dtype=np.int32)
    for row, members in enumerate(sets.values(), start=len(edges)):
        padded[row, : len(members or ())] = members or ()
    present = np.arange(len(pairs)) < len(edges)
    zeros = np.zeros(len(pairs), dtype=np.int64)
    return Skeleton(marginal.n_nodes, pairs, present, zeros * 0.0, set_size, padded, zeros, zeros > 0)


def _level(
    skeleton: Skeleton,
    size: int,
    alpha: float,
    queue: np.ndarray,
    required: np.ndarray,
    adjacent: np.ndarray,
    determinism: Determinism,
) -> Level:
    strength = np.zeros(len(required))
    records = (skeleton.pairs, skeleton.log_p, strength, skeleton.set_size, skeleton.sets, skeleton.untested)
    return Level(
        size,
        math.log(alpha),
        queue,
        *records,
        required,
        np.full(len(required), ANY_BLOCK),
        adjacent,
        determinism,
    )


def _run_level(runner: Runner, walk: Walk, level: Level, sequential: bool) -> int:
    """Returns the number of tests."""
    started, tests_before = time.perf_counter(), runner.n_tests
    watching = level.size >= 2 and not runner.warned
    for done in runner.run(
        _sweep, walk, level, len(level.queue), f"Skeleton, sets of {level.size}", sequential
    ):
        elapsed = time.perf_counter() - started
        if watching and elapsed > _PATIENCE_SECONDS:
            watching = False
            runner.warned = _warn_if_exploding(
                walk, level, done, elapsed / max(runner.n_tests - tests_before, 1)
            )
    return runner.n_tests - tests_before


def _warn_if_exploding(walk: Walk, level: Level, done: int, seconds_per_test: float) -> bool:
    degrees = walk.visible.sum(axis=1)
    most_tests = special.comb(degrees[level.pairs[level.queue[done:]]] - 1, level.size).sum()
    if most_tests * seconds_per_test < _ALARMING_SECONDS:
        return False
    warn(
        f"The search may take very long: one variable still has {degrees.max()} neighbours, so sets of "
        f"{level.size} need up to {most_tests:.1g} tests ({most_tests * seconds_per_test / 60:,.0f} minutes), "
        f"and larger sets follow. Pass max_k={level.size - 1} to stop before them, or lower alpha."
    )
    return True


@kernel
def _sweep(test: Any, walk: Walk, level: Level, cursor: np.ndarray, batch: int) -> None:
    size, given = level.size, walk.subset
    while cursor[NEXT] < cursor[STOP]:
        row = level.queue[cursor[NEXT]]
        x, y = level.pairs[row, 0], level.pairs[row, 1]
        if not cursor[PAUSED]:
            walk.pair_block[0] = level.block[row]
            start_walk(walk, x, y, size)
        cursor[PAUSED] = True
        while level.set_size[row] == NOT_SEPARATED:
            if cursor[TESTS] >= batch:
                return
            if not next_subset(walk, x, y, size):
                break
            cursor[TESTS] += 1
            outcome = evaluate(test, x, y, given, level.log_p[row])
            if outcome.df >= 0 and outcome.log_p < level.log_p[row]:
                continue
            if outcome.df < 0 or is_determined(level.determinism, x, y, given, walk.scratch):
                level.untested[row] += 1
                continue
            level.log_p[row], level.strength[row] = outcome.log_p, outcome.statistic / max(outcome.df, 1.0)
            if outcome.log_p > level.log_alpha:
                level.set_size[row] = size
                for i in range(size):
                    level.sets[row, i] = given[i]
                level.adjacent[x, y] &= level.required[row]
                level.adjacent[y, x] &= level.required[row]
        cursor[PAUSED] = False
        cursor[NEXT] += 1
