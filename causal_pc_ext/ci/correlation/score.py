"""The Gaussian likelihood, from a correlation matrix."""

import math
from typing import NamedTuple

import numpy as np

from ...jit import kernel
from ...numerics.elimination import EXACT, residual_moments
from ..score import MOST_PARENTS, scores


class GaussianScore(NamedTuple):
    matrix: np.ndarray
    rows: float
    price: float
    scratch: np.ndarray


def gaussian_score(matrix: np.ndarray, rows: float) -> GaussianScore:
    return GaussianScore(matrix, rows, math.log(rows), np.empty((MOST_PARENTS + 2,) * 2))


@scores(GaussianScore)
@kernel
def _gaussian(state: GaussianScore, child: int, parents: np.ndarray) -> float:
    left = residual_moments(state.matrix, child, child, parents, state.scratch)[0]
    if not left > EXACT or 3 * len(parents) > state.rows:
        return -math.inf
    return -state.rows * math.log(left) - state.price * len(parents)
