"""Numeric columns as level codes."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..jit import kernel
from .limits import MOST_LEVELS

_BLOCK_CELLS = 2**17


class LevelCodes(NamedTuple):
    codes: np.ndarray  # (columns, rows); meaningless where there are too many levels
    levels: np.ndarray
    whole: np.ndarray  # whether the column holds only whole numbers


def code_levels(values: np.ndarray, chosen: np.ndarray, low: np.ndarray, high: np.ndarray) -> LevelCodes:
    """Number the distinct values of the chosen columns in increasing order. NaN comes after them."""
    n_rows, n_columns = values.shape
    coding = LevelCodes(
        np.zeros((n_columns, n_rows if chosen.any() else 0), dtype=np.uint8),
        np.zeros(n_columns, dtype=np.int64),
        np.zeros(n_columns, dtype=bool),
    )
    if not chosen.any():
        return coding
    small = chosen & (high / 2 - low / 2 < MOST_LEVELS / 2) & (np.abs(low) < 2**30)
    if small.any():
        small &= _store_offsets(values, np.where(small, low, 0), coding.codes)
        _close_ranks(coding.codes, small, coding.levels, np.empty(256, dtype=np.uint8))
        coding.whole[small] = True
    for column in np.flatnonzero(chosen & ~small):
        codes, distinct = pd.factorize(values[:, column], sort=True)
        coding.codes[column] = np.where(codes < 0, len(distinct), codes)
        coding.levels[column] = len(distinct)
        coding.whole[column] = np.all(distinct % 1 == 0)
    return coding


def _store_offsets(values: np.ndarray, low: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Store each value's distance from `low` as a byte. Returns the columns where that lost nothing."""
    exact = np.ones(len(low), dtype=bool)
    height = max(1, _BLOCK_CELLS // len(low))
    shift = low.astype(np.int64).astype(np.uint8)
    for top in range(0, len(values), height):
        block = values[top : top + height]
        if block.dtype.kind == "f":
            with np.errstate(invalid="ignore"):
                whole = block.astype(np.int32)
            exact &= (whole == block).all(axis=0)
            block = whole
        codes[:, top : top + height] = block.astype(np.uint8).T  # bytes wrap around, and so does the shift
    codes -= shift[:, None]
    return exact


@kernel
def _close_ranks(codes: np.ndarray, chosen: np.ndarray, levels: np.ndarray, new_code: np.ndarray) -> None:
    """Renumber each chosen column so that no code is skipped."""
    for column in range(len(codes)):
        if not chosen[column]:
            continue
        cells = codes[column]
        for code in range(256):
            new_code[code] = 0
        for row in range(len(cells)):
            new_code[cells[row]] = 1
        count, skipped = 0, False
        for code in range(256):
            if new_code[code]:
                skipped |= code != count
                new_code[code] = count
                count += 1
        levels[column] = count
        if skipped:
            for row in range(len(cells)):
                cells[row] = new_code[cells[row]]
