"""From a skeleton to a graph: the knowledge, a collider rule, and the guards."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..graph.pdag import pdag
from ..graph.triples import unshielded_triples
from ..knowledge.constraints import Constraints
from ..screening.nodes import NodeMap
from ..search.focus import certain_edges
from ..search.plan import Plan
from ..search.runner import Runner
from ..search.skeleton import Skeleton
from .custom import Triple, custom_rule
from .guards import Orientation, apply_knowledge, orient
from .rules import RULES, Rule, ends_in_cpdag

type Colliders = str | Callable[[Triple], float]


def rule_for(colliders: Colliders, nodes: NodeMap, seed: int) -> Rule:
    return RULES[colliders] if isinstance(colliders, str) else custom_rule(colliders, nodes, seed)


def orient_skeleton(
    skeleton: Skeleton, rule: Rule, plan: Plan, runner: Runner, nodes: NodeMap
) -> Orientation:
    weigh = partial(weigh_by_tests, skeleton=skeleton, rule=rule, plan=plan, runner=runner)
    edges = skeleton.all_edges if plan.focus is None else certain_edges(skeleton, plan.focus)
    return orient_edges(edges, weigh, nodes, plan.constraints, ends_in_cpdag(rule.name))


def weigh_by_tests(
    triples: np.ndarray, skeleton: Skeleton, rule: Rule, plan: Plan, runner: Runner
) -> np.ndarray:
    """The rule's evidence for sorted triples; NaN where there is none to weigh."""
    x, y, middle = triples.T
    # An untestable edge may not be there at all, and makes no collider. A pair with no row gets an entry at the end.
    untestable = np.append(skeleton.no_evidence, [False, False])
    asked = (
        skeleton.separates(x, y)
        & ~untestable[skeleton.row_of[x, middle]]
        & ~untestable[skeleton.row_of[y, middle]]
    )
    # Single precision, so that rounding error cannot break a tie that the canonical order should.
    evidence = np.full(len(triples), np.nan, dtype=np.float32)
    evidence[asked] = rule.weigh(triples[asked], skeleton, plan, runner)
    return evidence


def orient_by_frequency(
    edges: np.ndarray,
    arrows: np.ndarray,
    present: np.ndarray,
    nodes: NodeMap,
    constraints: Constraints | None,
) -> Orientation:
    """From how many graphs had each arrow and edge."""
    return orient_edges(edges, partial(weigh_by_frequency, heads=arrows, present=present), nodes, constraints)


def weigh_by_frequency(triples: np.ndarray, heads: np.ndarray, present: np.ndarray) -> np.ndarray:
    """A collider needs both arrowheads in most of the graphs that had its edges. `heads[a, b]` counts those at b."""
    x, y, z = triples.T
    share = np.minimum(heads[x, z] / present[x, z], heads[y, z] / present[y, z])
    return np.where(share == 0.5, np.nan, share - 0.5)


def orient_edges(
    edges: np.ndarray,
    weigh: Callable[[np.ndarray], np.ndarray],
    nodes: NodeMap,
    constraints: Constraints | None,
    valid: bool = True,
) -> Orientation:
    """Orient the edges by the knowledge, and by the evidence that `weigh` gives for triples of searched nodes."""
    is_leaf = hangs_freely(edges, nodes, constraints)
    graph = apply_knowledge(len(nodes), edges[~is_leaf], constraints)
    triples = unshielded_triples(graph)
    orientation = orient(graph, triples, weigh_searched(triples, weigh, nodes), valid)
    return _with_leaves(orientation, edges[is_leaf], constraints) if is_leaf.any() else orientation


def weigh_searched(rows: np.ndarray, weigh: Callable[[np.ndarray], np.ndarray], nodes: NodeMap) -> np.ndarray:
    """NaN for the rows that have a node that was set aside."""
    searched, evidence = (rows < nodes.n_searched).all(axis=1), np.full(len(rows), np.nan)
    evidence[searched] = weigh(rows[searched])
    return evidence


def hangs_freely(edges: np.ndarray, nodes: NodeMap, constraints: Constraints | None) -> np.ndarray:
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
