"""The likelihood of conditional probability tables."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ...jit import kernel, step
from ...numerics.contingency import CodeIndex, Tally, fill_table, new_tally
from ..score import parameter_price, scores

_ROWS_PER_CELL = 2  # with fewer, the score prefers noise to nothing


class TableScore(NamedTuple):
    data: CodeIndex
    tally: Tally
    n_log_n: np.ndarray
    surcharge: np.ndarray  # by the levels of an edge's two ends


def table_score(data: CodeIndex, n_log_n: np.ndarray) -> TableScore:
    """In a sparse table, chance gains more than the score charges. The surcharge makes up for that."""
    n_rows, surcharge = data.codes.shape[1], np.zeros((data.levels.max() + 1,) * 2)
    for r, c in itertools.product(np.unique(data.levels[data.levels > 0]).tolist(), repeat=2):
        inflation = 1 + (r + 1) * (c + 1) / (
            4 * n_rows
        )  # Williams's, and half as much again for the far tail
        charged = 2 * (_regret(r * c, n_rows) - _regret(r, n_rows) - _regret(c, n_rows))
        surcharge[r, c] = max(
            inflation * parameter_price((r - 1) * (c - 1), n_rows, len(data.levels)) - charged, 0.0
        )
    return TableScore(data, new_tally(data), n_log_n, surcharge)


@scores(TableScore)
@kernel
def score_table(state: TableScore, child: int, parents: np.ndarray) -> float:
    """qNML (Silander et al. 2018). Unlike BDeu, it gives no reward for extra parents of a determined child."""
    data, cells, n_levels = state.data, state.tally.cells, state.data.levels[child]
    n_rows, n_cells = data.codes.shape[1], float(n_levels)
    for parent in parents:
        n_cells *= data.levels[parent]
    if len(parents) and _ROWS_PER_CELL * n_cells > n_rows:
        return -math.inf
    first = parents[0] if len(parents) else child
    n_strata = fill_table(data, state.tally, first, child, parents[1:]) * data.levels[first]
    if n_strata == 0:
        return -math.inf
    if len(parents) == 0:  # the child's table against itself has its counts on the diagonal
        n_strata = 1
        for level in range(n_levels):
            cells[level] = cells[level * (n_levels + 1)]
    log_likelihood = 0.0
    for stratum in range(n_strata):
        size = 0
        for count in cells[stratum * n_levels : (stratum + 1) * n_levels]:
            log_likelihood += state.n_log_n[count]
            size += count
        log_likelihood -= state.n_log_n[size]
    regret = _regret(n_strata * n_levels, n_rows) - _regret(n_strata, n_rows)
    score = 2 * (log_likelihood - regret)
    for parent in parents:
        score -= state.surcharge[data.levels[parent], n_levels]
    return score


@step
def _regret(n_cells: int, n_rows: int) -> float:
    """Of a multinomial, by Szpankowski and Weinberger's approximation."""
    ratio = n_cells / n_rows
    c = 0.5 + 0.5 * math.sqrt(1 + 4 / ratio)
    return (
        n_rows * (math.log(ratio) + (ratio + 2) * math.log(c) - 1 / c) - 0.5 * math.log(c + 2 / ratio)
        if n_cells > 1
        else 0.0
    )
