import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from truth import equivalent_dags, everything, is_cpdag, marks, network, quietly, random_dag, sample, seeds

import causal_pc_ext as cpx
from causal_pc_ext.ci.categorical.score import _regret
from causal_pc_ext.ci.score import local_score
from causal_pc_ext.refine.scores import score_of

kinds = st.sampled_from(["gaussian", "categorical", "mixed"])


@given(seeds, kinds)
@settings(max_examples=20)
def test_it_is_valid_and_order_free(seed, kind):
    data = cpx.simulate(9, 300, 4, kind=kind, random_state=seed).data
    with quietly():
        result, reversed_ = (cpx.discover(frame, refine=True) for frame in (data, data.iloc[:, ::-1]))
    assert is_cpdag(marks(result))
    assert everything(result) == everything(reversed_)


@given(seeds, kinds)
@settings(max_examples=15)
def test_equivalent_dags_score_alike(seed, kind):
    score = score_of(cpx.mpc(cpx.simulate(5, 400, kind=kind).data, max_k=0).test.problem, 0.01)
    dags = equivalent_dags(random_dag(5, 0.6, np.random.default_rng(seed)))
    totals = [
        sum(local_score(score, child, np.flatnonzero(dag[:, child])) for child in range(5)) for dag in dags
    ]
    assert np.ptp(totals) < 1e-6


def test_regret_is_near_the_exact_sum_for_two_cells():
    heads = np.arange(201)
    assert _regret(2, 200) == pytest.approx(math.log(stats.binom.pmf(heads, 200, heads / 200).sum()), abs=0.1)


def test_exact_correlations_give_the_true_class_in_a_dense_graph():
    truth = cpx.simulate(15, 5, 5)
    mixing = np.linalg.inv(np.eye(15) - truth.weights.to_numpy())
    spread = np.linalg.norm(mixing, axis=0)
    exact = cpx.Correlation(mixing.T @ mixing / np.outer(spread, spread), 50_000)
    assert cpx.shd(cpx.discover(exact, refine=True), truth) == 0 < cpx.shd(cpx.discover(exact), truth)


def test_changes_are_on_record_with_their_gain():
    data = cpx.simulate(30, 1000, 4).data
    plain, refined = cpx.discover(data), cpx.discover(data, refine=True)
    assert set(refined.changes.refinement) == {"added", "removed", "turned"}
    assert len(refined.changes) == cpx.shd(plain, refined)
    assert (refined.changes.gain > 0).all()
    for source, target, action, gain in refined.changes.itertuples(index=False):
        assert f"Refinement {action}" in str(refined.explain(source, target))
        assert f"{gain:.1f}" in str(refined.explain(source, target))
    assert set(refined.edges.refinement) == {"added", "turned", ""}
    assert cpx.shd(cpx.mpc(data, refine=True), refined) == 0


def test_it_works_with_vines_ranks_and_bootstrap():
    truth = cpx.simulate(12, 800, 4, kind="copula")
    plain = cpx.shd(cpx.vine_pc(truth.data), truth)
    assert cpx.shd(cpx.vine_pc(truth.data, refine=True), truth) < plain
    assert cpx.shd(cpx.bootstrap(truth.data, 0.01, "spearman", n_resamples=10, refine=True), truth) < plain


@pytest.mark.parametrize(
    ("name", "test", "message"),
    [
        ("chain", "distance", "'distance' has no score"),
        ("two_row_overlap", "auto", "missing cells in 'a', 'c'"),
        ("sum_column", "auto", "exact linear relation"),
    ],
)
def test_what_has_no_score_is_refused(name, test, message):
    with quietly(), pytest.raises(ValueError, match=message):
        cpx.discover(sample(name), 0.01, test, refine=True)


@pytest.mark.parametrize(("name", "most"), [("alarm", 3), ("insurance", 10)])
def test_public_networks(name, most):
    frame, truth = network(name)
    assert cpx.shd(cpx.discover(frame, refine=True), truth) <= most
