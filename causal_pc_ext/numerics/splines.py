"""Natural cubic splines of one column, in nested orthonormal blocks."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..jit import numeric_kernel
from .least_squares import orthonormal, with_intercept

_EDGE = 0.025


class Splines(NamedTuple):
    """Each is (functions, rows), orthonormal, and orthogonal to the intercept."""

    coarse: np.ndarray  # linear first, for products with other columns
    nested: np.ndarray  # `nested[:ends[i]]` spans the splines with 2ⁱ times the knots
    ends: np.ndarray


def splines(column: np.ndarray, df: int, n_refinements: int, coarse_df: int) -> Splines:
    order = np.argsort(column)
    ordered = column[order]

    knots = partial(_knots, ordered)
    coarser = knots(df, _EDGE)
    blocks = [_natural(column, np.array(sorted(coarser)))]
    for level in range(1, n_refinements + 1):
        # Finer levels also reach further into the tails, where a natural spline is only linear.
        inner, edge = knots(df * 2**level, _EDGE), _EDGE / 2**level
        fine = sorted(inner | knots(1, edge) | knots(1, 1.5 * edge) | knots(1, 0.0))
        new = np.array(
            [i for i, knot in enumerate(fine) if knot not in coarser and len(fine) > 1], dtype=np.int64
        )
        blocks.append(_bumps(ordered, order, np.array(fine), new))
        coarser = inner
    nested, kept = orthonormal(with_intercept(np.concatenate(blocks)))
    ends = np.cumsum(kept[1:])[np.cumsum([len(block) for block in blocks]) - 1]
    return Splines(_orthonormal_natural(column, knots(coarse_df, _EDGE)), nested[1:], ends)


def natural_spline(column: np.ndarray, df: int) -> np.ndarray:
    """Orthonormal, with the line first."""
    return _orthonormal_natural(column, _knots(np.sort(column), df, _EDGE))


def _orthonormal_natural(column: np.ndarray, knots: set[float]) -> np.ndarray:
    return orthonormal(with_intercept(_natural(column, np.array(sorted(knots)))))[0][1:]


def _knots(ordered: np.ndarray, count: int, edge: float) -> set[float]:
    shares = (edge + (1 - 2 * edge) * i / count for i in range(count + 1))
    return set(ordered[[round(share * (len(ordered) - 1)) for share in shares]].tolist())


def _natural(column: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The column itself, and the truncated powers that keep the spline linear beyond the outer knots."""
    if len(knots) < 3:
        return column[None]
    cubes = np.maximum(column - knots[:, None], 0.0)
    cubes *= cubes * cubes
    slopes = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
    return np.concatenate((column[None], np.diff(slopes, axis=0)))


@numeric_kernel
def _bumps(ordered: np.ndarray, order: np.ndarray, knots: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The cubic B-spline around each of some knots, by the Cox–de Boor recursion."""
    bumps, local, values = np.zeros((len(centres), len(order))), np.empty(5), np.empty(4)
    last = len(knots) - 1
    for bump in range(len(centres)):
        for i in range(5):
            position = int(centres[bump]) + i - 2
            inside = min(max(position, 0), last)
            local[i] = knots[inside] + (position - inside) * (knots[last] - knots[0]) / last
        for position, z in enumerate(ordered):
            if local[0] < z < local[4]:
                for i in range(4):
                    values[i] = local[i] <= z < local[i + 1]
                for degree in range(1, 4):
                    for i in range(4 - degree):
                        rising = (z - local[i]) / (local[i + degree] - local[i])
                        falling = (local[i + degree + 1] - z) / (local[i + degree + 1] - local[i + 1])
                        values[i] = rising * values[i] + falling * values[i + 1]
                bumps[bump, order[position]] = values[0]
    return bumps
