"""How strongly the data say that each unshielded triple is a collider."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..ci.base import evaluate
from ..data.relations import Determinism, is_determined
from ..graph.blocks import components
from ..graph.pdag import marks_of, neighbour_lists
from ..jit import inline_step, kernel
from .levels import NOT_SEPARATED, any_of, has_few_rows
from .runner import NEXT, STOP, TESTS, Runner
from .skeleton import Skeleton
from .subsets import Walk, new_walk, next_subset, start_walk

# Bounds on the work for one pair. Larger ones cost several times as much, and gained no accuracy.
_MOST_SUBSETS = 16  # of each size
_LARGEST_SUBSET = 2
_LEAST_LOG_P = -1e6  # stands for p = 0, so that gaps stay finite
_TIE = 1e-9
_CLEAR = 2.0
_NO_CHANCE = math.log(1e-5)
_ONE_SIDED = 1e-6  # puts triples that could be tested only one way after all the others
_WITHOUT, _WITH, _IGNORED = range(3)


class Survey(NamedTuple):
    """For each triple, the largest log p of its ends without and with its middle in the set."""

    triples: np.ndarray
    first: np.ndarray  # each pair's first triple, and the end
    set_size: np.ndarray  # each pair's recorded separating set
    sets: np.ndarray
    depth: int  # the largest size of subset to try, or -1 for the recorded set alone
    largest: int  # of the recorded set with one middle added
    best: np.ndarray
    barred: np.ndarray  # a set with a member in `barred[barred_row[triple]]` is ignored for that triple
    barred_row: np.ndarray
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
    x, y, middle = triples.T
    first = np.flatnonzero(np.diff(x * skeleton.n_nodes + y, prepend=-1, append=-1))
    rows = skeleton.row_of[x[first[:-1]], y[first[:-1]]]
    set_size = np.where(rows < 0, 0, skeleton.set_size[rows])
    room = max(int(skeleton.set_size.max(initial=0)) + 1, _LARGEST_SUBSET)
    largest = room if max_k is None else min(room, max_k)
    best = np.tile([-np.inf, -np.inf, np.inf], (len(triples), 1))
    survey = Survey(
        triples,
        first,
        set_size,
        skeleton.sets[rows],
        min(_LARGEST_SUBSET, largest) if maxp else -1,
        largest,
        best,
        *_stand_ins(skeleton, triples),
        determinism,
    )
    edges = skeleton.edges
    walk = new_walk(neighbour_lists(skeleton.n_nodes, edges), marks_of(skeleton.n_nodes, edges), room)
    for _ in runner.run(_survey, walk, survey, len(rows), "Colliders", sequential=False):
        pass

    # The test itself is misled about the pairs that only completed tables separate.
    for pair in np.flatnonzero(np.isin(rows, list(skeleton.imputed))) if skeleton.imputed else ():
        own, row = np.arange(first[pair], first[pair + 1]), rows[pair]
        side = np.where(np.isin(middle[own], skeleton.sets[row, : set_size[pair]]), _WITH, _WITHOUT)
        best[own, side] = skeleton.log_p[row]
    best = best[:, :_IGNORED]
    tested = np.isfinite(best)
    gap = np.diff(np.where(tested, best, 0.0)[:, ::-1], axis=1).ravel()
    gap[np.abs(gap) < _TIE] = 0.0
    side = tested[:, _WITHOUT].astype(float) - tested[:, _WITH]
    one_sided = side * _ONE_SIDED * (1 + np.exp(np.maximum(best[:, 0], best[:, 1])))
    gap += np.where(gap == 0, 0.0, _prior_log_odds(gap, _networks(skeleton)[middle]))
    evidence = np.where(side == 0, gap, one_sided).astype(np.float32).astype(float)
    if skeleton.no_evidence.any():  # an edge that may not be there at all makes no collider
        untestable = marks_of(skeleton.n_nodes, skeleton.pairs[skeleton.no_evidence])
        evidence[untestable[x, middle] | untestable[y, middle]] = 0.0
    return evidence


def _stand_ins(skeleton: Skeleton, triples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variables that hid a restored edge would hide its colliders too."""
    barred, barred_row = [np.zeros(skeleton.n_nodes, dtype=bool)], np.zeros(len(triples), dtype=np.int64)
    for alibi in skeleton.alibis.values():
        stand_ins = np.bincount(alibi.stand_ins, minlength=skeleton.n_nodes) > 0
        around = np.flatnonzero(triples[:, 2] == alibi.effect)
        for triple in around[(triples[around] == alibi.member).any(axis=1)]:
            barred.append(barred[barred_row[triple]] | stand_ins)
            barred_row[triple] = len(barred) - 1
    return np.array(barred), barred_row


