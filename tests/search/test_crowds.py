"""Variables with too many neighbours to try every subset of them."""

import _thread
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from truth import edge_set, everything, marks, noise, oracle, quietly, random_dag, seeds, true_cpdag

import causal_pc_ext as cpx
from causal_pc_ext.search import forecast, marginal, runner, schedule


def one_factor(size):
    """No set separates any pair."""
    return cpx.Correlation(np.full((size, size), 0.5) + 0.5 * np.eye(size), 10**8)


def test_the_default_ends_and_names_the_pairs_that_it_cut_short():
    with pytest.warns(cpx.DataWarning, match=r"Too many neighbours.*\('X1', 'X2'\)"):
        result = cpx.discover(one_factor(45))
    assert len(result.abridged) == len(result.edges) == 45 * 22
    assert result.n_tests < 45 * 22 * 2000
    assert set(result.edges.note) == {"abridged"}
    assert "too many sets" in str(result.explain("X1", "X2"))
    assert ".abridged" in repr(result)


def test_fourteen_variables_are_always_searched_in_full():
    result = cpx.discover(one_factor(14))
    assert (result.n_tests, result.abridged) == (14 * 13 // 2 * 2**12, [])


def test_growing_finds_a_large_separating_set_among_many_neighbours():
    # X1 and X2 share seven parents, and each has 25 more that a hidden factor ties together.
    mixing = np.eye(60)
    mixing[2:9, :2] = 0.6
    mixing[9:34, 0] = mixing[34:59, 1] = 0.2
    for group, child in ((slice(9, 34), 0), (slice(34, 59), 1)):
        factor = np.zeros(60)
        factor[group], factor[child] = 0.3, 25 * 0.2 * 0.3
        mixing = np.vstack([mixing, factor])
    covariance = mixing.T @ mixing
    spread = np.sqrt(np.diag(covariance))
    with quietly():
        result = cpx.discover(cpx.Correlation(covariance / np.outer(spread, spread), 10**7))
    assert set(result.explain("X1", "X2").separating_set) == {f"X{j}" for j in range(3, 10)}


@given(seeds)
@settings(max_examples=20)
def test_with_an_oracle_every_wrong_edge_is_one_that_was_cut_short(seed):
    rng = np.random.default_rng(seed)
    dag = random_dag(9, 0.35, rng)
    with pytest.MonkeyPatch.context() as patch, quietly():
        patch.setattr(schedule, "_ROOM", np.array([4, 3]))
        result = cpx.discover(noise(9, rng), 0.01, oracle(dag))
        exhaustive = cpx.discover(noise(9, rng), 0.01, oracle(dag), skeleton="exhaustive")
    true_edges = {frozenset((f"X{a + 1}", f"X{b + 1}")) for a, b in np.argwhere(dag)}
    assert true_edges <= edge_set(result) <= true_edges | set(map(frozenset, result.abridged))
    degrees = (marks(result) | marks(result).T).sum(axis=0)
    assert degrees.max() > 4 or not result.abridged  # it came back once the crowd had thinned
    assert np.array_equal(marks(exhaustive), true_cpdag(dag))


def test_sifting_the_marginal_tests_changes_nothing(monkeypatch):
    data = cpx.simulate(25, 400, kind="clinic").data
    knowledge = cpx.Knowledge(required=[("X1", "X2"), ("X3", "X4")])
    expected = cpx.discover(data, knowledge=knowledge)
    monkeypatch.setattr(marginal, "_MOST_PAIRS", 60)
    sifted = cpx.discover(data, knowledge=knowledge)
    assert len(sifted._record.skeleton.pairs) < len(expected._record.skeleton.pairs) / 2
    assert everything(sifted) == everything(expected)
    assert np.allclose(sifted.p_values, expected.p_values, equal_nan=True)


@pytest.mark.parametrize("method", ["stable", "exhaustive"])
def test_a_full_search_shows_progress_warns_early_and_can_be_interrupted(method, monkeypatch, capsys):
    cpx.discover(one_factor(45), max_k=2)
    monkeypatch.setattr(runner, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(forecast, "_PATIENCE_SECONDS", 0.05)
    threading.Timer(1.5, _thread.interrupt_main).start()
    with pytest.warns(cpx.DataWarning, match="max_k=[123] "), pytest.raises(KeyboardInterrupt):
        cpx.discover(one_factor(45), skeleton=method)
    assert "Skeleton, sets of" in capsys.readouterr().err
