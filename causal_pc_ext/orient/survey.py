"""The tests behind the collider rules: each triple's ends, given sets with and without its middle."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..ci.base import evaluate
from ..jit import inline_step, kernel
from ..screening.relations import Determinism, is_determined
from ..search.levels import any_of, has_few_rows
from ..search.plan import Plan
from ..search.runner import NEXT, STOP, TESTS, Runner
from ..search.skeleton import Skeleton
from ..search.subsets import Walk, new_walk, next_subset, start_walk

WITHOUT, WITH, _IGNORED = range(3)
_LEAST_LOG_P = -1e6  # stands for p = 0, so that gaps stay finite
_NO_SET = -1


class Reach(NamedTuple):
    """Which sets to try for each pair. The recorded one may be the only one that separates it."""

    n_recorded: (
        np.ndarray
    )  # 1 for the recorded set, and more for that set with each of the pair's middles toggled
    depth: np.ndarray  # the largest size of a subset of neighbours, or -1 for none
    most_subsets: int  # of each size
    counts_votes: bool = False


class Answers(NamedTuple):
    """By triple, for the sets `WITHOUT` and `WITH` its middle."""

    best: np.ndarray  # the largest log p, or -inf if there was no such test
    votes: np.ndarray  # the number that separate its ends, if they were counted


class Survey(NamedTuple):
    triples: np.ndarray
    first: np.ndarray  # each pair's first triple, and the end
    set_size: np.ndarray  # each pair's recorded separating set
    sets: np.ndarray
    reach: Reach
    largest: int  # of the recorded set with one middle added
    log_alpha: float  # above which a set gets a vote
    best: np.ndarray
    votes: np.ndarray
    barred: np.ndarray  # a set with a member in `barred[barred_row[triple]]` is ignored for that triple
    barred_row: np.ndarray
    determinism: Determinism


def first_triples(triples: np.ndarray, n_nodes: int) -> np.ndarray:
    """Where each pair's triples begin, and the end."""
    return np.flatnonzero(np.diff(triples[:, 0] * n_nodes + triples[:, 1], prepend=-1, append=n_nodes**2))


def survey(
    triples: np.ndarray, first: np.ndarray, reach: Reach, skeleton: Skeleton, plan: Plan, runner: Runner
) -> Answers:
    """The ends of every triple must have a separating set."""
    rows = skeleton.row_of[triples[first[:-1], 0], triples[first[:-1], 1]]
    room = max(int(skeleton.set_size.max(initial=0)) + 1, int(reach.depth.max(initial=0)))
    job = Survey(
        triples,
        first,
        np.where(rows < 0, 0, skeleton.set_size[rows]),
        skeleton.sets[rows],
        reach,
        room if plan.max_k is None else min(room, plan.max_k),
        math.log(plan.alpha) if reach.counts_votes else math.inf,
        np.tile([-np.inf, -np.inf, np.inf], (len(triples), 1)),
        np.zeros((len(triples), 3)),
        *_stand_ins(skeleton, triples),
        plan.determinism,
    )
    runner.finish(
        _survey_pairs, new_walk(skeleton.graph.lists, skeleton.graph.arcs, room), job, len(rows), "Colliders"
    )
    # The test itself is misled about the pairs that only a retest separates.
    for (x, y), (log_p, _) in skeleton.repairs.retested.items():
        own = np.flatnonzero((triples[:, 0] == x) & (triples[:, 1] == y))
        side = np.where(np.isin(triples[own, 2], skeleton.separating_set(x, y) or ()), WITH, WITHOUT)
        job.best[own, side] = log_p
        job.votes[own, side] += 1
    return Answers(job.best[:, :_IGNORED], job.votes[:, :_IGNORED])


def _stand_ins(skeleton: Skeleton, triples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variables that hid a restored edge would hide its colliders too."""
    barred, barred_row = [np.zeros(skeleton.n_nodes, dtype=bool)], np.zeros(len(triples), dtype=np.int64)
    for alibi in skeleton.repairs.restored.values():
        stand_ins = np.bincount(alibi.stand_ins, minlength=skeleton.n_nodes) > 0
        around = np.flatnonzero(triples[:, 2] == alibi.effect)
        for triple in around[(triples[around] == alibi.member).any(axis=1)]:
            barred.append(barred[barred_row[triple]] | stand_ins)
            barred_row[triple] = len(barred) - 1
    return np.array(barred), barred_row


@kernel
def _survey_pairs(test: Any, walk: Walk, job: Survey, cursor: np.ndarray, batch: int) -> None:
    while cursor[NEXT] < cursor[STOP] and cursor[TESTS] < batch:
        pair = cursor[NEXT]
        cursor[NEXT] += 1
        start, stop = job.first[pair], job.first[pair + 1]
        x, y, usual_rows = job.triples[start, 0], job.triples[start, 1], 0
        # The negative stages are the variants of the recorded set, and the others are sizes of subsets.
        for stage in range(-job.reach.n_recorded[pair], job.reach.depth[pair] + 1):
            for number in range(job.reach.most_subsets if stage >= 0 else 1):
                size = (
                    _draw_subset(walk, x, y, stage, number)
                    if stage >= 0
                    else _vary_recorded(walk, job, pair, stage)
                )
                if size == _NO_SET:
                    break
                cursor[TESTS] += 1
                given = walk.subset[:size]
                floor = _least_rival(job, start, stop, given)
                outcome = evaluate(test, x, y, given, floor)
                usual_rows = usual_rows or outcome.rows  # those of the first set
                is_sound = outcome.df >= 0 and not has_few_rows(outcome.rows, usual_rows)
                if (
                    is_sound
                    and outcome.log_p >= floor
                    and not is_determined(job.determinism, x, y, given, walk.scratch)
                ):
                    _share(job, start, stop, given, outcome.log_p)


@inline_step
def _draw_subset(walk: Walk, x: int, y: int, size: int, number: int) -> int:
    if number == 0:
        start_walk(walk, x, y, size)
    return size if next_subset(walk, x, y, size) else _NO_SET


@inline_step
def _vary_recorded(walk: Walk, job: Survey, pair: int, stage: int) -> int:
    """Make the subset the recorded set, with this stage's middle taken out or put in, and return its size."""
    variant, size = stage + job.reach.n_recorded[pair], 0
    middle = job.triples[job.first[pair] + variant - 1, 2] if variant > 0 else -1
    for member in job.sets[pair, : job.set_size[pair]]:
        if member != middle:
            walk.subset[size] = member
            size += 1
    if variant == 0 or size < job.set_size[pair]:
        return size
    walk.subset[size] = middle
    return size + 1 if size < job.largest else _NO_SET


@inline_step
def _least_rival(job: Survey, start: int, stop: int, given: np.ndarray) -> float:
    """The log p that a test must beat to matter to any of its pair's triples."""
    floor = job.log_alpha
    for triple in range(start, stop):
        floor = min(floor, job.best[triple, _side(job, triple, given)])
    return floor


@inline_step
def _share(job: Survey, start: int, stop: int, given: np.ndarray, log_p: float) -> None:
    for triple in range(start, stop):
        side = _side(job, triple, given)
        job.best[triple, side] = max(job.best[triple, side], log_p, _LEAST_LOG_P)
        job.votes[triple, side] += log_p > job.log_alpha


@inline_step
def _side(job: Survey, triple: int, given: np.ndarray) -> int:
    side, middle, row = WITHOUT, job.triples[triple, 2], job.barred_row[triple]
    for member in given:
        if member == middle:
            side = WITH
    return _IGNORED if row > 0 and any_of(job.barred, row, given) else side
