"""What every learned graph can do: show, draw and export itself."""

import os
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from ..graph.extension import extension_order
from ..graph.marks import ARROW, TAIL, MarkedGraph
from ..io import exports
from ..io.drawing import draw
from ..screening.nodes import NodeMap

EDGES_SHOWN = 20


class _Unwritten(dict[str, Any]):
    """Graph attributes that can be looked up, but are not listed: GML and GraphML cannot hold a list of arcs."""

    def __init__(self, **unlisted: Any) -> None:
        self.unlisted = unlisted

    def __missing__(self, key: str) -> Any:
        return self.unlisted[key]


class LearnedGraph(ABC):
    """Inside, everything is by node. Only what is handed out is in the caller's order."""

    def __init__(self, nodes: NodeMap, graph: MarkedGraph) -> None:
        self.names, self._nodes, self._graph = list(nodes.column_names), nodes, graph

    @property
    @abstractmethod
    def edges(self) -> pd.DataFrame:
        """One row per edge, starting with `source`, `target` and `directed`."""

    @property
    @abstractmethod
    def confidence(self) -> pd.DataFrame:
        """For each pair, from 0 to 1."""

    @property
    @abstractmethod
    def _untestable(self) -> np.ndarray:
        """Booleans, both ways: the pairs that are joined only for want of evidence."""

    @abstractmethod
    def summary(self, most_edges: int = EDGES_SHOWN) -> str:
        """What printing the result shows."""

    def __repr__(self) -> str:
        return self.summary()

    @property
    def adjacency(self) -> pd.DataFrame:
        """Booleans: `.loc[a, b]` alone is a → b, and both ways is a – b."""
        return self._square(self._graph.arcs())

    def to_networkx(self) -> nx.DiGraph:
        """With the columns of `edges` as attributes. An undirected edge is two arcs with `directed=False`."""
        return self._digraph(lambda x, y: self._marks[x, y] == TAIL)

    def to_dag(self) -> nx.DiGraph:
        """One DAG that the graph stands for, as DoWhy takes it.

        Arcs that the data and the knowledge left open have `arbitrary=True`, and are listed in
        `dag.graph["arbitrary"]`. An effect that depends on one of them is not identified.
        """
        dag = self._digraph(lambda x, y: self._place[x] < self._place[y])
        for _, _, attributes in dag.edges(data=True):
            attributes["arbitrary"] = not attributes.pop("directed")
        dag.graph = _Unwritten(arbitrary=[(a, b) for a, b, free in dag.edges(data="arbitrary") if free])
        return dag

    def to_dot(self) -> str:
        return exports.dot(self.names, self.edges, [self._untestable[pair] for pair in self._pairs])

    def to_graphml(self) -> str:
        return exports.graphml(self.to_networkx())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the edge table (.csv, .tsv), the graph (.dot, .gv, .graphml) or its picture (.png, .svg, .pdf)."""
        exports.save(self, path)

    def plot(self, ax: Any = None, confidence: pd.DataFrame | None = None) -> Any:
        """Draw the graph in layers, causes above effects, and return the matplotlib Axes.

        Lines are wider for more `confidence`: by default this graph's own, or else any such DataFrame.
        Untestable edges are dashed.
        """
        widths = self.confidence if confidence is None else confidence.loc[self.names, self.names]
        by_node = self._nodes.to_nodes(widths.to_numpy(dtype=float))  # so the column order does not matter
        return draw(
            list(map(str, self._nodes.names)), self._graph.arcs(), self._place, by_node, self._untestable, ax
        )

    @cached_property
    def _marks(self) -> np.ndarray:
        return self._graph.marks()

    @cached_property
    def _place(self) -> np.ndarray:
        return extension_order(self._graph.arcs())

    @cached_property
    def _pairs(self) -> list[tuple[int, int]]:
        """The edges as they are listed, each from its tail."""
        return [(x, y) for x, y in self._graph.listed_by(self._nodes.column_of).edges.tolist()]

    def _is_directed(self, x: int, y: int) -> bool:
        return bool(self._marks[y, x] == ARROW)

    def _edge_frame(self) -> pd.DataFrame:
        rows = [(self._nodes.names[x], self._nodes.names[y], self._is_directed(x, y)) for x, y in self._pairs]
        return pd.DataFrame(rows, columns=["source", "target", "directed"]).astype({"directed": bool})

    def _digraph(self, has_arc: Any) -> nx.DiGraph:
        graph = nx.DiGraph()
        graph.add_nodes_from(self.names)
        for pair, attributes in zip(self._pairs, self.edges.iloc[:, 2:].to_dict("records"), strict=True):
            for x, y in (pair, pair[::-1]):
                if has_arc(x, y):
                    graph.add_edge(self._nodes.names[x], self._nodes.names[y], **attributes)
        return graph

    def _square(self, by_node: np.ndarray) -> pd.DataFrame:
        labels = pd.Index(self.names, tupleize_cols=False)
        return pd.DataFrame(self._nodes.to_columns(by_node), index=labels, columns=labels, copy=False)

    def _headline(self) -> str:
        n_directed = sum(self._is_directed(x, y) for x, y in self._pairs)
        edges = "1 edge" if len(self._pairs) == 1 else f"{len(self._pairs)} edges"
        n_untestable = sum(self._untestable[pair] for pair in self._pairs)
        kinds = f"{n_directed} directed" + f", {n_untestable} untestable" * bool(n_untestable)
        return f"{edges} ({kinds}) among {len(self.names)} variables"

    def _edge_lines(self, most: int) -> list[str]:
        untestable, names = self._untestable, self._nodes.names
        lines = [
            f"  {names[x]} {'→' if self._is_directed(x, y) else '–'} {names[y]}"
            + " (untestable)" * bool(untestable[x, y])
            for x, y in sorted(self._pairs, key=lambda pair: untestable[pair])
        ]
        rest = [f"  … and {len(lines) - most} more: see .edges"] if 0 < most < len(lines) else []
        return lines[:most] + rest
