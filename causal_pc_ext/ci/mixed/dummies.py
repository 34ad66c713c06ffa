"""The degenerate-Gaussian test (Andrews, Ramsey and Cooper 2019): categories become indicator columns."""

import math
from typing import NamedTuple

import numpy as np

from ...errors import DataError, listing
from ...graph.pdag import Pdag
from ...jit import inline_step, inner_kernel, step
from ...numerics.elimination import EXACT, eliminate, gather
from ...numerics.moments import correlation_matrix
from ...numerics.tails import log_f_tail
from ...screening.outliers import without_wild_cells
from ...table.limits import FEWEST_SHARED_ROWS, MOST_VARIABLES
from ...table.table import Table
from ..base import UNTESTABLE, CompiledTest, Outcome, evaluates
from ..correlation.shared_rows import (
    Columns,
    Correlated,
    Subtable,
    columns_of,
    correlate_shared,
    new_subtable,
)
from ..family import Setup
from ..score import parameter_price, with_ridge
from .score import BlockScore, Products, block_score


class Expanded(NamedTuple):
    """Variable v is `values[start[v]:start[v + 1]]`: itself, or an indicator for all its levels but one."""

    values: np.ndarray
    start: np.ndarray


def expand(table: Table) -> Expanded:
    start = np.concatenate(([0], np.cumsum(np.maximum(table.levels - 1, 1))))
    if start[-1] > MOST_VARIABLES or start[-1] * table.n_rows > 2**28:
        widest = listing((table.names[j] for j in np.argsort(-table.levels)), most=3)
        raise DataError(
            f"The categories expand to {start[-1]:,} columns of {table.n_rows:,} rows, and the limits are "
            f"{MOST_VARIABLES:,} columns and 2²⁸ cells. Use indep_test='additive', or merge levels, above "
            f"all in {widest}."
        )
    values, numeric = np.empty((start[-1], table.n_rows)), np.flatnonzero(table.levels == 0)
    values[start[numeric]] = table.select(numeric).standardised()
    for column in np.flatnonzero(table.levels):
        codes, levels = table.codes[column], table.levels[column]
        # The commonest level is the reference, which keeps fits well conditioned.
        others = np.argsort(-np.bincount(codes)[:levels], kind="stable")[1:]
        values[start[column] : start[column + 1]] = np.where(codes < levels, codes == others[:, None], np.nan)
    return Expanded(values, start)


class Dummies(NamedTuple):
    matrix: np.ndarray  # correlations of the expanded columns that are complete
    rows: int
    start: np.ndarray
    is_numeric: np.ndarray
    chosen: np.ndarray
    block: np.ndarray


class GappyDummies(NamedTuple):
    complete: Dummies
    columns: Columns
    part: Subtable


