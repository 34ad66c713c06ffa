import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from truth import (
    edge_set,
    equivalent_dags,
    everything,
    is_cpdag,
    marks,
    network,
    pairs,
    quietly,
    random_dag,
    sample,
    seeds,
)

import causal_pc_ext as cpx
from causal_pc_ext.ci.categorical.score import _regret
from causal_pc_ext.ci.score import local_score
from causal_pc_ext.refine import sampling


def refined(data, **options):
    with quietly():
        return cpx.discover(data, refine=True, **options)


def total_shd(learn, truths):
    with quietly():
        return sum(cpx.shd(learn(truth.data), truth) for truth in truths)


def with_gaps(frame):
    return frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)


@given(
    seeds,
    st.sampled_from(["gaussian", "categorical", "curved_clinic", "outliers"]),
    st.sampled_from(["", "gaps", "sum"]),
)
@settings(max_examples=30)
def test_it_is_valid_and_order_free(seed, kind, flaw):
    data = cpx.simulate(9, 300, 4, kind=kind, random_state=seed).data
    if flaw == "sum" and kind == "gaussian":
        data["total"] = data.X1 + data.X2
    data = with_gaps(data) if flaw == "gaps" else data
    result, reversed_ = refined(data), refined(data.iloc[:, ::-1])
    assert is_cpdag(marks(result))
    assert everything(result) == everything(reversed_)


@given(seeds, st.sampled_from([("gaussian", "pearson"), ("categorical", "gsq"), ("mixed", "mixed_linear")]))
@settings(max_examples=15)
def test_equivalent_dags_score_alike(seed, case):
    test = cpx.mpc(cpx.simulate(5, 5000, kind=case[0]).data, 0.01, case[1], max_k=0).test.problem.test
    score, dags = (
        test.score(None, np.zeros(5, dtype=bool)),
        equivalent_dags(random_dag(5, 0.6, np.random.default_rng(seed))),
    )
    totals = [
        sum(local_score(score, child, np.flatnonzero(dag[:, child])) for child in range(5)) for dag in dags
    ]
    assert np.ptp(totals) < 1e-6


def test_regret_is_near_the_exact_sum_for_two_cells():
    heads = np.arange(201)
    assert _regret(2, 200) == pytest.approx(math.log(stats.binom.pmf(heads, 200, heads / 200).sum()), abs=0.1)


def test_confidence_is_near_the_posterior_over_all_orders_and_parents(monkeypatch):
    monkeypatch.setattr(sampling, "prices_of_parents", lambda *_: 2.0 * np.arange(25))
    matrix = np.array([[1, 0.5, 0.35, 0.2], [0.5, 1, 0.4, 0.25], [0.35, 0.4, 1, 0.3], [0.2, 0.25, 0.3, 1]])
    log_weights, graphs = [], []
    for order, arcs in itertools.product(
        itertools.permutations(range(4)), itertools.product([0, 1], repeat=6)
    ):
        dag = np.zeros((4, 4), dtype=bool)
        dag[tuple(np.transpose(list(itertools.combinations(order, 2))))] = arcs
        left = [
            np.linalg.inv(matrix[np.ix_(f, f)])[0, 0]
            for v in range(4)
            for f in [[v, *np.flatnonzero(dag[:, v])]]
        ]
        log_weights.append((148 * np.log(left).sum() - (math.log(148) + 2) * dag.sum()) / 2)
        graphs.append(dag | dag.T)
    exact = np.tensordot(special.softmax(log_weights), graphs, 1)
    sampled = np.mean(
        [refined(cpx.Correlation(matrix, 150), random_state=seed).confidence for seed in range(30)], axis=0
    )
    assert np.count_nonzero((exact > 0.1) & (exact < 0.9)) >= 4
    assert np.nanmax(np.abs(sampled - exact)) < 0.12


def test_confidence_is_calibrated():
    truths, above = [cpx.simulate(30, 300, random_state=seed) for seed in range(100)], np.triu_indices(30, 1)
    stated = np.concatenate([refined(truth.data).confidence.to_numpy()[above] for truth in truths])
    true = np.concatenate([(truth.dag | truth.dag.T).to_numpy()[above] for truth in truths])
    for low, high in itertools.pairwise([-1, 0.1, 0.5, 0.9, 1]):
        chosen = (low < stated) & (stated <= high)
        assert true[chosen].mean() == pytest.approx(stated[chosen].mean(), abs=0.1)


