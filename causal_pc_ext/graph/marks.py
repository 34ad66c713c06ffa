"""Graphs with a mark at each end of each edge: the form of every result, and of every graph that is compared."""

from typing import NamedTuple

import numpy as np

from .pdag import Pdag

NO_EDGE, TAIL, ARROW, CIRCLE = 0, -1, 1, 2  # as in causal-learn
MARK_NAMES = {NO_EDGE: "", TAIL: "tail", ARROW: "arrow", CIRCLE: "circle"}
# By the marks at an edge's first and second node.
SYMBOLS = {
    (TAIL, ARROW): "->",
    (ARROW, TAIL): "<-",
    (TAIL, TAIL): "--",
    (ARROW, ARROW): "<->",
    (CIRCLE, ARROW): "o->",
    (ARROW, CIRCLE): "<-o",
    (CIRCLE, CIRCLE): "o-o",
}
IN_PRINT = {"->": "→", "--": "–", "<->": "↔", "o->": "o→", "o-o": "o–o"}


class MarkedGraph(NamedTuple):
    n_nodes: int
    edges: np.ndarray  # (m, 2)
    ends: np.ndarray  # (m, 2): the mark at each of an edge's two nodes

    @classmethod
    def of(cls, graph: Pdag) -> MarkedGraph:
        is_tail = graph.arcs[graph.edges, graph.edges[:, ::-1]]
        return cls(len(graph.arcs), graph.edges, np.where(is_tail, TAIL, ARROW))

    def renumbered(self, number_of: np.ndarray) -> MarkedGraph:
        return self._replace(edges=number_of[self.edges])

    def listed_by(self, rank: np.ndarray) -> MarkedGraph:
        """Each arrow from its tail and each other edge from its lower rank, sorted by the ranks of both ends."""
        keys = rank[self.edges] + self.n_nodes * (self.ends == ARROW)
        edges, ends = (
            np.take_along_axis(each, keys.argsort(axis=1), axis=1) for each in (self.edges, self.ends)
        )
        order = np.lexsort(rank[edges].T[::-1])
        return MarkedGraph(self.n_nodes, edges[order], ends[order])

    def marks(self, dtype: type = np.int8) -> np.ndarray:
        """The matrix in which `[a, b]` is the mark at a, on its edge with b."""
        marks: np.ndarray = np.zeros((self.n_nodes, self.n_nodes), dtype=dtype)
        marks[self.edges, self.edges[:, ::-1]] = self.ends
        return marks

    def arcs(self) -> np.ndarray:
        """`[a, b]` is true for a tail at a."""
        return self.marks() == TAIL


def marks_of(arcs: np.ndarray) -> np.ndarray:
    return np.where(arcs, np.int8(TAIL), arcs.T.astype(np.int8))
