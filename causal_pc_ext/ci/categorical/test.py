"""Tests of contingency tables. They differ only in their statistic and its degrees of freedom."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ...graph.pdag import Pdag
from ...jit import inner_kernel, pasted_step, step
from ...numerics.contingency import (
    CodeIndex,
    Tally,
    fill_stratum,
    fill_table,
    margins,
    mean_square_contingency,
    new_tally,
    number_levels,
    sort_into_strata,
    stratum_end,
)
from ...numerics.tails import log_chi2_tail
from ...table.limits import FEWEST_SHARED_ROWS
from ...table.table import Table
from ..base import UNTESTABLE, CompiledTest, Outcome, evaluates
from ..family import Setup
from ..score import USUAL_PRIOR, local_score
from .score import TableScore, table_score


class Formula(IntEnum):
    G2 = 0  # G², with the degrees of freedom of the full table
    GSQ = 1  # G², less those of empty rows and columns
    CHISQ = 2  # X², likewise
    MOMENTS = 3  # X², with its exact mean and variance given the margins


_G2, _GSQ, _CHISQ, _MOMENTS = map(int, Formula)
_STATISTIC, _MEAN, _VARIANCE, _ROWS = range(4)
_ROWS_PER_CELL = 5
_CLEAR_LOG_P = -12.0


class Counts(NamedTuple):
    data: CodeIndex
    formula: int
    n_log_n: np.ndarray
    tally: Tally
    totals: np.ndarray
    rows: np.ndarray
    sums: np.ndarray  # over the strata so far: the statistic, its mean and variance, and the rows


class CountTest(CompiledTest):
    def __init__(self, table: Table, formula: Formula) -> None:
        self.data, self.formula = table.coded, formula
        self.n_log_n = n_log_n(table.n_rows)
        self.batch = max(1, 20_000_000 // table.n_rows)

    def new_state(self, depth: int) -> Counts:
        totals, rows = np.empty((2, 256), np.int64), np.empty((2, len(self.n_log_n)), np.uint32)
        return Counts(
            self.data, int(self.formula), self.n_log_n, new_tally(self.data), totals, rows, np.empty(4)
        )

    def score(self, graph: Pdag, related: np.ndarray) -> TableScore:
        return table_score(self.data, self.n_log_n)

    def outruns(self, score: TableScore, dag: np.ndarray) -> np.ndarray:
        """Those of a sparse table, and those that are clear to the test but cost the score more than they bring."""
        beyond = in_sparse_tables(dag, self.data.levels, self.data.codes.shape[1])
        for parent, child in np.argwhere(dag & ~beyond).tolist():
            parents = np.flatnonzero(dag[:, child])
            others = parents[parents != parent]
            if local_score(score, child, parents) - local_score(score, child, others) < USUAL_PRIOR:
                question = min(parent, child), max(parent, child), tuple(others.tolist())
                beyond[parent, child] = self(*question).log_p < _CLEAR_LOG_P
        return beyond


def in_sparse_tables(dag: np.ndarray, n_levels: np.ndarray, n_rows: int) -> np.ndarray:
    """The arcs into the children whose tables have few rows for their cells."""
    log_levels = np.log(np.maximum(n_levels, 1))
    return dag & (log_levels @ dag + log_levels > math.log(n_rows / _ROWS_PER_CELL))


def count_test(setup: Setup, formula: Formula) -> CountTest:
    return CountTest(setup.table, formula)


def n_log_n(n_rows: int) -> np.ndarray:
    """n log n for every count, on a grid so fine that sums are exact, whatever the order of the levels."""
    counts = np.arange(n_rows + 1.0)
    values = counts * np.log(np.maximum(counts, 1.0))
    grid = 2.0 ** (math.ceil(math.log2(values[-1])) - 51)
    return np.round(values / grid) * grid


@evaluates(Counts)
@inner_kernel
def test_counts(state: Counts, x: int, y: int, given: np.ndarray, floor: float) -> Outcome:
    data, sums = state.data, state.sums
    _sum_over_strata(state, x, y, given)
    statistic, df, rows = max(sums[_STATISTIC], 0.0), sums[_MEAN], int(sums[_ROWS])
    if rows < min(FEWEST_SHARED_ROWS, data.codes.shape[1]):
        return UNTESTABLE
    if df == 0 and rows < data.codes.shape[1]:
        # As when a follow-up question is put only to those who said yes.
        shared = state.rows[0, : sort_into_strata(data, x, y, given, state.rows, state.totals[0])]
        if (
            min(
                number_levels(data.codes[x], shared, state.totals[0]),
                number_levels(data.codes[y], shared, state.totals[0]),
            )
            < 2
        ):
            return UNTESTABLE
    if state.formula == _G2:
        df = (data.levels[x] - 1.0) * (data.levels[y] - 1.0)
        for z in given:
            df *= data.levels[z]
    elif state.formula == _MOMENTS:
        scale = 2.0 * df / sums[_VARIANCE] if sums[_VARIANCE] > 1e-9 else 0.0
        statistic, df = statistic * scale, df * scale
    return Outcome(log_chi2_tail(statistic, df), statistic, df, rows)


@pasted_step
def _sum_over_strata(state: Counts, x: int, y: int, given: np.ndarray) -> None:
    data, cells = state.data, state.tally.cells
    for i in range(len(state.sums)):
        state.sums[i] = 0.0
    n_strata = fill_table(data, state.tally, x, y, given)
    if n_strata > 0:
        add_strata(state, n_strata, data.levels[x], data.levels[y], data.width[x], data.width[y])
        return
    rows = state.rows[0, : sort_into_strata(data, x, y, given, state.rows, state.totals[0])]
    start = 0
    while start < len(rows):
        end = stratum_end(data, given, rows, start)
        n_x, n_y = fill_stratum(data, cells, x, y, rows[start:end], state.totals)
        add_strata(state, 1, n_x, n_y, n_x, n_y)
        start = end


@step
def add_strata(state: Counts, n_strata: int, n_x: int, n_y: int, width_x: int, width_y: int) -> None:
    """Add the tables in the tally to the sums."""
    for stratum in range(n_strata):
        _add_stratum(state, state.tally.cells[stratum * width_x * width_y :], n_x, n_y, width_y)


@pasted_step
def _add_stratum(state: Counts, cells: np.ndarray, n_x: int, n_y: int, stride: int) -> None:
    totals, sums = state.totals, state.sums
    size = margins(cells, n_x, n_y, stride, totals)
    sums[_ROWS] += size
    r, c = _occupied(totals[0, :n_x]), _occupied(totals[1, :n_y])
    if r < 2 or c < 2:
        return
    if state.formula <= _GSQ:
        half = state.n_log_n[size]
        for i in range(n_x):
            half -= state.n_log_n[totals[0, i]]
            for j in range(n_y):
                half += state.n_log_n[cells[i * stride + j]]
        for j in range(n_y):
            half -= state.n_log_n[totals[1, j]]
        sums[_STATISTIC] += 2.0 * half
    else:
        sums[_STATISTIC] += size * mean_square_contingency(cells, n_x, n_y, stride, totals)
    if state.formula == _MOMENTS:
        sums[_MEAN] += (r - 1) * (c - 1) * size / (size - 1)
        sums[_VARIANCE] += _haldane_variance(totals[0, :n_x], totals[1, :n_y], r, c, size)
    else:
        sums[_MEAN] += (r - 1) * (c - 1)


@pasted_step
def _occupied(totals: np.ndarray) -> int:
    count = 0
    for total in totals:
        count += total > 0
    return count


@pasted_step
def _haldane_variance(row_totals: np.ndarray, column_totals: np.ndarray, r: int, c: int, size: int) -> float:
    """The variance of X² over all tables with these margins (Haldane 1940)."""
    n = float(size)
    if size <= 3:
        return 1.125 if size == 3 and r == 2 and c == 2 else 0.0
    v, w = (r - 1) * (n - r) / (n - 1), (c - 1) * (n - c) / (n - 1)
    s = (n * _sum_of_inverses(row_totals) - r * r) / (n - 2)
    t = (n * _sum_of_inverses(column_totals) - c * c) / (n - 2)
    return 2 * n / (n - 3) * (v - s) * (w - t) + n * n / (n - 1) * s * t


@pasted_step
def _sum_of_inverses(totals: np.ndarray) -> float:
    result = 0.0
    for total in totals:
        if total > 0:
            result += 1.0 / total
    return result
