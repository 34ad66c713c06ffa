"""The Gaussian likelihood of variables that have several terms each."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ...jit import kernel
from ...numerics.elimination import EXACT, eliminate, gather
from ..score import MOST_PARENTS, scores


class BlockScore(NamedTuple):
    """Variable v has the terms `terms[start[v]:start[v + 1]]`. As a child, only its first `n_main` count."""

    matrix: np.ndarray
    rows: int
    terms: np.ndarray
    start: np.ndarray
    n_main: np.ndarray
    penalty: np.ndarray  # by the degrees of freedom of an edge
    chosen: np.ndarray  # scratch
    block: np.ndarray


def block_score(
    matrix: np.ndarray, rows: int, terms: np.ndarray, widths: np.ndarray, n_main: np.ndarray, level: float
) -> BlockScore:
    start, size = np.append(0, np.cumsum(widths)), int(np.sort(widths)[-MOST_PARENTS - 3 :].sum())
    penalty = special.chdtri(np.maximum(np.arange(widths.max() * n_main.max() + 1), 1), level)
    return BlockScore(
        matrix, rows, terms, start, n_main, penalty, np.empty(size, np.int64), np.empty((size, size))
    )


@scores(BlockScore)
@kernel
def _degenerate_gaussian(state: BlockScore, child: int, parents: np.ndarray) -> float:
    start, width, size, score = state.start, state.n_main[child], 0, 0.0
    for parent in parents:
        score -= state.penalty[width * (start[parent + 1] - start[parent])]
        for term in state.terms[start[parent] : start[parent + 1]]:
            state.chosen[size] = term
            size += 1
    if 3 * size > state.rows:
        return -math.inf
    for term in state.terms[start[child] : start[child] + width]:
        state.chosen[size] = term
        size += 1
    gather(state.matrix, state.chosen, size, state.block)
    eliminate(state.block, 0, size, size, size)
    for i in range(size - width, size):
        score -= state.rows * math.log(max(state.block[i, i], EXACT))
    return score
