"""The guarantees, as properties."""

import itertools
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from truth import (
    categorical_table,
    colliders_of,
    edge_set,
    everything,
    is_acyclic,
    is_cpdag,
    marks,
    noise,
    oracle,
    quietly,
    random_dag,
    seeds,
    true_cpdag,
)

import causal_pc_ext as cpx


def lopsided_rule(triple):
    """Right with an oracle. Otherwise its answer depends on the order of the candidate sets."""
    first = next(
        (given for given in triple.candidate_sets() if triple.p_value(given) > 0.05), triple.separating_set
    )
    return (-1 if triple.middle in first else 1) * (1 + len(first))


VALID_RULES = ["maxp", "conservative", "majority", lopsided_rule]
skeletons, rules = st.sampled_from(["ordered", "stable"]), st.sampled_from([*VALID_RULES, "sepset"])


def table_for(test, seed):
    """Few rows, so that tests err and orientations conflict."""
    if test in ("pearson", "fisherz"):
        return cpx.simulate(10, 80, 4, random_state=seed).data
    return categorical_table(9, 250, np.random.default_rng(seed))


tests = st.sampled_from(["pearson", "fisherz", "g2", "gsq", "chisq", "categorical"])


@given(seeds, tests, skeletons, rules, st.sampled_from([1, 2]))
@settings(max_examples=60)
def test_order_names_units_labels_and_jobs_do_not_matter(seed, test, skeleton, colliders, n_jobs):
    rng, frame = np.random.default_rng(seed), table_for(test, seed)
    other = frame.iloc[rng.permutation(len(frame)), rng.permutation(frame.shape[1])]
    if test in ("pearson", "fisherz"):
        other = other * rng.uniform(-100, 100, frame.shape[1]) + 7
    else:
        other = other.apply(lambda column: column.map(dict(enumerate(rng.permutation(list("wxyz"))))))
    options = {"skeleton": skeleton, "colliders": colliders}
    with quietly():
        first = cpx.discover(frame, 0.05, test, **options)
        second = cpx.discover(other, 0.05, test, n_jobs=n_jobs, **options)
        unnamed = cpx.discover(other.to_numpy(), 0.05, test, **options)
    assert everything(first) == everything(second)
    assert first.copies or np.array_equal(marks(second), marks(unnamed))


@given(seeds, skeletons, rules)
@settings(max_examples=15)
def test_a_test_with_tied_and_lopsided_answers_is_order_free(seed, skeleton, colliders):
    frame = cpx.simulate(7, 100, 3, random_state=seed).data

    def run(table):
        values = table.to_numpy()

        def coarse(x, y, given):
            design = np.column_stack([np.ones(100), values[:, list(given)]])
            residual = values[:, x] - design @ np.linalg.lstsq(design, values[:, x])[0]
            return round(stats.pearsonr(residual, values[:, y]).pvalue, 1)

        return everything(cpx.discover(table, 0.05, coarse, skeleton=skeleton, colliders=colliders))

    assert run(frame) == run(frame.iloc[:, np.random.default_rng(seed).permutation(7)])


@given(seeds, tests, skeletons, st.sampled_from([0.01, 0.2]), st.sampled_from(VALID_RULES))
@settings(max_examples=80)
def test_graphs_are_valid(seed, test, skeleton, alpha, colliders):
    frame = table_for(test, seed)
    with quietly():
        assert is_cpdag(marks(cpx.discover(frame, alpha, test, skeleton=skeleton, colliders=colliders)))
        assert is_acyclic(marks(cpx.discover(frame, alpha, test, skeleton=skeleton, colliders="sepset")))


@given(seeds, skeletons)
def test_graphs_are_valid_when_the_test_answers_at_random(seed, skeleton):
    rng = np.random.default_rng(seed)
    data, erratic = noise(8, rng), lambda x, y, given: rng.random() ** 4
    assert is_cpdag(marks(cpx.discover(data, 0.6, erratic, skeleton=skeleton)))
    assert is_acyclic(marks(cpx.discover(data, 0.6, erratic, skeleton=skeleton, colliders="sepset")))


