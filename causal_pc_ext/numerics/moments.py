"""Correlation matrices."""

from collections.abc import Iterator

import numpy as np

from ..jit import kernel
from .elimination import EXACT

_BLOCK_CELLS = 2**23
_BLOCK_PRODUCTS = 2**35  # about half a second of BLAS, which Ctrl-C cannot interrupt


def correlation_matrix(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Pearson's correlations of the complete columns of `values`, whose ranges are given."""
    n_rows = len(values)
    blocks = _blocks_near_zero(values, low, high)
    first = next(blocks)
    products, sums = first.T @ first, np.ones(len(first)) @ first
    for block in blocks:
        products += block.T @ block
        sums += np.ones(len(block)) @ block
    _to_correlation(products, sums, n_rows)
    return products


def pairwise_correlation(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """As `correlation_matrix`, with NaN: each is from the pair's shared rows, and 0 if it has none."""
    shared, sums, squares, products = np.zeros((4, len(low), len(low)))
    for block in _blocks_near_zero(values, low, high):
        observed = ~np.isnan(block)
        filled, mask = np.where(observed, block, 0.0), observed.astype(float)
        shared += mask.T @ mask
        sums += filled.T @ mask
        products += filled.T @ filled
        squares += np.square(filled, out=filled).T @ mask
    means = sums / np.maximum(shared, 1.0)
    left = squares - sums * means
    spread = np.sqrt(np.where(left > EXACT * squares, left, np.inf))
    matrix = (products - sums * means.T) / (spread * spread.T)
    np.fill_diagonal(matrix, 1.0)
    return matrix


def _blocks_near_zero(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> Iterator[np.ndarray]:
    """Blocks of rows, shifted and scaled if their products would cancel, overflow or underflow."""
    n_rows, n_columns = values.shape
    centre, radius = low / 2 + high / 2, high / 2 - low / 2
    safe = np.all((np.abs(centre) / 4 <= radius) & (radius > 1e-100) & (radius < 1e100))
    height = max(256, min(_BLOCK_CELLS // n_columns, _BLOCK_PRODUCTS // n_columns**2))
    for top in range(0, n_rows, height):
        block = np.asarray(values[top : top + height], dtype=float)
        yield block if safe else to_unit_range(block, low, high)


def to_unit_range(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """A copy of the columns, moved into [-2, 2] and as near to zero as their range allows."""
    radius = high / 2 - low / 2
    moved = values - np.clip(0.0, low, high)
    moved /= np.where(radius > 0, radius, 1.0)
    return moved


@kernel
def _to_correlation(products: np.ndarray, sums: np.ndarray, n_rows: int) -> None:
    for i in range(len(sums)):
        for j in range(len(sums)):
            products[i, j] -= sums[i] * sums[j] * (1.0 / n_rows)
    scale = sums
    for i in range(len(sums)):
        scale[i] = 1.0 / np.sqrt(products[i, i]) if products[i, i] > 0 else 0.0
    for i in range(len(sums)):
        for j in range(len(sums)):
            products[i, j] *= scale[i] * scale[j]
        products[i, i] = 1.0