def test_it_leaves_the_local_optima_of_dense_graphs():
    """PC has about 160 errors in each."""
    assert total_shd(refined, [cpx.simulate(30, 2000, 12, random_state=seed) for seed in range(4)]) < 30


def test_one_weak_collider_does_not_direct_a_tree():
    assert (
        total_shd(refined, [cpx.simulate(80, 2000, 2, graph="hubs", random_state=seed) for seed in range(12)])
        < 20
    )


@pytest.mark.parametrize(
    ("kind", "n_rows", "share"),
    [("curved", 8000, 0.3), ("interactions", 8000, 0.5), ("survey", 30_000, 1), ("outliers", 1000, 0.5)],
)
def test_realistic_tables_gain(kind, n_rows, share):
    truths = [cpx.simulate(20, n_rows, kind=kind, random_state=seed) for seed in range(6)]
    assert total_shd(refined, truths) <= share * total_shd(cpx.discover, truths)


def test_with_gaps_it_has_under_half_of_the_errors_of_pc():
    truths = [cpx.simulate(30, 1000, 4, random_state=seed) for seed in range(4)]
    plain, better = (
        total_shd(lambda data, learn=learn: learn(with_gaps(data)), truths)
        for learn in (cpx.discover, refined)
    )
    assert better < plain / 2


def test_filled_cells_make_no_edges_of_their_own():
    rng = np.random.default_rng(0)
    tables = [
        np.where(
            rng.random((500, 8)) < [0.9, 0.9, 0.8, 0.8, 0, 0, 0, 0], np.nan, rng.standard_normal((500, 8))
        )
        for _ in range(15)
    ]
    assert sum(len(refined(table).edges.query("note != 'untestable'")) for table in tables) <= 1


def test_a_code_for_no_answer_is_a_gap():
    rng = np.random.default_rng(0)
    a, b, c = rng.standard_normal((3, 3000)).cumsum(axis=0)
    frame = pd.DataFrame({"a": a, "b": np.where(rng.random(3000) < 0.25, -999, b), "c": c})
    assert edge_set(refined(frame)) == pairs("a b", "b c")


def test_a_total_is_the_effect_of_its_parts():
    found = []
    for a, b, noise in np.random.default_rng(0).standard_normal((10, 3, 500)):
        result = refined(pd.DataFrame({"a": a, "b": b, "total": a + b, "y": a + b + noise}))
        found.append(result.edges[["source", "target"]].to_numpy().tolist())
    assert found.count([["a", "total"], ["b", "total"], ["total", "y"]]) >= 8


def test_an_untestable_edge_stays():
    result = refined(sample("two_row_overlap"))
    assert result.edges.query("note == 'untestable'")[["source", "target"]].to_numpy().tolist() == [
        ["a", "c"]
    ]


def test_near_copies_do_not_share_an_edge_away():
    for seed in range(10):
        cause, *noise = np.random.default_rng(seed).standard_normal((6, 300))
        result = refined(np.column_stack([cause + noise[0], *(cause + 0.03 * each for each in noise[1:])]))
        assert any("X1" in edge for edge in edge_set(result))


@pytest.mark.parametrize(
    ("n_levels", "n_rows", "n_columns"), [(2, 200, 6), (10, 200, 6), (20, 200, 6), (20, 2000, 20)]
)
def test_noise_has_next_to_no_edges_whatever_its_levels(n_levels, n_rows, n_columns):
    rng = np.random.default_rng(0)
    tables = [rng.integers(n_levels, size=(n_rows, n_columns)) for _ in range(20)]
    assert sum(len(refined(table, types="nominal").edges) for table in tables) <= (1 if n_levels == 2 else 0)


def test_mostly_zero_columns_that_meet_by_chance_get_no_edge():
    assert refined(sample("sparse_counts")).edges.empty


