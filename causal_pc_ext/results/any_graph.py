"""A graph in any of the forms that users have, as a matrix of marks."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy import networkx as nx

from ..errors import DataError, listing
from ..graph.marks import ARROW, CIRCLE, MARK_NAMES, NO_EDGE, TAIL, MarkedGraph, marks_of
from ..io.exports import without_apostrophe
from ..plugin.graphs import is_causal_learns, read_graph

END_COLUMNS = (("source", "target"), ("cause", "effect"), ("from", "to"))
MARK_COLUMNS = ("source_mark", "target_mark")
_MARK_OF = {name: mark for mark, name in MARK_NAMES.items()}


class NamedMarks(NamedTuple):
    names: list[Hashable] | None
    marks: np.ndarray
    names_all: bool = True  # a table of edges leaves out the variables that have none

    def among(self, names: Sequence[Hashable]) -> np.ndarray:
        """The marks in the order of these names, or as they are if the graph has none."""
        if self.names is None:
            if len(self.marks) != len(names):
                raise DataError(
                    f"The graphs have {len(names)} and {len(self.marks)} variables. Compare like with like."
                )
            return self.marks
        own, wanted = pd.Index(map(str, self.names)), pd.Index(map(str, names))
        if len(unmatched := own.symmetric_difference(wanted) if self.names_all else own.difference(wanted)):
            raise DataError(f"Only one of the graphs has {listing(unmatched)}. Give both the same names.")
        order = own.get_indexer(wanted)  # -1, for a variable with no edges, is the padding
        return np.pad(self.marks, (0, 1))[np.ix_(order, order)]


class HasMarks(ABC):
    """A graph of this package's own."""

    @abstractmethod
    def _by_column(self, beside_pag: bool) -> NamedMarks: ...


def named_marks(marks: np.ndarray, names: Sequence[Hashable]) -> pd.DataFrame:
    """In words, and turned, so that `.loc[a, b]` is the mark at b."""
    words = np.array(
        [MARK_NAMES[mark] for mark in (NO_EDGE, ARROW, CIRCLE, TAIL)], dtype=object
    )  # by their values
    labels = pd.Index(names, tupleize_cols=False)
    return pd.DataFrame(words[marks.T], index=labels, columns=labels, dtype=object, copy=False)


def read_marks(graph: Any, beside_pag: bool = False) -> NamedMarks:
    """A simulation stands for its PAG if it has hidden variables or is compared with one, and else for its CPDAG."""
    if is_causal_learns(graph):
        return NamedMarks(*read_graph(graph))
    if isinstance(graph, HasMarks):
        return graph._by_column(beside_pag)
    if isinstance(graph, nx.Graph):
        if nx.get_edge_attributes(graph, MARK_COLUMNS[0]) and (
            edges := _from_edge_table(nx.to_pandas_edgelist(graph))
        ):
            return NamedMarks(list(graph), edges.among(list(graph)))
        graph = nx.to_pandas_adjacency(graph, weight=None)
    names = None
    if isinstance(graph, pd.DataFrame):
        is_square = len(graph) == graph.shape[1] and set(graph.index) == set(graph.columns)
        if is_square and graph.isin([0, 1]).all(axis=None):
            graph, names = graph.loc[graph.columns], list(graph.columns)
        elif is_square and graph.isin(list(_MARK_OF)).all(axis=None):
            return NamedMarks(list(graph.columns), _from_words(graph.loc[graph.columns]).T)
        elif (edges := _from_edge_table(graph)) is not None:
            return edges
        elif graph.index.equals(pd.RangeIndex(graph.shape[1])):  # its rows are in the order of its columns
            names = list(graph.columns)
    matrix = np.asarray(graph)
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1] or not np.isin(matrix, (0, 1)).all():
        raise DataError(
            "Expected a graph, a table of edges with the columns source and target, or a square matrix of 0 and 1. "
            "For causal-learn's result pass cg, not cg.G.graph; for weights pass weights != 0."
        )
    return NamedMarks(names, marks_of(matrix.astype(bool)))


def _from_words(table: pd.DataFrame) -> np.ndarray:
    words = table.to_numpy(dtype=object, na_value="")
    return np.select([words == name for name in _MARK_OF], list(_MARK_OF.values())).astype(np.int8)


def _from_edge_table(table: pd.DataFrame) -> NamedMarks | None:
    """A row is an arrow, unless its `directed` is false or the reverse is listed too, or it has its marks."""
    by_spelling = {str(name).strip().casefold(): name for name in table.columns}
    ends = next(
        ([by_spelling[end] for end in pair] for pair in END_COLUMNS if set(pair) <= set(by_spelling)), None
    )
    if ends is None and table.shape[1] == 2 and not table.isin([0, 1]).all(axis=None):
        ends = list(table.columns)
    if ends is None:
        return None
    flags = table[by_spelling["directed"]] if "directed" in by_spelling else pd.Series(True, table.index)
    directed = flags.astype(str).str.casefold().map({"true": 1, "1": 1, "false": 0, "0": 0})
    codes, names = pd.factorize(table[ends].map(without_apostrophe).to_numpy().ravel())
    tail, head = codes.reshape(-1, 2).T
    if (codes < 0).any() or (tail == head).any() or directed.isna().any():
        raise DataError(
            f"Each edge needs two different names in {listing(ends)}, and True or False if there is a column "
            "'directed'. Correct or drop the other rows."
        )
    if set(MARK_COLUMNS) <= set(by_spelling):
        marked = _from_words(table[[by_spelling[column] for column in MARK_COLUMNS]])
        if (marked == NO_EDGE).any():
            raise DataError(
                f"{listing(MARK_COLUMNS)} take 'tail', 'arrow' or 'circle'. Correct the other cells."
            )
        return NamedMarks(
            names.tolist(), MarkedGraph(len(names), codes.reshape(-1, 2), marked).marks(), names_all=False
        )
    arcs, is_line = np.zeros((len(names), len(names)), dtype=bool), ~directed.to_numpy(dtype=bool)
    arcs[tail, head] = arcs[head[is_line], tail[is_line]] = True
    return NamedMarks(names.tolist(), marks_of(arcs), names_all=False)


def aligned_marks(first: Any, second: Any) -> tuple[np.ndarray, np.ndarray]:
    """Of two graphs, in the order of the first that names all its variables."""
    graphs = read_marks(first), read_marks(second)
    if any((graph.marks == CIRCLE).any() for graph in graphs):
        graphs = read_marks(first, beside_pag=True), read_marks(second, beside_pag=True)
    if any(graph.names is None for graph in graphs):
        if not all(graph.names_all for graph in graphs):
            raise DataError(
                "A table of edges is matched by name. Give the other graph names, as in a DataFrame."
            )
        return graphs[0].marks, graphs[1]._replace(names=None).among(range(len(graphs[0].marks)))
    either = dict.fromkeys(str(name) for graph in graphs for name in graph.names or ())
    names = next((graph.names or [] for graph in graphs if graph.names_all), list(either))
    return graphs[0].among(names), graphs[1].among(names)
