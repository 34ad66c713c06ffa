"""Columns in standard form: the working copy of a table that the additive test reads."""

import math
from typing import NamedTuple

import numpy as np

from ...jit import numeric_kernel
from ...numerics.sums import N_CODES

MISSING = N_CODES - 1
_MIDDLE_BIN, _BINS_PER_SD = MISSING // 2, 32
BIN_CENTRES = (np.arange(N_CODES) - _MIDDLE_BIN) / _BINS_PER_SD  # the outermost take all that lies beyond


class Scaled(NamedTuple):
    """A column of numbers has `values` of mean 0 and variance 1, and its bins as `codes`.

    A column of labels has only `codes`. A gap has the value 0 and the code `MISSING`.
    """

    values: np.ndarray  # (columns, rows)
    codes: np.ndarray
    n_labels: np.ndarray  # 0 for numbers

    @classmethod
    def blank(cls, n_labels: np.ndarray, n_rows: int) -> Scaled:
        shape = (len(n_labels), n_rows)
        return cls(np.zeros(shape, np.float32), np.zeros(shape, np.uint8), n_labels)

    def put(self, column: int, cells: np.ndarray) -> float:
        """Store numbers, and return their distance from a normal sample, by Jarque and Bera's statistic."""
        distance = _standardise(cells, self.values[column], self.codes[column])
        if math.isnan(distance):  # squares overflowed or vanished, or no two cells differ
            largest = np.fmax.reduce(np.abs(cells))
            distance = _standardise(cells / (largest or 1.0), self.values[column], self.codes[column])
        return distance

    def put_labels(self, column: int, codes: np.ndarray) -> None:
        self.codes[column] = np.where(codes < self.n_labels[column], codes, MISSING)


@numeric_kernel
def _standardise(cells: np.ndarray, values: np.ndarray, codes: np.ndarray) -> float:
    n = total = second = third = fourth = 0.0
    for row in range(len(cells)):
        observed = cells[row] == cells[row]
        n += observed
        total += cells[row] if observed else 0.0
    mean = total / n
    for row in range(len(cells)):
        second += (cells[row] - mean) * (cells[row] - mean) if cells[row] == cells[row] else 0.0
    varies = 1e-290 + 1e-26 * total * mean < second < math.inf
    scale = math.sqrt(n / second) if varies else 0.0
    for row in range(len(cells)):
        observed = cells[row] == cells[row]
        z = (cells[row] - mean) * scale if observed & varies else 0.0
        third += z * z * z
        fourth += z * z * z * z
        values[row] = z
        place = _BINS_PER_SD * z + _MIDDLE_BIN + 0.5
        place = 0.0 if place < 0.0 else 2.0 * _MIDDLE_BIN if place > 2.0 * _MIDDLE_BIN else place
        codes[row] = np.int32(place if observed else MISSING)
    skewness, excess = third / n, fourth / n - 3
    return n * (skewness * skewness / 6 + excess * excess / 24) if varies else math.nan
