"""What every test must do, in our search and in causal-learn's."""

import pickle
from fractions import Fraction

import joblib
import numpy as np
import pandas as pd
import pytest
from causallearn.search.ConstraintBased.CDNOD import cdnod
from causallearn.search.ConstraintBased.FCI import fci
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import CIT
from truth import colliders_of, edge_set, everything, marks, pairs, public, quietly, sample

import causal_pc_ext as cpx
from causal_pc_ext.ci import fitting
from causal_pc_ext.ci.mixed import symmetric

GROUPS = {"groups": np.arange(200) // 5}
PERMUTED = {"permutations": 999}
ROW_WISE = [
    *((name, {}) for name in ("pearson", "spearman", "kendall", "normal_scores", "robust", "distance")),
    *((name, {}) for name in ("mixed", "mixed_fast", "mixed_linear")),
    ("additive", {}),
    ("gee", GROUPS),
    ("glmm", GROUPS),
]
CONTINUOUS = [
    *ROW_WISE,
    ("rvine", {}),
    ("dvine", {}),
    *((name, PERMUTED) for name in ("pearson", "spearman", "robust")),
]
PUBLISHED = [(name, {"variant": "published"}) for name in ("spearman", "robust", "distance")]
MIXED = ROW_WISE[6:]
CATEGORICAL = [("g2", {}), ("g2", PERMUTED), ("categorical", {})]


def each(cases):
    return pytest.mark.parametrize(("name", "options"), cases, ids=[" ".join([n, *o]) for n, o in cases])


def table_for(name, seed):
    if name in ("g2", "categorical"):
        return cpx.simulate(6, 200, kind="categorical", random_state=seed).data
    if name in ("gee", "glmm"):
        return cpx.simulate(6, 200, kind="clustered", binary=0.4, random_state=seed).data
    return cpx.simulate(
        6, 200, kind="mixed" if name.startswith(("mixed", "additive")) else "gaussian", random_state=seed
    ).data


@each(CONTINUOUS)
def test_the_chain_in_both_searches(name, options):
    frame = sample("chain")
    assert edge_set(cpx.discover(frame, 0.01, name, **options)) == pairs("a b", "b c")
    graph = pc(frame.to_numpy(), 0.01, name, show_progress=False, **options).G.graph
    assert graph.tolist() == [[0, -1, 0], [-1, 0, -1], [0, -1, 0]]


@each(CONTINUOUS)
def test_degenerate_columns(name, options):
    frame = sample("rounded_unit_copy").round({"bF": 1}).assign(k=1.0)
    with pytest.warns(cpx.DataWarning) as caught:
        result = cpx.discover(frame, 0.01, name, **options)
    assert len(caught) == 2
    assert edge_set(result) == pairs("a b", "b c", "b bF")
    assert not colliders_of(marks(result))
    with pytest.warns(cpx.DataWarning, match="'a', 'b', 'c', 'tot'"):
        assert pairs("a b", "b c") <= edge_set(cpx.discover(sample("sum_column"), 0.01, name, **options))


@each(CONTINUOUS + PUBLISHED + CATEGORICAL)
def test_column_order_and_jobs_do_not_matter(name, options):
    frame = table_for(name, 1)
    with quietly(), joblib.parallel_config("threading"):
        first = cpx.discover(frame, 0.05, name, **options)
        second = cpx.discover(frame.iloc[:, ::-1], 0.05, name, n_jobs=2, **options)
    assert everything(first) == everything(second)
    assert np.allclose(first.p_values, second.p_values.loc[first.names, first.names], equal_nan=True)


@each(ROW_WISE[:10] + PUBLISHED[:2])
def test_row_order_and_units_do_not_matter(name, options):
    values = cpx.simulate(4, 150).data.to_numpy()
    changed = np.random.default_rng(0).permutation(values) * [1e-170, -3, 1e160, 1] + [0, 1e6, 0, 0]
    assert CIT(changed, name, **options)(0, 1, [2, 3]) == pytest.approx(
        CIT(values, name, **options)(0, 1, [2, 3]), 1e-4
    )


# `additive` chooses a column's form on all its rows, so it is checked against linear models instead.
@each([case for case in ROW_WISE if case[0] != "additive"] + PUBLISHED[:2] + CATEGORICAL[::2])
def test_missing_cells_are_dropped_test_by_test(name, options):
    values = np.array(table_for(name, 2), dtype=float)
    gappy = np.where(np.random.default_rng(0).random(values.shape) < [0.1, 0, 0.1, 0, 0, 0.5], np.nan, values)
    for columns in ([0, 1], [1, 3, 4], [1, 3, 0, 2]):
        rows = ~np.isnan(gappy[:, columns]).any(axis=1)
        subset = {option: value[rows] if option == "groups" else value for option, value in options.items()}
        expected = CIT(values[rows], name, **subset)(*columns[:2], columns[2:])
        assert CIT(gappy, name, **options)(*columns[:2], columns[2:]) == pytest.approx(expected, 1e-4)


@each([*ROW_WISE, ("auto", {}), ("fisherz", {}), ("rcit", {})])
def test_a_pair_with_two_shared_rows_is_untestable(name, options):
    with pytest.warns(cpx.DataWarning, match=r"Untestable.*\('a', 'c'\)"):
        result = cpx.discover(sample("two_row_overlap"), 0.01, name, **options)
    assert result.untestable == [("a", "c")]
    assert result.explain("a", "c").rows == 2
    assert sorted(result.edges.rows) == [2, 100, 102]


@pytest.mark.parametrize("name", ["auto", "g2", "gsq", "chisq", "mixed"])
@pytest.mark.parametrize(
    "convert",
    [
        lambda f: f,
        lambda f: f.astype("Int64"),
        lambda f: f.map("v{}".format).where(f.notna(), " "),
        lambda f: f.astype(object).where(f.notna(), None),
    ],
)
def test_missing_is_not_a_level(name, convert):
    assert cpx.discover(convert(sample("chisq_shared_nan")), 0.01, name).edges.empty


@each(ROW_WISE + CATEGORICAL)
def test_tests_survive_pickling_with_caches_left_behind(name, options):
    test = CIT(np.array(table_for(name, 3), dtype=float), name, **options)
    p_value = test(0, 1, [2])
    assert pickle.loads(pickle.dumps(test))(0, 1, [2]) == p_value


def test_caches_are_bounded(monkeypatch):
    monkeypatch.setattr(fitting, "CACHE_BYTES", 50_000)
    test = cpx.mpc(cpx.simulate(15, 500).data, 0.01, "robust").test.problem.test
    scores = test._caches["_scores"].cache_info()
    assert scores.misses > 10 * scores.currsize
    assert scores.currsize * 500 * 8 <= 50_000


@pytest.mark.parametrize("name", ["pearson", "spearman", "robust", "g2"])
def test_permutations_must_be_able_to_reject(name):
    values = table_for(name, 0).to_numpy()
    with pytest.raises(ValueError, match="at least 99"):
        cpx.discover(values, 0.01, name, permutations=98)
    with pytest.raises(ValueError, match="at least 999"):
        pc(values, 0.05, name, permutations=200)


@pytest.mark.parametrize("name", ["pearson", "spearman", "robust", "g2"])
def test_permutation_p_values_are_seeded_and_near_the_asymptotic_ones(name):
    rng = np.random.default_rng(5)
    values = rng.integers(0, 3, (900, 3)) if name == "g2" else rng.standard_normal((300, 3))
    first, again, other = (CIT(values, name, permutations=3999, random_state=s)(0, 1, [2]) for s in (0, 0, 1))
    assert first == again != other
    assert first == pytest.approx(CIT(values, name)(0, 1, [2]), abs=0.04)


def test_our_search_stops_permuting_early():
    result = cpx.discover(
        np.random.default_rng(0).standard_normal((50, 2)), 0.001, "pearson", permutations=10**6
    )
    drawn = Fraction(result.explain("X1", "X2").p_value).limit_denominator(10**6 + 1).denominator
    assert drawn < 50_000


@pytest.mark.parametrize("name", ["mixed", "mixed_fast", "mixed_linear"])
def test_recoding_a_nominal_column_changes_nothing(name):
    values = np.array(cpx.simulate(5, 300, kind="categorical", most_levels=5).data, dtype=float)
    recoded = np.array([7, 0, 40, 3, -2.0])[values.astype(int)]
    assert CIT(recoded, name)(0, 1, [2, 3]) == pytest.approx(CIT(values, name)(0, 1, [2, 3]), 1e-4)


@each(MIXED)
def test_separation_and_rare_levels_lose_no_edge(name, options):
    frame = sample("chain")
    rare = np.where(frame.a > 0.3, "high", np.where(np.arange(200) == 7, "once", "low"))
    result = cpx.discover(frame.assign(sign=frame.c > 0, level=rare), 0.01, name, **options)
    assert pairs("a b", "b c", "c sign", "a level") <= edge_set(result)


def test_types_are_inferred_shown_and_overridden():
    frame = sample("string_column").assign(
        grade=pd.Categorical(["lo", "mid", "hi", "mid"] * 50, ["lo", "mid", "hi"], ordered=True),
        code=np.arange(200) % 7,
        visits=np.random.default_rng(0).poisson(3, 200),
    )
    result = cpx.discover(frame, types={"visits": "count"})
    assert result.test == "additive"
    assert list(result.types.values())[2:] == ["continuous", "binary", "ordinal", "nominal", "count"]
    assert frozenset("cg") in edge_set(result)


def test_object_arrays_and_types_inside_causal_learn():
    values = sample("string_column").to_numpy()
    types, context = ["continuous"] * 3 + ["binary"], np.arange(200).reshape(-1, 1)
    for graph in (
        pc(values, 0.01, "mixed", types=types, show_progress=False).G,
        fci(values, "mixed", 0.01, types=types, show_progress=False)[0],
        cdnod(values, context, 0.01, "mixed", types=types, show_progress=False).G,
    ):
        assert np.argwhere(np.triu(graph.graph)).tolist() == [[0, 1], [1, 2], [2, 3]]


@pytest.mark.parametrize("name", ["auto", "gee", "glmm"])
def test_clusters_make_no_false_edges(name):
    frame = sample("clustered_null")
    assert len(cpx.discover(frame.drop(columns="subject")).edges) > 0
    result = cpx.discover(frame.sample(frac=1, random_state=0), 0.01, name, groups="subject")
    assert result.names == list("abcd")
    assert result.edges.empty


@pytest.mark.parametrize("name", ["gee", "glmm"])
def test_single_row_clusters_are_independent_rows(name):
    frame = sample("string_column")
    assert edge_set(cpx.discover(frame, 0.01, name, groups=np.arange(200))) == pairs("a b", "b c", "c g")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"indep_test": "gee"}, "needs groups"),
        ({"indep_test": "pearson", "groups": "u"}, "use 'gee' or 'glmm'"),
        ({"groups": "u"}, "3 clusters"),
        ({"groups": "uu"}, "nearest is 'u'"),
        ({"groups": [1, 2]}, "one label for each"),
        ({"groups": [None, *range(199)]}, "missing in 1 rows"),
    ],
)
def test_bad_groups(options, message):
    with pytest.raises(cpx.DataError, match=message):
        cpx.discover(sample("chain").assign(u=np.arange(200) % 3, v=np.arange(200) % 4), **options)


