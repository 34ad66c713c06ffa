"""From a sample of graphs to the edges with the fewest expected errors."""

from typing import NamedTuple

import numpy as np

_NEARLY_ALL = 0.9


class Tallies(NamedTuple):
    """For each pair, the number of graphs that join it in each way."""

    arrows: np.ndarray
    lines: np.ndarray

    @classmethod
    def of(cls, graphs: list[np.ndarray], n_nodes: int) -> Tallies:
        arrows, lines = np.zeros((2, n_nodes, n_nodes), dtype=np.int16)
        for arcs in graphs:
            tail, head = arcs.T
            is_line = np.isin(tail * n_nodes + head, head * n_nodes + tail)
            arrows[tail, head] += ~is_line
            lines[tail, head] += is_line
        return cls(arrows, lines)

    @property
    def edges(self) -> np.ndarray:
        return self.arrows + self.arrows.T + self.lines


def likely_edges(graphs: list[np.ndarray], tallies: Tallies) -> np.ndarray:
    """A pair is joined if some way of joining it is likelier than no edge."""
    present = tallies.edges
    chosen = np.maximum(np.maximum(tallies.arrows, tallies.arrows.T), tallies.lines) > len(graphs) - present
    _join_groups(chosen, graphs, present)
    return chosen


def _join_groups(chosen: np.ndarray, graphs: list[np.ndarray], present: np.ndarray) -> None:
    """Near copies share one edge's probability. If nearly every graph joins a node to one of a group, so must this."""
    left_out = np.argwhere((present > 0) & ~chosen)
    keys = [np.concatenate((arcs, arcs[:, ::-1])) @ [len(chosen), 1] for arcs in graphs]
    for node, member in left_out[np.argsort(-present[tuple(left_out.T)], kind="stable")].tolist():
        group = np.append(np.flatnonzero(chosen[member] & ~chosen[node]), member)
        if chosen[node, member] or present[node, group].sum() < _NEARLY_ALL * len(graphs):
            continue
        if np.mean([np.isin(node * len(chosen) + group, each).any() for each in keys]) >= _NEARLY_ALL:
            chosen[node, member] = chosen[member, node] = True
            keys = [each[~np.isin(each, node * len(chosen) + group)] for each in keys]
