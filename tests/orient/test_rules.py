import itertools

import numpy as np
import pandas as pd
import pytest
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import CIT
from hypothesis import given, settings
from hypothesis import strategies as st
from truth import colliders_of, is_cpdag, marks, noise, oracle, random_dag, seeds, true_cpdag

import causal_pc_ext as cpx
from causal_pc_ext.orient import rules


def published_verdicts(adjacent, test, alpha, rule, max_k):
    """1 for a collider, -1 for none, and 0 for an ambiguous triple."""
    verdicts = {}
    for x, y in itertools.combinations(range(len(adjacent)), 2):
        pools = [np.flatnonzero(adjacent[end]) for end in (x, y)]
        subsets = {s for pool in pools for k in range(max_k + 1) for s in itertools.combinations(pool, k)}
        for z in np.flatnonzero(adjacent[x] & adjacent[y] & ~adjacent[x, y]):
            holds = [z in subset for subset in subsets if test(x, y, subset) > alpha]
            share = np.mean(holds) if holds else 0.5
            verdicts[x, z, y] = np.sign(0.5 - share) if rule == "majority" or share in (0, 1) else 0
    return verdicts


def published_pattern(adjacent, colliders, verdicts):
    """Meek's first three rules, on the triples that are not ambiguous."""
    graph, sure = (
        adjacent.copy(),
        {t for triple, verdict in verdicts.items() if verdict for t in (triple, triple[::-1])},
    )
    for x, z, y in colliders:
        graph[z, [x, y]] = False
    for _ in range(len(graph) ** 2):
        arrow, line = graph & ~graph.T, graph & graph.T
        for a, b in np.argwhere(line):
            parents = np.flatnonzero(arrow[:, b] & line[a])
            if (
                any((c, a, b) in sure for c in np.flatnonzero(arrow[:, a]))
                or (arrow[a] & arrow[:, b]).any()
                or any((c, a, d) in sure for c, d in itertools.combinations(parents, 2))
            ):
                graph[b, a] = False
                break
    return graph


@given(seeds, st.sampled_from(["conservative", "majority"]), st.sampled_from([1, 9]))
@settings(max_examples=60)
def test_votes_are_the_published_ones(seed, rule, max_k):
    values = cpx.simulate(9, 150, 3, random_state=seed).data.to_numpy()
    result = cpx.discover(values, 0.05, "fisherz", skeleton="stable", colliders=rule, max_k=max_k)
    graph, position = marks(result), result.names.index
    verdicts = published_verdicts(graph | graph.T, CIT(values, "fisherz"), 0.05, rule, max_k)

    def on_record(kind):
        listed = (tuple(map(position, names)) for names in result.conflicts.query("kind == @kind").variables)
        return {(min(x, y), z, max(x, y)) for x, z, y in listed}

    assert on_record("ambiguous triple") == {triple for triple in verdicts if verdicts[triple] == 0}
    wanted = {triple for triple in verdicts if verdicts[triple] > 0}
    assert colliders_of(graph) == wanted - on_record("cancelled collider") | on_record("forced collider")
    for source, target in result.edges.query("note == 'ambiguous'").to_numpy()[:, :2]:
        graph = graph | np.outer(np.equal(result.names, target), np.equal(result.names, source))
    sure = [triple for triple in colliders_of(marks(result)) if verdicts[triple]]
    assert np.array_equal(graph, published_pattern(graph | graph.T, sure, verdicts))


def test_an_arrow_that_rests_on_an_ambiguous_triple_says_so():
    def p_value(
        x, y, given
    ):  # X1 → X3 ← X2 and X3 – X4, but X4 is independent of both parents whatever is given
        return float(({x, y} == {0, 1} and 2 not in given) or {x, y} in ({0, 3}, {1, 3}))

    result = cpx.discover(np.zeros((9, 4)), 0.01, p_value, colliders="conservative")
    assert result.edges.note.tolist() == ["", "", "ambiguous"]
    assert "is ambiguous" in str(result.explain("X3", "X4"))
    assert "rest on an ambiguous triple (see .edges): 1" in str(result)


