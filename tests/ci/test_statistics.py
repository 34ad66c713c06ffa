"""Statistics against other libraries, and against values from R (see r_values.R)."""

import math
from pathlib import Path

import dcor
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from causallearn.utils.cit import CIT
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.multivariate.manova import MANOVA
from truth import quietly, seeds

import causal_pc_ext as cpx
from causal_pc_ext.ci.clustered.test import Clusters, Model
from causal_pc_ext.numerics.least_squares import orthonormal, with_intercept
from causal_pc_ext.numerics.mm import mm_regression, typical_rows
from causal_pc_ext.numerics.splines import splines

TABLE = pd.read_csv(Path(__file__).with_name("r_table.csv"))
FROM_R = pd.read_csv(Path(__file__).with_name("r_values.csv"), index_col=0).value


def outcome(columns, name, **options):
    with quietly():  # the rows come in clusters
        return CIT(TABLE[columns].to_numpy(), name, **options).problem.ask(0, 1, range(2, len(columns)))


def kendall_matrix(values):
    return pd.DataFrame(values).corr("kendall").to_numpy()


@pytest.mark.parametrize(
    ("name", "options", "matrix", "spread"),
    [
        ("pearson", {}, lambda v: np.corrcoef(v.T), 1),
        ("spearman", {}, lambda v: 2 * np.sin(np.pi / 6 * stats.spearmanr(v).statistic), 1.029563),
        ("spearman", {"variant": "published"}, lambda v: stats.spearmanr(v).statistic, 1.029563),
        ("kendall", {}, lambda v: np.sin(np.pi / 2 * kendall_matrix(v)), 1.029563),
        ("normal_scores", {}, lambda v: np.corrcoef(stats.norm.ppf(stats.rankdata(v, axis=0) / 121).T), 1),
    ],
)
@pytest.mark.parametrize("k", [0, 1, 4])
def test_correlation_tests_follow_their_formula(name, options, matrix, spread, k):
    values = cpx.simulate(6, 120, 2, random_state=k).data.to_numpy()
    values = values if name == "kendall" else values.round(1)
    inverse = np.linalg.inv(matrix(values)[: k + 2, : k + 2])
    t = np.arctanh(abs(inverse[0, 1]) / np.sqrt(inverse[0, 0] * inverse[1, 1])) * np.sqrt(117 - k) / spread
    assert CIT(values, name, **options)(0, 1, range(2, k + 2)) == pytest.approx(2 * stats.t.sf(t, 117 - k))


@given(seeds, st.integers(3, 30))
def test_kendall_with_ties_counts_every_pair(seed, n_values):
    values = np.random.default_rng(seed).integers(0, n_values, (60, 2)).astype(float)
    x, y = (np.sign(column[:, None] - column) for column in values.T)
    untied = np.sqrt(
        stats.tiecorrect(stats.rankdata(values[:, 0])) * stats.tiecorrect(stats.rankdata(values[:, 1]))
    )
    tau = (x * y).sum() / (60 * 59) / untied
    assert CIT(values, "kendall").problem.ask(0, 1, ()).statistic == pytest.approx(
        abs(np.sin(np.pi / 2 * tau))
    )


@pytest.mark.parametrize("name", ["spearman", "kendall"])
def test_a_matrix_that_is_not_positive_definite_gives_p_values(name):
    test = CIT(np.random.default_rng(0).standard_normal((14, 40)), name)
    assert np.linalg.eigvalsh(test.problem.test.matrix)[0] < 0
    assert all(0 <= test(0, y, range(30, 30 + k)) <= 1 for y in range(1, 30) for k in range(11))


def test_mm_regression_is_robustbases():
    design, response = with_intercept(TABLE[["z", "x"]].to_numpy().T.copy()), TABLE.wild.to_numpy().copy()
    fit = mm_regression(np.ascontiguousarray(design), response, [np.ones(len(response))])
    coefficients = np.linalg.lstsq(design.T, response - fit.residuals)[0]
    assert fit.scale == pytest.approx(FROM_R.lmrob_scale, 2e-3)
    assert coefficients == pytest.approx(
        FROM_R[["lmrob_intercept", "lmrob_z", "lmrob_x"]].to_numpy(), abs=2e-3
    )


def test_mcd_finds_rows_that_no_margin_shows():
    rng = np.random.default_rng(0)
    columns = rng.standard_normal(500) + 0.2 * rng.standard_normal((2, 500))
    columns[:, :50] = [[1.0], [-1.0]] + 0.1 * rng.standard_normal((2, 50))
    typical = typical_rows(columns)
    assert not typical[:50].any()
    assert typical[50:].mean() > 0.95


def test_published_distance_statistics():
    x, y, z = (TABLE[name].to_numpy().copy() for name in "xyz")
    assert outcome(["x", "y"], "distance", variant="published").statistic == pytest.approx(
        dcor.distance_correlation_sqr(x, y, method="naive")
    )
    partial = outcome(["x", "y", "z"], "distance", variant="published").statistic
    assert partial == pytest.approx(dcor.partial_distance_correlation(x, y, z))
    assert partial == pytest.approx(FROM_R.pdcor)


