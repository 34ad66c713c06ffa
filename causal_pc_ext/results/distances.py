"""Distances between graphs."""

from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from ..errors import DataError, listing
from ..graph.distances import n_differing
from ..graph.extension import cpdag_of
from ..graph.marks import TAIL, marks_of
from ..graph.pdag import is_dag
from ..plugin.graphs import read_graph


def shd(estimate: Any, truth: Any) -> int:
    """The structural Hamming distance: the number of pairs that the two graphs join differently.

    Each graph is a `Discovery`, a `Simulation` (its CPDAG), a causal-learn graph, a networkx `DiGraph`, or a
    Boolean DataFrame or array like `Discovery.adjacency`. Graphs that both have names are matched by name.
    They are compared as they are: to score against a true DAG, pass `cpdag(dag)`.
    """
    return n_differing(*aligned_marks(estimate, truth))


def cpdag(dag: Any) -> pd.DataFrame:
    """The equivalence class of a DAG, in any form that `shd` takes, as a Boolean adjacency DataFrame."""
    names, marks = read_marks(dag)
    arcs = marks == TAIL
    if not is_dag(arcs):
        raise DataError("cpdag takes a DAG, and this graph has a cycle or an undirected edge.")
    return pd.DataFrame(cpdag_of(arcs), index=names, columns=names)


def aligned_marks(estimate: Any, truth: Any) -> tuple[np.ndarray, np.ndarray]:
    """Both graphs' `read_marks`, in the order of the first."""
    (names, first), (other_names, second) = read_marks(estimate), read_marks(truth)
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


def read_marks(graph: Any) -> tuple[list[Hashable] | None, np.ndarray]:
    """The names, if any, and the matrix of marks."""
    if hasattr(graph, "G") or hasattr(graph, "node_map"):
        names, marks = read_graph(graph)
        return list(names), marks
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
    return labels, marks_of(matrix.astype(bool))
