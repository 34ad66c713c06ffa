"""Sums of numbers within the levels of a coded column, in one pass and with no indicator matrix."""

import numpy as np

from ..jit import kernel

N_CODES = 256


def sums_by_code(codes: np.ndarray, vectors: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """`[i, j, code]` sums `vectors[chosen[i, j]]` over the rows in which `codes[i]` has that code.

    A choice of -1 counts the rows.
    """
    sums = np.zeros((*chosen.shape, N_CODES))
    _add_by_code(
        np.ascontiguousarray(codes), np.ascontiguousarray(vectors), np.array(chosen, order="C"), sums
    )
    return sums


@kernel
def _add_by_code(codes: np.ndarray, vectors: np.ndarray, chosen: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(chosen)):
        for j in range(chosen.shape[1]):
            cells, vector, total = codes[i], vectors[max(chosen[i, j], 0)], sums[i, j]
            counting = chosen[i, j] < 0
            for row in range(len(cells)):
                total[cells[row]] += 1.0 if counting else vector[row]


def explained_shares(codes: np.ndarray, n_levels: int, vectors: np.ndarray) -> np.ndarray:
    """The correlation ratio η² of one coded column with each standardised vector, whose gaps are 0."""
    if len(vectors) == 0:
        return np.empty(0)
    sums = sums_by_code(codes[None], vectors, np.arange(-1, len(vectors))[None])[0, :, :n_levels]
    return (sums[1:] ** 2 / np.maximum(sums[0], 1)).sum(axis=1) / len(codes)
