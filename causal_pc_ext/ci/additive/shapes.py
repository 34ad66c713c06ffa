"""The screen for curves: how a column's line, and then a polynomial of it, explain its strongest partners."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from .partners import BLOCK_CELLS, CONVINCING, N_PARTNERS, blocks, shares
from .scaled import MISSING, Scaled

_FLAT_BEYOND = 3.0  # SDs, so that a few cells cannot make a curve
_DEPENDENT = 1e-3  # well above the errors of single precision
_CACHED_CELLS = 2**15
_USUAL_COLUMNS = 20
_CHANCE_CURVE = 0.001  # a p-value
_N_TERMS = 5  # the powers from 0 to 4


class Shapes(NamedTuple):
    """(screened columns, partners). A partner that is listed twice counts once, and an unrelated one not at all."""

    columns: np.ndarray
    partners: np.ndarray
    line: np.ndarray  # a χ²
    curve: np.ndarray  # the χ² that the polynomial adds
    p_straight: np.ndarray  # its p-value


def shapes_of(
    scaled: Scaled, columns: np.ndarray, linear_shares: Callable[[np.ndarray], np.ndarray]
) -> Shapes:
    """The partners are those with the largest `linear_shares`, and the one that a parabola fits best.

    A U-shape has no correlation to be found by, so parabolas are tried against all the other columns.
    """
    n_rows, partners = scaled.values.shape[1], np.empty((len(columns), N_PARTNERS + 1), dtype=np.int64)
    line, parabola = np.empty((2, *partners.shape))
    for block in blocks(len(columns), max(scaled.values.shape), BLOCK_CELLS):
        chosen = columns[block]
        linear, parabolic = linear_shares(chosen), shares(parabolas_of(scaled, chosen), scaled)
        own = np.arange(len(chosen))[:, None]
        linear[own, chosen[:, None]] = parabolic[own, chosen[:, None]] = 0.0
        partners[block] = np.column_stack((_largest(linear, N_PARTNERS), parabolic.argmax(axis=1)))
        line[block], parabola[block] = linear[own, partners[block]], parabolic[own, partners[block]]
    polynomial, df = _polynomial_shares(scaled, columns, partners)
    is_label = scaled.n_labels[partners] > 0
    curve, df = np.where(is_label, parabola, polynomial), np.where(is_label, 1, np.maximum(df, 1)[:, None])
    p_straight = special.chdtrc(df, n_rows * curve / np.maximum(1 - line - curve, 0.05))
    p_straight[:, -1] *= max(len(scaled.values) / _USUAL_COLUMNS, 1)  # that partner was picked for its curve
    # The best of many unrelated columns would otherwise have a say in how a column is read.
    unrelated = (n_rows * line < CONVINCING) & (p_straight > _CHANCE_CURVE)
    is_repeated = np.tril(partners[:, :, None] == partners[:, None], -1).any(axis=2)
    ignored = unrelated | is_repeated | (partners == columns[:, None])
    line[ignored], curve[ignored], p_straight[ignored] = 0.0, 0.0, 1.0
    return Shapes(columns, partners, n_rows * line, n_rows * curve, p_straight)


def _largest(matrix: np.ndarray, count: int) -> np.ndarray:
    """The positions of each row's largest entries. For so few, this is quicker than partitioning."""
    left, rows, found = matrix.copy(), np.arange(len(matrix)), []
    for _ in range(count):
        found.append(left.argmax(axis=1))
        left[rows, found[-1]] = -1.0
    return np.column_stack(found)


def parabolas_of(scaled: Scaled, columns: np.ndarray) -> np.ndarray:
    """Each column's square, less the line that fits it, and standardised."""
    parabolas = scaled.values[columns]
    for block in blocks(len(columns), parabolas.shape[1], 2 * _CACHED_CELLS):
        values, observed = parabolas[block], scaled.codes[columns[block]] != MISSING
        squares = np.minimum(np.square(values), _FLAT_BEYOND**2)
        n = np.maximum(np.vecdot(values, values), 1)[:, None]  # as the variance is 1
        squares -= observed * (squares.sum(axis=1, keepdims=True) / n)
        squares -= values * (np.vecdot(squares, values)[:, None] / n)
        variance = np.vecdot(squares, squares)[:, None] / values.shape[1]
        np.multiply(squares, (variance > _DEPENDENT) / np.sqrt(variance + 1e-30), out=values)
    return parabolas


def _polynomial_shares(
    scaled: Scaled, columns: np.ndarray, partners: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The share of each partner that the higher powers explain beyond the line, and their degrees of freedom."""
    n_rows, width = scaled.values.shape[1], _N_TERMS + partners.shape[1]
    gram = np.empty((len(columns), _N_TERMS, width))
    for block in blocks(len(columns), n_rows, _CACHED_CELLS):
        chosen = columns[block]
        terms = np.empty((width, len(chosen), n_rows), np.float32)
        np.not_equal(scaled.codes[chosen], MISSING, out=terms[0])
        scaled.values.take(chosen, axis=0, out=terms[1], mode="clip")
        scaled.values.take(partners[block].T, axis=0, out=terms[_N_TERMS:], mode="clip")
        bounded = terms[1].clip(-_FLAT_BEYOND, _FLAT_BEYOND)
        for power in range(2, _N_TERMS):
            np.multiply(bounded, bounded if power == 2 else terms[power - 1], out=terms[power])
        gram[block] = terms[:_N_TERMS].transpose(1, 0, 2) @ terms.transpose(1, 2, 0)
    # The constant and the line are orthogonal, and both have the number of cells as their sum of squares.
    left = gram[:, 2:, 2:] - gram[:, 2:, :2] @ gram[:, :2, 2:] / np.maximum(gram[:, :1, :1], 1)
    size = np.sqrt(np.diagonal(gram, axis1=1, axis2=2)[:, 2:, None] + 1e-30)
    among, with_partners = np.split(left / size, [_N_TERMS - 2], axis=2)
    variances, directions = np.linalg.eigh(among / size.swapaxes(1, 2))
    independent = variances > _DEPENDENT
    weights = independent / np.maximum(variances, _DEPENDENT) / n_rows
    return ((directions.swapaxes(1, 2) @ with_partners) ** 2 * weights[:, :, None]).sum(
        axis=1
    ), independent.sum(axis=1)
