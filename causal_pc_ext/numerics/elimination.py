"""What remains of some columns once others are regressed out, from the matrix of their products."""

import numpy as np

from ..jit import inline_step, inner_kernel

# A column with less than this share of its variance left is a linear function of the others.
EXACT = 1e-10


@inline_step
def residual_moments(
    matrix: np.ndarray, x: int, y: int, given: np.ndarray, scratch: np.ndarray
) -> tuple[float, float, float]:
    """The variances and the covariance of x and y, given other columns of a correlation matrix.

    This is an LDLᵀ factorisation, built column by column in `scratch`. A given column that the earlier
    ones determine adds nothing, and is passed over.
    """
    k = len(given)
    variance_x, variance_y, covariance = 1.0, 1.0, matrix[x, y]
    for i in range(k):
        z = given[i]
        pivot, with_x, with_y = 1.0, matrix[x, z], matrix[y, z]
        for j in range(i):
            with_z = matrix[given[j], z]
            for earlier in range(j):
                with_z -= scratch[j, earlier] * scratch[earlier, i]
            slope = with_z * scratch[j, j]
            scratch[j, i], scratch[i, j] = with_z, slope
            pivot -= slope * with_z
            with_x -= slope * scratch[k, j]
            with_y -= slope * scratch[k + 1, j]
        inverse = 1.0 / pivot if pivot > EXACT else 0.0
        scratch[i, i], scratch[k, i], scratch[k + 1, i] = inverse, with_x, with_y
        variance_x -= with_x * with_x * inverse
        variance_y -= with_y * with_y * inverse
        covariance -= with_x * with_y * inverse
    return variance_x, variance_y, covariance


@inline_step
def gather(matrix: np.ndarray, chosen: np.ndarray, size: int, block: np.ndarray) -> None:
    """Copy the products among `chosen[:size]` to the upper triangle of `block`."""
    for i in range(size):
        for j in range(i, size):
            block[i, j] = matrix[chosen[i], chosen[j]]


@inner_kernel
def eliminate(block: np.ndarray, first: int | np.int64, last: int | np.int64, height: int, width: int) -> int:
    """Regress the terms `first:last` out of the later ones, in an upper triangle of `height` × `width`.

    Returns how many of them were not already determined.
    """
    rank = 0
    for i in range(first, last):
        if block[i, i] > EXACT:
            rank += 1
            for j in range(i + 1, height):
                slope, source, target = block[i, j] / block[i, i], block[i, j:width], block[j, j:width]
                for other in range(len(source)):
                    target[other] -= slope * source[other]
    return rank