def test_galton_and_credit_approval_need_no_recoding():
    heights = cpx.discover(pd.read_csv(public("galton.tsv"), sep="\t"), groups="family")
    assert edge_set(heights) == pairs("father Height", "mother Height", "Gender Height")
    with pytest.warns(cpx.DataWarning, match="'A5' copies 'A4'") as caught:
        credit = cpx.discover(
            pd.read_csv(public("credit-approval.tsv"), sep="\t", na_values="*").sample(frac=1, random_state=0)
        )
    assert len(caught) == 1
    assert frozenset(("A9", "A16")) in edge_set(credit)


@pytest.mark.parametrize("name", ["mixed", "glmm"])
def test_stopping_after_one_direction_saves_fits_and_changes_nothing(name, monkeypatch):
    frame = cpx.simulate(8, 600, kind="clinic").data
    options = {"groups": np.arange(600) // 10} if name == "glmm" else {}
    seconds, combine = [], symmetric.combine
    monkeypatch.setattr(symmetric, "combine", lambda *both: seconds.append(1) or combine(*both))
    early, n_early = cpx.discover(frame, 0.01, name, **options), len(seconds)
    monkeypatch.setattr(symmetric.RegressionTest, "is_below", lambda *_: False)
    full = cpx.discover(frame, 0.01, name, **options)
    assert n_early < len(seconds) - n_early
    assert early.p_values.equals(full.p_values)
    assert early.conflicts.equals(full.conflicts)
    assert cpx.shd(early, full) == 0
