"""Contingency tables of coded columns. A missing cell is counted as one more level, the last."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from ..jit import inline_step, inner_kernel, pasted_step, step

_MOST_BITSET_LEVELS = 16  # keeps the bitsets within twice the size of the codes
_MOST_BITSET_CELLS = 128  # a cell costs one pass over n / 64 words, and all cells cost one pass over n rows
_BLOCK_ROWS = 4096


class CodeIndex(NamedTuple):
    codes: np.ndarray
    levels: np.ndarray
    width: np.ndarray  # levels, plus one if the column has missing cells
    bitsets: np.ndarray  # one row of bits for each code of each narrow column
    first_bitset: np.ndarray  # -1 for a wide column


class Tally(NamedTuple):
    """Scratch for counting."""

    cells: np.ndarray
    cell_of_row: np.ndarray
    stratum_bits: np.ndarray


def index_codes(codes: np.ndarray, levels: np.ndarray, has_gaps: np.ndarray) -> CodeIndex:
    n_rows, width = codes.shape[1], levels + has_gaps
    n_bitsets = np.where(width <= _MOST_BITSET_LEVELS, width, 0)
    first = np.where(n_bitsets > 0, np.cumsum(n_bitsets) - n_bitsets, -1)
    bitsets = np.zeros((n_bitsets.sum(), -(-n_rows // 64)), dtype=np.uint64)
    as_bytes = bitsets.view(np.uint8)[:, : -(-n_rows // 8)]
    every_code = np.arange(_MOST_BITSET_LEVELS, dtype=np.uint8)[:, None]
    for cells, start, count in zip(codes, first.tolist(), n_bitsets.tolist(), strict=True):
        as_bytes[start : start + count] = np.packbits(cells == every_code[:count], axis=1, bitorder="little")
    return CodeIndex(codes, levels, width, bitsets, first)


def new_tally(data: CodeIndex) -> Tally:
    """Room for any table of two columns, and for larger ones while they have few cells per row."""
    n_cells = max(int(data.width.max()) ** 2, min(8 * data.codes.shape[1], 2**22))
    return Tally(
        np.empty(n_cells, np.int32),
        np.empty(_BLOCK_ROWS, np.uint32),
        np.empty(data.bitsets.shape[1], np.uint64),
    )


@inner_kernel
def fill_table(data: CodeIndex, tally: Tally, x: int, y: int, given: np.ndarray) -> int:
    """Count `tally.cells[stratum, x, y]`, and return the number of strata: 0 if there is no room.

    The first given column varies fastest. A stratum in which a given column is missing is left empty.
    """
    n_strata, per_stratum = 1, data.width[x] * data.width[y]
    narrow = data.first_bitset[x] >= 0 and data.first_bitset[y] >= 0
    for z in given:
        n_strata *= data.width[z]
        narrow = narrow and data.first_bitset[z] >= 0
        if n_strata * per_stratum > len(tally.cells):
            return 0
    for cell in range(n_strata * per_stratum):
        tally.cells[cell] = 0
    if narrow and n_strata * per_stratum <= _MOST_BITSET_CELLS:
        _count_bits(data, tally, x, y, given, n_strata)
    else:
        _count_rows(data, tally, x, y, given)
    block = per_stratum
    for z in given:
        if data.width[z] > data.levels[z]:
            for start in range(block * data.levels[z], n_strata * per_stratum, block * data.width[z]):
                for cell in range(start, start + block):
                    tally.cells[cell] = 0
        block *= data.width[z]
    return n_strata


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, words: builder.ctpop(words[0])


@pasted_step
def _count_bits(data: CodeIndex, tally: Tally, x: int, y: int, given: np.ndarray, n_strata: int) -> None:
    inside, cell = tally.stratum_bits, 0
    for stratum in range(n_strata):
        for word in range(len(inside)):
            inside[word] = ~np.uint64(0)
        rest = stratum
        for z in given:
            rest, code = divmod(rest, data.width[z])
            bits = data.bitsets[data.first_bitset[z] + code]
            for word in range(len(inside)):
                inside[word] &= bits[word]
        for x_code in range(data.width[x]):
            x_bits = data.bitsets[data.first_bitset[x] + x_code]
            for y_code in range(data.width[y]):
                y_bits = data.bitsets[data.first_bitset[y] + y_code]
                count = 0
                for word in range(len(inside)):
                    count += popcount(inside[word] & x_bits[word] & y_bits[word])
                tally.cells[cell] = count
                cell += 1


@pasted_step
def _count_rows(data: CodeIndex, tally: Tally, x: int, y: int, given: np.ndarray) -> None:
    for top in range(0, data.codes.shape[1], _BLOCK_ROWS):
        x_codes, y_codes = data.codes[x, top : top + _BLOCK_ROWS], data.codes[y, top : top + _BLOCK_ROWS]
        cell_of_row, stride = tally.cell_of_row, np.uint32(data.width[y])
        for row in range(len(x_codes)):
            cell_of_row[row] = x_codes[row] * stride + y_codes[row]
        stride = np.uint32(stride * data.width[x])
        for z in given:
            z_codes = data.codes[z, top : top + _BLOCK_ROWS]
            for row in range(len(z_codes)):
                cell_of_row[row] += z_codes[row] * stride
            stride = np.uint32(stride * data.width[z])
        for row in range(len(x_codes)):
            tally.cells[cell_of_row[row]] += 1


@inline_step
def margins(cells: np.ndarray, n_x: int, n_y: int, stride: int, totals: np.ndarray) -> int:
    """Put a table's row totals in `totals[0]` and its column totals in `totals[1]`, and return its sum."""
    for j in range(n_y):
        totals[1, j] = 0
    size = 0
    for i in range(n_x):
        row_total = 0
        for j in range(n_y):
            row_total += cells[i * stride + j]
            totals[1, j] += cells[i * stride + j]
        totals[0, i] = row_total
        size += row_total
    return size


