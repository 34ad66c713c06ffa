"""Distances between graphs."""

from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from ..errors import DataError, listing
from ..graph.extension import cpdag_of, extension_order
from ..graph.pdag import is_dag, pdag
from ..graph.triples import are_colliders, unshielded_triples
from ..plugin.graphs import read_graph


def shd(estimate: Any, truth: Any) -> int:
    """The structural Hamming distance: the number of pairs that the two graphs join differently.

    Each graph is a `Discovery`, a `Simulation` (its CPDAG), a causal-learn graph, a networkx `DiGraph`, or a
    Boolean DataFrame or array like `Discovery.adjacency`. Graphs that both have names are matched by name.
    They are compared as they are: to score against a true DAG, pass `cpdag(dag)`.
    """
    return n_differing(*aligned_endpoints(estimate, truth))


def cpdag(dag: Any) -> pd.DataFrame:
    """The equivalence class of a DAG, in any form that `shd` takes, as a Boolean adjacency DataFrame."""
    names, ends = endpoints(dag)
    marks = ends == -1
    if not is_dag(marks):
        raise DataError("cpdag takes a DAG, and this graph has a cycle or an undirected edge.")
    return pd.DataFrame(cpdag_of(marks), index=names, columns=names)


def aligned_endpoints(estimate: Any, truth: Any) -> tuple[np.ndarray, np.ndarray]:
    """Both graphs' `endpoints`, in the order of the first."""
    (names, first), (other_names, second) = endpoints(estimate), endpoints(truth)
    if first.shape != second.shape and (names is None or other_names is None):
        raise DataError(f"The graphs have {len(first)} and {len(second)} variables. Compare like with like.")
    if names is None or other_names is None:
        return first, second
    position = {str(name): place for place, name in enumerate(other_names)}
    unmatched = set(map(str, names)) ^ set(position)
    if unmatched:
        raise DataError(f"Only one of the graphs has {listing(sorted(unmatched))}. Give both the same names.")
    order = [position[str(name)] for name in names]
    return first, second[np.ix_(order, order)]


def endpoints(graph: Any) -> tuple[list[Hashable] | None, np.ndarray]:
    """The names, if any, and causal-learn's matrix: `[a, b]` is the mark at a, -1 a tail and 1 a head."""
    if hasattr(graph, "G") or hasattr(graph, "node_map"):
        names, ends = read_graph(graph)
        return list(names), ends
    if hasattr(graph, "successors"):
        graph = nx.to_pandas_adjacency(graph, weight=None)
    elif not isinstance(graph, pd.DataFrame):
        graph = getattr(graph, "adjacency", getattr(graph, "cpdag", graph))
    labels = None
    if isinstance(graph, pd.DataFrame) and set(graph.index) == set(graph.columns):
        graph, labels = graph.loc[graph.columns], list(graph.columns)
    matrix = np.asarray(graph)
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1] or not np.isin(matrix, (0, 1)).all():
        raise DataError(
            "Expected a graph, or a square matrix of 0 and 1. For causal-learn's result pass cg, not "
            "cg.G.graph; for weights pass weights != 0."
        )
    marks = matrix.astype(bool)
    return labels, np.where(marks, np.int8(-1), marks.T.astype(np.int8))


def accuracy(estimate: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Of two endpoint matrices. An arrow is right if the true class has the same arrow."""
    scores: dict[str, float] = {
        "shd": n_differing(estimate, truth),
        "skeleton_distance": n_differing(estimate != 0, truth != 0),
    }
    for name, find in (("edge", lambda ends: ends != 0), ("arrow", lambda ends: ends == 1)):
        found, true = find(estimate), find(truth)
        for measure, among in (("precision", found), ("recall", true)):
            scores[f"{name}_{measure}"] = (found & true).sum() / among.sum() if among.any() else np.nan
    return scores


def n_differing(first: np.ndarray, second: np.ndarray) -> int:
    differ = first != second
    return int(np.count_nonzero(differ | differ.T)) // 2


def validity(ends: np.ndarray) -> dict[str, bool]:
    """`acyclic`: no directed cycle. `valid`: also no two-headed edge, and some DAG has exactly its colliders."""
    marks = np.ascontiguousarray(ends == -1)
    acyclic = is_dag(marks & ~marks.T)
    if not acyclic or not np.array_equal(marks | marks.T, ends != 0):
        return {"acyclic": acyclic, "valid": False}
    place, triples = extension_order(marks), unshielded_triples(pdag(marks))
    dag = (marks | marks.T) & (place[:, None] < place)
    return {
        "acyclic": True,
        "valid": np.array_equal(are_colliders(dag, triples), are_colliders(marks, triples)),
    }
