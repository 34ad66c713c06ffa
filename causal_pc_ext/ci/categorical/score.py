"""The likelihood of conditional probability tables."""

import math
from typing import NamedTuple

import numpy as np

from ...jit import kernel, step
from ...numerics.contingency import CodeIndex, Tally, fill_table
from ..score import scores


class TableScore(NamedTuple):
    data: CodeIndex
    tally: Tally
    n_log_n: np.ndarray
    penalty: float


@scores(TableScore)
@kernel
def _quotient_nml(state: TableScore, child: int, parents: np.ndarray) -> float:
    """qNML (Silander et al. 2018). Unlike BDeu, it gives no reward for extra parents of a determined child."""
    data, cells, n_levels = state.data, state.tally.cells, state.data.levels[child]
    first = parents[0] if len(parents) else child
    n_strata = fill_table(data, state.tally, first, child, parents[1:]) * data.levels[first]
    if n_strata == 0:
        return -math.inf
    if len(parents) == 0:  # the child's table against itself has its counts on the diagonal
        n_strata = 1
        for level in range(n_levels):
            cells[level] = cells[level * (n_levels + 1)]
    log_likelihood, n_rows = 0.0, data.codes.shape[1]
    for stratum in range(n_strata):
        size = 0
        for count in cells[stratum * n_levels : (stratum + 1) * n_levels]:
            log_likelihood += state.n_log_n[count]
            size += count
        log_likelihood -= state.n_log_n[size]
    regret = _regret(n_strata * n_levels, n_rows) - _regret(n_strata, n_rows)
    return 2 * (log_likelihood - regret) - state.penalty * len(parents)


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