def test_labels_are_scored_by_their_table_beside_numbers_too():
    rng = np.random.default_rng(0)
    a, b = rng.choice(3, (2, 3000), p=[0.5, 0.3, 0.2])
    c, d = ((a + sign * b + (rng.random(3000) < 0.2)) % 3 for sign in (1, -1))
    frame = (
        pd.DataFrame({"a": a, "b": b, "c": c, "d": d}).astype("category").assign(x=rng.standard_normal(3000))
    )
    assert edge_set(refined(frame)) == pairs("a c", "b c", "a d", "b d")


@pytest.mark.parametrize("labels", ["abc", "a"])
def test_a_network_with_too_many_levels_for_its_rows_keeps_the_graph_of_pc(labels):
    rng = np.random.default_rng(0)
    a, b = rng.integers(30, size=(2, 3000))
    frame = pd.DataFrame({"a": a, "b": b, "c": (a + b) // 2 + rng.integers(2, size=3000)})
    frame = frame.astype(dict.fromkeys(labels, "category"))
    with pytest.warns(cpx.DataWarning, match="left PC's graph as it is"):
        assert edge_set(cpx.discover(frame, refine=True)) == pairs("a c", "b c")


def test_changes_are_on_record_with_their_gain():
    data = cpx.simulate(30, 1000, 4).data
    plain, result = cpx.discover(data), refined(data)
    assert set(result.changes.refinement) == {"added", "removed", "turned"}
    assert len(result.changes) == cpx.shd(plain, result)
    assert (result.changes.gain > 0).mean() > 0.9
    for source, target, action, gain in result.changes.itertuples(index=False):
        assert f"Refinement {action}" in str(result.explain(source, target))
        assert f"{gain:.1f}" in str(result.explain(source, target))
        assert f"in {result.confidence.loc[source, target]:.0%} of the graphs" in str(
            result.explain(source, target)
        )
    assert set(result.edges.refinement) == {"added", "turned", ""}
    assert result.edges.probability.min() > 0.5
    assert cpx.shd(cpx.mpc(data, refine=True), result) == 0


def test_exact_correlations_give_the_true_class_in_a_dense_graph():
    truth = cpx.simulate(15, 5, 5)
    mixing = np.linalg.inv(np.eye(15) - truth.weights.to_numpy())
    spread = np.linalg.norm(mixing, axis=0)
    exact = cpx.Correlation(mixing.T @ mixing / np.outer(spread, spread), 50_000)
    assert cpx.shd(cpx.discover(exact, refine=True), truth) == 0 < cpx.shd(cpx.discover(exact), truth)


def test_it_works_with_vines_ranks_and_bootstrap():
    truth = cpx.simulate(12, 800, 4, kind="copula")
    plain = cpx.shd(cpx.vine_pc(truth.data), truth)
    assert cpx.shd(cpx.vine_pc(truth.data, refine=True), truth) < plain
    assert cpx.shd(cpx.bootstrap(truth.data, 0.01, "spearman", n_resamples=10, refine=True), truth) < plain


@pytest.mark.parametrize(("name", "most"), [("alarm", 3), ("insurance", 10)])
def test_public_networks(name, most):
    frame, truth = network(name)
    assert cpx.shd(cpx.discover(frame, refine=True), truth) <= most


def test_a_test_with_no_score_is_refused():
    with pytest.raises(ValueError, match="'distance' has none"):
        cpx.discover(sample("chain"), 0.01, "distance", refine=True)


@pytest.mark.parametrize("test", ["kendall", "spearman"])
def test_rank_tests_are_scored_on_a_matrix_that_data_could_have(test):
    assert len(refined(np.random.default_rng(0).standard_normal((20, 100)), indep_test=test).edges) <= 3


def test_a_label_leaves_its_dummies_independent():
    label = pd.Series(np.random.default_rng(0).choice(list("abcd"), 1000))
    frame = pd.get_dummies(label).assign(label=label).join(cpx.simulate(4, 1000, 0).data)
    assert edge_set(refined(frame)) == pairs("label a", "label b", "label c", "label d")


def test_a_variable_with_more_parents_than_the_limit_keeps_them():
    items = np.random.default_rng(0).standard_normal((3000, 27))
    with pytest.warns(cpx.DataWarning, match="'X28' has over 24 parents"):
        result = cpx.discover(
            np.column_stack([items, items.sum(axis=1) + np.arange(3000) % 2]), 1e-4, refine=True
        )
    assert result.adjacency.X28.sum() == 27