@given(seeds)
def test_the_oracle_is_d_separation(seed):
    rng = np.random.default_rng(seed)
    dag = random_dag(8, 0.3, rng)
    for size in range(7):
        x, y, *members = rng.permutation(8)[: size + 2].tolist()
        assert oracle(dag)(x, y, members) == nx.is_d_separator(nx.DiGraph(dag), x, y, set(members))


@given(seeds, st.integers(2, 9), st.floats(0.1, 0.6), skeletons, rules)
@settings(max_examples=100)
def test_an_oracle_gives_the_true_cpdag(seed, size, density, skeleton, colliders):
    rng = np.random.default_rng(seed)
    dag = random_dag(size, density, rng)
    result = cpx.discover(noise(size, rng), 0.01, oracle(dag), skeleton=skeleton, colliders=colliders)
    assert np.array_equal(marks(result), true_cpdag(dag))


@given(seeds, st.sampled_from(["maxp", "sepset"]))
@settings(max_examples=10)
def test_an_oracle_gives_the_true_cpdag_around_a_large_hub(seed, colliders):
    rng = np.random.default_rng(seed)
    dag = np.zeros((32, 32), dtype=bool)
    dag[:3, 3] = dag[3, 4:] = True
    dag[np.arange(4, 10), rng.integers(10, 16, 6)] = True
    result = cpx.discover(noise(32, rng), 0.01, oracle(dag), colliders=colliders)
    assert np.array_equal(marks(result), true_cpdag(dag))


@pytest.mark.parametrize("skeleton", ["ordered", "stable"])
def test_an_oracle_is_exact_when_only_one_large_set_separates(skeleton):
    dag = np.zeros((9, 9), dtype=bool)
    dag[:6, 6] = dag[:6, 7] = dag[6:8, 8] = True
    result = cpx.discover(np.zeros((10, 9)), 0.01, oracle(dag), skeleton=skeleton)
    assert np.array_equal(marks(result), true_cpdag(dag))


@given(seeds, skeletons, rules)
def test_every_missing_edge_and_every_collider_is_explained(seed, skeleton, colliders):
    frame = table_for("pearson", seed)
    result = cpx.discover(frame, 0.05, "pearson", skeleton=skeleton, colliders=colliders)
    graph, names = marks(result), result.names
    for a, b in itertools.combinations(names, 2):
        why = result.explain(a, b)
        if why.edge is None:
            inverse = np.linalg.inv(frame[[a, b, *why.separating_set]].corr())
            df = len(frame) - len(why.separating_set) - 3
            z = np.arctanh(abs(inverse[0, 1]) / np.sqrt(inverse[0, 0] * inverse[1, 1])) * np.sqrt(df)
            assert why.p_value == pytest.approx(2 * stats.t.sf(z, df))
        assert (why.p_value > 0.05) == (why.edge is None)
        assert why.edge in (None, "--") or "Directed" in str(why)
    if colliders == "sepset":
        on_record = {frozenset(variables) for variables in result.conflicts.variables}
        adjacent, found = graph | graph.T, colliders_of(graph)
        for (x, y), z in itertools.product(itertools.combinations(range(10), 2), range(10)):
            if adjacent[x, z] and adjacent[y, z] and not adjacent[x, y]:
                by_rule_0 = names[z] not in result.explain(names[x], names[y]).separating_set
                assert (
                    by_rule_0 == ((x, z, y) in found) or frozenset(names[v] for v in (x, y, z)) in on_record
                )


@given(seeds, skeletons)
def test_a_test_that_fails_separates_nothing(seed, skeleton):
    rng = np.random.default_rng(seed)
    separated = oracle(random_dag(6, 0.3, rng))
    with pytest.warns(cpx.DataWarning, match="Untestable.*'X1', 'X2'"):
        result = cpx.discover(
            noise(6, rng),
            0.01,
            lambda x, y, s: np.nan if {x, y} == {0, 1} else separated(x, y, s),
            skeleton=skeleton,
        )
    assert frozenset(("X1", "X2")) in edge_set(result)
    assert result.untestable == [("X1", "X2")]
    assert result.n_untested > 0


