"""The additive test's score: a variable's main terms, given its parents' lines, and their clear curves and products.

Seen from behind, a straight effect is curved if the noise is not normal or the response is discrete. Terms for
such an echo would reward turning the edge around, so a curve must stand out from its line and from the noise.
"""

from typing import NamedTuple

import numpy as np

from ...graph.pdag import Pdag
from ...jit import kernel
from ...numerics.least_squares import residuals
from ..categorical.score import TableScore, score_table
from ..mixed.score import BlockScore, block_score, score_blocks
from ..score import USUAL_PRIOR, local_score, parameter_price, scores, with_ridge
from .products import NO_ECHO, find_products, non_normality, with_products
from .regression import Blocks
from .terms import Terms, cells_of, some_rows

_CURVE_SHARE, _CURVE_SHARE_IF_DISCRETE = 0.1, 0.35  # of what the line explains
_U_SHARE, _LEAST_U = 1.5, 0.02  # an echo is seldom so much larger than its line
_LARGE_U = 0.12  # noises that are skewed opposite ways can make a smaller one
_CLEAR = 15.0  # a χ², above its degrees of freedom
# No additive model is quite right near categories or curves. These partial correlations are put down to its error.
_MISFIT, _MISFIT_OF_CURVE = 0.05, 0.07
_MISFIT_SHARE = 0.15  # of the pair's own correlation
_MISFIT_LEFT_OUT = 0.15  # of the share of variance in the curves at its ends that do not count


class AdditiveScore(NamedTuple):
    """Like the test, it leaves a family of nothing but labels to the score of their table."""

    blocks: BlockScore
    tables: TableScore
    is_nominal: np.ndarray
    alone: np.ndarray  # each label's table score with no parents, where its block score is 0


def with_tables(blocks: BlockScore, tables: TableScore, is_nominal: np.ndarray) -> AdditiveScore:
    nobody = np.empty(0, dtype=np.int64)
    alone = [
        local_score(tables, column, nobody) if nominal else 0.0 for column, nominal in enumerate(is_nominal)
    ]
    return AdditiveScore(blocks, tables, is_nominal, np.array(alone))


@scores(AdditiveScore)
@kernel
def _score(state: AdditiveScore, child: int, parents: np.ndarray) -> float:
    is_table = state.is_nominal[child]
    for parent in parents:
        is_table &= state.is_nominal[parent]
    if is_table:
        return score_table(state.tables, child, parents) - state.alone[child]
    return score_blocks(state.blocks, child, parents)


def additive_blocks(
    terms: Terms,
    matrix: np.ndarray,
    blocks: Blocks,
    is_discrete: np.ndarray,
    graph: Pdag,
    related: np.ndarray,
) -> BlockScore:
    (n_columns, n_rows), n_main = terms.codes.shape, blocks.n_main
    own = [terms.of(column) for column in range(n_columns)]
    line, curve = _shares(matrix, own, n_main)
    is_bent = _true_curves(line, curve, terms, n_main, is_discrete)
    width = np.where(is_bent, 1 + np.diff(terms.further)[:, None], n_main[:, None])

    # Where both columns rest on a few rows, as rare levels and mostly-zero columns do, chance explains more.
    excess, by_chance = np.maximum(blocks.kurtosis, 0), parameter_price(width * n_main, n_rows, n_columns)
    heavy_tails = np.where(is_bent, excess[:, 1:], excess[:, :1]) * excess[:, 0] / n_rows
    price = (
        by_chance
        + heavy_tails * (by_chance + USUAL_PRIOR)
        + n_rows * _misfit(line, curve, is_bent, blocks.approximate, graph)
    )

    matrix = with_ridge(matrix, np.append(related[terms.column_of[:-1]], False))
    matrix, products = with_products(matrix, terms, find_products(terms, n_main, width, is_discrete, graph))
    return block_score(matrix, n_rows, own, n_main, width, price, products)


def _misfit(
    line: np.ndarray, curve: np.ndarray, is_bent: np.ndarray, approximate: np.ndarray, graph: Pdag
) -> np.ndarray:
    """The share of variance that an edge must explain, beyond chance. It is 0 far from categories and curves."""
    either_curve = np.maximum(curve, curve.T)
    misfit = _MISFIT**2 + _MISFIT_SHARE**2 * (line + either_curve) + _MISFIT_OF_CURVE**2 * is_bent
    left_out = np.where(graph.arcs & ~(is_bent | is_bent.T), either_curve, 0.0).max(axis=1)
    is_rough = approximate | graph.arcs[approximate].any(axis=0)
    return (misfit + _MISFIT_LEFT_OUT * np.sqrt(np.outer(left_out, left_out))) * (
        is_rough | is_rough[:, None]
    )


def _shares(matrix: np.ndarray, own: list[np.ndarray], n_main: np.ndarray) -> tuple[np.ndarray, ...]:
    """`[a, b]`: how much of b's main terms is explained by a's main terms, and how much by its bends."""
    is_main = np.concatenate(
        [np.arange(len(block)) < count for block, count in zip(own, n_main, strict=True)]
    )
    every, start = np.concatenate(own), np.cumsum([0, *map(len, own[:-1])])
    squares = np.add.reduceat(matrix[np.ix_(every, every[is_main])] ** 2, np.cumsum(n_main) - n_main, axis=1)
    return tuple(np.add.reduceat(squares * kind[:, None], start) for kind in (is_main, ~is_main))


def _true_curves(
    line: np.ndarray, curve: np.ndarray, terms: Terms, n_main: np.ndarray, is_discrete: np.ndarray
) -> np.ndarray:
    """`[parent, child]`. Curves come together: mild ones count only in a table that has a large U-shape."""
    by_chance, rows = (
        (_CLEAR + (1 + np.diff(terms.further))[:, None] * n_main) / terms.codes.shape[1],
        some_rows(terms),
    )
    is_bent = curve > np.maximum(
        np.where(is_discrete, _CURVE_SHARE_IF_DISCRETE, _CURVE_SHARE) * line + by_chance, curve.T
    )

    def standing_out(pairs: np.ndarray, factor: float) -> np.ndarray:
        found = pairs.copy()
        for parent, child in np.argwhere(pairs & ~is_discrete):
            left = residuals(
                cells_of(terms, np.array([child]), rows), cells_of(terms, terms.of(parent), rows)
            )[0]
            found[parent, child] = curve[parent, child] > factor * non_normality(left) * left.var()
        return found

    u_shapes = standing_out(is_bent & (curve > _U_SHARE * line + _LEAST_U + by_chance), NO_ECHO)
    return standing_out(is_bent, 1.0) if (u_shapes & (is_discrete | (curve > _LARGE_U))).any() else u_shapes
