import numpy as np
import pandas as pd
import pytest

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