@given(seeds, st.sampled_from(["pearson", "fisherz"]))
def test_constants_and_copies_change_nothing_else(seed, test):
    frame = cpx.simulate(8, 150, 3, random_state=seed).data
    clean = cpx.discover(frame, 0.01, test)
    with pytest.warns(cpx.DataWarning) as caught:
        result = cpx.discover(
            frame.assign(flat=3.0, rounded=(frame.X2 * -18 + 32).round(), empty=np.nan), 0.01, test
        )
    said = " ".join(str(warning.message) for warning in caught)
    assert all(name in said for name in ("'flat'", "'empty'", "'rounded' copies 'X2'"))
    assert result.adjacency.loc[clean.names, clean.names].equals(clean.adjacency)
    assert edge_set(result) - edge_set(clean) == {frozenset(("X2", "rounded"))}
    assert is_cpdag(marks(result))


@given(seeds, st.sampled_from(["star", "dense", "noise"]), st.sampled_from(VALID_RULES[:3]))
def test_unrelated_columns_change_nothing_else(seed, others, colliders):
    """The others are made exactly uncorrelated with the eight, so that there is no chance edge."""
    rng, frame = np.random.default_rng(seed), cpx.simulate(8, 300, 3, random_state=seed).data
    extra = rng.standard_normal((300, 31))
    if others == "star":
        extra[:, 1:] += extra[:, :1]
    elif others == "dense":
        extra = cpx.simulate(31, 300, 5, random_state=seed).data.to_numpy()
    basis = np.linalg.qr(np.column_stack([np.ones(300), frame]))[0]
    extra = pd.DataFrame(extra - basis @ (basis.T @ extra)).add_prefix("other")
    alone, together = (
        cpx.discover(table, 0.01, "pearson", colliders=colliders).adjacency
        for table in (frame, frame.join(extra))
    )
    assert together.loc[alone.index, alone.index].equals(alone)


def test_an_unrelated_number_does_not_turn_codes_into_numbers():
    rng = np.random.default_rng(0)
    code, noise_ = rng.integers(15, size=1000), rng.standard_normal(1000)
    frame = pd.DataFrame({"code": code, "kind": np.where(noise_ > 1, 0, code % 3)})
    assert cpx.discover(frame).types["code"] == "nominal"
    assert cpx.discover(frame.assign(z=rng.standard_normal(1000))).types["code"] == "nominal"
    assert cpx.discover(frame.assign(z=noise_)).types["code"] == "continuous"


def test_unrelated_columns_do_not_change_how_the_rest_are_read():
    same = 0
    for seed in range(20):
        frame = cpx.simulate(8, 500, 2, kind="normal", random_state=seed).data
        others = cpx.simulate(30, 500, kind="curved", random_state=seed + 100).data.add_prefix("other")
        together = cpx.discover(frame.join(others), max_k=0).treatment.loc[frame.columns]
        same += together.equals(cpx.discover(frame, max_k=0).treatment)
    assert same >= 18


@given(seeds, tests)
@settings(max_examples=15)
def test_inputs_and_global_state_are_left_alone(seed, test):
    frame = table_for(test, seed)
    array = frame.to_numpy().copy()
    array.flags.writeable = False
    before, random_state = frame.copy(deep=True), np.random.get_state()[1].copy()  # noqa: NPY002
    with quietly():
        filters, errors = list(warnings.filters), np.geterr()
        cpx.discover(frame, 0.05, test)
        cpx.discover(array, 0.05, lambda x, y, given: np.random.random())  # noqa: NPY002
        skeleton = cpx.mpc_skeleton(array, 0.05, test)
        graph = skeleton.G.graph.copy()
        cpx.mpc_orient(skeleton)
        assert (warnings.filters, np.geterr()) == (filters, errors)
    pd.testing.assert_frame_equal(frame, before)
    assert np.array_equal(skeleton.G.graph, graph)
    assert np.array_equal(np.random.get_state()[1], random_state)  # noqa: NPY002
