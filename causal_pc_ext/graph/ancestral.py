"""Maximal ancestral graphs (MAGs): what remains of a DAG when some of its variables are hidden.

An arrow a → b says that a is a cause of b, directly or not, and a ↔ b that neither causes the other. Two
variables are joined just if no set of the others separates them (Richardson and Spirtes 2002).
"""

from collections.abc import Iterator
from graphlib import TopologicalSorter
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .marks import ARROW, TAIL, MarkedGraph
from .pdag import arrows_of, parents_of, topological_order


class Mag(NamedTuple):
    """While it is being made, it may be neither ancestral nor maximal. It never has a directed cycle."""

    parents: list[set[int]]
    spouses: list[set[int]]  # at the other end of an edge with two heads

    @classmethod
    def of(cls, n_nodes: int, arrows: np.ndarray, two_headed: np.ndarray) -> Mag:
        mag = cls([set() for _ in range(n_nodes)], [set() for _ in range(n_nodes)])
        for tail, head in arrows.tolist():
            mag.parents[head].add(tail)
        for a, b in two_headed.tolist():
            mag.join_spouses(a, b)
        return mag

    @classmethod
    def of_arrows(cls, dag: np.ndarray) -> Mag:
        return cls.of(len(dag), arrows_of(dag), np.empty((0, 2), dtype=np.int64))

    def join_spouses(self, a: int, b: int) -> None:
        self.spouses[a].add(b)
        self.spouses[b].add(a)

    def part_spouses(self, a: int, b: int) -> None:
        self.spouses[a].remove(b)
        self.spouses[b].remove(a)

    def has_head(self, node: int, other: int) -> bool:
        return other in self.parents[node] or other in self.spouses[node]

    def is_adjacent(self, a: int, b: int) -> bool:
        return self.has_head(a, b) or self.has_head(b, a)

    def two_headed(self) -> list[tuple[int, int]]:
        return [(a, b) for a, spouses in enumerate(self.spouses) for b in sorted(spouses) if a < b]

    def order(self) -> list[int]:
        """The nodes, each after its parents."""
        return list(TopologicalSorter(dict(enumerate(map(sorted, self.parents)))).static_order())

    def ancestors(self) -> list[int]:
        """For each node, a bit for itself and for each of its ancestors."""
        bits = [1 << node for node in range(len(self.parents))]
        for node in self.order():
            for parent in self.parents[node]:
                bits[node] |= bits[parent]
        return bits

    def with_hidden_causes(self) -> np.ndarray:
        """The arcs of a DAG that has a further node in place of each edge with two heads."""
        pairs = np.array(self.two_headed(), dtype=np.int64).reshape(-1, 2)
        dag = np.pad(self.marked().arcs(), (0, len(pairs)))
        dag[len(self.parents) + np.arange(len(pairs))[:, None], pairs] = True
        return dag

    def marked(self) -> MarkedGraph:
        arrows = [(tail, head) for head, parents in enumerate(self.parents) for tail in sorted(parents)]
        edges = np.array(arrows + self.two_headed(), dtype=np.int64).reshape(-1, 2)
        ends = np.full(edges.shape, ARROW)
        ends[: len(arrows), 0] = TAIL
        return MarkedGraph(len(self.parents), edges, ends)


def false_heads(mag: Mag, ancestors: list[int]) -> list[tuple[int, int]]:
    """Each a ↔ b in which a is an ancestor of b. An ancestral graph has none."""
    return [(a, b) for b, spouses in enumerate(mag.spouses) for a in sorted(spouses) if ancestors[b] >> a & 1]


def inducing_paths(mag: Mag, ancestors: list[int]) -> Iterator[list[int]]:
    """A path for each pair that has no edge, and that no set separates. A maximal graph has none.

    Each inner node of such a path is a collider, and an ancestor of an end. So it is open whatever is given.
    """
    for start in [node for node, spouses in enumerate(mag.spouses) if spouses]:
        district = _routes(mag, start, within=-1)
        for end in sorted(set(district).union(*(mag.parents[node] for node in district))):
            if end == start or mag.is_adjacent(start, end):
                continue
            routes = _routes(mag, start, within=(ancestors[start] | ancestors[end]) & ~(1 << end))
            yield from [[*route, end] for node, route in routes.items() if mag.has_head(node, end)][:1]


def _routes(mag: Mag, start: int, within: int) -> dict[int, list[int]]:
    """The shortest path of two-headed edges to each node that one reaches, among the nodes whose bits are set."""
    routes, queue = {start: [start]}, [start]
    for node in queue:
        for spouse in sorted(mag.spouses[node]):
            if spouse not in routes and within >> spouse & 1:
                routes[spouse] = [*routes[node], spouse]
                queue.append(spouse)
    return routes


def collider_blanket(mag: Mag, ancestors: list[int], node: int, other: int) -> set[int]:
    """The ancestors of two nodes that are joined to the first, directly or through colliders among them.

    If the two have no edge, it separates them, unless the first is an ancestor of the other.
    The union of both blankets always does.
    """
    district = _routes(mag, node, within=ancestors[node] | ancestors[other])
    return set(district).union(*(mag.parents[member] for member in district)) - {node, other}


def is_mag(mag: Mag) -> bool:
    ancestors = mag.ancestors()
    return not false_heads(mag, ancestors) and not any(inducing_paths(mag, ancestors))


def mag_of(dag: np.ndarray, observed: np.ndarray) -> Mag:
    """The MAG of some nodes of a DAG, which are numbered by their place in `observed`."""
    projected = _projection(dag, observed)
    ancestors, mag = projected.ancestors(), Mag([*map(set, projected.parents)], [set() for _ in observed])
    for a, b in projected.two_headed() + [
        (path[0], path[-1]) for path in inducing_paths(projected, ancestors)
    ]:
        if ancestors[b] >> a & 1:
            mag.parents[b].add(a)
        elif ancestors[a] >> b & 1:
            mag.parents[a].add(b)
        else:
            mag.join_spouses(a, b)
    return mag


def _projection(dag: np.ndarray, observed: np.ndarray) -> Mag:
    """An arrow for each directed path through hidden nodes alone, and two heads for each hidden common cause."""
    number_of, parents = {node: number for number, node in enumerate(observed.tolist())}, parents_of(dag)
    sources: dict[int, set[int]] = {}
    for node in topological_order(dag):
        through = (sources[parent] for parent in parents[node] if parent not in number_of)
        sources[node] = set(parents[node]).union(*through)
    graph = Mag([set() for _ in observed], [set() for _ in observed])
    effects: dict[int, list[int]] = {node: [] for node in parents if node not in number_of}
    for node, number in number_of.items():
        for source in sources[node]:
            if source in number_of:
                graph.parents[number].add(number_of[source])
            else:
                effects[source].append(number)
    for siblings in effects.values():
        for a, b in combinations(siblings, 2):
            graph.join_spouses(a, b)
    return graph
