import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from causallearn.graph.GraphNode import GraphNode
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.PCUtils.BackgroundKnowledge import BackgroundKnowledge
from hypothesis import given, settings
from hypothesis import strategies as st
from truth import (
    edge_set,
    equivalent_dags,
    everything,
    is_acyclic,
    marks,
    noise,
    oracle,
    pairs,
    quietly,
    random_dag,
    sample,
    seeds,
    some_extension,
)

import causal_pc_ext as cpx
from causal_pc_ext.plugin.graphs import from_background_knowledge

NAMES = [f"X{number}" for number in range(1, 8)]


def knowledge_true_of(dag, rng):
    """The knowledge, and its required and forbidden matrices."""
    order = list(nx.topological_sort(nx.from_numpy_array(dag, create_using=nx.DiGraph)))
    tier = np.full(7, np.nan)
    tier[order] = np.where(rng.random(7) < 0.5, np.sort(rng.integers(0, 3, 7)), np.nan)
    required = dag & (rng.random((7, 7)) < 0.15)
    forbidden = ~dag & (rng.random((7, 7)) < 0.2) & ~np.eye(7, dtype=bool)
    tiers = [[NAMES[v] for v in np.flatnonzero(tier == level)] for level in range(3)]
    arrows = ([(NAMES[a], NAMES[b]) for a, b in np.argwhere(matrix)] for matrix in (required, forbidden))
    return cpx.Knowledge(tiers, *arrows), required, forbidden | (tier[:, None] > tier)


def consistent(dags, required, forbidden):
    return np.logical_or.reduce([dag for dag in dags if dag[required].all() and not dag[forbidden].any()])


@given(
    seeds,
    st.sampled_from(["ordered", "stable"]),
    st.sampled_from(["maxp", "sepset", "conservative", "majority"]),
)
@settings(max_examples=150)
def test_true_knowledge_and_an_oracle_give_what_all_consistent_dags_share(seed, skeleton, colliders):
    rng = np.random.default_rng(seed)
    dag = random_dag(7, rng.uniform(0.2, 0.7), rng)
    knowledge, required, forbidden = knowledge_true_of(dag, rng)
    result = cpx.discover(
        noise(7, rng), 0.01, oracle(dag), knowledge=knowledge, skeleton=skeleton, colliders=colliders
    )
    assert np.array_equal(marks(result), consistent(equivalent_dags(dag), required, forbidden))
    assert result.conflicts.empty


@given(
    seeds,
    st.sampled_from([{}, {"colliders": "sepset"}, {"colliders": "majority"}, {"refine": True}]),
    st.booleans(),
)
@settings(max_examples=150)
def test_false_knowledge_wins_and_the_graph_stays_valid_and_order_free(seed, options, degenerate):
    rng = np.random.default_rng(seed)
    data = cpx.simulate(7, 150, 4, random_state=seed).data
    data = data.assign(X6=data.X1 * 2, X7=0.0) if degenerate else data
    knowledge, required, forbidden = knowledge_true_of(random_dag(7, 0.5, rng), rng)
    with quietly():
        result = cpx.discover(data, 0.05, knowledge=knowledge, **options)
        assert everything(result) == everything(
            cpx.discover(data[rng.permutation(NAMES)], 0.05, knowledge=knowledge, **options)
        )
    graph = marks(result)
    assert (graph & ~graph.T)[required].all()
    assert not graph[forbidden].any()
    assert is_acyclic(graph)
    assert not any(forbidden[NAMES.index(a), NAMES.index(b)] for a, b in result.to_dag().edges)
    if options.get("colliders") != "sepset":
        assert np.array_equal(graph, consistent(equivalent_dags(some_extension(graph)), required, forbidden))


def test_a_forbidden_pair_invents_no_collider():
    knowledge = cpx.Knowledge(forbidden=[("a", "c"), ("c", "a")])
    result = cpx.discover(sample("chain"), knowledge=knowledge)
    assert edge_set(result) == pairs("a b", "b c")
    assert not result.edges.directed.any()
    theirs = pc(sample("chain").to_numpy(), 0.01, node_names=list("abc"), show_progress=False)
    assert cpx.shd(cpx.mpc_orient(theirs, knowledge), result) == 0


