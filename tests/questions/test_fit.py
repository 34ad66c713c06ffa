"""`check`, and the strengths of edges."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from statsmodels.stats.multitest import multipletests
from truth import quietly, sample, seeds
from truth_hidden import by_oracle, oracle_of, random_confounded

import causal_pc_ext as cpx


@given(seeds)
@settings(max_examples=30)
def test_each_pair_with_no_edge_gets_an_independence_that_holds(seed):
    rng = np.random.default_rng(seed)
    dag, observed = random_confounded(8, rng, "z>u z>v u>y v>x x=u y=v" * (seed % 2))
    result, frame = (
        by_oracle(dag, observed, seed),
        pd.DataFrame(rng.standard_normal((30, 8)), columns=observed),
    )
    apart = {frozenset(pair) for pair in itertools.combinations(observed, 2) if not result.marks.loc[pair]}
    with quietly():
        tables = [cpx.check(graph, frame, 0.01, oracle_of(dag, observed)) for graph in (dag, result.marks)]
    for table in (result.check(), *tables):
        assert set(map(frozenset, zip(table.x, table.y, strict=True))) == apart
        assert all(nx.is_d_separator(dag, row.x, row.y, set(row.given)) for row in table.itertuples())
        assert not table.violated.any()


@pytest.mark.parametrize("kind", ["gaussian", "categorical"])
def test_a_true_graph_passes_and_one_with_a_strong_edge_cut_fails(kind):
    n_rejected = 0
    for seed in range(40):
        truth = cpx.simulate(10, 1000, 2.5, kind=kind, random_state=seed)
        n_rejected += cpx.check(truth.dag, truth.data).violated.any()
        edges = cpx.discover(truth.data).edges
        a, b = edges.loc[edges.strength.abs().idxmax(), ["source", "target"]]
        cut = truth.dag.copy()
        cut.loc[a, b] = cut.loc[b, a] = False
        table = cpx.check(cut, truth.data)
        assert {a, b} in [{row.x, row.y} for row in table[table.violated].itertuples()]
    assert n_rejected <= 2


def test_the_worst_come_first_and_the_correction_is_holms():
    table = cpx.discover(cpx.simulate(15, 200, 5).data).check()
    assert table.p_value.is_monotonic_increasing
    assert np.allclose(table.adjusted_p, multipletests(table.p_value, method="holm")[1])
    assert 0 < table.violated.sum() < (table.p_value < 0.01).sum()


def test_a_drawn_graph_and_its_mistakes():
    frame = sample("chain").assign(id=[f"row {number}" for number in range(200)])
    with pytest.warns(cpx.DataWarning, match="graph has no 'id'"):
        [row] = cpx.check([("a", "b"), ("c", "b")], frame).itertuples()
    assert (row.given, row.violated) == ((), True)
    assert row.strength == pytest.approx(frame.a.corr(frame.c), abs=0.02)
    for graph, message in (
        ([("a", "b"), ("b", "C")], "Unknown variable in the graph, 'C'"),
        ([("a", "b"), ("b", "c"), ("c", "a")], "directed cycle"),
    ):
        with pytest.raises(cpx.DataError, match=message):
            cpx.check(graph, sample("chain"))
    with pytest.raises(ValueError, match="takes no refine"):
        cpx.check([("a", "b")], frame, refine=True)


def test_a_copy_stands_for_its_original():
    frame = sample("chain").assign(twin=lambda table: 2 * table.b)
    with quietly():
        assert not cpx.check([("a", "b"), ("b", "twin"), ("twin", "c")], frame).violated.any()
        assert cpx.check([("a", "b"), ("twin", "c")], frame).violated.any()


def test_strength_is_the_partial_correlation_given_the_other_parents():
    truth = cpx.simulate(12, 5000, 3, random_state=2)
    for data in (truth.data, np.exp(truth.data / 3), cpx.Correlation(truth.data.corr(), 5000)):
        result = cpx.discover(data)
        arrows = result.edges.query("directed")
        assert len(arrows) > 5
        for row in arrows.itertuples():
            if not (result.adjacency[row.target] & result.adjacency.loc[row.target]).any():
                others = [name for name in arrows.source[arrows.target == row.target] if name != row.source]
                inverse = np.linalg.inv(truth.data[[row.source, row.target, *others]].corr())
                assert row.strength == pytest.approx(
                    -inverse[0, 1] / np.sqrt(inverse[0, 0] * inverse[1, 1]), abs=0.01
                )


def test_strength_has_a_sign_only_where_that_means_something():
    rng = np.random.default_rng(0)
    z, *errors = rng.standard_normal((6, 3000))
    label = rng.choice(list("abc"), 3000)
    frame = pd.DataFrame(
        {"z": z, "u": z**2 + errors[0], "label": label, "by_label": (label == "b") + errors[1]}
    )
    frame = frame.assign(flag=z + errors[2] < 0, word=np.where(z + errors[3] < 0, "left", "right"))
    edges = cpx.discover(frame, 0.001).edges
    found = {frozenset((row.source, row.target)): (row.strength, row.signed) for row in edges.itertuples()}
    of = {name: found[frozenset((name, "z"))] for name in ("u", "flag", "word")}
    assert of["u"][0] > 0.6
    assert of["flag"][0] == pytest.approx(-of["word"][0], abs=0.05)
    assert [of[name][1] for name in of] == [False, True, False]
    assert found[frozenset(("label", "by_label"))] == (pytest.approx(np.sqrt(2 / 11), abs=0.04), False)


def test_two_rows_with_rare_levels_make_no_strength():
    frame = pd.DataFrame(np.random.default_rng(0).choice(list("abc"), (600, 2)), columns=["x", "y"])
    frame.iloc[:2] = "z"
    assert cpx.discover(frame, knowledge=cpx.Knowledge(required=[("x", "y")])).edges.strength[0] < 0.2


def test_a_complete_graph_implies_nothing():
    table = cpx.check([("a", "b"), ("b", "c"), ("a", "c")], sample("chain"))
    assert table.empty
    assert not table.violated.any()


def test_an_interaction_is_no_missing_edge():
    a, b, *errors = np.random.default_rng(0).standard_normal((4, 1000))
    frame = pd.DataFrame({"a": a, "b": b, "x": a + a * b + errors[0], "y": b + a * b + errors[1]})
    arrows = list(itertools.product("ab", "xy"))
    assert not cpx.check(arrows, frame).violated.any()
    assert cpx.check(arrows, frame.assign(y=frame.y + 0.3 * frame.x)).violated.any()


def test_a_hidden_variable_may_be_numbered_like_an_unused_column():
    frame = sample("chain").set_axis(["a", "b", "item_11"], axis=1)
    with pytest.warns(cpx.DataWarning) as caught:
        cpx.check([("item_10", "a"), ("item_10", "b")], frame)
    assert "'item_10', so the graph is checked with those as hidden" in str(caught[0].message)
