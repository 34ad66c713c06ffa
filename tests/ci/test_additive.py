"""The additive test, and the default call on tables as people bring them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from causallearn.utils.cit import CIT
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.multivariate.manova import MANOVA
from truth import edge_set, everything, is_cpdag, marks, network, pairs, public, quietly, sample, seeds

import causal_pc_ext as cpx
from causal_pc_ext.ci.additive import terms
from causal_pc_ext.studies.realistic import FAMILIES

CHAIN = pairs("a b", "b c")


def chain(n_rows, seed=0, weight=0.8):
    rng = np.random.default_rng(seed)
    a = rng.standard_normal(n_rows)
    b = weight * a + rng.standard_normal(n_rows)
    c = weight * b + rng.standard_normal(n_rows)
    return pd.DataFrame({"a": a, "b": b, "c": c, "sex": rng.choice(["f", "m"], n_rows)}), rng


def p_value(frame, x, y, given=(), test="additive"):
    x, y, *given = frame.columns.get_indexer([x, y, *given])
    return CIT(frame.to_numpy(dtype=object), test)(x, y, given)


def labels(rng, n_levels, n_rows):
    return rng.permutation(np.resize([f"level {level}" for level in range(n_levels)], n_rows))


@pytest.mark.parametrize("n_levels", [4, 25])
@pytest.mark.parametrize("gaps", ["none", "scattered", "in blocks"])
def test_p_values_are_those_of_linear_models_on_the_shared_rows(n_levels, gaps):
    frame, rng = chain(600, weight=0.3)
    frame = frame.assign(k=labels(rng, n_levels, 600), m=labels(rng, n_levels, 600))
    if gaps != "none":
        frame = frame.mask(rng.random(frame.shape) < 0.03)
    if gaps == "in blocks":
        frame.loc[:150, ["b", "m"]] = frame.loc[400:, ["k"]] = None
    for x, y, given_ in [("a", "c", ["b", "k", "sex"]), ("a", "k", ["b", "m"]), ("c", "sex", ["a"])]:
        shared = frame[[x, y, *given_]].dropna()
        small, large = (smf.ols(f"{x} ~ {' + '.join(z)}", shared).fit() for z in (given_, [*given_, y]))
        assert p_value(frame, x, y, given_) == pytest.approx(large.compare_f_test(small)[1], rel=0.01)

    shared = frame[["k", "m", "a"]].dropna()
    k, m = (pd.get_dummies(shared[name], drop_first=True).to_numpy(float) for name in "km")
    contrast = np.eye(n_levels + 1)[2:]
    fit = MANOVA(k, np.column_stack([np.ones(len(shared)), shared.a, m])).mv_test([("m", contrast)])
    expected = fit.results["m"]["stat"].loc["Pillai's trace", "Pr > F"]
    # Evenly used levels make the trace vary a little more than normal errors would.
    assert p_value(frame, "k", "m", ["a"]) == pytest.approx(expected, abs=0.02)


def test_rows_with_a_common_pattern_of_gaps_are_not_visited_again():
    frame, rng = chain(5000)
    frame[["a", "b"]] = frame[["a", "b"]].mask(rng.random((5000, 2)) < 0.3)
    gaps = cpx.mpc(frame).test.problem.test.gaps
    assert (len(gaps.patterns), len(gaps.rows)) == (3, 0)


def test_simple_questions_get_the_simple_tests_whatever_else_is_in_the_table():
    frame, rng = chain(400)
    frame = frame.assign(k=labels(rng, 3, 400), m=labels(rng, 4, 400), skewed=rng.lognormal(size=400))
    for columns, test in [(["sex", "k", "m"], "categorical"), (["a", "c", "b"], "pearson")]:
        question = (*columns[:2], columns[2:])
        assert p_value(frame, *question, "auto") == pytest.approx(p_value(frame[columns], *question, test))


@pytest.mark.parametrize(
    ("name", "column", "treated"),
    [
        ("skewed_beside_binary", "b", {"scale": "normal scores", "wild_cells": 0}),
        ("sentinels_beside_binary", "b", {"wild_cells": 4}),
        ("u_shape", "a", {"scale": "values", "curved": True}),
    ],
)
def test_margins_and_curves_leave_the_chain(name, column, treated):
    result = cpx.discover(sample(name))
    assert edge_set(result) == CHAIN
    assert result.treatment.loc[column, list(treated)].to_dict() == treated
    assert result.test == "additive"
    assert result.test_reason in repr(result)


@pytest.mark.parametrize("skewed", [False, True])
@pytest.mark.parametrize(("value", "share"), [(9999, 0.01), (-99, 0.3), (1e300, 0.05)])
def test_sentinels_are_read_as_missing_and_reported(skewed, value, share):
    frame, rng = chain(4000)
    rows = np.flatnonzero(rng.random(4000) < share)
    frame["b"] = np.exp(frame.b) if skewed else frame.b
    frame.loc[rows, "b"] = value
    result = cpx.discover(frame)
    assert edge_set(result) == CHAIN
    assert set(rows) <= set(result.wild_cells["b"])
    assert len(result.wild_cells["b"]) <= len(rows) + 4
    assert set(result.edges.rows) == {4000 - len(result.wild_cells["b"])}
    assert "Wild cells" in repr(result)


@pytest.mark.parametrize("kind", ["normal", "skewed", "clinic"])
def test_rows_of_outliers_are_left_out_whatever_the_margins(kind):
    frame = cpx.simulate(20, 2000, kind=kind).data
    numbers = frame.select_dtypes(float)
    spoilt = frame.assign(**(numbers + 6 * np.outer(np.arange(2000) < 100, numbers.std())))
    result = cpx.discover(spoilt)
    assert result.wild_rows == list(range(100))
    assert edge_set(result) == edge_set(cpx.discover(frame[100:]))


def test_long_tails_that_move_together_are_not_rows_of_outliers():
    assert len(cpx.discover(cpx.simulate(15, 3000, kind="copula").data).wild_rows) < 10


def test_a_rare_group_that_a_column_names_is_no_outlier():
    rng = np.random.default_rng(0)
    treated = rng.random(2000) < 0.04
    frame = pd.DataFrame(10 * treated[:, None] + rng.standard_normal((2000, 3)), columns=list("abc"))
    result = cpx.discover(frame.assign(treated=treated))
    assert nx.is_weakly_connected(result.to_networkx())
    assert (result.wild_rows, result.wild_cells) == ([], {})
    assert set(result.treatment.scale[:3]) == {"values"}


def test_mostly_zero_columns_get_no_more_false_edges_than_alpha_allows():
    with quietly():
        assert cpx.discover(sample("sparse_counts")).edges.empty
    rng, edges, n_pairs = np.random.default_rng(0), 0, 0
    for _ in range(40):
        with quietly():
            result = cpx.discover(rng.integers(20, 220, (12, 20)) * (rng.random((12, 20)) < 0.15), max_k=0)
        varying = 20 - len(result.constants)
        edges, n_pairs = edges + len(result.edges), n_pairs + varying * (varying - 1) // 2
    assert edges / n_pairs < 0.01 + 2 * np.sqrt(0.01 / n_pairs)


def test_close_pairs_are_found_among_many_mostly_zero_columns():
    rng = np.random.default_rng(0)
    values = rng.lognormal(3, 0.7, (44, 300)) * (rng.random((44, 300)) < 0.2)
    values[:, 1:40:2] = values[:, :40:2] * rng.normal(1, 0.15, (44, 20))
    with quietly():
        assert pairs(*(f"X{j} X{j + 1}" for j in range(1, 40, 2))) <= edge_set(cpx.discover(values))


@pytest.mark.parametrize("test", ["additive", "mixed", "mixed_fast", "mixed_linear"])
def test_no_p_value_depends_on_the_names_of_rare_levels(test):
    frame, rng = sample("rare_levels"), np.random.default_rng(0)
    names, expected = frame.k.unique(), p_value(frame, "k", "x", test=test)
    for _ in range(12):
        renamed = frame.assign(k=frame.k.map(dict(zip(names, rng.permutation(names), strict=True))))
        assert p_value(renamed, "k", "x", test=test) == pytest.approx(expected, rel=1e-3, abs=0)


def test_grades_use_their_order_and_codes_without_one_do_not():
    truth = cpx.simulate(20, 600, kind="survey")
    connected = truth.data.loc[:, (truth.dag | truth.dag.T).any()]
    inferred, declared, nominal = (
        cpx.discover(truth.data, types=[kind] * 20) for kind in (None, "ordinal", "nominal")
    )
    assert set(cpx.discover(connected).types.values()) == {"ordinal"}
    assert nominal.test == "categorical"
    assert max(cpx.shd(inferred, truth), cpx.shd(declared, truth)) < 0.7 * cpx.shd(nominal, truth)
    scrambled = cpx.discover(truth.data.replace({1: 3, 2: 5, 3: 1, 4: 4, 5: 2}))
    assert (scrambled.test, cpx.shd(scrambled, nominal)) == ("categorical", 0)


@pytest.mark.parametrize("name", ["alarm", "hailfinder", "insurance"])
def test_coded_networks_stay_categorical(name):
    with quietly():
        codes = network(name)[0].apply(lambda column: pd.factorize(column, sort=True)[0])
        assert cpx.discover(codes, max_k=0).test == "categorical"


def test_what_grading_leaves_unexplained_makes_no_edge_in_many_rows():
    frame, _ = chain(100_000)
    graded = frame.assign(b=np.digitize(frame.b, [-1.7, -0.6, 0.6, 1.7]))
    assert edge_set(cpx.discover(graded)) == CHAIN
    assert frozenset("ac") in edge_set(cpx.discover(graded, 0.01, "mixed_linear"))


@pytest.mark.parametrize(("size", "found"), [(0.06, False), (0.3, True)])
def test_a_curve_alone_makes_an_edge_only_if_it_is_sizeable(size, found):
    x, noise = np.random.default_rng(0).standard_normal((2, 20_000))
    result = cpx.discover(pd.DataFrame({"x": x, "y": size * x**2 + noise}))
    assert result.treatment.curved["x"]
    assert len(result.edges) == found


def test_a_weak_curve_counts_beside_a_clear_one():
    u, v, noise = np.random.default_rng(0).standard_normal((3, 400))
    frame = pd.DataFrame({"u": u, "v": v, "y": 0.6 * u**2 + 0.5 * v + 0.16 * v**2 + noise})
    assert cpx.discover(frame).treatment.curved["v"]
    assert not cpx.discover(frame[["v", "y"]]).treatment.curved["v"]


def test_a_normal_table_gets_pearsons_test():
    assert {cpx.discover(cpx.simulate(12, 600, random_state=seed).data).test for seed in range(5)} == {
        "pearson"
    }


@given(seeds, st.sampled_from(list(FAMILIES)), st.sampled_from([0, 0.05]))
@settings(max_examples=25)
def test_the_default_is_valid_and_free_of_order_units_and_labels(seed, kind, missing):
    rng, frame = np.random.default_rng(seed), cpx.simulate(8, 300, kind=kind, random_state=seed).data
    frame = frame.mask(rng.random(frame.shape) < missing)
    other = frame.iloc[rng.permutation(300), rng.permutation(8)]
    other = other.replace({"A": "z", "no": "zero"}).assign(**(-4 * other.select_dtypes("number") + 8))
    before = frame.copy()
    with quietly():
        first, second = cpx.discover(frame, 0.05), cpx.discover(other, 0.05, n_jobs=2)
    assert is_cpdag(marks(first))
    assert everything(first) == everything(second)
    assert first.treatment.equals(second.treatment.loc[first.names])
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(("options", "n_rows"), [({"noise": "skewed"}, 2000), ({"kind": "nonlinear"}, 1000)])
def test_refinement_follows_clear_curves_and_not_those_of_skewed_noise(options, n_rows):
    truths = [cpx.simulate(20, n_rows, random_state=seed, **options) for seed in range(4)]
    plain, refined = (sum(cpx.shd(cpx.discover(t.data, refine=r), t) for t in truths) for r in (False, True))
    assert refined < plain


def test_too_many_levels_are_refused_by_name(monkeypatch):
    monkeypatch.setattr(terms, "MOST_VARIABLES", 20)
    frame, rng = chain(200)
    with pytest.raises(cpx.DataError, match="Merge levels, above all in 'k'"):
        cpx.discover(frame.assign(k=labels(rng, 30, 200)))


def test_real_tables_stay_readable():
    sachs = pd.read_csv(public("sachs.tsv"), sep="\t")
    with pytest.warns(cpx.DataWarning, match="rows are alike"):  # one experiment after another
        assert len(cpx.discover(sachs).edges) <= 18
    bfi = cpx.discover(pd.read_csv(public("bfi.csv.gz")))
    assert {bfi.types[name] for name in bfi.names[:25]} == {"ordinal"}
    assert pairs("N1 N2", "C4 C5", "A2 A3") <= edge_set(bfi)


@pytest.mark.parametrize("codes", [[9], [8, 9]])
def test_no_answer_codes_cost_a_survey_no_more_than_gaps_do(codes):
    data, rng = cpx.simulate(15, 1000, kind="survey").data, np.random.default_rng(0)
    skipped = rng.random(data.shape) < 0.03
    coded = cpx.discover(data.mask(skipped, rng.choice(codes, data.shape)))
    assert sum(map(len, coded.wild_cells.values())) > 0.8 * skipped.sum()
    assert len(edge_set(coded) ^ edge_set(cpx.discover(data.mask(skipped)))) <= 1


@pytest.mark.parametrize(
    ("draw", "spoil", "n_spoilt"),
    [
        (lambda rng: rng.integers(1, 6, (3000, 5)), lambda rows: 99, 100),
        (lambda rng: rng.lognormal(6, 1, (3000, 5)), lambda rows: -99, 100),
        (lambda rng: rng.lognormal(0, 1, (3000, 5)), lambda rows: 1000 * rows, 6),
    ],
    ids=["skipped grades", "skipped amounts", "another unit"],
)
def test_rows_that_are_wrong_throughout_join_no_columns(draw, spoil, n_spoilt):
    for seed in range(5):
        values = draw(np.random.default_rng(seed))
        values[:n_spoilt] = spoil(values[:n_spoilt])
        result = cpx.discover(values, 1e-4)
        assert result.edges.empty
        assert set(range(n_spoilt)) <= set(result.wild_rows)


def test_a_rare_dose_with_a_large_effect_is_no_outlier():
    rng = np.random.default_rng(0)
    dose = (rng.random(3000) < 0.02) * rng.lognormal(3, 1, 3000)
    a, c = 7 * (dose > 0) + rng.standard_normal((2, 3000))
    result = cpx.discover(pd.DataFrame({"a": a, "b": dose, "c": c}))
    assert result.wild_rows == []
    # a and c each all but determine whether there was a dose, so any two edges tell the same story.
    assert len(result.edges) >= 2


def test_undeclared_codes_with_many_levels_still_separate():
    rng = np.random.default_rng(0)
    region = rng.integers(0, 25, 3000)
    a, c = rng.standard_normal(25)[region] + rng.standard_normal((2, 3000))
    assert edge_set(cpx.discover(pd.DataFrame({"a": a, "b": region, "c": c}))) == CHAIN


def test_a_column_that_is_constant_in_the_shared_rows_is_untestable():
    for seed in range(6):
        z, first, second = np.random.default_rng(seed).standard_normal((3, 2000))
        z = np.maximum(z, 0)
        frame = pd.DataFrame({"z": z, "w": 3 * z + first, "y": np.where(z == 0, second, np.nan)})
        frame = frame.assign(**{f"n{j}": np.roll(first, j) for j in range(1, 10)})
        with pytest.warns(cpx.DataWarning, match="Untestable"):
            assert cpx.discover(frame).untestable == [("z", "y")]


@pytest.mark.parametrize("code", [-99, 9999])
def test_a_code_of_nines_is_a_gap_even_in_most_rows_or_where_it_follows_a_common_effect(code):
    rng = np.random.default_rng(0)
    income, family, noise = rng.standard_normal((3, 3000))
    spending = income + family + noise
    unanswered = rng.random(3000) < np.where(spending > -0.5, 0.9, 0.1)
    frame = pd.DataFrame(
        {"income": np.where(unanswered, code, 20 + income), "family": family, "spending": spending}
    )
    result = cpx.discover(frame)
    assert unanswered.mean() > 0.5
    assert result.wild_cells == {"income": np.flatnonzero(unanswered).tolist()}
    assert edge_set(result) == pairs("income spending", "family spending")


@pytest.mark.parametrize("values", [[10, 33, 99], [1, 3, 10, 33, 99], [-9, 0, 9], [199, 299, 999]])
def test_nines_among_doses_or_prices_are_real(values):
    rng = np.random.default_rng(0)
    dose = rng.choice(values, 600)
    frame = pd.DataFrame({"dose": dose, "y": 2 * np.isin(dose, [99, -9, 999]) + rng.standard_normal(600)})
    assert edge_set(cpx.discover(frame)) == pairs("dose y")
