"""To and from causal-learn's graphs and background knowledge."""

import re
from collections.abc import Hashable, Sequence
from itertools import permutations, product
from typing import Any

import numpy as np
lazy from causallearn.graph.Edge import Edge
lazy from causallearn.graph.Endpoint import Endpoint
lazy from causallearn.graph.GeneralGraph import GeneralGraph
lazy from causallearn.graph.GraphClass import CausalGraph
lazy from causallearn.graph.GraphNode import GraphNode
lazy from causallearn.utils.PCUtils.BackgroundKnowledge import BackgroundKnowledge

from ..errors import DataError
from ..graph.marks import MarkedGraph
from ..graph.pag import is_visible, may_be_indirect
from ..graph.pdag import ancestry
from ..graph.zhang import Draft
from ..knowledge.knowledge import Knowledge


def to_causal_graph(
    names: Sequence[Hashable], graph: MarkedGraph, sepset: np.ndarray, test: Any
) -> CausalGraph:
    cg = CausalGraph(0)  # CausalGraph(p) would add p² / 2 edges one by one
    cg.G, cg.sepset, cg.test = _general_graph(names, graph), sepset, test
    return cg


def _general_graph(names: Sequence[Hashable], graph: MarkedGraph) -> GeneralGraph:
    theirs = GeneralGraph([])
    theirs.nodes, theirs.num_vars = [GraphNode(str(name)) for name in names], len(names)
    theirs.node_map = {node: position for position, node in enumerate(theirs.nodes)}
    theirs.graph, theirs.dpath = graph.marks(int), ancestry(graph.arcs()).astype(int)
    return theirs


def to_fci_result(
    names: Sequence[Hashable], pag: Draft, column_of: np.ndarray
) -> tuple[GeneralGraph, list[Edge]]:
    marked, ancestors = pag.marked(), pag.possible_ancestors()
    graph, edges = _general_graph(names, marked.renumbered(column_of)), []
    graph.set_pag(True)
    for position, node in enumerate(graph.nodes):
        node.add_attribute("id", position)
    for a, b in sorted(marked.listed_by(column_of).edges.tolist(), key=lambda pair: sorted(column_of[pair])):
        edge = Edge(
            graph.nodes[column_of[a]],
            graph.nodes[column_of[b]],
            Endpoint(pag.at[a][b]),
            Endpoint(pag.at[b][a]),
        )
        if pag.is_parent(a, b):
            edge.properties.append(
                Edge.Property.pd if may_be_indirect(pag, ancestors, a, b) else Edge.Property.dd
            )
            edge.properties.append(Edge.Property.nl if is_visible(pag, a, b) else Edge.Property.pl)
        edges.append(edge)
    return graph, edges


def is_causal_learns(graph: Any) -> bool:
    return hasattr(getattr(graph, "G", graph), "node_map")


def read_graph(graph: Any) -> tuple[list[Hashable], np.ndarray]:
    """The names and the marks of a `CausalGraph` or a `GeneralGraph`."""
    graph = getattr(graph, "G", graph)
    return [node.get_name() for node in graph.get_nodes()], np.asarray(graph.graph)


def from_background_knowledge(knowledge: BackgroundKnowledge, names: Sequence[Hashable]) -> Knowledge:
    """Its rules are read directly: asking it about each pair takes p² scans, and hides unknown names."""

    def matching(pattern: str) -> list[str]:
        found = [str(name) for name in names if re.match(pattern, str(name))]
        if not found:
            raise DataError(
                f"The knowledge pattern {pattern!r} matches no variable. Correct it, or remove it."
            )
        return found

    def arrows(nodes: Any, patterns: Any) -> list[tuple[Hashable, Hashable]]:
        listed = [(cause.get_name(), effect.get_name()) for cause, effect in nodes]
        listed += [pair for cause, effect in patterns for pair in product(matching(cause), matching(effect))]
        return sorted((cause, effect) for cause, effect in listed if cause != effect)

    tiers: dict[int, list[str]] = {}
    for node, tier in knowledge.tier_value_map.items():
        tiers.setdefault(tier, []).append(node.get_name())
    forbidden = arrows(knowledge.forbidden_rules_specs, knowledge.forbidden_pattern_rules_specs)
    for tier in knowledge.forbidden_within_tiers:
        forbidden += permutations(tiers.get(tier, []), 2)
    required = arrows(knowledge.required_rules_specs, knowledge.required_pattern_rules_specs)
    return Knowledge([tiers[tier] for tier in sorted(tiers)], required, forbidden)


def to_background_knowledge(knowledge: Knowledge) -> BackgroundKnowledge:
    theirs = BackgroundKnowledge()
    for number, tier in enumerate(knowledge.tiers):
        for name in tier:
            theirs.add_node_to_tier(GraphNode(str(name)), number)
    for arrows, add in (
        (knowledge.forbidden, theirs.add_forbidden_by_node),
        (knowledge.required, theirs.add_required_by_node),
    ):
        for cause, effect in arrows:
            add(GraphNode(str(cause)), GraphNode(str(effect)))
    return theirs
