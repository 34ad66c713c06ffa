"""How likely edges and colliders are beforehand. Both are learned from the graph so far."""

import math

import numpy as np
from scipy import special

from ..ci.score import MOST_PARENTS

_USUAL_ALPHA = 0.01
# So that a small graph teaches little, it counts beside these: nodes with each number of parents, and absent edges.
_IMAGINED_NODES, _IMAGINED_NON_EDGES = 8, 20


def prices_of_parents(n_parents: np.ndarray, alpha: float) -> np.ndarray:
    """For each number of parents, −2 log of its prior odds. Equivalent DAGs have the same numbers, and score alike.

    An edge is as likely as the graph is dense, and alpha scales those odds. A number of parents that is rarer than
    in a random DAG costs more: in a tree, one weak collider would otherwise direct every edge below it.
    """
    counts, n_nodes, n_edges = np.arange(MOST_PARENTS + 1), len(n_parents), n_parents.sum()
    odds = min(
        (n_edges + 1) / (math.comb(n_nodes, 2) - n_edges + _IMAGINED_NON_EDGES) * alpha / _USUAL_ALPHA, 1.0
    )
    most_expected = 2 * (n_edges + 1) / n_nodes  # at the last node; the number is Poisson at each
    expected = n_nodes * special.gammainc(counts + 1, most_expected) / most_expected
    observed = np.bincount(n_parents, minlength=len(counts))
    return -2 * (
        counts * math.log(odds) + np.log((observed + _IMAGINED_NODES) / (expected + _IMAGINED_NODES))
    )
