"""The guarantees with hidden causes."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from truth import categorical_table, everything, noise, quietly, sample, seeds
from truth_hidden import (
    by_oracle,
    dag_of,
    equivalent_mags,
    is_pag,
    oracle_of,
    random_confounded,
    shared_marks,
    true_mag,
    true_pag,
)

import causal_pc_ext as cpx
from causal_pc_ext.hidden.claims import claimed_heads
from causal_pc_ext.search import schedule

# Only {u, v, z} separates x from y, and z is a neighbour of neither.
DISTANT = "z>u z>v u>y v>x x=u y=v"
skeletons = st.sampled_from(["ordered", "stable"])
rules = st.sampled_from(["maxp", "sepset", "majority", "conservative"])


def small_class(seed, start=""):
    rng = np.random.default_rng(seed)
    dag, observed = random_confounded(rng.integers(5, 10), rng, start)
    return dag, observed, equivalent_mags(true_mag(dag, observed))


@given(seeds, st.sampled_from(["", DISTANT]), skeletons, rules)
@settings(max_examples=100)
def test_an_oracle_gives_the_true_pag(seed, start, skeleton, colliders):
    dag, observed, mags = small_class(seed, start)
    result = by_oracle(dag, observed, seed, skeleton=skeleton, colliders=colliders)
    assert result.marks.equals(shared_marks(mags, observed))
    assert result.conflicts.empty


@pytest.mark.parametrize(
    ("graph", "pair", "edge", "rule"),
    [
        ("a>c b>c c>d", "cd", "->", "rule 1"),
        ("s>a a>c a=b b=c", "bc", "<->", "rule 2"),
        ("a=c a=d a>b d>b", "db", "->", "rule 4"),
        ("s>a a>c a=b b=c", "bc", "<->", "rule 4"),
        ("s>a a=t t=b a>c t>c b=c", "bc", "<->", "rule 4"),
        ("a>b c>b d>a d>c d>b", "db", "o->", "rule 3"),
        ("a>b c>b b>d a>d", "ad", "->", "rule 4"),
        ("a>b a>c b>d c>d", "bd", "->", "rule 9"),
        ("a>d a>f b>d b>f c>e d>e d>f e>f", "df", "->", "rule 8"),
        ("a>b a>c a>e b>c b>d c>d c>e d>e", "ce", "->", "rule 10"),
    ],
)
def test_zhangs_rules(graph, pair, edge, rule):
    dag, observed = dag_of(graph)
    result = by_oracle(dag, observed)
    assert result.marks.equals(true_pag(dag, observed))
    assert result.explain(*pair).edge == edge
    assert rule in str(result.explain(*pair))


@pytest.mark.parametrize(
    "start",
    [
        DISTANT,
        "z>p z>q p>v q>u u=p v=q u>y v>x x=u y=v",
        "w>z w>t z>u t>v u>y v>x x=u y=v",
        "z>s z>v s>y u>y v>x x=u u=s y=v",
    ],
)
def test_a_set_beyond_the_neighbours_is_found(start):
    dag, observed = dag_of(start)
    assert by_oracle(dag, observed, hidden=False).explain("x", "y").edge is not None
    result = by_oracle(dag, observed)
    assert result.marks.equals(true_pag(dag, observed))
    assert nx.is_minimal_d_separator(dag, "x", "y", set(result.explain("x", "y").separating_set))
    assert by_oracle(dag, observed, max_k=2).explain("x", "y").edge is not None


def test_a_custom_rule_sees_the_set_beyond_the_neighbours():
    def by_candidates(triple):
        return not any(triple.middle in given for given in triple.candidate_sets() if triple.p_value(given))

    dag, observed = dag_of(DISTANT + " x>m y>m")
    assert by_oracle(dag, observed, colliders=by_candidates).marks.equals(true_pag(dag, observed))


@given(seeds, skeletons, rules)
@settings(max_examples=60)
def test_true_knowledge_adds_only_true_marks(seed, skeleton, colliders):
    (dag, observed, mags), rng = small_class(seed, DISTANT * (seed % 2)), np.random.default_rng(seed)
    order = [node for node in nx.topological_sort(dag) if node in observed and rng.random() < 0.8]
    tiers = [tier.tolist() for tier in np.array_split(order, 3)]
    required = [(a, b) for a, b in sorted(mags[0]) if (b, a) not in mags[0] and rng.random() < 0.15]
    apart = [pair for pair in itertools.combinations(observed, 2) if not {pair, pair[::-1]} & mags[0]]
    banned = [arrow for pair in apart if rng.random() < 0.3 for arrow in (pair, pair[::-1])]
    denied = [(b, a) for a, b in sorted(mags[0]) if rng.random() < 0.15 and (a < b or (b, a) not in mags[0])]
    denied = [
        (a, b)
        for a, b in denied
        if not any(b in late and a in early for early, late in itertools.combinations(tiers, 2))
    ]
    knowledge = cpx.Knowledge(tiers, required, banned + denied)
    marks = by_oracle(dag, observed, seed, skeleton=skeleton, colliders=colliders, knowledge=knowledge).marks

    heads = {(a, b) for early, late in itertools.combinations(tiers, 2) for a in early for b in late} & mags[
        0
    ]
    heads |= {(b, a) for a, b in denied}
    fitting = [mag for mag in mags if heads <= mag and not any((b, a) in mag for a, b in required)]
    with_knowledge, without = shared_marks(fitting, observed), shared_marks(mags, observed)
    assert ((marks == with_knowledge) | (marks == without)).all(axis=None)
    assert all(marks.loc[a, b] == "arrow" for a, b in heads)
    assert all((marks.loc[b, a], marks.loc[a, b]) == ("tail", "arrow") for a, b in required)


def test_tiers_give_arrowheads_and_not_tails():
    knowledge = cpx.Knowledge(tiers=[["a"], ["b"]])
    assert by_oracle(*dag_of("a>b"), knowledge=knowledge).explain("a", "b").edge == "o->"
    assert by_oracle(*dag_of("s>a a=b"), knowledge=knowledge).explain("a", "b").edge == "<->"


def test_an_arrowhead_from_a_tier_bears_on_the_circles_beside_it():
    dag, observed = dag_of("a=b a=c b=c a>d b=d c=e")
    for seed in range(10):
        result = by_oracle(dag, observed, seed, knowledge=cpx.Knowledge(tiers=[["b"], ["d"]]))
        assert result.explain("b", "d").edge == "<->"


def test_a_forbidden_arrow_can_be_half_of_a_collider():
    knowledge = cpx.Knowledge(forbidden=[("s", "b"), ("b", "s"), ("b", "a")], required=[])
    assert by_oracle(*dag_of("s>a a=b"), knowledge=knowledge).explain("a", "b").edge == "<->"


def confusing_table(seed):
    """Few rows, so that tests err and marks conflict."""
    rng = np.random.default_rng(seed)
    if seed % 3 == 0:
        return categorical_table(10, 250, rng).iloc[:, 2:]
    return cpx.simulate(11, 150, 4, random_state=seed).data.iloc[:, 2:]


@given(seeds, skeletons, rules, st.sampled_from([0.01, 0.2]), st.booleans())
@settings(max_examples=60)
def test_graphs_are_valid_and_order_free(seed, skeleton, colliders, alpha, refine):
    frame, options = confusing_table(seed), {"skeleton": skeleton, "colliders": colliders, "refine": refine}
    other = frame.iloc[:, np.random.default_rng(seed).permutation(frame.shape[1])]
    test = "g2" if seed % 3 == 0 else "pearson"
    with quietly():
        first, second = (cpx.discover(table, alpha, test, hidden=True, **options) for table in (frame, other))
    assert is_pag(first)
    assert everything(first) == everything(second)


def erratic(seed, **options):
    rng = np.random.default_rng(seed)
    return cpx.discover(noise(9, rng), 0.6, lambda x, y, given: rng.random() ** 4, hidden=True, **options)


@given(seeds, rules)
@settings(max_examples=60)
def test_graphs_are_valid_when_the_test_answers_at_random(seed, colliders):
    assert is_pag(erratic(seed, colliders=colliders))


def test_colliders_that_no_mag_has_are_overruled():
    """All two-headed but for u → y and v → x, this would have a path between x and y that nothing closes."""
    dag, observed = dag_of("x=u u=v u>y v>x y=v s>u t>v q>x r>y")
    separated, position = oracle_of(dag, observed), observed.index

    def test(a, b, given):
        return float(not given) if {a, b} == {position("x"), position("y")} else separated(a, b, given)

    result = cpx.discover(
        noise(len(observed), np.random.default_rng(0)), 0.01, test, hidden=True, node_names=observed
    )
    assert result.explain("x", "y").edge is None
    assert is_pag(result)


@given(seeds, rules)
@settings(max_examples=60)
def test_any_knowledge_is_obeyed_by_a_mag_that_has_the_marks(seed, colliders):
    rng = np.random.default_rng(seed)
    names = [f"X{number}" for number in rng.permutation(9) + 1]
    forward = [pair for pair in itertools.combinations(names, 2) if rng.random() < 0.1]
    tiers, required = [names[:2], names[3:5], names[7:]], forward[::2]
    forbidden = forward[1::2] + [(b, a) for a, b in itertools.combinations(names, 2) if rng.random() < 0.2]
    knowledge = cpx.Knowledge(tiers, required, forbidden)
    result = erratic(seed, colliders=colliders, knowledge=knowledge)
    marks, own = result.marks, shared_marks([true_mag(result.to_dag(), result.names)], result.names)
    assert ((marks == own) | ((marks == "circle") & (own != ""))).all(axis=None)
    assert all(result.explain(a, b).edge == "->" for a, b in required)
    assert (
        marks.T.where(knowledge.about(result.names).among(result.names).forbidden, "")
        .isin(["", "arrow"])
        .all(axis=None)
    )


def test_the_textbook_confounder():
    for options in ({}, {"refine": True}, {"indep_test": "fisherz", "skeleton": "stable"}):
        assert cpx.discover(sample("hidden_cause"), hidden=True, **options).marks.equals(
            true_pag(dag_of("a>x x=y b>y")[0], list(sample("hidden_cause")))
        )


def test_second_tests_keep_false_hidden_causes_rare():
    """On these graphs, which have none, the colliders alone would claim about twice as many."""
    n_false = 0
    for seed in range(40):
        marks = cpx.discover(
            cpx.simulate(50, 2000, standardise=True, random_state=seed).data, hidden=True
        ).marks
        n_false += ((marks == "arrow") & (marks.T == "arrow")).sum(axis=None) // 2
    assert n_false <= 40


def test_refinement_helps():
    truths = [cpx.simulate(30, 2000, hidden=3, standardise=True, random_state=seed) for seed in range(10)]
    plain, refined = (
        sum(cpx.shd(cpx.discover(truth.data, hidden=True, refine=refine), truth) for truth in truths)
        for refine in (False, True)
    )
    assert refined < 0.9 * plain


@given(seeds)
@settings(max_examples=15)
def test_copies_constants_and_unrelated_columns_change_nothing_else(seed):
    frame = cpx.simulate(10, 300, 3, random_state=seed).data.iloc[:, 2:]
    extra = cpx.simulate(20, 300, 4, random_state=seed).data.to_numpy()
    basis = np.linalg.qr(np.column_stack([np.ones(300), frame]))[0]
    extra = pd.DataFrame(extra - basis @ (basis.T @ extra)).add_prefix("other")
    with quietly():
        alone, together = (
            cpx.discover(table, 0.01, "pearson", hidden=True).marks
            for table in (frame, frame.join(extra).assign(flat=1.0, rounded=(frame.X3 * 18).round()))
        )
    assert together.loc[alone.index, alone.index].equals(alone)
    assert together.loc["X3", "rounded"] != ""


@pytest.mark.parametrize(
    ("graph", "forbidden"),
    [
        ("z>u z>v u>y y=v u=v", ["uv"]),
        (DISTANT + " x=m y=m", ["xy", "yx"]),  # their set lies beyond the neighbours
        ("s>a a>c a=b b=c", ["sc", "cs"]),  # the ends of a discriminating path
        ("z>u u>y x=u x=m y=m", ["xy", "yx", "ux"]),
    ],
)
def test_true_prohibitions_lose_no_edge_and_no_mark(graph, forbidden):
    dag, observed = dag_of(graph)
    truth, own = true_pag(dag, observed), shared_marks([true_mag(dag, observed)], observed)
    for seed in range(4):
        result = by_oracle(
            dag, observed, seed, knowledge=cpx.Knowledge(forbidden=list(map(tuple, forbidden)))
        )
        assert ((result.marks == truth) | (result.marks == own)).all(axis=None)
        assert result.conflicts.empty


@pytest.mark.parametrize("room", [2, 3])
def test_an_edge_with_too_many_distant_sets_is_listed(room, monkeypatch):
    """With room for 3, the search stops before the set of four. With less, it does not begin."""
    monkeypatch.setattr(schedule, "_ROOM", np.array([99, 99, room + 1, 3, 3, 3]))
    with quietly():
        assert ("x", "y") in by_oracle(*dag_of(DISTANT + " w>u w>v")).abridged


def test_a_head_that_its_other_triples_speak_against_is_not_claimed():
    triples = np.array([[0, 1, 4], [0, 2, 4], [0, 3, 4], [1, 2, 4], [1, 3, 4], [2, 3, 4]])
    evidence = np.array([50.0, 50.0, 20.0, 50.0, -30.0, -30.0])
    assert claimed_heads(triples, evidence, 5.0, 5).tolist() == [[4, 0], [4, 1], [4, 2]]


def test_refinement_keeps_an_edge_that_is_required_or_that_no_hidden_cause_explains():
    required = cpx.Knowledge(required=[("a", "y")])
    assert (
        cpx.discover(sample("hidden_cause"), hidden=True, refine=True, knowledge=required)
        .explain("a", "y")
        .edge
        == "->"
    )
    weights = nx.to_pandas_adjacency(dag_of("a>m p>m q>m m>y a>y")[0])
    weights.loc["a", "y"] = -1.0  # which cancels the path through m
    frame = cpx.simulate(n_samples=2000, graph=weights).data
    assert cpx.discover(frame, hidden=True).explain("a", "y").edge is None
    assert cpx.discover(frame, hidden=True, refine=True).explain("a", "y").edge == "->"


def test_a_mark_that_rests_on_an_ambiguous_triple_is_noted():
    result = by_oracle(
        *dag_of("a>c b>c c>d d>e"),
        colliders=lambda triple: {"d": 0}.get(triple.middle, "d" not in triple.ends),
    )
    assert result.edges.note.tolist() == ["", "", "", "ambiguous"]
