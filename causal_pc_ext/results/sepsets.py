"""The separating sets of all pairs at once."""

import itertools

import numpy as np

from ..graph.marks import MarkedGraph
from ..graph.pdag import undirected
from ..plugin.graphs import CausalGraph, to_causal_graph
from ..plugin.registry import PluginTest
from ..search.levels import NOT_SEPARATED
from .record import Record


def causal_graph(record: Record, graph: MarkedGraph) -> CausalGraph:
    """As `pc` returns it."""
    nodes, test = record.nodes, PluginTest.of(record.problem, record.skeleton.repairs)
    return to_causal_graph(
        nodes.column_names, graph.renumbered(nodes.column_of), _sepset(record, graph), test
    )


def _sepset(record: Record, graph: MarkedGraph) -> np.ndarray:
    """causal-learn's `sepset`: `None` for an edge, else a list that holds the separating set."""
    column_of, skeleton, adjacent = (
        record.nodes.column_of,
        record.skeleton,
        undirected(graph.n_nodes, graph.edges),
    )
    table = np.empty(adjacent.shape, dtype=object)
    table.fill([()])  # one list for all: p² of them would take longer than the search
    recorded = np.flatnonzero(skeleton.set_size > 0)
    members, sizes = column_of[skeleton.sets[recorded]].tolist(), skeleton.set_size[recorded].tolist()
    a, b = column_of[skeleton.pairs[recorded]].T
    table[a, b] = table[b, a] = np.fromiter(
        ([tuple(s[:k])] for s, k in zip(members, sizes, strict=True)), object, len(sizes)
    )
    unseparated = skeleton.pairs[skeleton.set_size == NOT_SEPARATED]
    others = unseparated[~adjacent[tuple(unseparated.T)]].tolist()
    for x, y in [*itertools.product(record.nodes.original_of, range(len(table))), *others]:
        given = record.separating_set(x, y)
        # A pair that only knowledge removed gets all its neighbours, so that no rule makes it a collider.
        columns = column_of[adjacent[x] & adjacent[y] if given is None else given]
        table[column_of[x], column_of[y]] = table[column_of[y], column_of[x]] = [
            tuple(sorted(columns.tolist()))
        ]
    table[column_of[graph.edges], column_of[graph.edges[:, ::-1]]] = None
    np.fill_diagonal(table, None)
    return table
