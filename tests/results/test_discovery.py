import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from truth import quietly

import causal_pc_ext as cpx


@pytest.fixture
def result():
    rain, tap, noise, slip = np.random.default_rng(0).standard_normal((4, 500))
    wet = rain + tap + noise
    return cpx.discover(pd.DataFrame({"slip": wet + slip, "wet": wet, "rain": rain, "tap": tap}))


def test_edges_and_adjacency(result):
    assert result.edges[["source", "target", "directed"]].to_numpy().tolist() == [
        ["wet", "slip", True],
        ["rain", "wet", True],
        ["tap", "wet", True],
    ]
    assert result.adjacency.loc["rain", "wet"]
    assert not result.adjacency.loc["wet", "rain"]


def test_explain(result):
    assert "collider" in str(result.explain("wet", "rain"))
    assert "rule 1" in str(result.explain("wet", "slip"))
    assert "Independent given {wet}" in str(result.explain("slip", "tap"))
    with pytest.raises(cpx.DataError, match="nearest is 'rain'"):
        result.explain("Rain", "wet")


def test_p_values_are_those_of_explain(result):
    for a, b in [("rain", "tap"), ("slip", "tap"), ("wet", "rain")]:
        assert result.p_values.loc[a, b] == pytest.approx(result.explain(a, b).p_value)


def test_repr(result):
    assert "3 edges (3 directed) among 4 variables" in repr(result)
    assert "rain → wet" in repr(result)


def test_shd_refuses_what_it_cannot_match(result):
    with pytest.raises(cpx.DataError, match="Only one of the graphs has 'hose', 'tap'"):
        cpx.shd(result, result.adjacency.rename(index={"tap": "hose"}, columns={"tap": "hose"}))
    with pytest.raises(cpx.DataError, match="pass cg"):
        cpx.shd(result, result.to_causal_graph().G.graph)


@pytest.mark.parametrize(
    "options",
    [{}, {"refine": True}, {"knowledge": cpx.Knowledge([["X1", "X2", "X3"], ["X4"]], forbid_within=True)}],
)
def test_sepsets_are_those_of_explain(options):
    frame = cpx.simulate(12, 300, 4).data.assign(twice=lambda frame: 2 * frame.X5, flat=1.0)
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.05)
    with quietly():
        result = cpx.discover(frame, **options)
    explained = [result.explain(a, b) for a, b in itertools.combinations(result.names, 2)]
    expected = [why for why in explained if why.edge is None and why.separating_set is not None]
    assert result.sepsets[["x", "y", "separating_set", "rows"]].to_numpy().tolist() == [
        [why.a, why.b, why.separating_set, len(frame[[why.a, why.b, *why.separating_set]].dropna())]
        for why in expected
    ]
    assert np.allclose(
        result.sepsets.p_value,
        [why.p_value if why.p_value > 0.01 else np.nan for why in expected],
        equal_nan=True,
    )


def test_shd_takes_a_table_of_edges():
    truth = cpx.simulate(12, 500, 1.5)
    result = cpx.discover(truth.data)
    assert (result.adjacency | result.adjacency.T).sum().min() == 0  # so the table leaves a variable out
    assert not result.edges.directed.all()
    assert cpx.shd(result.edges, truth) == cpx.shd(truth, result.edges) == cpx.shd(result, truth)
    assert cpx.shd(result.edges, result.edges[2:]) == 2
    two = pd.DataFrame({"Effect": ["b", "b"], "Cause": ["a", "c"]})
    assert cpx.shd(two, nx.DiGraph([("a", "b"), ("c", "b")])) == 0
    for other, message in ((truth, "Only one of the graphs has 'a'"), (np.eye(3), "matched by name")):
        with pytest.raises(cpx.DataError, match=message):
            cpx.shd(two, other)


def test_a_matrix_whose_rows_are_only_numbered_keeps_its_names():
    truth = cpx.simulate(6, 10).cpdag
    assert cpx.shd(truth, truth.iloc[::-1, ::-1].reset_index(drop=True)) == 0
    assert cpx.cpdag(pd.DataFrame([("a", "b"), ("b", "c")])).sum().tolist() == [1, 2, 1]
