import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from truth import random_dag, seeds, true_cpdag

import causal_pc_ext as cpx
from causal_pc_ext.graph.blocks import edge_blocks
from causal_pc_ext.graph.pdag import pdag


@given(seeds)
def test_cpdag_is_the_union_of_the_class(seed):
    dag = random_dag(8, 0.35, np.random.default_rng(seed))
    assert np.array_equal(cpx.cpdag(dag), true_cpdag(dag))


def test_cpdag_refuses_a_cycle():
    with pytest.raises(cpx.DataError, match="cycle"):
        cpx.cpdag(np.roll(np.eye(3), 1, axis=0))


@given(seeds)
def test_blocks_are_the_biconnected_components(seed):
    graph = pdag(random_dag(25, 0.1, np.random.default_rng(seed)))
    labels = edge_blocks(graph.lists, graph.edges)
    ours = {frozenset(graph.edges[labels == label].ravel().tolist()) for label in labels}
    assert ours == set(map(frozenset, nx.biconnected_components(nx.Graph(graph.edges.tolist()))))
