"""Products of two neighbours that act on a variable. A score that lacks them makes up for them with false edges."""

import math

import numpy as np

from ...graph.pdag import Pdag
from ...numerics.elimination import EXACT
from ...numerics.least_squares import residuals
from ..mixed.score import Products
from .terms import Terms, cells_of, some_rows

_WORTH_A_LOOK, _MOST_LOOKS = 8.0, 6  # a χ², and the pairs for one variable
_MARGIN = 3.0  # standard errors, by which a product must explain more than this share of what the lines do
_SHARE = 0.05
NO_ECHO = 5.0  # times the noise's non-normality
_BLOCK_CELLS = 2**21


def find_products(
    terms: Terms, n_main: np.ndarray, width: np.ndarray, is_discrete: np.ndarray, graph: Pdag
) -> np.ndarray:
    """Rows of two factors, and the variable that they act on."""
    rows, found = some_rows(terms), []
    for child in range(len(n_main)):
        factors = np.flatnonzero(graph.arcs[child] & (n_main == 1))
        if len(factors) < 2:
            continue
        response, lines = (
            cells_of(terms, terms.of(child)[: n_main[child]], rows),
            cells_of(terms, factors, rows),
        )
        rough = np.sum(
            [((lines * left) @ lines.T) ** 2 / (left @ left + EXACT) for left in residuals(response, lines)],
            axis=0,
        )
        for place in np.argsort(-np.triu(rough, 1), axis=None, kind="stable")[:_MOST_LOOKS]:
            i, j = divmod(place, len(factors))
            if i < j and rough[i, j] > _WORTH_A_LOOK:
                own = np.concatenate([terms.of(factor)[: width[factor, child]] for factor in factors[[i, j]]])
                if _acts(lines[i] * lines[j], response, cells_of(terms, own, rows), is_discrete[child]):
                    found.append((factors[i], factors[j], child))
    return np.array(found, dtype=np.int64).reshape(-1, 3)


def _acts(product: np.ndarray, response: np.ndarray, given: np.ndarray, is_discrete: bool) -> bool:
    fitted = response - residuals(response, given)
    if is_discrete:  # it levels off, and any curve in a sum has products in it
        given = np.vstack((given, fitted**2, fitted**3))
    left = residuals(np.vstack((product, response)), given)
    together = left[0] * left[1:]
    if min(left[0].var(), together.var()) < EXACT:
        return False
    squares = np.square(together.mean(axis=1))
    z = math.sqrt(len(product) * np.sum(squares / (np.square(together).mean(axis=1) + EXACT)))
    explained = squares.sum() / left[0].var()
    if z < _MARGIN or explained * (1 - _MARGIN / z) ** 2 < _SHARE * fitted.var(axis=1).sum():
        return False
    return (
        is_discrete or explained > NO_ECHO * non_normality(residuals(left[1:], left[:1])[0]) * left[1].var()
    )


def non_normality(noise: np.ndarray) -> float:
    """About twice its negentropy, which is the order of the share of variance that its echoes can explain."""
    z = np.clip(noise / max(noise.std(), EXACT), -5, 5)
    return float(np.mean(z * z * z) ** 2 / 6 + (np.mean(np.square(z * z)) - 3) ** 2 / 24)


def with_products(matrix: np.ndarray, terms: Terms, found: np.ndarray) -> tuple[np.ndarray, Products]:
    """The matrix with a further, standardised term for each pair of factors."""
    (n_columns, n_rows), n_terms = terms.codes.shape, len(matrix)
    if len(found) == 0:
        return matrix, Products.none(n_columns)
    pairs, number = np.unique(found[:, :2], axis=0, return_inverse=True)
    sums = np.zeros((len(pairs), n_terms + len(pairs)))
    for rows in np.array_split(np.arange(n_rows, dtype=np.uint32), 1 + n_rows * n_terms // _BLOCK_CELLS):
        cells = cells_of(terms, np.arange(n_terms), rows)
        cells = np.vstack((cells, cells[pairs[:, 0]] * cells[pairs[:, 1]]))
        sums += cells[n_terms:] @ cells.T / n_rows
    mean = sums[:, n_terms - 1]  # the last term is the constant, and the others are centred
    among = sums[:, n_terms:] - np.outer(mean, mean)
    spread = np.sqrt(among.diagonal())[:, None]
    across = sums[:, :n_terms] / spread

    term_of, acts_on = Products.none(n_columns).term_of, np.zeros((sums.shape[1], n_columns), dtype=bool)
    term_of[pairs, pairs[:, ::-1]] = n_terms + np.arange(len(pairs))[:, None]
    acts_on[n_terms + number, found[:, 2]] = True
    return np.block([[matrix, across.T], [across, among / spread / spread.T]]), Products(term_of, acts_on)
