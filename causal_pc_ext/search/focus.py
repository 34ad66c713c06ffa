"""A search around a focus tests only the pairs that touch it. Which of its edges would the whole search keep?"""

import numpy as np

from ..graph.triples import unshielded_triples
from .skeleton import Skeleton


def certain_edges(skeleton: Skeleton, focus: np.ndarray) -> np.ndarray:
    """Those within the focus, and those to a parent outside it that has no other edge.

    A neighbour from outside may be a mere descendant, which only its own parents would separate. It is none if it is
    independent of another neighbour.
    """
    edges, (x, y, middle) = skeleton.all_edges, unshielded_triples(skeleton.graph).T
    at_border = focus[middle] & (focus[x] != focus[y]) & skeleton.are_independent(x, y)
    is_parent = np.isin(np.arange(len(focus)), np.where(focus[x], y, x)[at_border])
    is_certain = focus | (is_parent & (np.bincount(edges.ravel(), minlength=len(focus)) == 1))
    return edges[is_certain[edges].all(axis=1)]
