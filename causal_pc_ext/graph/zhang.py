"""Zhang's (2008) rules, which turn circles into arrowheads and tails.

Rules 5 to 7 are for selection bias, and are left out. A star stands for any mark.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from graphlib import TopologicalSorter
from itertools import combinations
from typing import NamedTuple

import numpy as np
lazy from scipy import sparse

from .marks import ARROW, CIRCLE, TAIL, MarkedGraph

KNOWLEDGE, COLLIDER = -1, 0  # the other reasons are the rules' numbers

# From rows (start, before, middle, end) of discriminating paths: 1 if the middle is a collider, -1 if not, or 0.
Discriminate = Callable[[np.ndarray], np.ndarray]
# The unshielded triples (x, y, middle) that may be colliders or not.
Unsure = Collection[tuple[int, int, int]]


class Reason(NamedTuple):
    rule: int
    witnesses: tuple[int, ...] = ()  # the nodes that it rests on, beside the edge's own


class Draft:
    """A graph whose circles are being decided. Each mark is set once, and keeps its reason."""

    def __init__(self, n_nodes: int, edges: np.ndarray) -> None:
        self.edges = edges
        # [a][b]: the mark at a, on its edge with b
        self.at: list[dict[int, int]] = [{} for _ in range(n_nodes)]
        self.into: list[list[int]] = [[] for _ in range(n_nodes)]  # the neighbours whose edge has a head here
        self.reasons: dict[tuple[int, int], Reason] = {}
        self.touched: set[int] = set()  # the nodes at whose edges a rule may newly apply
        for a, b in edges.tolist():
            self.at[a][b] = self.at[b][a] = CIRCLE

    def put(self, node: int, other: int, mark: int, reason: Reason) -> None:
        """With no selection bias, a tail has an arrowhead at the other end."""
        if self.at[node][other] != CIRCLE:
            return
        self.at[node][other], self.reasons[node, other] = mark, reason
        self.touched.update((node, other))
        if mark == ARROW:
            self.into[node].append(other)
        else:
            self.put(other, node, ARROW, reason)

    def put_all(self, ends: np.ndarray, mark: int, reason: Reason) -> None:
        for node, other in ends.tolist():
            self.put(node, other, mark, reason)

    def circles(self, nodes: Iterable[int]) -> Iterator[tuple[int, int]]:
        """Each (node, other) with a circle at the node, on the edges of these nodes."""
        for node in nodes:
            for other, mark in self.at[node].items():
                if mark == CIRCLE:
                    yield node, other
                if self.at[other][node] == CIRCLE:
                    yield other, node

    def open_tails(self) -> list[tuple[int, int]]:
        """Each a o→ c."""
        return [(a, c) for c, sources in enumerate(self.into) for a in sources if self.at[a][c] == CIRCLE]

    def is_parent(self, a: int, b: int) -> bool:
        return self.at[a].get(b) == TAIL

    def possible_ancestors(self) -> list[int]:
        """For each node, a bit for itself, and for each from which a path leads to it with no arrowhead against it."""
        steps = [(a, b) for a, marks in enumerate(self.at) for b, mark in marks.items() if mark != ARROW]
        arcs = sparse.coo_array(
            (np.ones(len(steps)), np.array(steps, dtype=int).reshape(-1, 2).T), shape=(len(self.at),) * 2
        )
        # Nodes that reach one another have the same ones.
        n_groups, labels = sparse.csgraph.connected_components(arcs, connection="strong")
        group_of, bits, sources = labels.tolist(), [0] * n_groups, defaultdict(list)
        for node, group in enumerate(group_of):
            bits[group] |= 1 << node
        for a, b in steps:
            if group_of[a] != group_of[b]:
                sources[group_of[b]].append(group_of[a])
        for group in TopologicalSorter(sources).static_order():
            for source in sources[group]:
                bits[group] |= bits[source]
        return [bits[group] for group in group_of]

    def marked(self) -> MarkedGraph:
        ends = [(self.at[a][b], self.at[b][a]) for a, b in self.edges.tolist()]
        return MarkedGraph(len(self.at), self.edges, np.array(ends, dtype=np.int64).reshape(-1, 2))


def apply_local_rules(graph: Draft, unsure: Unsure = ()) -> None:
    """Rules 1, 2, 3 and 8, in place, to a fixed point."""
    while graph.touched:
        due, graph.touched = sorted(graph.touched), set()
        for node, other in graph.circles(due):
            if found := _local_rule(graph, node, other, unsure):
                graph.put(node, other, *found)


def apply_rules_1_to_4(graph: Draft, discriminate: Discriminate, unsure: Unsure = ()) -> None:
    """In place, to a fixed point. These give all the arrowheads."""
    asked: set[tuple[int, ...]] = set()
    while graph.touched:
        apply_local_rules(graph, unsure)
        paths = [path for path in _discriminating_paths(graph) if path not in asked]
        asked.update(paths)
        verdicts = discriminate(np.array(paths)).tolist() if paths else []
        for (start, before, middle, end), verdict in zip(paths, verdicts, strict=True):
            reason = Reason(4, (start, middle, end))
            if verdict:
                graph.put(middle, end, ARROW if verdict > 0 else TAIL, reason)
            if verdict > 0:
                graph.put(middle, before, ARROW, reason)


def apply_rules(graph: Draft, discriminate: Discriminate, unsure: Unsure = ()) -> None:
    """All of them, in place, to a fixed point."""
    while graph.touched:
        apply_rules_1_to_4(graph, discriminate, unsure)
        _apply_rules_9_and_10(graph, unsure)


def _local_rule(graph: Draft, b: int, c: int, unsure: Unsure) -> tuple[int, Reason] | None:
    """The mark at b, on its edge with c, by the rules that look no further than their neighbours."""
    at = graph.at
    for a in graph.into[b]:
        if _is_no_collider(graph, a, b, c, unsure):  # a *→ b o–* c
            return TAIL, Reason(1, (a,))
    shared = sorted(at[b].keys() & at[c].keys())
    for a in shared:
        if at[a][c] == at[b][a] == ARROW and TAIL in (at[c][a], at[a][b]):  # c → a *→ b, or c *→ a → b
            return ARROW, Reason(2, (a,))
        if at[b][a] == at[a][c] == TAIL:  # b → a → c
            return TAIL, Reason(8, (a,))
    for a, d in combinations([a for a in shared if at[b][a] == ARROW], 2):
        if _is_no_collider(graph, a, c, d, unsure):  # c is a cause of a or of d, and b of neither
            return ARROW, Reason(3, (a, d))
    return None


def _is_no_collider(graph: Draft, a: int, middle: int, b: int, unsure: Unsure) -> bool:
    """Whether the three are an unshielded triple that is known to be none."""
    return (
        a != b
        and b not in graph.at[a]
        and not graph.at[middle][a] == graph.at[middle][b] == ARROW
        and (min(a, b), max(a, b), middle) not in unsure
    )


def _discriminating_paths(graph: Draft) -> Iterator[tuple[int, int, int, int]]:
    """start *→ … ↔ before ←* middle o→ end, where all between the start and the middle are parents of the end."""
    for middle, end in graph.open_tails():
        for before in sorted(graph.at[middle].keys() & graph.at[end].keys()):
            if graph.is_parent(before, end) and graph.at[before][middle] == ARROW:
                start = collider_path_start(graph, before, end, avoid=middle)
                if start is not None:
                    yield start, before, middle, end


def collider_path_start(graph: Draft, last: int, end: int, avoid: int) -> int | None:
    """A node with no edge to `end`, from which a path leads into `last` through colliders that are its parents."""
    seen, queue = {last, end, avoid}, [last]
    for node in queue:
        for other in graph.into[node]:
            if other not in seen and other not in graph.at[end]:
                return other
            if other not in seen and graph.is_parent(other, end) and graph.at[other][node] == ARROW:
                seen.add(other)
                queue.append(other)
    return None


def _apply_rules_9_and_10(graph: Draft, unsure: Unsure) -> None:
    """a o→ c gets its tail if a head there would make a a cause of c all the same."""
    ancestors = graph.possible_ancestors()
    for a, c in graph.open_tails():
        firsts = [b for b, mark in graph.at[a].items() if mark != ARROW and b != c and ancestors[c] >> b & 1]
        leading = [b for b in firsts if _leads_to(graph, a, b, c, ancestors[c], unsure)]
        for b, d in combinations([c, *leading], 2):
            if _is_no_collider(graph, b, a, d, unsure):
                graph.put(a, c, TAIL, Reason(9, (d,)) if b == c else Reason(10, (b, d)))


def _leads_to(graph: Draft, a: int, first: int, goal: int, within: int, unsure: Unsure) -> bool:
    """Whether a → first would make a an ancestor of the goal, by rule 1. `within` has a bit for each node to try."""
    seen, steps = {(a, first)}, [(a, first)]
    for previous, node in steps:
        if node == goal or graph.is_parent(node, goal):
            return True
        for following, mark in graph.at[node].items():
            is_new = mark != ARROW and within >> following & 1 and (node, following) not in seen
            if is_new and _is_no_collider(graph, previous, node, following, unsure):
                seen.add((node, following))
                steps.append((node, following))
    return False
