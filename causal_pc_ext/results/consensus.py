"""The result of `bootstrap`."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..graph.marks import ARROW
from ..graph.pdag import true_pairs
from ..hidden.phase import pag_by_frequency
from ..orient.phase import orient_by_frequency
from .discovery import Discovery
from .learned import EDGES_SHOWN, LearnedGraph


class Counts(NamedTuple):
    """For each pair, the number of resamples that join it in each way."""

    arrows: np.ndarray  # [a, b]: with an arrowhead at b alone
    lines: np.ndarray  # with none
    two_headed: np.ndarray
    untestable: np.ndarray  # for want of evidence, with or without an arrow

    @property
    def found(self) -> np.ndarray:
        return self.arrows + self.arrows.T + self.lines + self.two_headed


def cells_to_count(result: Discovery) -> list[np.ndarray]:
    """For each kind in `Counts`, its flat positions by column."""
    (x, y), column_of = (
        np.concatenate((result._graph.edges, result._graph.edges[:, ::-1])).T,
        result._nodes.column_of,
    )
    cells, untestable = column_of[x] * len(column_of) + column_of[y], result._untestable[x, y]
    at_x, at_y = result._marks[x, y] == ARROW, result._marks[y, x] == ARROW
    kinds = (at_y & ~at_x, ~at_y & ~at_x, at_y & at_x)
    return [*(cells[kind & ~untestable] for kind in kinds), cells[untestable]]


class Consensus(LearnedGraph):
    """How often each edge and direction appeared, and the valid graph of the frequent edges.

    Attributes
    ----------
    discovery : Discovery
        The result on the whole table.
    n_resamples : int
    threshold : float
        An edge is in the graph if it appeared in more than this share of the resamples.
    """

    def __init__(self, discovery: Discovery, counts: Counts, n_resamples: int, threshold: float) -> None:
        check_threshold(threshold)
        self.discovery, self.n_resamples, self.threshold = discovery, n_resamples, threshold
        nodes, self._counts, present = discovery._nodes, counts, counts.found + counts.untestable
        edges = true_pairs(present > threshold * n_resamples)
        edges = edges[np.argsort(-present[edges[:, 0], edges[:, 1]], kind="stable")]
        orient = pag_by_frequency if discovery.hidden else orient_by_frequency
        heads, constraints = counts.arrows + counts.two_headed, discovery._record.plan.constraints
        super().__init__(nodes, orient(edges, heads, present, nodes, constraints))

    def at(self, threshold: float) -> "Consensus":
        """The same frequencies, with another threshold."""
        return Consensus(self.discovery, self._counts, self.n_resamples, threshold)

    @property
    def confidence(self) -> pd.DataFrame:
        """The share of resamples in which the tests found each pair adjacent."""
        return self._square(self._counts.found / self.n_resamples)

    @cached_property
    def _untestable(self) -> np.ndarray:
        return self._counts.untestable > self._counts.found

    @property
    def direction_frequency(self) -> pd.DataFrame:
        """`.loc[a, b]` is the share of resamples with the arrow a → b, or in a PAG with a → b or a o→ b."""
        return self._square(self._counts.arrows / self.n_resamples)

    @property
    def edges(self) -> pd.DataFrame:
        """The graph's edges, with their `frequency` and its parts: `forward`, `backward` and `undirected`.

        The share of resamples in which an edge stayed only for want of evidence is apart, as `untestable`.
        In a PAG the parts count arrowheads alone, and `bidirected` is a fourth.
        """
        return self._edge_frame().assign(**self._shares(self._pairs))

    @property
    def frequencies(self) -> pd.DataFrame:
        """Every pair that was ever adjacent, the most frequent first, with the same shares."""
        arrows, names = self._counts.arrows, self._nodes.names
        seen = self._nodes.node_of[
            true_pairs(self._nodes.to_columns(self._counts.found + self._counts.untestable > 0))
        ].tolist()
        pairs = [(x, y) if arrows[x, y] >= arrows[y, x] else (y, x) for x, y in seen]
        table = pd.DataFrame([(names[x], names[y]) for x, y in pairs], columns=["source", "target"])
        return table.assign(**self._shares(pairs)).sort_values(
            "frequency", ascending=False, kind="stable", ignore_index=True
        )

    def _shares(self, pairs: list[tuple[int, int]]) -> dict[str, np.ndarray]:
        a, b = np.array(pairs, dtype=int).reshape(-1, 2).T
        counts = {
            "frequency": self._counts.found[a, b],
            "forward": self._counts.arrows[a, b],
            "backward": self._counts.arrows[b, a],
            "undirected": self._counts.lines[a, b],
            **({"bidirected": self._counts.two_headed[a, b]} if self.hidden else {}),
            "untestable": self._counts.untestable[a, b],
        }
        return {name: count / self.n_resamples for name, count in counts.items()}

    def summary(self, most_edges: int = EDGES_SHOWN) -> str:
        headline = f"Consensus: {self._headline()}, each in over {self.threshold:.0%} of {self.n_resamples} resamples"
        return "\n".join([headline, *self._edge_lines(most_edges)])


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold < 1:
        raise ValueError(f"threshold is a share, at least 0 and below 1; got {threshold!r}.")
