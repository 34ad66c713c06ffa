"""Natural cubic splines of one column, in nested orthonormal blocks."""

from typing import NamedTuple

import numpy as np

from ..jit import numeric_kernel
from .fitting import orthonormal, with_intercept

_EDGE = 0.025


class Splines(NamedTuple):
    """Each is (functions, rows), orthonormal, and orthogonal to the intercept."""

    coarse: np.ndarray  # linear first, for products with other columns
    nested: np.ndarray  # `nested[:ends[i]]` spans the splines with 2ⁱ times the knots
    ends: np.ndarray


def splines(column: np.ndarray, df: int, n_refinements: int, coarse_df: int) -> Splines:
    ordered = np.sort(column)

    def knots(count: int, edge: float) -> np.ndarray:
        return ordered[np.rint(np.linspace(edge, 1 - edge, count + 1) * (len(ordered) - 1)).astype(int)]

    blocks = [_natural(column, np.unique(knots(df, _EDGE)))]
    for level in range(1, n_refinements + 1):
        # Finer levels also reach further into the tails, where a natural spline is only linear.
        tails = knots(1, _EDGE / 2**level), knots(1, _EDGE / 2**level * 1.5)
        fine = np.unique(np.concatenate((knots(df * 2**level, _EDGE), *tails, ordered[[0, -1]])))
        blocks.append(_bumps(column, fine, np.isin(fine, knots(df * 2 ** (level - 1), _EDGE), invert=True)))
    nested, kept = orthonormal(with_intercept(np.concatenate(blocks)))
    ends = np.cumsum(kept[1:])[np.cumsum([len(block) for block in blocks]) - 1]
    coarse = orthonormal(with_intercept(_natural(column, np.unique(knots(coarse_df, _EDGE)))))[0]
    return Splines(coarse[1:], nested[1:], ends)


def _natural(column: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The column itself, and the truncated powers that keep the spline linear beyond the outer knots."""
    if len(knots) < 3:
        return column[None]
    cubes = np.maximum(column - knots[:, None], 0.0)
    cubes *= cubes * cubes
    slopes = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
    return np.concatenate((column[None], np.diff(slopes, axis=0)))


@numeric_kernel
def _bumps(column: np.ndarray, knots: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """The cubic B-spline around each new knot, by the Cox–de Boor recursion."""
    centres = np.flatnonzero(is_new)
    bumps, local, values = np.zeros((len(centres), len(column))), np.empty(5), np.empty(4)
    last = len(knots) - 1
    for bump in range(len(centres)):
        for i in range(5):
            position = int(centres[bump]) + i - 2
            inside = min(max(position, 0), last)
            local[i] = knots[inside] + (position - inside) * (knots[last] - knots[0]) / last
        for row, z in enumerate(column):
            if local[0] < z < local[4]:
                for i in range(4):
                    values[i] = local[i] <= z < local[i + 1]
                for degree in range(1, 4):
                    for i in range(4 - degree):
                        rising = (z - local[i]) / (local[i + degree] - local[i])
                        falling = (local[i + degree + 1] - z) / (local[i + degree + 1] - local[i + 1])
                        values[i] = rising * values[i] + falling * values[i + 1]
                bumps[bump, row] = values[0]
    return bumps
