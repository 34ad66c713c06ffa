"""What every learned graph can do: show, draw and export itself."""

import os
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from ..graph.extension import extension_order
from ..graph.pdag import Pdag, true_pairs
from . import exports
from .drawing import draw
from .record import Record

EDGES_SHOWN = 20


class _Unwritten(dict[str, Any]):
    """Graph attributes that can be looked up, but are not listed: GML and GraphML cannot hold a list of arcs."""

    def __init__(self, **unlisted: Any) -> None:
        self.unlisted = unlisted

    def __missing__(self, key: str) -> Any:
        return self.unlisted[key]


class LearnedGraph(ABC):
    def __init__(self, record: Record, graph: Pdag) -> None:
        self._record, self.names = record, list(record.names)
        self._node_marks, self._marks = graph.marks, record.to_columns(graph.marks, graph.edges)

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
        return self._square(self._marks.copy())

    def to_networkx(self) -> nx.DiGraph:
        """With the columns of `edges` as attributes. An undirected edge is two arcs with `directed=False`."""
        return self._digraph(lambda a, b: self._marks[a, b])

    def to_dag(self) -> nx.DiGraph:
        """One DAG that the graph stands for, as DoWhy takes it.

        Arcs that the data and the knowledge left open have `arbitrary=True`, and are listed in
        `dag.graph["arbitrary"]`. An effect that depends on one of them is not identified.
        """
        dag = self._digraph(lambda a, b: self._place[a] < self._place[b])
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
        order = self._record.problem.column_of  # so that the picture does not depend on the column order
        cells = np.ix_(order, order)
        labels = [str(self.names[column]) for column in order]
        return draw(
            labels,
            self._marks[cells],
            self._place[order],
            widths.to_numpy(dtype=float)[cells],
            self._untestable[cells],
            ax,
        )

    @cached_property
    def _place(self) -> np.ndarray:
        return extension_order(self._node_marks)[self._record.problem.node_of]

    @cached_property
    def _pairs(self) -> list[tuple[int, int]]:
        """The edges, each from its tail."""
        marks = self._marks
        return sorted((a, b) if marks[a, b] else (b, a) for a, b in true_pairs(marks | marks.T).tolist())

    def _edge_frame(self) -> pd.DataFrame:
        rows = [(self.names[a], self.names[b], not self._marks[b, a]) for a, b in self._pairs]
        return pd.DataFrame(rows, columns=["source", "target", "directed"]).astype({"directed": bool})

    def _digraph(self, has_arc: Any) -> nx.DiGraph:
        graph = nx.DiGraph()
        graph.add_nodes_from(self.names)
        for pair, attributes in zip(self._pairs, self.edges.iloc[:, 2:].to_dict("records"), strict=True):
            for a, b in (pair, pair[::-1]):
                if has_arc(a, b):
                    graph.add_edge(self.names[a], self.names[b], **attributes)
        return graph

    def _square(self, values: np.ndarray) -> pd.DataFrame:
        labels = pd.Index(self.names, tupleize_cols=False)
        return pd.DataFrame(values, index=labels, columns=labels, copy=False)

    def _headline(self) -> str:
        n_directed = sum(not self._marks[b, a] for a, b in self._pairs)
        edges = "1 edge" if len(self._pairs) == 1 else f"{len(self._pairs)} edges"
        n_untestable = sum(self._untestable[pair] for pair in self._pairs)
        kinds = f"{n_directed} directed" + f", {n_untestable} untestable" * bool(n_untestable)
        return f"{edges} ({kinds}) among {len(self.names)} variables"

    def _edge_lines(self, most: int) -> list[str]:
        untestable = self._untestable
        lines = [
            f"  {self.names[a]} {'–' if self._marks[b, a] else '→'} {self.names[b]}"
            + " (untestable)" * bool(untestable[a, b])
            for a, b in sorted(self._pairs, key=lambda pair: untestable[pair])
        ]
        return (
            lines[:most]
            if len(lines) <= most or most == 0
            else [*lines[:most], f"  … and {len(lines) - most} more: see .edges"]
        )
