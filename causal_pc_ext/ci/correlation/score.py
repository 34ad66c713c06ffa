"""The Gaussian likelihood, from a correlation matrix."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ...jit import kernel
from ...numerics.elimination import EXACT, residual_moments
from ..score import MOST_PARENTS, scores

# One false collider can misdirect every edge below it, so a second parent must be a little surer than a first.
# Equivalent DAGs have the same in-degrees, so they still score alike.
_FIRST_PARENT_DISCOUNT = 2.0


class GaussianScore(NamedTuple):
    matrix: np.ndarray
    rows: float
    penalty: float
    scratch: np.ndarray


def gaussian_score(matrix: np.ndarray, rows: float, level: float) -> GaussianScore:
    return GaussianScore(matrix, rows, special.chdtri(1, level), np.empty((MOST_PARENTS + 3,) * 2))


@scores(GaussianScore)
@kernel
def _gaussian(state: GaussianScore, child: int, parents: np.ndarray) -> float:
    left = residual_moments(state.matrix, child, child, parents, state.scratch)[0]
    if not left > EXACT or 3 * len(parents) > state.rows:
        return -math.inf
    return (
        -state.rows * math.log(left)
        - state.penalty * len(parents)
        + _FIRST_PARENT_DISCOUNT * (len(parents) > 0)
    )
