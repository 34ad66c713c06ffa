"""What every learned graph can do: list and export itself."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy import networkx as nx

from ..graph.extension import extension_order
from ..graph.marks import ARROW, IN_PRINT, MARK_NAMES, NO_EDGE, SYMBOLS, TAIL, MarkedGraph
from ..hidden.core import AnyOrientation, PagOrientation
from ..io import exports
from ..knowledge.knowledge import Known
from ..questions.strength import Strength
from ..screening.nodes import NodeMap
from .any_graph import MARK_COLUMNS, HasMarks, NamedMarks, named_marks

EDGES_SHOWN = 20
CONFOUNDED = "possibly confounded"
_PAG_KEY = "Key: → causes; ↔ a hidden cause of both; o a tail or an arrowhead. It assumes no selection bias."


class Lines(NamedTuple):
    """The edges at some targets. Their directions come from a larger graph, so they are no CPDAG."""

    marked: MarkedGraph

    @property
    def arcs(self) -> np.ndarray:
        return self.marked.arcs()


class LearnedGraph(HasMarks):
    """Inside, everything is by node. Only what is handed out is in the caller's order."""

    def __init__(
        self,
        nodes: NodeMap,
        orientation: AnyOrientation | Lines,
        knowledge: Known | None,
        targets: Sequence[Hashable] = (),
    ) -> None:
        self.names, self.targets = list(nodes.column_names), list(targets)
        self.hidden = isinstance(orientation, PagOrientation)
        self._nodes, self._orientation, self._graph = nodes, orientation, orientation.marked
        self._tiers = (
            np.full(len(nodes), np.nan) if knowledge is None else knowledge.tier_numbers(nodes.names)
        )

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

    @cached_property
    def _confounded(self) -> np.ndarray:
        """Booleans, both ways: the edges of a CPDAG that a hidden cause would explain better."""
        return np.zeros_like(self._untestable)

    @abstractmethod
    def _strength(self, x: int, y: int) -> Strength:
        """Of an edge."""

    @abstractmethod
    def summary(self, most_edges: int = EDGES_SHOWN) -> str:
        """What printing the result shows."""

    def __repr__(self) -> str:
        return self.summary()

    @property
    def adjacency(self) -> pd.DataFrame:
        """Booleans: `.loc[a, b]` alone is a → b, and both ways is any other edge."""
        tails = self._graph.arcs()
        return self._square(tails | ((self._marks != NO_EDGE) & ~tails.T))

    @property
    def marks(self) -> pd.DataFrame:
        """`.loc[a, b]` is the mark at b, on its edge with a: "tail", "arrow", "circle", or "" if there is none."""
        return named_marks(self._nodes.to_columns(self._marks), self.names)

    def to_networkx(self) -> nx.DiGraph:
        """With the columns of `edges` as attributes. Any edge but a → b is two arcs with `directed=False`."""
        return self._digraph(lambda x, y: not self._is_directed(y, x))

    def to_dot(self) -> str:
        return exports.dot(self.names, self._links())

    def to_dagitty(self) -> str:
        """As dagitty's web page and its R package read it."""
        return exports.dagitty(self.names, self._links(), self.hidden)

    def to_graphml(self) -> str:
        return exports.graphml(self.to_networkx())

    def _strength_columns(self, pairs: list[tuple[int, int]]) -> pd.DataFrame:
        strengths = pd.DataFrame([self._strength(x, y) for x, y in pairs], columns=["strength", "signed"])
        return strengths.astype({"strength": float, "signed": bool})

    def _links(self) -> list[exports.Link]:
        names, marks = self._nodes.names, self._marks
        return [
            exports.Link(
                names[x], names[y], marks[x, y], marks[y, x], self._untestable[x, y], self._confounded[x, y]
            )
            for x, y in self._pairs
        ]

    def _by_column(self, beside_pag: bool) -> NamedMarks:
        return NamedMarks(self.names, self._graph.renumbered(self._nodes.column_of).marks())

    @cached_property
    def _marks(self) -> np.ndarray:
        return self._graph.marks()

    @cached_property
    def _place(self) -> np.ndarray:
        return extension_order(self._orientation.arcs)

    @cached_property
    def _pairs(self) -> list[tuple[int, int]]:
        """The edges as they are listed, each from its tail."""
        return [(x, y) for x, y in self._graph.listed_by(self._nodes.column_of).edges.tolist()]

    def _is_directed(self, x: int, y: int) -> bool:
        return bool(self._marks[x, y] == TAIL and self._marks[y, x] == ARROW)

    def _edge_frame(self, pairs: list[tuple[int, int]]) -> pd.DataFrame:
        rows = [(self._nodes.names[x], self._nodes.names[y], self._is_directed(x, y)) for x, y in pairs]
        table = pd.DataFrame(rows, columns=["source", "target", "directed"]).astype({"directed": bool})
        ends = [self._end_marks(x, y) for x, y in pairs]
        return table.join(pd.DataFrame(ends, columns=list(MARK_COLUMNS))) if self.hidden else table

    def _end_marks(self, x: int, y: int) -> dict[str, str]:
        names = MARK_NAMES[self._marks[x, y]], MARK_NAMES[self._marks[y, x]]
        return dict(zip(MARK_COLUMNS, names, strict=True)) if self.hidden else {}

    def _digraph(self, has_arc: Any) -> nx.DiGraph:
        graph = nx.DiGraph()
        graph.add_nodes_from(self.names)
        for pair, attributes in zip(self._pairs, self.edges.iloc[:, 2:].to_dict("records"), strict=True):
            for x, y in (pair, pair[::-1]):
                if has_arc(x, y):
                    graph.add_edge(
                        self._nodes.names[x], self._nodes.names[y], **attributes | self._end_marks(x, y)
                    )
        return graph

    def _square(self, by_node: np.ndarray) -> pd.DataFrame:
        labels = pd.Index(self.names, tupleize_cols=False)
        return pd.DataFrame(self._nodes.to_columns(by_node), index=labels, columns=labels, copy=False)

    def _headline(self) -> str:
        n_directed = sum(self._is_directed(x, y) for x, y in self._pairs)
        edges = "1 edge" if len(self._pairs) == 1 else f"{len(self._pairs)} edges"
        n_untestable = sum(self._untestable[pair] for pair in self._pairs)
        kinds = f"{n_directed} directed"
        kinds += f", {(self._graph.ends == ARROW).all(axis=1).sum()} from a hidden cause" * self.hidden
        kinds += f", {n_untestable} untestable" * bool(n_untestable)
        where = (
            f"at {', '.join(map(str, self.targets))}"
            if self.targets
            else f"among {len(self.names)} variables"
        )
        return f"{edges} ({kinds}) {where}"

    def _edge_lines(self, most: int) -> list[str]:
        untestable, names = self._untestable, self._nodes.names
        lines = [
            f"  {names[x]} {IN_PRINT[SYMBOLS[self._marks[x, y], self._marks[y, x]]]} {names[y]}"
            + " (untestable)" * bool(untestable[x, y])
            + f" ({CONFOUNDED})" * bool(self._confounded[x, y])
            for x, y in sorted(self._pairs, key=lambda pair: untestable[pair])
        ]
        rest = [f"  … and {len(lines) - most} more: see .edges"] if 0 < most < len(lines) else []
        return lines[:most] + rest + [_PAG_KEY] * self.hidden
