"""From a skeleton to a graph: the knowledge, a collider rule, and the guards."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..graph.pdag import pdag, true_pairs, undirected
from ..graph.triples import are_colliders, unshielded_triples
from ..knowledge.constraints import Constraints
from ..screening.nodes import NodeMap
from ..search.plan import Plan
from ..search.runner import Runner
from ..search.skeleton import Skeleton
from .guards import Orientation, apply_knowledge, orient
from .rules import Rule


def orient_skeleton(
    skeleton: Skeleton, rule: Rule, plan: Plan, runner: Runner, nodes: NodeMap
) -> Orientation:
    def weigh(triples: np.ndarray) -> np.ndarray:
        # Single precision, so that rounding error cannot break a tie that the canonical order should.
        evidence = rule.weigh(triples, skeleton, plan, runner).astype(np.float32)
        if skeleton.no_evidence.any():  # an edge that may not be there at all makes no collider
            untestable, (x, y, middle) = (
                undirected(plan.n_nodes, skeleton.pairs[skeleton.no_evidence]),
                triples.T,
            )
            evidence[untestable[x, middle] | untestable[y, middle]] = 0.0
        return evidence

    return orient_edges(skeleton.all_edges, weigh, nodes, plan.constraints, rule.ends_in_cpdag)


def orient_as_dag(
    dag: np.ndarray, links: np.ndarray, nodes: NodeMap, constraints: Constraints | None
) -> Orientation:
    """The class of a DAG among the searched nodes, with the `links` of the others."""
    edges = np.concatenate((true_pairs(dag | dag.T), links))
    return orient_edges(edges, lambda triples: 2.0 * are_colliders(dag, triples) - 1, nodes, constraints)


def orient_edges(
    edges: np.ndarray,
    weigh: Callable[[np.ndarray], np.ndarray],
    nodes: NodeMap,
    constraints: Constraints | None,
    valid: bool = True,
) -> Orientation:
    """Orient the edges by the knowledge, and by the evidence that `weigh` gives for triples of searched nodes."""
    is_leaf = _hangs_freely(edges, nodes, constraints)
    graph = apply_knowledge(len(nodes), edges[~is_leaf], constraints)
    triples = unshielded_triples(graph)
    searched = np.maximum(triples[:, 1], triples[:, 2]) < nodes.n_searched
    evidence = np.zeros(len(triples))
    evidence[searched] = weigh(triples[searched])
    orientation = orient(graph, triples, evidence, valid)
    return _with_leaves(orientation, edges[is_leaf], constraints) if is_leaf.any() else orientation


def _hangs_freely(edges: np.ndarray, nodes: NodeMap, constraints: Constraints | None) -> np.ndarray:
    """The edges that are a copy's only one, and may point into it. They have no bearing on the rest."""
    degree, (original, copy) = np.bincount(edges.ravel(), minlength=len(nodes)), edges.T
    free = (original < nodes.n_searched) & (copy >= nodes.n_searched) & (degree[copy] == 1)
    return free if constraints is None else free & ~constraints.forbidden[original, copy]


def _with_leaves(orientation: Orientation, links: np.ndarray, constraints: Constraints | None) -> Orientation:
    """Add the (node, leaf) edges as children, so that they make no collider."""
    arcs, (node, leaf) = orientation.graph.arcs, links.T
    has_parent = (arcs[:, node].T & ~arcs[node]).any(axis=1)
    arcs[node, leaf], arcs[leaf, node] = True, ~has_parent
    if constraints is not None:
        arcs[leaf, node] &= ~constraints.forbidden[leaf, node]
    by_rule_1 = np.column_stack((has_parent, np.zeros_like(has_parent)))
    graph = pdag(arcs, np.concatenate((orientation.graph.edges, links)))
    return replace(orientation, graph=graph, final=np.concatenate((orientation.final, by_rule_1)))