def _prior_log_odds(gap: np.ndarray, network: np.ndarray) -> np.ndarray:
    """In a random DAG one triple in three is a collider. Where a network's clear cases show fewer, ask for more.

    Otherwise some of the many pairs of a hub's children look like its parents by chance.
    """
    colliders, others = np.bincount(network, gap > _CLEAR), np.bincount(network, gap < -_CLEAR)
    return np.minimum(np.log(2 * (colliders + 1) / (others + 2)), 0.0)[network]


def _networks(skeleton: Skeleton) -> np.ndarray:
    """A label for each node. A chance edge is weak, and does not make one network of two."""
    return components(
        skeleton.n_nodes,
        skeleton.pairs.compress(skeleton.present & (skeleton.marginal_log_p < _NO_CHANCE), axis=0),
    )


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
        # The recorded set, and that set with each middle toggled, always count: it may be the only one.
        toggled, last_toggled = start - 1, stop if survey.depth >= 0 else start
        size, n_subsets, usual_rows = -1, _MOST_SUBSETS, 0
        while True:
            if toggled < last_toggled:
                middle = survey.triples[toggled, 2] if toggled >= start else -1
                given = walk.subset[: _toggle(survey.sets[pair, :recorded_size], middle, walk.subset)]
                toggled += 1
                if len(given) > max(survey.largest, recorded_size):
                    continue
            elif n_subsets < _MOST_SUBSETS and next_subset(walk, x, y, size):
                given = walk.subset[:size]
                n_subsets += 1
            elif size < survey.depth:
                size, n_subsets = size + 1, 0
                start_walk(walk, x, y, size)
                continue
            else:
                break
            cursor[TESTS] += 1
            floor = _least_rival(survey, start, stop, given)
            outcome = evaluate(test, x, y, given, floor)
            usual_rows = usual_rows or outcome.rows  # those of the recorded set, which comes first
            if (
                outcome.df >= 0
                and not has_few_rows(outcome.rows, usual_rows)
                and outcome.log_p >= floor
                and not is_determined(survey.determinism, x, y, given, walk.scratch)
            ):
                _share(survey, start, stop, given, outcome.log_p)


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


@inline_step
def _least_rival(survey: Survey, start: int, stop: int, given: np.ndarray) -> float:
    """The log p that a test must beat to matter to any of its pair's triples."""
    floor = math.inf
    for triple in range(start, stop):
        floor = min(floor, survey.best[triple, _side(survey, triple, given)])
    return floor


@inline_step
def _share(survey: Survey, start: int, stop: int, given: np.ndarray, log_p: float) -> None:
    for triple in range(start, stop):
        side = _side(survey, triple, given)
        survey.best[triple, side] = max(survey.best[triple, side], log_p, _LEAST_LOG_P)


@inline_step
def _side(survey: Survey, triple: int, given: np.ndarray) -> int:
    side, middle, row = _WITHOUT, survey.triples[triple, 2], survey.barred_row[triple]
    for member in given:
        if member == middle:
            side = _WITH
    return _IGNORED if row > 0 and any_of(survey.barred, row, given) else side