class DummyTest(CompiledTest):
    """Wilks's Λ, by Rao's F. When x or y is one column, this is the exact F test of a linear regression."""

    def __init__(self, setup: Setup) -> None:
        table = without_wild_cells(setup.table)
        self.expanded, self.rows, self.is_numeric = expand(table), table.n_rows, table.levels == 0
        self.columns = columns_of(self.expanded.values, Correlated.VALUES) if table.missing.any() else None
        filled = self.expanded.values if self.columns is None else self.columns.values
        self.matrix = correlation_matrix(filled.T, filled.min(axis=1), filled.max(axis=1))
        widest = int(np.diff(self.expanded.start).max())
        self.batch = max(1, (50_000 if self.columns is None else 200_000 // self.rows) // widest**2)

    def new_state(self, depth: int) -> Dummies | GappyDummies:
        start = self.expanded.start
        size = int(np.sort(np.diff(start))[-depth - 2 :].sum())
        scratch = np.empty(size, np.int64), np.empty((2, size, size))
        state = Dummies(self.matrix, self.rows, start, self.is_numeric, *scratch)
        if self.columns is None:
            return state
        part = new_subtable(self.columns, size)._replace(chosen=state.chosen, matrix=state.block[0])
        return GappyDummies(state, self.columns, part)

    def score(self, graph: Pdag, related: np.ndarray) -> BlockScore:
        sizes, blocks = (
            np.diff(self.expanded.start),
            np.split(np.arange(len(self.matrix)), self.expanded.start[1:-1]),
        )
        matrix = with_ridge(self.matrix, np.repeat(related, sizes))
        width = np.repeat(sizes[:, None], len(sizes), axis=1)
        price = parameter_price(width * sizes, self.rows, len(sizes))
        return block_score(matrix, self.rows, blocks, sizes, width, price, Products.none(len(sizes)))


@evaluates(Dummies)
@inner_kernel
def _test(state: Dummies, x: int, y: int, given: np.ndarray, floor: float) -> Outcome:
    size = _choose(state, x, y, given)
    gather(state.matrix, state.chosen, size, state.block[0])
    return _wilks(state, x, y, size, state.rows)


@evaluates(GappyDummies)
@inner_kernel
def _test_with_gaps(state: GappyDummies, x: int, y: int, given: np.ndarray, floor: float) -> Outcome:
    size, rows, gappy = _choose(state.complete, x, y, given), state.complete.rows, False
    for column in state.part.chosen[:size]:
        gappy |= state.columns.gappy[column]
    if gappy:
        rows = correlate_shared(state.columns, state.part, size)
        start, variances = state.complete.start, state.part.matrix
        first_y = size - (start[y + 1] - start[y])
        varies_x = varies_y = False
        for i in range(first_y - (start[x + 1] - start[x]), size):
            varies_x |= i < first_y and variances[i, i] > 0
            varies_y |= i >= first_y and variances[i, i] > 0
        if rows < FEWEST_SHARED_ROWS or not (varies_x and varies_y):
            return UNTESTABLE
    else:
        gather(state.complete.matrix, state.complete.chosen, size, state.complete.block[0])
    return _wilks(state.complete, x, y, size, rows)


@inline_step
def _choose(state: Dummies, x: int, y: int, given: np.ndarray) -> int:
    """List the expanded columns of `given`, x and y, in that order, and return their number."""
    size = 0
    for i in range(len(given) + 2):
        variable = given[i] if i < len(given) else x if i == len(given) else y
        for column in range(state.start[variable], state.start[variable + 1]):
            state.chosen[size] = column
            size += 1
    return size


@step
def _log_lambda(state: Dummies, x: int, y: int, size: int) -> tuple[float, int, int, int]:
    """log Λ for the chosen block, and the ranks of the given columns, and of x and y beyond them."""
    with_x, without_x = state.block[0], state.block[1]
    first_y = size - (state.start[y + 1] - state.start[y])
    first_x = first_y - (state.start[x + 1] - state.start[x])
    rank_given = eliminate(with_x, 0, first_x, size, size)
    for i in range(first_y, size):
        for j in range(i, size):
            without_x[i, j] = with_x[i, j]
    rank_y = eliminate(without_x, first_y, size, size, size)
    rank_x = eliminate(with_x, first_x, first_y, size, size)
    eliminate(with_x, first_y, size, size, size)
    total = 0.0
    for i in range(first_y, size):
        if without_x[i, i] > EXACT:
            total += math.log(max(with_x[i, i] / without_x[i, i], EXACT))
    return min(total, 0.0), rank_given, rank_x, rank_y


@step
def _wilks(state: Dummies, x: int, y: int, size: int, rows: int) -> Outcome:
    log_ratio, k, q, m = _log_lambda(state, x, y, size)
    error_df = rows - 1 - k - q
    if error_df < m + 1 or (q == 0 and state.is_numeric[x]) or (m == 0 and state.is_numeric[y]):
        return UNTESTABLE
    if q == 0 or m == 0:
        return Outcome(0.0, 0.0, 0.0, rows)
    root = math.sqrt((m * m * q * q - 4) / (m * m + q * q - 5)) if m * m + q * q > 5 else 1.0
    df_top, df_bottom = float(m * q), (error_df - (m - q + 1) / 2) * root - (m * q - 2) / 2
    f = math.expm1(-log_ratio / root) * df_bottom / df_top
    return Outcome(log_f_tail(f, df_top, df_bottom), -rows * log_ratio, df_top, rows)
