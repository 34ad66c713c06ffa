"""The separating sets of all pairs at once."""

from typing import Any

import numpy as np
import pandas as pd

from ..graph.marks import MarkedGraph
from ..graph.pdag import true_pairs, undirected
from ..graph.triples import unshielded_triples
from ..plugin.sepset import sepset_table
from ..search.levels import NOT_SEPARATED
from ..search.skeleton import UNASKED
from .record import Record
from .rows import SharedRows
lazy from ..plugin.graphs import CausalGraph, to_causal_graph
lazy from ..plugin.test import PluginTest


def causal_graph(record: Record, graph: MarkedGraph) -> CausalGraph:
    """As `pc` returns it."""
    nodes, test = record.nodes, PluginTest.of(record.problem, record.skeleton.repairs, record.plan.max_k)
    cg = to_causal_graph(nodes.column_names, graph.renumbered(nodes.column_of), _sepset(record, graph), test)
    cg.G.set_pag(record.plan.hidden)
    return cg


def _sepset(record: Record, graph: MarkedGraph) -> np.ndarray:
    column_of, adjacent = record.nodes.column_of, undirected(graph.n_nodes, graph.edges)
    pairs, sets = _not_empty(record, graph, column_of)
    # A pair that only knowledge removed gets its shared neighbours, so that no rule makes one of them a collider.
    for position in [position for position, given in enumerate(sets) if given is None]:
        x, y = pairs[position]
        sets[position] = tuple(sorted(column_of[adjacent[x] & adjacent[y]].tolist()))
    return sepset_table(graph.renumbered(column_of), column_of[pairs], sets)


def sepset_frame(record: Record, graph: MarkedGraph, shared_rows: SharedRows) -> pd.DataFrame:
    nodes, skeleton = record.nodes, record.skeleton
    listed, listed_sets = _not_empty(record, graph, np.arange(len(nodes)))
    entry = np.full((len(nodes),) * 2, len(listed))  # each pair's place in `sets`
    entry[listed, listed[:, ::-1]] = np.arange(len(listed))[:, None]
    sets = [*listed_sets, ()]
    is_separated = np.array([given is not None for given in sets])[entry] & ~undirected(
        len(nodes), graph.edges
    )
    is_separated[: skeleton.n_nodes, : skeleton.n_nodes] &= skeleton.row_of != UNASKED
    x, y = nodes.node_of[true_pairs(nodes.to_columns(is_separated))].T

    members = np.full((len(sets), max(len(given or ()) for given in sets)), -1)
    for padded, given in zip(members, sets, strict=True):
        padded[: len(given or ())] = given or ()
    names, named_sets = (
        np.fromiter(each, object) for each in (nodes.names, (nodes.named(given or ()) for given in sets))
    )
    p_values = np.exp(record.log_p[x, y])
    columns = {
        "x": names[x],
        "y": names[y],
        "separating_set": named_sets[entry[x, y]],
        "p_value": np.where(p_values > record.plan.alpha, p_values, np.nan),
        "rows": shared_rows(np.column_stack((x, y, members[entry[x, y]]))),
    }
    return pd.DataFrame(columns).infer_objects()


def _not_empty(record: Record, graph: MarkedGraph, label_of: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """The pairs with no edge whose set may have members, and the labels of those; None if nothing separates them."""
    skeleton, adjacent = record.skeleton, undirected(graph.n_nodes, graph.edges)
    recorded = np.flatnonzero(skeleton.set_size > 0)
    members, sizes = label_of[skeleton.sets[recorded]].tolist(), skeleton.set_size[recorded].tolist()
    sets: list[Any] = [tuple(padded[:size]) for padded, size in zip(members, sizes, strict=True)]

    others = [skeleton.pairs[skeleton.set_size == NOT_SEPARATED]]
    others += [
        np.column_stack((np.arange(aside), np.full(aside, aside)))
        for aside in range(skeleton.n_nodes, graph.n_nodes)
    ]
    if record.plan.constraints is not None:
        ends = unshielded_triples(skeleton.graph)[:, :2]
        others.append(ends[skeleton.row_of[ends[:, 0], ends[:, 1]] == UNASKED])
    pairs = np.concatenate(others)
    pairs = pairs[~adjacent[pairs[:, 0], pairs[:, 1]]]
    for x, y in pairs.tolist():
        given = record.separating_set(x, y)
        sets.append(None if given is None else tuple(sorted(label_of[given].tolist())))
    return np.concatenate((skeleton.pairs[recorded], pairs)), sets
