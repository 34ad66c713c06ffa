"""From a partially directed graph to a DAG, and from a DAG to its equivalence class."""

import numpy as np

from ..jit import kernel, pasted_step
from .meek import apply_meek
from .pdag import Pdag, is_adjacent, is_arrow, is_undirected, neighbours, pdag
from .triples import are_colliders, find_triple, unshielded_triples

_STALE = -1.0


def extend_to_dag(graph: Pdag, triples: np.ndarray, price: np.ndarray) -> np.ndarray:
    """Orient every undirected edge of an acyclic graph, in place, by Dor and Tarsi's method.

    Where that needs new colliders, take the cheapest: `price` is positive, one entry per triple.
    Returns each node's place in an order that the DAG follows.
    """
    n_nodes = len(graph.arcs)
    place = np.empty(n_nodes)
    _peel_sinks(graph, triples, price, np.full(n_nodes, _STALE), np.ones(n_nodes, dtype=bool), place)
    return place


@kernel
def _peel_sinks(
    graph: Pdag,
    triples: np.ndarray,
    price: np.ndarray,
    cost: np.ndarray,
    remaining: np.ndarray,
    place: np.ndarray,
) -> None:
    n_remaining = len(cost)
    while n_remaining > 0:
        cheapest, n_before = -1, n_remaining
        for node in range(len(cost)):
            if not remaining[node]:
                continue
            if cost[node] == _STALE:
                cost[node] = _cost_as_sink(graph, triples, price, remaining, node)
            if cost[node] == 0:
                _make_sink(graph, cost, remaining, node)
                n_remaining -= 1
                place[node] = n_remaining
            elif cheapest < 0 or cost[node] < cost[cheapest]:
                cheapest = node
        # A free sink may have freed others, so pay only after a pass that found none.
        if n_remaining == n_before:
            _make_sink(graph, cost, remaining, cheapest)
            n_remaining -= 1
            place[cheapest] = n_remaining


@pasted_step
def _make_sink(graph: Pdag, cost: np.ndarray, remaining: np.ndarray, sink: int) -> None:
    remaining[sink] = False
    for other in neighbours(graph.lists, sink):
        if remaining[other]:
            graph.arcs[sink, other] = False
            cost[other] = _STALE


@pasted_step
def _cost_as_sink(
    graph: Pdag, triples: np.ndarray, price: np.ndarray, remaining: np.ndarray, node: int
) -> float:
    """The price of the colliders that appear if all remaining edges point into `node`."""
    arcs, around = graph.arcs, neighbours(graph.lists, node)
    for a in around:
        if remaining[a] and is_arrow(arcs, node, a):
            return np.inf
    cost = 0.0
    for a in around:
        if remaining[a] and is_undirected(arcs, node, a):
            for b in around:
                counted_from_b = b <= a and is_undirected(arcs, node, b)
                if remaining[b] and not counted_from_b and not is_adjacent(arcs, a, b):
                    cost += price[find_triple(triples, a, b, node)]
    return cost


def keep_colliders_only(graph: Pdag, triples: np.ndarray) -> None:
    """Take the arrow off every edge that is not part of an unshielded collider, in place."""
    x, y, z = triples[are_colliders(graph.arcs, triples)].T
    a, b = graph.edges.T
    graph.arcs[a, b] = graph.arcs[b, a] = True
    graph.arcs[z, x] = graph.arcs[z, y] = False


def cpdag_of(dag: np.ndarray, forbidden: np.ndarray | None = None) -> np.ndarray:
    """The arcs of a DAG's equivalence class, or of the part of it that does not turn an arrow into a forbidden one."""
    graph = pdag(np.array(dag, dtype=bool, order="C"))
    keep_colliders_only(graph, unshielded_triples(graph))
    if forbidden is not None:
        a, b = np.concatenate((graph.edges, graph.edges[:, ::-1])).T
        graph.arcs[a, b] &= dag[a, b] | ~forbidden[a, b]
    apply_meek(graph, rule_4=forbidden is not None)
    return graph.arcs


def extension_order(arcs: np.ndarray) -> np.ndarray:
    """Each node's place in a DAG that keeps the arrows of `arcs`, and adds as few colliders as it can find."""
    graph = pdag(arcs.copy())
    triples = unshielded_triples(graph)
    return extend_to_dag(graph, triples, np.ones(len(triples)))


def dag_within(arcs: np.ndarray) -> np.ndarray:
    """The arcs of the DAG that `extension_order` gives."""
    place = extension_order(arcs)
    return arcs & (place[:, None] < place)
