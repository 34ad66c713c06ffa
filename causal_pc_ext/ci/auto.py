"""The choice of a test from the data."""

import numpy as np

from ..data.outliers import wild_columns
from ..data.table import Table
from ..jit import inline_step, numeric_kernel
from .scored import to_normal_scores

_FEWEST_ROWS = 30  # to judge a distribution by
_OUTLYING = 4.0  # robust SDs


def choose_test(table: Table) -> tuple[str, str]:
    """The test for `"auto"`, and the reason."""
    if table.groups is not None:
        return "glmm", "the rows come in groups"
    if len(table) and table.levels.all():
        return "categorical", "all columns are categorical"
    if (table.types != "continuous").any():
        return "mixed", "the columns are of several types"
    if table.source is None or len(table) < 2 or table.n_rows < _FEWEST_ROWS:
        return "pearson", "all columns are continuous"
    unusual = _not_gaussian(table)
    if not unusual.any():
        return "pearson", "all columns are continuous and look Gaussian"
    return _compare_correlations(table, unusual)


def _not_gaussian(table: Table) -> np.ndarray:
    """The columns that Jarque and Bera's statistic singles out, or all if together they are too far off."""
    assert table.source is not None
    scale, centre = np.zeros((2, table.source.shape[1]))
    scale[table.columns], centre[table.columns] = (
        0.5 / (table.high / 2 - table.low / 2),
        table.low / 2 + table.high / 2,
    )
    sums = np.zeros((5, table.source.shape[1]))
    for top in range(0, table.n_rows, 2**16):
        block = np.asarray(table.source[top : top + 2**16], dtype=float)
        by_row = block.strides[1] <= block.strides[0]
        _add_powers(np.ascontiguousarray(block if by_row else block.T), by_row, centre, scale, sums)
    n = sums[0, table.columns]
    mean, second, third, fourth = sums[1:, table.columns] / n
    variance = second - mean**2
    skewness = (third - 3 * mean * second + 2 * mean**3) / variance**1.5
    kurtosis = (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / variance**2 - 3
    statistic = n * (skewness**2 / 6 + kurtosis**2 / 24)
    return (statistic > 60) | (np.minimum(statistic, 20).mean() > 3 + 8 / np.sqrt(len(table)))


@numeric_kernel
def _add_powers(
    block: np.ndarray, by_row: bool, centre: np.ndarray, scale: np.ndarray, sums: np.ndarray
) -> None:
    """One pass in memory order, since on clean data this is all that "auto" costs."""
    for i in range(len(block)):
        line = block[i]
        if by_row:
            for j in range(len(line)):
                count, z = _centred(line[j], centre[j], scale[j])
                sums[0, j] += count
                sums[1, j] += z
                sums[2, j] += z * z
                sums[3, j] += z * z * z
                sums[4, j] += z * z * z * z
        else:
            n = first = second = third = fourth = 0.0
            for j in range(len(line)):
                count, z = _centred(line[j], centre[i], scale[i])
                n, first, second, third, fourth = (
                    n + count,
                    first + z,
                    second + z * z,
                    third + z**3,
                    fourth + z**4,
                )
            for power, total in enumerate((n, first, second, third, fourth)):
                sums[power, i] += total


@inline_step
def _centred(value: float, centre: float, scale: float) -> tuple[float, float]:
    return (1.0, (value - centre) * scale) if value == value else (0.0, 0.0)


def _compare_correlations(table: Table, unusual: np.ndarray) -> tuple[str, str]:
    """The right scale is the one on which related columns are most closely related.

    A wrong transform, and an outlier, can only blur a linear relation. The exception is outliers that many
    columns share: they show as correlations that the bulk of the rows does not have.
    """
    raw, scores = table.correlation, to_normal_scores(table.ranked()).correlation
    bulk, outlying = _without_outliers(table)
    noise = max(1 / np.sqrt(table.n_rows - table.missing.max()), 0.02)
    if outlying > 0:
        shifted = (np.abs(scores) - np.abs(bulk) > 2.5 * noise) & (np.abs(raw) - np.abs(scores) > 2.5 * noise)
        if shifted.sum() > 0.2 * np.count_nonzero(np.abs(bulk) < 3 * noise):
            return "robust", f"{outlying:.1%} of the cells are outliers, in rows that several columns share"
    closeness = raw**2 + scores**2 + bulk**2
    np.fill_diagonal(closeness, 0.0)
    column = np.arange(len(table))
    partner = closeness.argmax(axis=1)
    telling = unusual | unusual[partner]
    on_raw, on_scores, on_bulk = (
        -np.log1p(-np.minimum(matrix[column, partner][telling] ** 2, 0.99)).sum()
        for matrix in (raw, scores, bulk)
    )
    inflated = np.abs(raw) - np.maximum(np.abs(scores), np.abs(bulk)) > max(3 * noise, 0.2)
    if on_raw >= on_scores and (inflated.any() or len(wild_columns(table))):
        on_raw = 0.0  # a wild row, such as a row of totals, has made those correlations
    if outlying > 0.002 and on_bulk > 1.04 * max(on_raw, on_scores):
        return "robust", f"{outlying:.1%} of the cells are outliers, and relations are closer without them"
    if on_raw == 0:
        return "normal_scores", "a few wild rows distort the correlations"
    if on_scores > on_raw:
        return (
            "normal_scores",
            "some margins are not Gaussian, and relations are closer between normal scores",
        )
    return "pearson", "some margins are not Gaussian, but relations are closest on the original scale"


def _without_outliers(table: Table) -> tuple[np.ndarray, float]:
    """Correlations with outlying cells moved to the median, and the share of such cells."""
    values = table.standardised()
    ordered, observed = np.sort(values, axis=1), table.n_rows - table.missing
    low, middle, high = (
        ordered[np.arange(len(table)), (share * (observed - 1)).astype(int), None]
        for share in (0.15, 0.5, 0.85)
    )
    values -= middle
    with np.errstate(invalid="ignore"):
        far = np.abs(values) > np.where(high > low, _OUTLYING * (high - low) / 2.073, np.inf)
    values[far | np.isnan(values)] = 0.0
    return table.with_numbers(values.T).correlation, float(far.mean())
