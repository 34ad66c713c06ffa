"""The edges around a target."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from truth import edge_set, equivalent_dags, noise, oracle, pairs, public, quietly, random_dag, sample, seeds

import causal_pc_ext as cpx
from causal_pc_ext.api import around
from causal_pc_ext.ci.catalog import OUR_FAMILIES


def at_targets(result, targets):
    return {
        (a, b) if directed else frozenset((a, b))
        for a, b, directed in result.edges.iloc[:, :3].to_numpy()
        if a in targets or b in targets
    }


def true_edges(dags, targets):
    arcs = np.logical_or.reduce(dags)
    named = [(f"X{a + 1}", f"X{b + 1}", arcs[b, a]) for a, b in np.argwhere(arcs)]
    return {frozenset((a, b)) if both else (a, b) for a, b, both in named if a in targets or b in targets}


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(around, "_BATCH", 3)


@given(seeds, st.sampled_from([3, 256]), st.sampled_from(["maxp", "sepset", "majority"]), st.booleans())
@settings(max_examples=60)
def test_an_oracle_gives_the_edges_of_the_true_cpdag(seed, batch, colliders, has_knowledge):
    rng = np.random.default_rng(seed)
    size = rng.integers(4, 12)
    dag, targets = (
        random_dag(size, 2.2 / size, rng),
        [f"X{v + 1}" for v in rng.permutation(size)[: 1 + seed % 2]],
    )
    dag = np.pad(dag, (0, size))  # unrelated columns, or else the search would soon take in all
    required = np.argwhere(dag & (rng.random(dag.shape) < 0.15 * has_knowledge))
    knowledge = (
        cpx.Knowledge(required=[(f"X{a + 1}", f"X{b + 1}") for a, b in required]) if has_knowledge else None
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(around, "_BATCH", batch)
        result = cpx.discover(
            noise(2 * size, rng), 0.01, oracle(dag), target=targets, colliders=colliders, knowledge=knowledge
        )
    fitting = [each for each in equivalent_dags(dag) if each[required[:, 0], required[:, 1]].all()]
    assert at_targets(result, result.names) == true_edges(fitting, targets)


@pytest.mark.parametrize("length", [6, 14])
def test_a_distant_collider_directs_the_targets_edge(length):
    dag = np.eye(length + 2, k=1, dtype=bool)
    dag[0, 1], dag[0, 2] = False, True
    dag, last = np.pad(dag, (0, 20)), f"X{length + 2}"
    result = cpx.discover(noise(len(dag), np.random.default_rng(0)), 0.01, oracle(dag), target=last)
    assert at_targets(result, [last]) == {(f"X{length + 1}", last)}


def test_the_rest_is_not_learned():
    rng, asked = np.random.default_rng(0), set()
    dag = np.zeros((16, 16), dtype=bool)
    dag[:2, 2], dag[3:, 3:] = True, random_dag(13, 0.3, rng)
    separated = oracle(dag)
    cpx.discover(
        noise(16, rng), 0.01, lambda x, y, given: asked.add((x, y)) or separated(x, y, given), target="X3"
    )
    assert all(min(pair) < 3 for pair in asked)


@pytest.mark.parametrize(
    "family", [each.name for each in OUR_FAMILIES if each.name != "correlation"] + ["gsq"]
)
def test_every_test_works_in_batches(family, small_batches):
    rng = np.random.default_rng(1)
    a, b, *others = rng.standard_normal((5, 400))
    frame, options = (
        pd.DataFrame({"a": a, "b": b, "y": a + b + others[0], "u": others[1], "v": others[2]}),
        {},
    )
    frame = frame.join(pd.DataFrame(rng.standard_normal((400, 2)), columns=["s", "t"]))
    if family in ("g2", "gsq", "categorical"):
        frame = frame.apply(pd.qcut, q=3, labels=False)
    if family in ("gee", "glmm"):
        options = {"groups": np.arange(400) // 4}
    result = cpx.discover(frame, 0.01, family, target="y", **options)
    assert at_targets(result, "y") == {("a", "y"), ("b", "y")}


def wide_table(seed):
    rng, n = np.random.default_rng(seed), 1500
    line, bent, inner, shuffled = *rng.standard_normal((3, n)), rng.integers(6, size=n)
    label, wild = rng.choice(list("pqrs"), n), rng.standard_normal(n)
    y = (
        line
        + bent**2
        + 2 * (label == "q")
        + np.array([0, 2, -2, 2, -2, 0])[shuffled]
        + wild
        + rng.standard_normal(n)
    )
    wild[:3], line[rng.random(n) < 0.2] = 9999, np.nan
    own = {"line": line, "bent": bent, "label": label, "codes": shuffled, "wild": wild, "y": y}
    own |= {"square": np.clip(y - y.mean(), -5, 5) ** 2 + 5 * inner, "flat": 1.0}
    return pd.DataFrame(rng.standard_normal((n, 300))).add_prefix("noise").assign(**own)


def test_the_sieve_of_a_wide_table_keeps_every_kind_of_neighbour():
    frame = wide_table(0)
    result = cpx.discover(frame, 0.0001, target="y")
    assert edge_set(result) == pairs("y line", "y bent", "y label", "y codes", "y wild", "y square")
    assert edge_set(cpx.discover(frame, 0.0001, target="label")) == pairs("y label")
    shuffled = cpx.discover(frame.iloc[:, ::-1], 0.0001, target="y")
    assert at_targets(shuffled, "y") == at_targets(result, "y")
    assert "Set aside early" in str(result.explain("y", "flat"))
    assert result.explain("line", "y").edge == "->"
    with pytest.raises(cpx.DataError, match="Neither 'line' nor 'bent' is a target"):
        result.explain("line", "bent")
    known = cpx.discover(frame, 0.0001, target="y", knowledge=cpx.Knowledge(required=[("noise7", "y")]))
    assert known.explain("noise7", "y").edge == "->"


@given(seeds)
@settings(max_examples=15)
def test_column_order_does_not_matter(seed):
    frame = cpx.simulate(40, 100, 3, random_state=seed).data
    other = frame.iloc[:, np.random.default_rng(seed).permutation(40)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(around, "_BATCH", 5)
        first, second = (
            cpx.discover(table, 0.05, "pearson", target=["X1", "X2"]) for table in (frame, other)
        )
    assert at_targets(first, first.names) == at_targets(second, second.names)


def test_more_columns_than_the_whole_graph_takes():
    rng = np.random.default_rng(0)
    data = rng.standard_normal((200, 20_500))
    data[:, 2] += data[:, 0] + data[:, 1]
    tiers = cpx.Knowledge([["X1", "X2"], [f"X{number}" for number in range(3, 20_501)]])
    result = cpx.discover(data, 1e-6, "pearson", target="X3", knowledge=tiers)
    assert at_targets(result, ["X3"]) == {("X1", "X3"), ("X2", "X3")}
    with pytest.raises(cpx.DataError, match="name a target"):
        cpx.discover(data)


def test_bootstrap_keeps_directions_that_come_from_afar(small_batches):
    rng = np.random.default_rng(0)
    a, b, *errors = rng.standard_normal((5, 1000))
    frame = pd.DataFrame({"u": errors[2], "a": a, "b": b, "c": a + b + errors[0]}).assign(
        d=lambda f: f.c + errors[1]
    )
    consensus = cpx.bootstrap(frame, target="d", n_resamples=20)
    assert at_targets(consensus, consensus.names) == {("c", "d")}
    assert consensus.edges.frequency.tolist() == [1.0]
    assert consensus.edges.strength.tolist() == cpx.discover(frame, target="d").edges.strength.tolist()
    assert len(consensus.at(0.0).edges) == len(consensus.frequencies)


def test_a_copy_as_target_and_a_matrix():
    frame = sample("chain")
    with quietly():
        assert frozenset(("b", "twin")) in edge_set(cpx.discover(frame.assign(twin=frame.b), target="twin"))
    assert edge_set(cpx.discover(cpx.Correlation(frame.corr(), len(frame)), target="a")) == pairs("a b")


def test_refusals():
    frame = sample("chain")
    for option in ("refine", "hidden"):
        with pytest.raises(ValueError, match=f"{option}=True needs the whole graph"):
            cpx.discover(frame, target="a", **{option: True})
    with pytest.raises(cpx.DataError, match="Unknown target 'A'"):
        cpx.discover(frame, target="A")
    with pytest.raises(ValueError, match="call discover"):
        cpx.mpc(frame, target="a")
    result = cpx.discover(frame, target="a")
    for question in (lambda: result.effect("a", "b"), result.check, result.dags, result.to_dag):
        with pytest.raises(cpx.DataError, match="needs the whole graph"):
            question()


def test_a_target_has_about_the_errors_of_the_whole_graph():
    truth = cpx.simulate(1500, 300, 2, standardise=True)
    targets, whole = truth.data.columns[:25], cpx.discover(truth.data, 0.01, "pearson")
    true_pairs, n_false = (
        set(map(frozenset, truth.data.columns.to_numpy()[np.argwhere(truth.dag)])),
        np.zeros(2),
    )
    for target in targets:
        for number, result in enumerate((whole, cpx.discover(truth.data, 0.01, "pearson", target=target))):
            n_false[number] += len(set(map(frozenset, at_targets(result, [target]))) - true_pairs)
    assert n_false[1] <= 1.25 * n_false[0]


def test_in_a_small_table_a_target_has_the_edges_of_the_whole_graph():
    frame = cpx.read_file(public("auto-mpg.tsv"))
    with quietly():
        whole = cpx.discover(frame)
        for target in frame:
            assert at_targets(cpx.discover(frame, target=target), [target]) == at_targets(whole, [target])


def test_a_pair_stays_separated_once_the_column_that_did_it_is_no_neighbour(small_batches):
    """X4 and X2 separate X1 from X3. X9 comes in a later batch, and takes X4 from both."""
    separator = {(0, 2): {1, 3}, (0, 3): {8}, (2, 3): {1}, (0, 1): {-1}, (1, 2): {-1}, (0, 8): {-1}}

    def test(x, y, given):
        return float(separator.get((min(x, y), max(x, y)), set()) <= set(given))

    result = cpx.discover(noise(14, np.random.default_rng(0)), 0.01, test, target=["X1", "X2"])
    assert edge_set(result) == pairs("X1 X2", "X2 X3", "X1 X9")


def test_a_neighbours_other_parent_directs_an_edge_without_a_search_around_it():
    dag, asked = np.zeros((12, 12), dtype=bool), set()
    dag[[0, 2], 1] = dag[3, 2] = True
    separated = oracle(dag)

    def test(x, y, given):
        asked.add(min(x, y))
        return separated(x, y, given)

    result = cpx.discover(noise(12, np.random.default_rng(0)), 0.01, test, target="X1")
    assert at_targets(result, ["X1"]) == {("X1", "X2")}
    assert asked == {0, 1}


def test_it_says_how_its_columns_were_read():
    frame = sample("skewed_beside_binary")
    part = cpx.discover(frame, target="a")
    assert part.treatment.equals(cpx.discover(frame).treatment.loc[part.names])
