"""What to adjust for, to estimate the total effect of x on y."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
lazy import networkx as nx

from ..errors import DataError
from .ancestral import Mag
from .extension import dag_within
from .marks import ARROW
from .members import count_dags, refinements, undirected_parts
from .pag import is_visible
from .zhang import Draft

NO_EFFECT, NOT_IDENTIFIED = "no effect", "not identified"
_MOST_WAYS = 1024


class Possibility(NamedTuple):
    adjust_for: tuple[int, ...] | str  # or one of the two verdicts
    share: float  # of the DAGs


def possibilities_in_class(arcs: np.ndarray, x: int, y: int, costly: Sequence[int] = ()) -> list[Possibility]:
    """Once the edges by which x could reach y are directed, all DAGs have the same optimal set (Witte et al. 2020).

    The `costly` nodes are left out of that set where they only add precision.
    """
    # Only possible ancestors matter to the sets. Each undirected part is among them whole, so the shares hold too.
    whole = _digraph(arcs)
    if not nx.has_path(whole, x, y):
        return [Possibility(NO_EFFECT, 1.0)]
    nodes, leading = (
        np.array(sorted(nx.ancestors(whole, y) | {y})),
        nx.ancestors(nx.restricted_view(whole, [x], []), y),
    )
    arcs, (x, y) = arcs[np.ix_(nodes, nodes)], nodes.searchsorted((x, y)).tolist()
    costly = nodes.searchsorted([node for node in costly if node in nodes]).tolist()
    firsts = np.flatnonzero(arcs[x] & np.isin(nodes, [*leading, nodes[y]]))
    ways = refinements(arcs, np.column_stack((np.full(len(firsts), x), firsts)))
    label, counts = undirected_parts(arcs), Counter[tuple[int, ...] | str]()
    own_part = np.ix_(label == label[x], label == label[x])
    for way in islice(ways, _MOST_WAYS):
        members = _optimal_set(_digraph(dag_within(way)), x, y, costly)
        counts[NO_EFFECT if members is None else tuple(nodes[sorted(members)].tolist())] += count_dags(
            way[own_part]
        )
    if next(ways, None) is not None:
        raise DataError(
            f"The exposure's undirected edges can be directed in over {_MOST_WAYS:,} ways. "
            "Add knowledge that directs some."
        )
    return [Possibility(members, count / counts.total()) for members, count in counts.most_common()]


def _optimal_set(dag: nx.DiGraph, x: int, y: int, costly: Sequence[int]) -> set[int] | None:
    """The parents of the nodes on causal paths, but for those nodes and x (Henckel, Perković and Maathuis 2022)."""
    on_paths = nx.descendants(dag, x) & (nx.ancestors(dag, y) | {y})
    members = {parent for node in on_paths for parent in dag.pred[node]} - on_paths - {x}
    return _valid_set(dag, x, y, on_paths, members, costly) if on_paths else None


def _valid_set(
    dag: nx.DiGraph, x: int, y: int, on_paths: set[int], members: set[int], costly: Sequence[int]
) -> set[int] | None:
    """The members, less the costly ones that are not needed, or None if they leave a back door open."""
    back_doors = nx.restricted_view(dag, [], [(x, node) for node in on_paths])
    if not nx.is_d_separator(back_doors, x, y, members):
        return None
    for node in costly:
        if node in members and nx.is_d_separator(back_doors, x, y, members - {node}):
            members = members - {node}
    return members


def possibility_in_pag(pag: Draft, mag: Mag, x: int, y: int, costly: Sequence[int] = ()) -> Possibility:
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
    candidates = (nx.ancestors(steps, x) | nx.ancestors(steps, y)) - affected - {x}
    dag = _digraph(mag.with_hidden_causes())
    if (members := _valid_set(dag, x, y, firsts, candidates, costly)) is None:
        return Possibility(NOT_IDENTIFIED, 1.0)
    for member in sorted(members):  # one that says nothing more of y only costs precision
        if nx.is_d_separator(dag, member, y, members - {member} | {x}):
            members.remove(member)
    return Possibility(tuple(sorted(members)), 1.0)


def _digraph(arcs: np.ndarray) -> nx.DiGraph:
    return nx.from_numpy_array(arcs, create_using=nx.DiGraph, edge_attr=None)