@given(seeds, st.sampled_from(["ordered", "stable"]))
def test_a_forbidden_pair_is_tested_only_where_a_collider_depends_on_it(seed, skeleton):
    rng, asked = np.random.default_rng(seed), set()
    dag = random_dag(7, 0.35, rng)
    separated, (known, required, forbidden) = oracle(dag), knowledge_true_of(dag, rng)
    forbidden |= required.T | (~dag & ~dag.T & (rng.random((7, 7)) < 0.6) & ~np.eye(7, dtype=bool))
    knowledge = cpx.Knowledge(
        known.tiers, known.required, [(NAMES[a], NAMES[b]) for a, b in np.argwhere(forbidden)]
    )

    def noting(x, y, given):
        asked.add((min(x, y), max(x, y)))
        return separated(x, y, given)

    result = cpx.discover(noise(7, rng), 0.01, noting, knowledge=knowledge, skeleton=skeleton)
    assert np.array_equal(marks(result), consistent(equivalent_dags(dag), required, forbidden))
    assert cpx.shd(cpx.mpc_orient(result.to_causal_graph(), knowledge), result) == 0
    for x, y in np.argwhere(np.triu(forbidden & forbidden.T)):
        shared = (dag | dag.T)[[x, y]].all(axis=0)
        is_open = shared & ~forbidden[[x, y]].any(axis=0) & ~forbidden[:, [x, y]].all(axis=1)
        assert ((x, y) in asked) == is_open.any() != np.isnan(result.p_values.iloc[x, y])
        assert is_open.any() != ("Not tested" in str(result.explain(NAMES[x], NAMES[y])))


def test_disagreements_are_reported():
    required = cpx.discover(sample("chain"), knowledge=cpx.Knowledge(required=[("a", "c")]))
    assert required.explain("a", "c").edge == "->"
    assert list(required.conflicts.kind) == ["required edge"]
    apart = cpx.Knowledge(forbidden=[("X1", "X2"), ("X2", "X1")])
    forbidden = cpx.discover(np.zeros((9, 3)), 0.01, lambda x, y, given: 0.0, knowledge=apart)
    assert list(forbidden.conflicts.kind) == ["forbidden edge"]
    assert "forbids X1 → X2" in str(forbidden.explain("X1", "X2"))
    circular = cpx.Knowledge(forbidden=[("X1", "X2"), ("X2", "X3"), ("X3", "X1")])
    dropped = cpx.discover(np.zeros((9, 3)), 0.01, lambda x, y, given: 0.0, knowledge=circular)
    assert len(dropped.edges) == 2
    assert "dropped edge" in set(dropped.conflicts.kind)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "contradicts itself"),
        ({"required": [("b", "a")], "tiers": [["a"], ["b"]]}, "contradicts itself"),
        ({"required": [("a", "b"), ("b", "c"), ("c", "a")]}, "cycle"),
        ({"tiers": [["a"], ["a", "b"]]}, "two tiers"),
        ({"required": ("a", "b")}, "pairs"),
        ({"tiers": [["a"], ["B "]]}, "nearest is 'b'"),
    ],
)
def test_bad_knowledge(options, message):
    with pytest.raises(cpx.DataError, match=message):
        cpx.discover(sample("chain"), knowledge=cpx.Knowledge(**options))


def test_background_knowledge_means_what_causal_learn_says():
    nodes, knowledge = [GraphNode(name) for name in ["a1", "a2", "b1", "b2", "c", "d"]], BackgroundKnowledge()
    knowledge.add_node_to_tier(nodes[4], 0).add_node_to_tier(nodes[0], 2).add_node_to_tier(nodes[1], 2)
    knowledge.add_forbidden_by_pattern("b", "a").add_forbidden_by_node(nodes[5], nodes[4]).forbid_within_tier(
        2
    )
    knowledge.add_required_by_pattern("b", "d")
    names = [node.get_name() for node in nodes]
    required, forbidden = from_background_knowledge(knowledge, names).about(names).among(names)
    for a, b in itertools.permutations(range(6), 2):
        assert required[a, b] == knowledge.is_required(nodes[a], nodes[b])
        assert forbidden[a, b] == (knowledge.is_forbidden(nodes[a], nodes[b]) or required[b, a])


