"""The result of `bootstrap`."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..graph.marks import ARROW, MarkedGraph
from ..graph.pdag import both_ways, orient_unless_cyclic, true_pairs, undirected_pdag
from ..hidden.core import AnyOrientation
from ..hidden.phase import pag_by_frequency
from ..orient.phase import orient_by_frequency
from ..questions.strength import Strength
from ..screening.association import preference
from ..screening.nodes import NodeMap
from .answers import AnsweringGraph
from .discovery import Discovery
from .learned import EDGES_SHOWN, Lines
from .neighbourhood import Neighbourhood


class Counts(NamedTuple):
    """For each pair, the number of resamples that join it in each way."""

    arrows: np.ndarray  # [a, b]: with an arrowhead at b alone
    lines: np.ndarray  # with none
    two_headed: np.ndarray
    untestable: np.ndarray  # for want of evidence, with or without an arrow

    @property
    def found(self) -> np.ndarray:
        return self.arrows + self.arrows.T + self.lines + self.two_headed


def pairs_to_count(result: Discovery | Neighbourhood) -> np.ndarray:
    """Rows of a place in `Counts`, and two columns of the whole table."""
    x, y = both_ways(result._graph.edges).T
    column_of = result._columns if isinstance(result, Neighbourhood) else result._nodes.column_of
    at_x, at_y = result._marks[x, y] == ARROW, result._marks[y, x] == ARROW
    kind = np.select([result._untestable[x, y], at_y & ~at_x, ~at_y & ~at_x, at_y & at_x], [3, 0, 1, 2], -1)
    return np.column_stack((kind, column_of[x], column_of[y]))[kind >= 0].astype(np.int32)


def count_pairs(rows: np.ndarray, discovery: Discovery | Neighbourhood) -> tuple[NodeMap, Counts]:
    """Around a target, the nodes are the columns that were ever its neighbours."""
    nodes, (kind, x, y) = discovery._nodes, rows.T
    if isinstance(discovery, Neighbourhood):
        table, seen = discovery._table, np.union1d(discovery._columns, rows[:, 1:])
        nodes = NodeMap.of_part(table.names, np.array(sorted(seen, key=partial(preference, table))))
        x, y = seen.searchsorted(x), seen.searchsorted(y)
    counts = np.zeros((len(Counts._fields), len(nodes), len(nodes)), dtype=np.int32)
    np.add.at(counts, (kind, nodes.node_of[x], nodes.node_of[y]), 1)
    return nodes, Counts(*counts)


def _by_plurality(edges: np.ndarray, counts: Counts) -> Lines:
    """Each edge as it was most often, unless that closes a cycle with more frequent ones."""
    graph = undirected_pdag(len(counts.arrows), edges)
    tail, head = both_ways(edges).T
    is_usual = counts.arrows[tail, head] > np.maximum(counts.arrows[head, tail], counts.lines[tail, head])
    arrows = both_ways(edges)[is_usual]
    orient_unless_cyclic(graph, arrows, np.empty(len(arrows), dtype=bool))
    return Lines(MarkedGraph.of(graph))


class Consensus(AnsweringGraph):
    """How often each edge and direction appeared, and the valid graph of the frequent edges.

    Attributes
    ----------
    discovery : Discovery or Neighbourhood
        The result on the whole table.
    n_resamples : int
    threshold : float
        An edge is in the graph if it appeared in more than this share of the resamples.
    """

    _SHARE = "frequency"

    def __init__(
        self,
        discovery: Discovery | Neighbourhood,
        nodes: NodeMap,
        counts: Counts,
        n_resamples: int,
        threshold: float,
    ) -> None:
        check_threshold(threshold)
        self.discovery, self.n_resamples, self.threshold = discovery, n_resamples, threshold
        self._counts, self._record, present = counts, discovery._record, counts.found + counts.untestable
        edges = true_pairs(present > threshold * n_resamples)
        edges = edges[np.argsort(-present[edges[:, 0], edges[:, 1]], kind="stable")]
        orientation: AnyOrientation | Lines
        if discovery.targets:
            orientation = _by_plurality(edges, counts)
        else:
            orient = pag_by_frequency if discovery.hidden else orient_by_frequency
            orientation = orient(
                edges, counts.arrows + counts.two_headed, present, nodes, self._record.plan.constraints
            )
        super().__init__(nodes, orientation, self._record.knowledge, discovery.targets)

    def at(self, threshold: float) -> Consensus:
        """The same frequencies, with another threshold."""
        return Consensus(self.discovery, self._nodes, self._counts, self.n_resamples, threshold)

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
        In a PAG the parts count arrowheads alone, and `bidirected` is a fourth. `strength` is from the whole table.
        """
        table = self._edge_frame(self._pairs).assign(**self._shares(self._pairs))
        return table.join(self._strength_columns(self._pairs))

    def _strength(self, x: int, y: int) -> Strength:
        """Around a target, it is that of the whole table's result, if that has the edge."""
        if not isinstance(whole := self.discovery, Neighbourhood):
            return self._strengths(x, y)
        names = self._nodes.named((x, y))
        is_there = set(names) <= set(whole.names) and whole.marks.at[names]
        return whole._strength(*map(whole._nodes.node, names)) if is_there else Strength(np.nan, False)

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
