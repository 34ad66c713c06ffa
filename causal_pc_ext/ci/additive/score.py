"""The additive test's score: a variable's main terms, given its parents' lines, and their clear curves and products.

A straight effect looks a little curved from behind, and more so where the response is discrete. Terms for that
would reward turning the edge around, so a curve counts for a pair only if it is a fair share of their line.
"""

import numpy as np

from ...graph.pdag import Pdag
from ..mixed.score import BlockScore, block_score
from ..score import USUAL_PRIOR, parameter_price, with_ridge
from .products import find_products, with_products
from .regression import Blocks
from .terms import Terms

_CURVE_SHARE, _CURVE_SHARE_IF_DISCRETE = 0.1, 0.35
_CLEAR = 15.0  # a χ², above its degrees of freedom
# No additive model is quite right near categories or curves. These partial correlations are put down to its error.
_MISFIT, _MISFIT_OF_CURVE = 0.05, 0.07
_MISFIT_SHARE = 0.15  # of the pair's own correlation


def additive_score(
    terms: Terms,
    matrix: np.ndarray,
    blocks: Blocks,
    is_discrete: np.ndarray,
    graph: Pdag,
    related: np.ndarray,
) -> BlockScore:
    (n_columns, n_rows), n_main = terms.codes.shape, blocks.n_main
    own = [terms.of(column) for column in range(n_columns)]
    sizes = np.array([len(block) for block in own])[:, None]
    line, curve = _shares(matrix, own, n_main)
    least = (
        np.where(is_discrete, _CURVE_SHARE_IF_DISCRETE, _CURVE_SHARE) * line
        + (_CLEAR + sizes * n_main) / n_rows
    )
    is_bent = (curve > least) & (curve > curve.T)
    width = np.where(is_bent, sizes, n_main[:, None])

    is_rough = blocks.approximate | graph.arcs[blocks.approximate].any(axis=0)
    misfit = (
        _MISFIT**2 + _MISFIT_SHARE**2 * (line + np.maximum(curve, curve.T)) + _MISFIT_OF_CURVE**2 * is_bent
    )
    matrix = with_ridge(matrix, np.append((is_discrete | related)[terms.column_of[:-1]], False))
    matrix, products = with_products(matrix, terms, find_products(terms, n_main, width, is_discrete, graph))
    score = block_score(matrix, n_rows, own, n_main, width, products, misfit * (is_rough | is_rough[:, None]))
    # Where both columns rest on a few rows, as rare levels and mostly-zero columns do, chance explains more.
    excess = np.maximum(blocks.kurtosis, 0)
    heavy = np.where(is_bent, excess[:, 1:], excess[:, :1]) * excess[:, 0] / n_rows
    return score._replace(
        price=score.price + heavy * (parameter_price(width * n_main, n_rows, n_columns) + USUAL_PRIOR)
    )


def _shares(matrix: np.ndarray, own: list[np.ndarray], n_main: np.ndarray) -> tuple[np.ndarray, ...]:
    """`[a, b]`: how much of b's main terms is explained by a's main terms, and how much by its bends."""
    is_main = np.concatenate(
        [np.arange(len(block)) < count for block, count in zip(own, n_main, strict=True)]
    )
    every, start = np.concatenate(own), np.cumsum([0, *map(len, own[:-1])])
    squares = np.add.reduceat(matrix[np.ix_(every, every[is_main])] ** 2, np.cumsum(n_main) - n_main, axis=1)
    return tuple(np.add.reduceat(squares * kind[:, None], start) for kind in (is_main, ~is_main))
