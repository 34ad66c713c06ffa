"""One question, answered from the products of the terms.

All terms of the given columns are regressed out. Then the main terms of x and y are tested against each
other, and each one's first bends against the other's main terms. The three p-values share the level.
"""

import math
from typing import NamedTuple

import numpy as np

from ...jit import inner_kernel, pasted_step, step
from ...numerics.elimination import EXACT, eliminate, gather
from ...numerics.tails import log_f_tail, log_normal_tail
from ...table.limits import FEWEST_SHARED_ROWS
from ..base import UNTESTABLE, Outcome
from .gaps import Gaps, drop_rows
from .terms import Terms

_LINE_WEIGHT = 0.8  # the share of the level that a straight effect gets
# No additive model is quite right for categories or curves, and with enough rows its error would show as an
# edge. So a partial correlation must also stand out from errors with these standard deviations.
_MISFIT = 0.065  # as a share of what the given columns explain
_SLIGHT_CURVE = 0.05  # for bends alone: in real tables everything is slightly curved


class Blocks(NamedTuple):
    """What the test needs to know of each column."""

    n_main: np.ndarray  # its leading terms: one for a number, and all for labels
    n_tested: np.ndarray  # those, and its first bends
    kurtosis: np.ndarray  # (columns, 2): the excess of these two sets of terms
    least_log_p: np.ndarray  # the chance of any one arrangement of its cells
    approximate: np.ndarray  # whether it is discrete or curved
    is_nominal: np.ndarray


class Regressions(NamedTuple):
    matrix: np.ndarray
    terms: Terms
    gaps: Gaps
    blocks: Blocks
    columns: np.ndarray  # scratch, from here on
    chosen: np.ndarray
    block: np.ndarray
    rows: np.ndarray
    cells: np.ndarray


class Side(NamedTuple):
    """The terms of x or y in the block. Those in `first:bends` are main ones, and those up to `end` bends."""

    first: int
    bends: int
    end: int


@inner_kernel
def regress(state: Regressions, x: int, y: int, given: np.ndarray) -> Outcome:
    blocks, block, further, k = state.blocks, state.block, state.terms.further, len(given)
    state.chosen[0], size, gappy, approximate = len(state.matrix) - 1, 1, False, False
    for i in range(k + 2):
        column = given[i] if i < k else x if i == k else y
        state.columns[i] = column
        for term in range(1 + further[column + 1] - further[column] if i < k else blocks.n_tested[column]):
            state.chosen[size] = further[column] + term - 1 if term else column
            size += 1
        gappy |= state.gaps.gappy[column]
        approximate |= blocks.approximate[column]
    gather(state.matrix, state.chosen, size, block)
    if gappy:
        drop_rows(
            state.terms,
            state.gaps,
            state.columns[: k + 2],
            state.chosen[:size],
            block,
            state.rows,
            state.cells,
        )
    rows = int(block[0, 0] * state.terms.codes.shape[1] + 0.5)  # the first term is the constant
    if gappy and rows < FEWEST_SHARED_ROWS:
        return UNTESTABLE

    first_y = size - blocks.n_tested[y]
    first_x = first_y - blocks.n_tested[x]
    of_x, of_y = (
        Side(first_x, first_x + blocks.n_main[x], first_y),
        Side(first_y, first_y + blocks.n_main[y], size),
    )
    df, left_x, left_y = _regress_out_given(block, of_x, of_y, rows)
    if df > 0 and ((blocks.is_nominal[x] and left_x < EXACT) or (blocks.is_nominal[y] and left_y < EXACT)):
        return Outcome(0.0, 0.0, 0.0, rows)  # the given columns determine a category, as a country its region
    _whiten(block, of_x, of_y)
    misfit = _MISFIT * math.sqrt(abs((1 - left_x) * (1 - left_y))) * approximate
    log_p, statistic, n_products = _judge(
        block, of_x, of_y, df, blocks.kurtosis[x], blocks.kurtosis[y], misfit
    )
    if n_products == 0:
        return UNTESTABLE
    return Outcome(max(log_p, max(blocks.least_log_p[x], blocks.least_log_p[y])), statistic, n_products, rows)


def log_p_of_correlations(
    correlations: np.ndarray, n_main: tuple[int, ...], df: int, kurtosis: np.ndarray, explained: float
) -> float:
    """The same verdict, from the correlations of x's unrelated terms with y's, the main ones first.

    `explained` is the product of the shares of x and of y that the given columns explain.
    """
    n_x, size = len(correlations), sum(correlations.shape)
    block = np.eye(size, size + n_x)
    block[n_x:, size:] = correlations.T
    x, y, misfit = Side(0, n_main[0], n_x), Side(n_x, n_x + n_main[1], size), _MISFIT * math.sqrt(explained)
    log_p, _, n_products = _judge.py_func(block, x, y, df, *kurtosis, misfit)  # type: ignore[attr-defined]
    return log_p if n_products else -math.inf