@inline_step
def mean_square_contingency(cells: np.ndarray, n_x: int, n_y: int, stride: int, totals: np.ndarray) -> float:
    """φ² = X² / N of a table that is not empty, given its `margins`."""
    total = 0.0
    for i in range(n_x):
        for j in range(n_y):
            count = float(cells[i * stride + j])
            if count > 0:
                total += count * count / (totals[0, i] * totals[1, j])
    return max(total - 1.0, 0.0)


@step
def sort_into_strata(
    data: CodeIndex, x: int, y: int, given: np.ndarray, rows: np.ndarray, free: np.ndarray
) -> int:
    """Put the complete rows in `rows[0]`, each stratum's together, and return how many there are.

    A radix sort, so that time and memory follow the rows and not the product of the levels.
    """
    n_rows, side = 0, len(given) % 2
    for row in range(data.codes.shape[1]):
        complete = data.codes[x, row] < data.levels[x] and data.codes[y, row] < data.levels[y]
        for z in given:
            complete &= data.codes[z, row] < data.levels[z]
        rows[side, n_rows] = row
        n_rows += complete
    for z in given:
        codes, unsorted = data.codes[z], rows[side, :n_rows]
        for code in range(data.levels[z] + 1):
            free[code] = 0
        for row in unsorted:
            free[codes[row] + 1] += 1
        for code in range(data.levels[z]):
            free[code + 1] += free[code]
        side = 1 - side
        for row in unsorted:
            rows[side, free[codes[row]]] = row
            free[codes[row]] += 1
    return n_rows


@pasted_step
def stratum_end(data: CodeIndex, given: np.ndarray, rows: np.ndarray, start: int) -> int:
    """Where the stratum that begins at `rows[start]` ends."""
    for end in range(start + 1, len(rows)):
        for z in given:
            if data.codes[z, rows[end]] != data.codes[z, rows[start]]:
                return end
    return len(rows)


@pasted_step
def fill_stratum(
    data: CodeIndex, cells: np.ndarray, x: int, y: int, rows: np.ndarray, place: np.ndarray
) -> tuple[int, int]:
    """Count the table of x and y in `rows`, over the levels that occur there, and return its shape."""
    n_x, n_y = number_levels(data.codes[x], rows, place[0]), number_levels(data.codes[y], rows, place[1])
    for cell in range(n_x * n_y):
        cells[cell] = 0
    for row in rows:
        cells[place[0, data.codes[x, row]] * n_y + place[1, data.codes[y, row]]] += 1
    return n_x, n_y


@step
def number_levels(codes: np.ndarray, rows: np.ndarray, place: np.ndarray) -> int:
    """Number the levels that occur in `rows`, in `place`, and count them."""
    for row in rows:
        place[codes[row]] = -1
    count = 0
    for row in rows:
        if place[codes[row]] < 0:
            place[codes[row]] = count
            count += 1
    return count
