"""How strongly the data say that each unshielded triple is a collider."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..ci.base import evaluate
from ..data.relations import Determinism, is_determined
from ..graph.pdag import marks_of, neighbour_lists
from ..jit import inline_step, kernel, step
from .runner import NEXT, STOP, TESTS, Runner
from .skeleton import NOT_SEPARATED, Skeleton
from .subsets import Walk, new_walk, next_subset, start_walk

import os
_MOST_SUBSETS = int(os.environ.get("CAP", 64))  # of each size, for one pair: this bounds the work at hubs
_LEAST_LOG_P = -1e6  # stands for p = 0, so that gaps stay finite
_TIE = 1e-9
_ONE_SIDED = 1e-6  # puts triples that could be tested only one way after all the others
_WITHOUT, _WITH = 0, 1


class Survey(NamedTuple):
    """For each triple, the largest log p of its ends without and with its middle in the set."""

    triples: np.ndarray
    first: np.ndarray  # each pair's first triple, and the end
    set_size: np.ndarray  # each pair's recorded separating set
    sets: np.ndarray
    depth: int  # the largest size of subset to try, or -1 for the recorded set alone
    largest: int
    best: np.ndarray
    determinism: Determinism


def collider_evidence(
    runner: Runner,
    skeleton: Skeleton,
    triples: np.ndarray,
    determinism: Determinism,
    maxp: bool,
    max_k: int | None,
) -> np.ndarray:
    """Positive for a collider, negative against, and 0 for a tie or a pair with no separating set.

    With `maxp` it is the gap between the two largest log p. Otherwise the recorded separating set
    decides, and its p-value gives the size.
    """
    x, y, _ = triples.T
    first = np.flatnonzero(np.diff(x * skeleton.n_nodes + y, prepend=-1, append=-1))
    rows = skeleton.row_of[x[first[:-1]], y[first[:-1]]]
    set_size = np.where(rows < 0, 0, skeleton.set_size[rows])
    depth = int(skeleton.set_size.max(initial=0))
    largest = depth + 1 if max_k is None else min(depth + 1, max_k)
    best = np.full((len(triples), 2), -np.inf)
    survey = Survey(triples, first, set_size, skeleton.sets[rows], depth if maxp else -1, largest, best, determinism)
    edges = skeleton.edges
    walk = new_walk(neighbour_lists(skeleton.n_nodes, edges), marks_of(skeleton.n_nodes, edges), depth + 1)
    for _ in runner.run(_survey, walk, survey, len(rows), "Colliders", sequential=False):
        pass

    tested = np.isfinite(best)
    gap = np.diff(np.where(tested, best, 0.0)[:, ::-1], axis=1).ravel()
    gap[np.abs(gap) < _TIE] = 0.0
    side = tested[:, _WITHOUT].astype(float) - tested[:, _WITH]
    one_sided = side * _ONE_SIDED * (1 + np.exp(np.maximum(best[:, 0], best[:, 1])))
    return np.where(side == 0, gap, one_sided).astype(np.float32).astype(float)


@kernel
def _survey(test: Any, walk: Walk, survey: Survey, cursor: np.ndarray, batch: int) -> None:
    while cursor[NEXT] < cursor[STOP] and cursor[TESTS] < batch:
        pair = cursor[NEXT]
        cursor[NEXT] += 1
        recorded_size = survey.set_size[pair]
        if recorded_size == NOT_SEPARATED:
            continue
        start, stop = survey.first[pair], survey.first[pair + 1]
        x, y = survey.triples[start, 0], survey.triples[start, 1]
        # The recorded set always counts, or the bounds could hide the only set that separates.
        for toggled in range(start - 1, stop if survey.depth >= 0 else start):
            middle = survey.triples[toggled, 2] if toggled >= start else -1
            size = _toggle(survey.sets[pair, :recorded_size], middle, walk.subset)
            if size <= max(survey.largest, recorded_size):
                _weigh(test, walk, survey, start, stop, size)
                cursor[TESTS] += 1
        for size in range(survey.depth + 1):
            start_walk(walk, x, y, size)
            for _ in range(_MOST_SUBSETS):
                if not next_subset(walk, x, y, size):
                    break
                _weigh(test, walk, survey, start, stop, size)
                cursor[TESTS] += 1


@inline_step
def _toggle(recorded: np.ndarray, node: int, subset: np.ndarray) -> int:
    """Copy `recorded` to `subset`, with `node` taken out or put in, and return the size."""
    size = 0
    for member in recorded:
        if member != node:
            subset[size] = member
            size += 1
    if node >= 0 and size == len(recorded):
        subset[size] = node
        size += 1
    return size


@step
def _weigh(test: Any, walk: Walk, survey: Survey, start: int, stop: int, size: int) -> None:
    """Run one test, and share it among the triples of its pair."""
    x, y, given = survey.triples[start, 0], survey.triples[start, 1], walk.subset[:size]
    floor = math.inf
    for triple in range(start, stop):
        floor = min(floor, survey.best[triple, _side(given, survey.triples[triple, 2])])
    outcome = evaluate(test, x, y, given, floor)
    if outcome.df < 0 or outcome.log_p < floor or is_determined(survey.determinism, x, y, given, walk.scratch):
        return
    for triple in range(start, stop):
        side = _side(given, survey.triples[triple, 2])
        survey.best[triple, side] = max(survey.best[triple, side], outcome.log_p, _LEAST_LOG_P)


@inline_step
def _side(given: np.ndarray, middle: int) -> int:
    side = _WITHOUT
    for member in given:
        if member == middle:
            side = _WITH
    return side
