import itertools

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import CIT
from hypothesis import given, settings
from hypothesis import strategies as st
from truth import (
    categorical_table,
    edge_set,
    everything,
    is_cpdag,
    marks,
    network,
    noise,
    pairs,
    public,
    quietly,
    seeds,
)

import causal_pc_ext as cpx


def third_heuristic(test, size, alpha):
    marginal = {pair: test(*pair, ()) for pair in itertools.combinations(range(size), 2)}
    weakest_first = sorted(
        (pair for pair in marginal if marginal[pair] <= alpha), key=marginal.get, reverse=True
    )
    graph = nx.Graph(weakest_first)
    for k in range(1, size - 1):
        for x, y in weakest_first:
            if graph.has_edge(x, y):
                sets = [
                    s for a, b in ((x, y), (y, x)) for s in itertools.combinations(set(graph[a]) - {b}, k)
                ]
                if any(test(x, y, s) > alpha for s in sets):
                    graph.remove_edge(x, y)
    return {frozenset((f"X{x + 1}", f"X{y + 1}")) for x, y in graph.edges}


@given(seeds, st.sampled_from(["ordered", "exhaustive"]))
def test_ordered_is_the_third_heuristic(seed, kind):
    values = cpx.simulate(10, 60, 4, random_state=seed).data.to_numpy()
    edges = cpx.discover(values, 0.1, "pearson", skeleton=kind).edges
    unrepaired = edges[(edges.note != "restored") | (kind == "exhaustive")]
    assert set(map(frozenset, unrepaired.to_numpy()[:, :2])) == third_heuristic(
        CIT(values, "pearson"), 10, 0.1
    )


@given(seeds, st.sampled_from(["fisherz", "gsq", "chisq"]), st.sampled_from([None, 0, 1]))
@settings(max_examples=30)
def test_stable_is_causal_learns_skeleton(seed, test, max_k):
    if test == "fisherz":
        values = cpx.simulate(10, 200, 4, random_state=seed).data.to_numpy()
    else:
        values = categorical_table(8, 500, np.random.default_rng(seed)).to_numpy()
    ours = marks(cpx.discover(values, 0.05, test, skeleton="stable", max_k=max_k))
    assert np.array_equal(
        ours | ours.T, pc(values, 0.05, test, show_progress=False, max_k=max_k).G.graph != 0
    )


@given(seeds, st.sampled_from(["ordered", "stable"]), st.sampled_from([1, 2]))
@settings(max_examples=10)
def test_compiled_and_python_runs_agree(seed, kind, n_jobs):
    frame = cpx.simulate(10, 100, 4, random_state=seed).data
    python_test = CIT(frame.to_numpy(), "pearson")
    with joblib.parallel_config("threading"):
        as_python = cpx.discover(frame, 0.05, python_test, skeleton=kind, n_jobs=n_jobs)
    assert everything(as_python) == everything(cpx.discover(frame, 0.05, "pearson", skeleton=kind))


def test_each_question_is_asked_once_and_the_last_level_is_reached():
    asked = []

    def only_the_rest_separates(x, y, given):
        asked.append((frozenset((x, y)), frozenset(given)))
        return float({x, y} == {0, 1} and len(given) == 3)

    result = cpx.discover(noise(5, np.random.default_rng(0)), 0.01, only_the_rest_separates)
    assert result.explain("X1", "X2").separating_set == ("X3", "X4", "X5")
    assert len(asked) == len(set(asked))


def test_the_most_associated_neighbour_is_tried_first():
    def p_value(x, y, given):
        if given:
            return float({x, y} == {0, 1})
        return 1e-30 if {x, y} == {1, 3} else 1e-3

    result = cpx.discover(noise(5, np.random.default_rng(0)), 0.01, p_value)
    assert result.explain("X1", "X2").separating_set == ("X4",)


def test_a_star_of_two_hundred_is_searched_in_full():
    rng = np.random.default_rng(0)
    hub = rng.standard_normal((3000, 1))
    result = cpx.discover(np.hstack([hub, hub + 3 * rng.standard_normal((3000, 200))]), 1e-6)
    assert edge_set(result) == pairs(*(f"X1 X{leaf}" for leaf in range(2, 202)))


@pytest.mark.parametrize(("name", "most"), [("alarm", 14), ("hailfinder", 25)])
def test_table_1_with_one_result_over_column_orders(name, most):
    """The paper has 60 and 38."""
    frame, truth = network(name)
    frame, rng = frame.astype("category"), np.random.default_rng(0)
    with quietly():
        results = [
            cpx.discover(frame[rng.permutation(frame.columns)], 0.01, "g2", colliders="sepset")
            for _ in range(30)
        ]
    assert cpx.shd(results[0], truth) <= most
    assert all(cpx.shd(result, results[0]) == 0 for result in results)


def test_insurance_and_sachs_give_valid_named_graphs():
    for frame in (network("insurance")[0], pd.read_csv(public("sachs.tsv"), sep="\t")):
        result = cpx.discover(
            frame.sample(frac=1, random_state=0)
        )  # Sachs lists one experiment after another
        assert result.names == list(frame.columns)
        assert len(result.edges) >= frame.shape[1]
        assert is_cpdag(marks(result))