@given(seeds, st.sampled_from(["conservative", "majority"]))
@settings(max_examples=20)
def test_an_oracle_stays_exact_where_the_subsets_are_too_many(seed, rule):
    dag = random_dag(9, 0.45, np.random.default_rng(seed))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rules, "_MOST_CANDIDATES", 4)
        assert np.array_equal(
            marks(cpx.discover(np.zeros((9, 9)), 0.01, oracle(dag), colliders=rule)), true_cpdag(dag)
        )


def test_a_triple_tells_the_truth_by_name():
    frame, seen = cpx.simulate(8, 300, 3).data.add_prefix("the "), []
    result = cpx.discover(frame, 0.01, "fisherz", max_k=2, colliders=lambda triple: seen.append(triple) or 0)
    adjacent, test, position = (
        result.adjacency | result.adjacency.T,
        CIT(frame.to_numpy()),
        result.names.index,
    )
    assert len(seen) == (result.conflicts.kind == "ambiguous triple").sum() > 5
    for triple in seen:
        assert adjacent.loc[triple.middle, list(triple.ends)].all()
        assert set(triple.separating_set) == set(result.explain(*triple.ends).separating_set)
        pools = [adjacent.index[adjacent[end]] for end in triple.ends]
        subsets = {frozenset(s) for pool in pools for k in range(3) for s in itertools.combinations(pool, k)}
        assert sorted(map(sorted, triple.candidate_sets())) == sorted(map(sorted, subsets))
        for members in triple.candidate_sets():
            expected = test(*map(position, triple.ends), list(map(position, members)))
            assert triple.p_value(members) == pytest.approx(expected, abs=1e-12)
    with pytest.raises(ValueError, match="given one of themselves"):
        seen[0].p_value(seen[0].ends[0])


@given(seeds)
def test_any_rule_gives_a_valid_graph_in_all_three_calls(seed):
    rng = np.random.default_rng(seed)
    data, separated = noise(8, rng), oracle(random_dag(8, 0.4, rng))

    def erratic(triple):
        return rng.choice([rng.normal(), 0, np.inf, -np.inf, np.nan, 1e-300])

    assert is_cpdag(marks(cpx.discover(data, 0.01, separated, colliders=erratic)))
    assert is_cpdag(cpx.mpc(data, 0.01, separated, colliders=erratic).G.graph == -1)
    assert is_cpdag(cpx.mpc_orient(pc(data, 0.5, show_progress=False), colliders=erratic).G.graph == -1)


def test_false_is_a_verdict_and_none_is_a_mistake():
    chain = pd.DataFrame(np.random.default_rng(0).standard_normal((500, 3)).cumsum(axis=1))
    assert cpx.discover(chain, colliders=lambda triple: False).conflicts.empty
    assert cpx.discover(chain, colliders=lambda triple: True).edges.directed.all()
    with pytest.raises(TypeError, match=r"returned None for Triple\(. – 1 – .\)"):
        cpx.discover(chain, colliders=lambda triple: None)


def test_several_triples_outvote_a_collider():
    """Taken strongest first, both colliders would be made, and with them four that the rule speaks against."""
    star = np.zeros((5, 5), dtype=bool)
    star[4, :4] = True
    evidence = {frozenset(("X1", "X2")): 5, frozenset(("X3", "X4")): 4}
    result = cpx.discover(
        np.zeros((9, 5)),
        0.01,
        oracle(star),
        colliders=lambda triple: evidence.get(frozenset(triple.ends), -3),
    )
    assert len(colliders_of(marks(result))) == 1


def test_a_rule_is_seeded_and_its_faintest_evidence_counts():
    frame = cpx.simulate(10, 300).data
    first, second = (cpx.discover(frame, colliders=lambda triple: np.random.randn()) for _ in range(2))  # noqa: NPY002
    assert cpx.shd(first, second) == 0
    faint = cpx.discover(frame, colliders=lambda triple: 1e-200)
    assert faint.edges.directed.any()
    assert not (faint.conflicts.kind == "ambiguous triple").any()


def test_a_copy_stands_for_its_original_in_a_rule():
    chain, seen = pd.DataFrame(np.random.default_rng(0).standard_normal((500, 3)).cumsum(axis=1)), []
    with pytest.warns(cpx.DataWarning, match="repeat others"):
        cpx.discover(chain.assign(twice=2 * chain[1]), colliders=lambda triple: seen.append(triple) or 0)
    assert seen[0].p_value("twice") == seen[0].p_value(1) > 0.01 > seen[0].p_value(None)
