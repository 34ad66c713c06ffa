"""Background knowledge, as the search sees it."""

from typing import NamedTuple

import numpy as np


class Constraints(NamedTuple):
    """Boolean matrices: `[a, b]` is about a → b. The reverse of a required arrow is forbidden."""

    required: np.ndarray
    forbidden: np.ndarray

    def allow(self, pairs: np.ndarray) -> np.ndarray:
        """Which of the (m, 2) pairs may be joined, one way or the other."""
        a, b = pairs.T
        return ~(self.forbidden[a, b] & self.forbidden[b, a])

    def banned(self, n_nodes: int) -> np.ndarray:
        """Among the first nodes: the pairs that may not be joined."""
        forbidden = self.forbidden[:n_nodes, :n_nodes]
        return forbidden & forbidden.T

    def demand(self, pairs: np.ndarray) -> np.ndarray:
        """Which of the (m, 2) pairs must be joined."""
        a, b = pairs.T
        return self.required[a, b] | self.required[b, a]

    def select(self, nodes: np.ndarray) -> Constraints:
        return Constraints(*(matrix.take(nodes, axis=0).take(nodes, axis=1) for matrix in self))