def test_the_published_distance_test_has_a_limit():
    with pytest.raises(cpx.DataError, match="limit is 5,000 rows"):
        cpx.discover(cpx.simulate(3, 5001).data, 0.01, "distance", variant="published")


def test_splines_are_nested_and_fit_a_fast_wave():
    z = np.random.default_rng(0).standard_normal(2000)
    basis, wave = splines(z, 10, 2, 3), np.sin(6 * z) - np.sin(6 * z).mean()
    left = [1 - ((basis.nested[:end] @ wave) ** 2).sum() / (wave @ wave) for end in basis.ends]
    assert np.allclose(basis.nested @ basis.nested.T, np.eye(len(basis.nested)), atol=1e-6)
    assert left[0] > 0.1 > 0.02 > left[2]


def statsmodels_ratio(model, response):
    smaller, larger = (model(TABLE[response], sm.add_constant(TABLE[right])) for right in (["z"], ["z", "x"]))
    return 2 * (larger.fit(disp=0).llf - smaller.fit(disp=0).llf)


@pytest.mark.parametrize(
    ("response", "kind", "expected"),
    [
        ("yes", "binary", lambda: statsmodels_ratio(sm.Logit, "yes")),
        ("count", "count", lambda: statsmodels_ratio(sm.Poisson, "count")),
        ("grade", "nominal", lambda: statsmodels_ratio(sm.MNLogit, "grade")),
        ("grade", "nominal", lambda: FROM_R.multinom),
        ("grade", "ordinal", lambda: FROM_R.polr),
    ],
)
def test_likelihood_ratios(response, kind, expected):
    problem = CIT(TABLE[[response, "x", "z"]].to_numpy(), "mixed", types=[kind, None, None]).problem
    y, x, z = problem.nodes.node_of.tolist()
    assert problem.test.direction(*sorted((x, y)), (z,), (), second=True).statistic == pytest.approx(
        expected(), 1e-5
    )


def test_mixed_combines_both_directions_and_mixed_fast_takes_the_linear_one():
    linear = sm.OLS(TABLE.x, sm.add_constant(TABLE[["z", "yes"]])).fit().pvalues["yes"]
    logistic = stats.chi2.sf(statsmodels_ratio(sm.Logit, "yes"), 1)
    expected = min(2 * min(linear, logistic), max(linear, logistic))
    assert math.exp(outcome(["yes", "x", "z"], "mixed").log_p) == pytest.approx(expected, 1e-5)
    assert math.exp(outcome(["yes", "x", "z"], "mixed_fast").log_p) == pytest.approx(linear)


def test_mixed_linear_is_wilks_test():
    frame = TABLE.assign(third=TABLE.g % 4).join(pd.get_dummies(TABLE.grade, prefix="is", dtype=float))
    wilks = (
        MANOVA.from_formula("is_1 + is_2 + is_3 ~ z + C(third)", frame).mv_test()["C(third)"]["stat"].iloc[0]
    )
    assert CIT(frame[["grade", "third", "z"]].to_numpy(), "mixed_linear")(0, 1, [2]) == pytest.approx(
        wilks["Pr > F"]
    )


def clustered(name, response, kind):
    """One direction: the response on z, with and without x."""
    test = CIT(TABLE[["x", "z"]].to_numpy(), name, groups=TABLE.g.to_numpy()).problem.test
    design = orthonormal(with_intercept(TABLE[["z", "x"]].to_numpy().T))[0] * len(TABLE) ** 0.5
    clusters = Clusters(*np.unique(TABLE.g, return_index=True, return_counts=True)[1:])
    return test.test_model(
        Model(kind, TABLE[response].to_numpy(dtype=float, copy=True), design, 2, clusters)
    ).statistic


@pytest.mark.parametrize(
    ("response", "kind", "family", "mixed_model"),
    [
        ("y", "continuous", sm.families.Gaussian, "lmer"),
        ("yes", "binary", sm.families.Binomial, "glmer_yes"),
        ("count", "count", sm.families.Poisson, "glmer_count"),
    ],
)
def test_clustered_statistics(response, kind, family, mixed_model):
    assert clustered("glmm", response, kind) == pytest.approx(FROM_R[mixed_model], 2e-3)
    model = sm.GEE(
        TABLE[response],
        sm.add_constant(TABLE[["z", "x"]]),
        TABLE.g,
        family=family(),
        cov_struct=sm.cov_struct.Exchangeable(),
    )
    wald = clustered("gee", response, kind)
    assert wald == pytest.approx(model.fit(cov_type="bias_reduced").tvalues["x"] ** 2, 2e-3)
    # geepack's jackknife has the factor (clusters − parameters) / clusters, and estimates the correlation otherwise.
    assert wald * 40 / 37 == pytest.approx(FROM_R[f"gee_{response}"], 0.1)
