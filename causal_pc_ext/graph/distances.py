"""How far apart two matrices of marks are, and whether one stands for any DAG or MAG."""

import numpy as np

from .extension import extension_order
from .marks import ARROW, NO_EDGE, TAIL
from .pag import is_pag
from .pdag import is_dag, pdag
from .triples import are_colliders, unshielded_triples


def accuracy(estimate: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """An arrow is right if the true class has the same arrow."""
    scores: dict[str, float] = {
        "shd": n_differing(estimate, truth),
        "skeleton_distance": n_differing(estimate != NO_EDGE, truth != NO_EDGE),
    }
    for name, find in (("edge", lambda marks: marks != NO_EDGE), ("arrow", lambda marks: marks == ARROW)):
        found, true = find(estimate), find(truth)
        for measure, among in (("precision", found), ("recall", true)):
            scores[f"{name}_{measure}"] = (found & true).sum() / among.sum() if among.any() else np.nan
    return scores


def n_differing(first: np.ndarray, second: np.ndarray) -> int:
    differ = first != second
    return int(np.count_nonzero(differ | differ.T)) // 2


def validity(marks: np.ndarray, as_pag: bool = False, has_knowledge: bool = False) -> dict[str, bool]:
    """`acyclic`: no directed cycle. `valid`: it is a PAG, or has no two-headed edge and just some DAG's colliders."""
    arcs = np.ascontiguousarray(marks == TAIL)
    acyclic = is_dag(arcs & ~arcs.T)
    if as_pag:
        return {"acyclic": acyclic, "valid": is_pag(marks, has_knowledge)}
    if not acyclic or not np.array_equal(arcs | arcs.T, marks != NO_EDGE):
        return {"acyclic": acyclic, "valid": False}
    place, triples = extension_order(arcs), unshielded_triples(pdag(arcs))
    dag = (arcs | arcs.T) & (place[:, None] < place)
    return {
        "acyclic": True,
        "valid": np.array_equal(are_colliders(dag, triples), are_colliders(arcs, triples)),
    }
