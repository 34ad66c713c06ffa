"""What a local score is: twice a penalised log-likelihood of one variable given its parents."""

from typing import Any

import numpy as np

from ..jit import Dispatch

MOST_PARENTS = 24


def local_score(state: Any, child: int, parents: np.ndarray) -> float:
    """The score, or -inf for a set of parents that cannot be scored."""
    return float(scores.kernels[type(state)](state, child, parents))


scores = Dispatch(local_score)
