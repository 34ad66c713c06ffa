"""What to adjust for, to estimate the total effect of x on y."""

from collections import Counter
from itertools import islice
from typing import NamedTuple

import numpy as np
lazy import networkx as nx

from ..errors import DataError
from .ancestral import Mag
from .extension import extension_order
from .marks import ARROW
from .members import count_dags, refinements, undirected_parts
from .pag import is_visible
from .zhang import Draft

NO_EFFECT, NOT_IDENTIFIED = "no effect", "not identified"
_MOST_WAYS = 1024


class Possibility(NamedTuple):
    adjust_for: tuple[int, ...] | str  # or one of the two verdicts
    share: float  # of the DAGs


def possibilities_in_class(arcs: np.ndarray, x: int, y: int) -> list[Possibility]:
    """Once the edges by which x could reach y are directed, all DAGs have the same optimal set (Witte et al. 2020)."""
    # Only possible ancestors matter to the sets. Each undirected part is among them whole, so the shares hold too.
    whole = _digraph(arcs)
    if not nx.has_path(whole, x, y):
        return [Possibility(NO_EFFECT, 1.0)]
    nodes, leading = (
        np.array(sorted(nx.ancestors(whole, y) | {y})),
        nx.ancestors(nx.restricted_view(whole, [x], []), y),
    )
    arcs, (x, y) = arcs[np.ix_(nodes, nodes)], nodes.searchsorted((x, y)).tolist()
    firsts = np.flatnonzero(arcs[x] & np.isin(nodes, [*leading, nodes[y]]))
    ways = refinements(arcs, np.column_stack((np.full(len(firsts), x), firsts)))
    label, counts = undirected_parts(arcs), Counter[tuple[int, ...] | str]()
    own_part = np.ix_(label == label[x], label == label[x])
    for way in islice(ways, _MOST_WAYS):
        place = extension_order(way)
        members = _optimal_set(_digraph(way & (place[:, None] < place)), x, y)
        counts[NO_EFFECT if members is None else tuple(nodes[sorted(members)].tolist())] += count_dags(
            way[own_part]
        )
    if next(ways, None) is not None:
        raise DataError(
            f"The exposure's undirected edges can be directed in over {_MOST_WAYS:,} ways. "
            "Add knowledge that directs some."
        )
    return [Possibility(members, count / counts.total()) for members, count in counts.most_common()]


def _optimal_set(dag: nx.DiGraph, x: int, y: int) -> set[int] | None:
    """The parents of the nodes on causal paths, but for those nodes and x (Henckel, Perković and Maathuis 2022)."""
    on_paths = nx.descendants(dag, x) & (nx.ancestors(dag, y) | {y})
    return {parent for node in on_paths for parent in dag.pred[node]} - on_paths - {x} if on_paths else None


def possibility_in_pag(pag: Draft, mag: Mag, x: int, y: int) -> Possibility:
    """By the generalised adjustment criterion (Perković et al. 2018)."""
    steps = nx.DiGraph((a, b) for a, marks in enumerate(pag.at) for b, mark in marks.items() if mark != ARROW)
    steps.add_nodes_from((x, y))
    on_paths = nx.descendants(steps, x) & (nx.ancestors(nx.restricted_view(steps, [x], []), y) | {y})
    if not on_paths:
        return Possibility(NO_EFFECT, 1.0)
    firsts = on_paths.intersection(steps[x])
    if not all(is_visible(pag, x, first) for first in firsts):
        return Possibility(NOT_IDENTIFIED, 1.0)
    affected = {node for layer in nx.bfs_layers(steps, on_paths) for node in layer}
    members = (nx.ancestors(steps, x) | nx.ancestors(steps, y)) - affected - {x}
    dag = _digraph(mag.with_hidden_causes())
    if not nx.is_d_separator(nx.restricted_view(dag, [], [(x, first) for first in firsts]), x, y, members):
        return Possibility(NOT_IDENTIFIED, 1.0)
    for member in sorted(members):  # one that says nothing more of y only costs precision
        if nx.is_d_separator(dag, member, y, members - {member} | {x}):
            members.remove(member)
    return Possibility(tuple(sorted(members)), 1.0)


def _digraph(arcs: np.ndarray) -> nx.DiGraph:
    graph = nx.empty_graph(len(arcs), nx.DiGraph)
    graph.add_edges_from(np.argwhere(arcs).tolist())
    return graph
