"""Groups of columns that separate one another from their effect."""

import numpy as np
import pandas as pd
import pytest
from truth import edge_set, everything, is_cpdag, marks, oracle, pairs, quietly, sample

import causal_pc_ext as cpx


def neighbours(result, name):
    return {other for pair in edge_set(result) if name in pair for other in pair} - {name}


@pytest.mark.parametrize(
    ("name", "effect", "causes"),
    [
        ("country_region", "y", {"region"}),
        ("logical_or", "xray", {"either"}),
        ("one_hot", "y", {"k0", "k1", "k2"}),
        ("near_copies", "y", {"x0", "x1", "x2", "x3"}),
    ],
)
def test_the_effect_keeps_an_edge_that_plain_pc_loses(name, effect, causes):
    frame = sample(name)
    with quietly():
        result, reversed_ = cpx.discover(frame), cpx.discover(frame.iloc[:, ::-1])
        assert not neighbours(cpx.discover(frame, skeleton="exhaustive"), effect)
    [cause] = neighbours(result, effect)
    assert cause in causes
    assert "mutual alibi" in str(result.explain(cause, effect))
    assert result.explain(cause, effect).separating_set is None
    assert list(result.edges.note).count("restored") == 1
    assert is_cpdag(marks(result))
    assert everything(result) == everything(reversed_)


def test_a_forbidden_edge_is_not_restored():
    knowledge = cpx.Knowledge(forbidden=[("x3", "y"), ("y", "x3")])
    assert "x3" not in neighbours(cpx.discover(sample("near_copies"), knowledge=knowledge), "y")


def test_near_copies_get_no_edge_to_what_a_third_column_separates_from_them():
    for seed in range(10):
        x, jitter, first, second = np.random.default_rng(seed).standard_normal((4, 500))
        frame = pd.DataFrame({"x": x, "z": x + 0.05 * jitter, "m": x + first, "y": x + first + second})
        result = cpx.discover(frame, 1e-4)
        assert neighbours(result, "y") == {"m"}
        assert len(edge_set(result) & pairs("x m", "z m")) == 1


def test_a_determined_category_gets_no_edge_to_the_effects_of_its_source():
    frame, rng = sample("country_region"), np.random.default_rng(0)
    codes = pd.factorize(frame.country)[0]
    frame["w"] = rng.standard_normal(codes.max() + 1)[codes] + rng.standard_normal(len(frame))
    assert edge_set(cpx.discover(frame)) == pairs("country region", "region y", "country w")


@pytest.mark.parametrize("test", ["pearson", "spearman", "mixed", "mv_fisherz"])
def test_every_test_gets_its_edge_back(test):
    assert len(neighbours(cpx.discover(sample("near_copies"), 0.01, test), "y")) == 1


def test_a_band_can_be_the_cause():
    assert edge_set(cpx.discover(sample("age_band"))) == pairs("age band", "band y")


def test_a_restored_edge_keeps_its_collider():
    frame, rng = sample("country_region"), np.random.default_rng(0)
    frame["w"] = rng.standard_normal(len(frame))
    frame["y"] = pd.cut(frame.y + frame.w, 3, labels=list("lmh")).astype(str)
    edges = cpx.discover(frame.assign(w=frame.w > 0)).edges
    assert sorted(edges.source[edges.directed & (edges.target == "y")]) == ["region", "w"]


def test_an_oracle_gets_no_edge_restored_at_a_hub():
    dag = np.zeros((28, 28), dtype=bool)
    dag[[7, 2, 2, 2, 2, 2, 4, 4, 6, 6, 0, 5], [3, 6, 0, 5, 3, 1, 6, 0, 3, 1, 5, 3]] = dag[3, 8:] = True
    found = marks(cpx.discover(np.zeros((10, 28)), 0.01, oracle(dag)))
    assert np.array_equal(found | found.T, dag | dag.T)


def test_a_hub_gets_its_edge_back():
    frame = sample("near_copies")
    effects = frame[["y"]].to_numpy() + 2 * np.random.default_rng(0).standard_normal((len(frame), 20))
    result = cpx.discover(frame.join(pd.DataFrame(effects).add_prefix("e")), 0.001)
    assert len(neighbours(result, "y") & {"x0", "x1", "x2", "x3"}) == 1


def test_a_label_beside_its_dummies_keeps_its_effect():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        level, noise = rng.integers(4, size=1000), rng.standard_normal(1000)
        frame = pd.DataFrame(level[:, None] == np.arange(4)).assign(label=np.array(list("abcd"))[level])
        with quietly():
            assert neighbours(cpx.discover(frame.assign(y=0.6 * (level == 0) + noise)), "y") & {0, "label"}
