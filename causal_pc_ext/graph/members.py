"""The DAGs that a partially directed graph stands for. It must be valid, and closed under Meek's rules."""

import math
from collections.abc import Iterator

import numpy as np

from .blocks import components
from .meek import apply_meek
from .pdag import pdag, true_pairs


def refinements(arcs: np.ndarray, among: np.ndarray) -> Iterator[np.ndarray]:
    """Each way to direct these (m, 2) edges that some DAG has, with the arrows that follow from it."""
    waiting, edges = [arcs], pdag(arcs).edges
    while waiting:
        arcs = waiting.pop()
        undecided = among[arcs[among[:, 0], among[:, 1]] & arcs[among[:, 1], among[:, 0]]]
        if len(undecided) == 0:
            yield arcs
        for a, b in undecided[:1]:
            waiting += [_with_arrows(arcs, edges, tail, head) for tail, head in ((b, a), (a, b))]


def count_dags(arcs: np.ndarray) -> int:
    """By the one source that each undirected part must have (He, Jia and Yu 2015)."""
    known: dict[bytes, int] = {}

    def count_part(part: np.ndarray) -> int:
        size, key = len(part), part.tobytes()
        if (n_arcs := part.sum()) == size * (size - 1):
            return math.factorial(size)
        if n_arcs == 2 * (size - 1):  # a tree
            return size
        if key not in known:
            edges, sources = pdag(part).edges, np.flatnonzero(~(part & ~part.T).any(axis=0))
            known[key] = sum(
                count(_with_arrows(part, edges, source, part[source])) for source in sources.tolist()
            )
        return known[key]

    def count(arcs: np.ndarray) -> int:
        label = undirected_parts(arcs)
        parts = (np.flatnonzero(label == each) for each in np.flatnonzero(np.bincount(label) > 1))
        return math.prod(count_part(arcs[np.ix_(nodes, nodes)]) for nodes in parts)

    return count(arcs)


def undirected_parts(arcs: np.ndarray) -> np.ndarray:
    """A label for each node, which it shares with those that undirected edges lead to."""
    return components(len(arcs), true_pairs(arcs & arcs.T))


def _with_arrows(arcs: np.ndarray, edges: np.ndarray, tail: int, heads: int | np.ndarray) -> np.ndarray:
    graph = pdag(arcs.copy(), edges)
    graph.arcs[heads, tail] = False
    apply_meek(graph, rule_4=True)
    return graph.arcs
