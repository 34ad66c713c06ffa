"""The Gaussian likelihood of variables that have several terms each."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...jit import kernel
from ...numerics.elimination import EXACT, eliminate, gather
from ..score import MOST_PARENTS, USUAL_PRIOR, scores


class Products(NamedTuple):
    """Further terms, each of which counts where its two factors are both parents of a variable that it acts on."""

    term_of: np.ndarray  # by pair of factors, or -1
    acts_on: np.ndarray  # [term, child]

    @classmethod
    def none(cls, n_variables: int) -> Products:
        return cls(
            np.full((n_variables, n_variables), -1, dtype=np.int32), np.zeros((0, n_variables), dtype=bool)
        )


class BlockScore(NamedTuple):
    """Variable v's terms begin at `terms[start[v]]`. As a child it has the first `n_main[v]`."""

    matrix: np.ndarray
    rows: int
    terms: np.ndarray
    start: np.ndarray
    n_main: np.ndarray
    width: np.ndarray  # [parent, child]: how many of the parent's terms count
    price: np.ndarray  # [parent, child]
    products: Products
    product_price: float
    chosen: np.ndarray  # scratch
    block: np.ndarray


def block_score(
    matrix: np.ndarray,
    rows: int,
    blocks: Sequence[np.ndarray],
    n_main: np.ndarray,
    width: np.ndarray,
    price: np.ndarray,
    products: Products,
) -> BlockScore:
    sizes = [len(block) for block in blocks]
    room = sum(sorted(sizes)[-MOST_PARENTS - 1 :]) + products.acts_on.sum(axis=0).max()
    return BlockScore(
        matrix=matrix,
        rows=rows,
        terms=np.concatenate(blocks),
        start=np.cumsum([0, *sizes]),
        n_main=n_main,
        width=width,
        price=price,
        products=products,
        product_price=math.log(rows) + USUAL_PRIOR,
        chosen=np.empty(room, np.int64),
        block=np.empty((room, room)),
    )


@scores(BlockScore)
@kernel
def score_blocks(state: BlockScore, child: int, parents: np.ndarray) -> float:
    start, chosen, size, score = state.start, state.chosen, 0, 0.0
    for i, parent in enumerate(parents):
        score -= state.price[parent, child]
        for term in state.terms[start[parent] : start[parent] + state.width[parent, child]]:
            chosen[size] = term
            size += 1
        for other in parents[:i]:
            product = state.products.term_of[parent, other]
            if product >= 0 and state.products.acts_on[product, child]:
                chosen[size] = product
                size, score = size + 1, score - state.product_price
    if 3 * size > state.rows:
        return -math.inf
    first = size
    for term in state.terms[start[child] : start[child] + state.n_main[child]]:
        chosen[size] = term
        size += 1
    gather(state.matrix, chosen, size, state.block)
    eliminate(state.block, 0, size, size, size)
    for i in range(first, size):
        score -= state.rows * math.log(max(state.block[i, i], EXACT))
    return score
