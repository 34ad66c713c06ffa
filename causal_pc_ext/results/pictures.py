"""How a learned graph draws and saves itself."""

import html
import os
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from ..errors import check_count
from ..io import exports
from .learned import LearnedGraph
lazy from ..io.drawing import Scene, Stroke, check_drawable, draw

_MOST_IN_NOTEBOOK = 100  # variables, and edges
_UNKNOWN_WEIGHT = 0.1
_LONGEST_ROW = 20


class DrawnGraph(LearnedGraph):
    _SHARE: str | None = None  # what its `confidence` is, if that gives the widths

    def save(self, path: str | os.PathLike[str], **looks: Any) -> None:
        """Write the edge table (.csv, .tsv), the graph (.dot, .gv, .graphml, .dagitty) or a picture (.png, .svg, .pdf).

        A picture takes the keywords of `plot`.
        """
        exports.save(self, path, **looks)

    def plot(
        self,
        ax: Any = None,
        confidence: pd.DataFrame | None = None,
        *,
        labels: Mapping[Hashable, str] | None = None,
        highlight: Any = None,
        around: Any = None,
        steps: int = 1,
    ) -> Any:
        """Draw the graph, with causes above effects and each tier in a row, and return the matplotlib Axes.

        A line is wider for a stronger edge or, after `bootstrap`, for a more frequent one. A negative edge is dashed.

        Parameters
        ----------
        confidence : DataFrame, optional
            Widths from 0 to 1, such as `self.confidence`.
        labels : dict, optional
            The text to show for some variables.
        highlight : name or list of names, optional
            By default, the targets, or the variables in `around`.
        around : name or list of names, optional
            Draw only these, and what lies within so many `steps` of them.
        """
        check_count("steps", steps)
        if around is None and self.targets:
            around = self.targets
        centres = [] if around is None else self._nodes.some(around)
        shown = self._near(centres, steps) if centres else list(range(len(self._nodes)))
        check_drawable(len(shown))
        texts = {self._nodes.node(name): text for name, text in dict(labels or {}).items()}
        highlighted = centres if highlight is None else self._nodes.some(highlight)
        number_of = {node: number for number, node in enumerate(shown)}
        pairs = [
            self._downwards(x, y) for x, y in self._graph.edges.tolist() if x in number_of and y in number_of
        ]
        measure = self._SHARE if confidence is None else "confidence"
        shares = self.confidence if measure and confidence is None else confidence
        key = (
            {f"{measure} 0.6": _weight_of(0.6), "1": _weight_of(1)}
            if measure
            else {"strength 0.2": 0.2, "0.8": 0.8}
        )
        scene = Scene(
            texts=[str(texts.get(node, self._nodes.names[node])) for node in shown],
            highlighted=[number_of[node] for node in highlighted if node in number_of],
            tiers=self._rows(shown),
            strokes=[Stroke(number_of[x], number_of[y], *self._looks(x, y, shares)) for x, y in pairs],
            widths=key,
        )
        return draw(scene, ax)

    def _repr_svg_(self) -> str | None:
        return self._notebook_picture

    def _repr_html_(self) -> str | None:
        """A notebook shows only one form, and the summary has warnings that the picture lacks."""
        if (picture := self._notebook_picture) is None:
            return None
        return f"<pre>{html.escape(self.summary(most_edges=0))}</pre>{picture[picture.index('<svg') :]}"

    @cached_property
    def _notebook_picture(self) -> str | None:
        """None where it would be a tangle."""
        if len(self._pairs) > _MOST_IN_NOTEBOOK or (len(self.names) > _MOST_IN_NOTEBOOK and not self.targets):
            return None
        return exports.picture(self.plot(Figure()).figure, ".svg").decode()

    def _near(self, nodes: list[int], steps: int) -> list[int]:
        edges, near = self._graph.edges, np.unique(nodes)
        for _ in range(min(steps, len(self._nodes))):
            near = np.union1d(near, edges[np.isin(edges, near).any(axis=1)])
        return near.tolist()

    def _rows(self, shown: list[int]) -> list[list[int]]:
        """As places among the shown nodes. A tier that is too long for one row gets several, with its causes first."""
        tiers, order = self._tiers[shown], np.argsort(self._place[shown])
        members = (order[tiers[order] == tier] for tier in np.unique(tiers[tiers >= 0]))
        return [
            row.tolist() for each in members for row in np.array_split(each, -(-len(each) // _LONGEST_ROW))
        ]

    def _downwards(self, x: int, y: int) -> tuple[int, int]:
        """By their tiers if those differ, and otherwise as in a DAG of the class."""
        order = self._tiers if abs(self._tiers[x] - self._tiers[y]) > 0 else self._place
        return (x, y) if order[x] < order[y] else (y, x)

    def _looks(self, x: int, y: int, shares: pd.DataFrame | None) -> tuple[tuple[int, int], float, str, bool]:
        (strength, signed), names = self._strength(x, y), self._nodes.names
        kind = ("negative" if strength < 0 else "positive") if signed else "no sign"
        weight = abs(strength) if shares is None else _weight_of(shares.at[names[x], names[y]])
        return (
            (int(self._marks[x, y]), int(self._marks[y, x])),
            float(np.clip(np.nan_to_num(weight, nan=_UNKNOWN_WEIGHT), 0, 1)),
            "untestable" if self._untestable[x, y] else kind,
            self._confounded[x, y],
        )


def _weight_of(share: float) -> float:
    """The edges of a graph have large shares, which this spreads out."""
    return 0.65 * share**3
