"""The arrowheads that well-supported colliders claim. A DAG has none at both ends of an edge; a hidden cause has."""

import numpy as np

from ..orient.guards import support_of


def claimed_heads(triples: np.ndarray, evidence: np.ndarray, clear: float, n_nodes: int) -> np.ndarray:
    """Rows (node, other), for an arrowhead at the node.

    A head makes a collider with each other head at its node, so all those triples together must clearly support it.
    Where they do not, the weakest head of the node goes, and the rest are weighed again.
    """
    support, least = support_of(np.nan_to_num(evidence)), support_of(clear)
    keys = triples[:, 2:] * n_nodes + triples[:, :2]
    heads = np.unique(keys[evidence > clear])
    while True:
        among = np.isin(keys, heads).all(axis=1)
        keys, support = keys[among], support[among]
        net = np.bincount(heads.searchsorted(keys.ravel()), support.repeat(2), len(heads))
        weak = np.flatnonzero(net <= least)
        if len(weak) == 0:
            return np.column_stack(np.divmod(heads, n_nodes))
        weak = weak[np.argsort(net[weak], kind="stable")]
        heads = np.delete(heads, weak[np.unique(heads[weak] // n_nodes, return_index=True)[1]])


def claimed_twice(triples: np.ndarray, evidence: np.ndarray, clear: float, n_nodes: int) -> np.ndarray:
    """The edges that have such a head at both ends."""
    pairs, counts = np.unique(
        np.sort(claimed_heads(triples, evidence, clear, n_nodes)), axis=0, return_counts=True
    )
    return pairs[counts == 2]
