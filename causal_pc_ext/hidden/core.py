"""From edges and evidence to a PAG, with the record of how it came about."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..graph.ancestral import Mag
from ..graph.marks import MarkedGraph
from ..graph.pag import pag_of
from ..graph.pdag import undirected, undirected_pdag
from ..graph.triples import unshielded_triples
from ..graph.zhang import Draft
from ..knowledge.constraints import Constraints
from ..orient.guards import Orientation
from ..orient.phase import hangs_freely, weigh_searched
from ..screening.nodes import NodeMap
from .assembly import Evidence, assemble

Weigh = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class PagOrientation:
    """The final graph, one MAG that it stands for, and the record of how they came about."""

    pag: Draft
    mag: Mag
    triples: np.ndarray
    evidence: np.ndarray
    ambiguous: np.ndarray  # per triple: the rule was asked, and could not tell
    refuted: np.ndarray  # per triple: it failed the second test, so that its evidence did not count

    @property
    def marked(self) -> MarkedGraph:
        return self.pag.marked()

    @property
    def arcs(self) -> np.ndarray:
        """The arrows of the MAG."""
        return self.mag.marked().arcs()

    def doubtful(self, constraints: Constraints | None) -> np.ndarray:
        """Both ways, the edges with a mark that rests on an ambiguous triple."""
        unsure = set(map(tuple, self.triples[self.ambiguous].tolist()))
        sure = pag_of(self.mag, constraints, unsure) if unsure else self.pag
        return undirected(
            len(self.pag.at), self.pag.edges[(sure.marked().ends != self.marked.ends).any(axis=1)]
        )


type AnyOrientation = Orientation | PagOrientation


class Core:
    """The edges that bear on one another. A copy that hangs freely joins them at the end, as a child."""

    def __init__(self, edges: np.ndarray, nodes: NodeMap, constraints: Constraints | None) -> None:
        is_leaf = hangs_freely(edges, nodes, constraints)
        self._edges, self._leaves = edges[~is_leaf], edges[is_leaf]
        self._nodes, self._constraints = nodes, constraints

    def evidence(self, of_triples: Weigh, of_paths: Weigh, clear: float) -> Evidence:
        triples = unshielded_triples(undirected_pdag(len(self._nodes), self._edges))
        weights = weigh_searched(triples, of_triples, self._nodes)
        return Evidence(triples, weights, partial(weigh_searched, weigh=of_paths, nodes=self._nodes), clear)

    def assemble(self, evidence: Evidence) -> Mag:
        mag = assemble(len(self._nodes), self._edges, evidence, self._constraints)
        for node, leaf in self._leaves.tolist():
            mag.parents[leaf].add(node)
        return mag

    def oriented(self, evidence: Evidence, mag: Mag, refuted: np.ndarray | None = None) -> PagOrientation:
        weights = evidence.of_triples
        refuted = np.zeros(len(weights), dtype=bool) if refuted is None else refuted
        pag = pag_of(mag, self._constraints)
        return PagOrientation(pag, mag, evidence.triples, np.nan_to_num(weights), weights == 0, refuted)
