"""What a local score is: twice the log-likelihood of a variable given its parents, less the price of its parameters.

A score is a `NamedTuple` of arrays, with a kernel registered by `scores`.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ..jit import Dispatch, address_of, call_at, inner_kernel

MOST_PARENTS = 24
USUAL_PRIOR = 5.0  # about what the search adds to the price of an edge
_MARGIN = 4.0
_RIDGE = 1e-4


def local_score(state: Any, child: int, parents: np.ndarray) -> float:
    """The score, or -inf for a set of parents that cannot be scored."""
    return float(scores.kernels[type(state)](state, child, parents))


scores = Dispatch(local_score)


class Addressed(NamedTuple):
    """A score for a search kernel, which then need not optimise the score's kernel again. Good in this process only."""

    state: Any
    address: int

    @classmethod
    def of(cls, state: Any) -> Addressed:
        return cls(state, address_of(scores.kernels[type(state)], state, 0, np.empty(0, dtype=np.int64)))


@scores(Addressed)
@inner_kernel
def _at_address(score: Addressed, child: int, parents: np.ndarray) -> float:
    return call_at(score.address, 0.0, (score.state, child, parents))


def parameter_price(count: Any, n_rows: float, n_variables: int) -> Any:
    """For one edge's parameters. One costs log n, as in the BIC, and more make a first edge by chance as seldom."""
    prior = 4 * math.log(n_variables) + _MARGIN  # a little more than the search charges for a first edge
    level = special.chdtrc(1, math.log(n_rows) + prior)
    distinct = np.flatnonzero(np.bincount(np.ravel(count)))
    return special.chdtri(np.maximum(distinct, 1), level)[distinct.searchsorted(count)] - prior


def with_ridge(matrix: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """As if these terms had a little noise. An exact relation then scores alike whichever way it points."""
    if not terms.any():
        return matrix
    scale = np.where(terms, math.sqrt(1 - _RIDGE), 1.0)
    ridged = matrix * scale * scale[:, None]
    np.fill_diagonal(ridged, matrix.diagonal())
    return ridged