def test_tetrad_files(tmp_path):
    path = tmp_path / "knowledge.txt"
    path.write_text(
        "/knowledge\naddtemporal\n\n1* a* \n2- b\n3 c\n4 d\n\nforbiddirect\na1 b\n\nrequiredirect\nc d\n"
    )
    knowledge = cpx.Knowledge.from_tetrad(path, ["a1", "a2", "b", "c", "d"])
    assert knowledge.tiers == [["a1", "a2"], ["b"], ["c"], ["d"]]
    assert set(knowledge.forbidden) == {("a1", "a2"), ("a2", "a1"), ("a1", "b"), ("b", "d")}
    assert knowledge.required == [("c", "d")]
    path.write_text("requiredirect\na b c\n")
    with pytest.raises(cpx.DataError, match="line 2"):
        cpx.discover(sample("chain"), knowledge=path)


def test_a_later_tier_never_separates_an_earlier_pair():
    def cancelled_by_their_child(x, y, given):
        return float({x, y} == {0, 1} and given == (2,))

    data, tiers = np.zeros((9, 3)), cpx.Knowledge(tiers=[["X1", "X2"], ["X3"]])
    assert len(cpx.discover(data, 0.01, cancelled_by_their_child).edges) == 2
    assert len(cpx.discover(data, 0.01, cancelled_by_their_child, knowledge=tiers).edges) == 3


def test_groups_and_quoted_names_in_a_tetrad_file(tmp_path):
    path = tmp_path / "knowledge.txt"
    path.write_text('forbiddengroup\n"body fat" x[*]\ny z // effects\n\nrequiredgroup\ny\n"body fat" z\n')
    knowledge = cpx.Knowledge.from_tetrad(path, ["body fat", "x[1]", "x1", "y", "z"])
    assert knowledge.forbidden == [("body fat", "y"), ("body fat", "z"), ("x[1]", "y"), ("x[1]", "z")]
    assert knowledge.required == [("y", "body fat"), ("y", "z")]
    path.write_text("requiredgroup\ny\nforbiddirect\n")
    with pytest.raises(cpx.DataError, match="line 2"):
        cpx.Knowledge.from_tetrad(path)


@pytest.mark.parametrize(("within", "n_edges"), [(False, 2), ([1], 2), ([0], 1), (True, 1)])
def test_edges_can_be_forbidden_within_a_tier(within, n_edges):
    knowledge = cpx.Knowledge([["a", "b"], ["c"]], forbid_within=within)
    assert len(cpx.discover(sample("chain"), knowledge=knowledge).edges) == n_edges


def test_a_dropped_column_is_told_from_a_misspelt_one(tmp_path):
    frame = sample("chain").set_axis(["age", "weight", "x1"], axis=1)
    with pytest.warns(cpx.DataWarning, match="has no 'height', 'x2'"):
        result = cpx.discover(frame, knowledge=cpx.Knowledge([["age"], ["height", "x2"]]))
    assert len(result.edges) == 2
    for name in ("Weight", "wieght", "weigt"):
        with pytest.raises(cpx.DataError, match="nearest is 'weight'"):
            cpx.discover(frame, knowledge=cpx.Knowledge([["age"], [name]]))
    frame.assign(height=1).to_csv(tmp_path / "t.csv")
    known = cpx.Knowledge([["age"], ["height"]])
    assert (
        len(
            cpx.bootstrap(
                cpx.read_file(tmp_path / "t.csv", drop="height"), knowledge=known, n_resamples=3
            ).edges
        )
        == 2
    )


def test_names_may_be_tuples():
    frame = sample("chain").set_axis(pd.MultiIndex.from_product([["wave"], range(3)]), axis=1)
    result = cpx.discover(frame, knowledge=cpx.Knowledge(required=[(frame.columns[0], frame.columns[1])]))
    assert result.edges.directed.all()