@pasted_step
def _regress_out_given(block: np.ndarray, x: Side, y: Side, rows: int) -> tuple[int, float, float]:
    """Returns what is left: the degrees of freedom, and the shares of x and y. They are NaN if one is constant."""
    constant = np.int64(0)  # a literal would compile `eliminate` once more
    eliminate(block, constant, constant + 1, y.end, y.end)
    whole_x, whole_y = _variance(block, x), _variance(block, y)
    df = rows - 1 - eliminate(block, constant + 1, x.first, y.end, y.end)
    if min(whole_x, whole_y) < EXACT:
        return df, math.nan, math.nan
    return df, _variance(block, x) / whole_x, _variance(block, y) / whole_y


@pasted_step
def _variance(block: np.ndarray, side: Side) -> float:
    total = 0.0
    for term in range(side.first, side.bends):
        total += block[term, term]
    return total


@pasted_step
def _whiten(block: np.ndarray, x: Side, y: Side) -> None:
    """Make each side's terms unrelated, and leave their products with x's to the right of y's own."""
    eliminate(block, x.first, x.end, x.end, y.end)
    for i in range(x.first, x.end):
        for j in range(y.first, y.end):
            block[j, y.end + i - x.first] = block[i, j]
    eliminate(block, y.first, y.end, y.end, y.end + x.end - x.first)


@pasted_step
def _judge(
    block: np.ndarray,
    x: Side,
    y: Side,
    df: int,
    kurtosis_x: np.ndarray,
    kurtosis_y: np.ndarray,
    misfit: float,
) -> tuple[float, float, float]:
    """The log p, and the χ² and degrees of freedom of the main terms. Those are 0 if there is no test."""
    line, q, m = _trace(block, x, y, False, False)
    if q * m == 0 or df < q + m:
        return 0.0, 0.0, 0.0
    log_p = _log_tail(line, q, m, df, kurtosis_x[0] * kurtosis_y[0], misfit)
    log_p_curve, n_curves = 0.0, 0
    for side in range(2):
        curve, q_bent, m_bent = _trace(block, x, y, side == 0, side == 1)
        if q_bent * m_bent > 0 and df >= q + m + (q_bent if side == 0 else m_bent):
            curve /= max(1 - line / (m if side == 0 else q), EXACT)
            kurtosis, error = kurtosis_x[1 - side] * kurtosis_y[side], misfit + _SLIGHT_CURVE
            log_p_curve = min(log_p_curve, _log_tail(curve, q_bent, m_bent, df - 1, kurtosis, error))
            n_curves += 1
    if n_curves:
        log_p = min(_shared(log_p, _LINE_WEIGHT), _shared(log_p_curve, (1 - _LINE_WEIGHT) / n_curves))
    return log_p, df * line, float(q * m)


@step
def _trace(block: np.ndarray, x: Side, y: Side, x_bent: bool, y_bent: bool) -> tuple[float, int, int]:
    """The summed squared correlations between main terms or bends of x and y, and the number of each."""
    first_x, end_x = (x.bends, x.end) if x_bent else (x.first, x.bends)
    first_y, end_y = (y.bends, y.end) if y_bent else (y.first, y.bends)
    total, q, m = 0.0, 0, 0
    for i in range(first_x, end_x):
        if block[i, i] > EXACT:
            q, m = q + 1, 0
            for j in range(first_y, end_y):
                if block[j, j] > EXACT:
                    product = block[j, y.end + i - x.first]
                    total, m = total + product * product / (block[i, i] * block[j, j]), m + 1
    return total, q, m


@step
def _log_tail(trace: float, q: int, m: int, df: int, kurtosis: float, error: float) -> float:
    """Of Pillai's trace, by its F approximation, which is exact for normal errors if q or m is 1.

    Where both sides rest on a few rows, as rare levels and mostly-zero columns do, the trace varies more
    than normal theory says. The degrees of freedom then shrink. They allow for twice the excess of its
    variance over permutations, since matching that leaves the far tail too light.
    """
    share = min(trace / min(q, m), 1 - 1e-15)
    shrink = 1 / (1 + max(kurtosis, 0.0) * (df - 2) / (df * (df + 1)))
    top, bottom = shrink * q * m, shrink * (min(q, m) * df - q * m)
    log_p = log_f_tail(share / (1 - share) * bottom / top, top, bottom)
    return max(log_p, log_normal_tail(math.sqrt(trace) / error)) if error * error * df > 1 else log_p


@step
def _shared(log_p: float, weight: float) -> float:
    """Šidák's correction, for one of some independent tests that has this share of the level."""
    if log_p < -30:
        return log_p - math.log(weight)
    return math.log(-math.expm1(math.log1p(-math.exp(log_p)) / weight))
