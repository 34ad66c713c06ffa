import itertools

import numpy as np
import pandas as pd
import pytest
import pyvinecopulib as pv
from causallearn.search.ConstraintBased.FCI import fci
from causallearn.search.ConstraintBased.PC import pc
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from truth import sample, seeds

import causal_pc_ext as cpx
from causal_pc_ext.vine import pairs, path, selection

structures, truncations = st.sampled_from(["rvine", "dvine"]), st.sampled_from([False, True, 1, 3])
ELLIPTICAL = [pv.BicopFamily.indep, pv.BicopFamily.gaussian, pv.BicopFamily.student]


def copula_data(seed, size=7, **options):
    return cpx.simulate(size, 200, kind="copula", random_state=seed, **options).data


@given(seeds, structures, truncations, st.sampled_from([0.05, None]))
def test_the_matrix_has_the_log_density_of_the_gaussian_vine(seed, structure, truncate, pretest):
    families = ["gaussian", "independence"] if pretest else ["gaussian"]
    fit = cpx.vine_correlation(copula_data(seed), structure, truncate, families, pretest=pretest)
    z = stats.multivariate_normal(cov=fit.matrix, seed=0).rvs(20) / 2
    expected = stats.multivariate_normal(cov=fit.matrix).logpdf(z) - stats.norm.logpdf(z).sum(axis=1)
    assert np.log(fit.vine.pdf(stats.norm.cdf(z))) == pytest.approx(expected, abs=1e-9)
    assert np.linalg.eigvalsh(fit.matrix)[0] > 0


@given(seeds, structures, truncations)
@settings(max_examples=12)
def test_column_order_and_increasing_transforms_change_nothing(seed, structure, truncate):
    data = copula_data(seed)
    other = np.log(data[np.random.default_rng(seed).permutation(data.columns)]) ** 3
    first, second = (cpx.vine_correlation(frame, structure, truncate).to_frame() for frame in (data, other))
    assert np.allclose(first, second.loc[data.columns, data.columns], atol=1e-12)
    assert (
        cpx.shd(cpx.vine_pc(data, 0.05, structure, truncate), cpx.vine_pc(other, 0.05, structure, truncate))
        == 0
    )


@pytest.mark.parametrize("df", [None, 4])
def test_the_fit_is_the_librarys_own(df):
    data = copula_data(3, 5, df=df)
    controls = pv.FitControlsVinecop(family_set=ELLIPTICAL, selection_criterion="aic")
    theirs = cpx.vine_correlation(
        pv.Vinecop.from_data(pv.to_pseudo_obs(data.to_numpy()), controls), node_names=list(data)
    )
    ours = cpx.vine_correlation(data, pretest=None)
    assert np.allclose(ours.matrix, theirs.matrix, atol=1e-3)
    assert sorted(ours.pairs.family) == sorted(theirs.pairs.family)
    assert df is None or "student" in set(ours.pairs.family)


def test_the_tail_score_is_the_derivative_of_the_log_likelihood():
    z = stats.multivariate_normal(cov=[[1, 0.6], [0.6, 1]], seed=0).rvs(100)
    u, df = stats.norm.cdf(z), 1e5
    t = stats.t.ppf(u, df)
    student = (
        stats.multivariate_t(shape=[[1, 0.6], [0.6, 1]], df=df).logpdf(t).sum() - stats.t.logpdf(t, df).sum()
    )
    gaussian = pv.Bicop(pv.BicopFamily.gaussian, parameters=np.array([[0.6]]))
    assert pairs._tail_score(u, gaussian) == pytest.approx((student - gaussian.loglik(u)) * df / 10, 1e-2)


def test_the_pretest_is_kendalls():
    rng, fit = np.random.default_rng(0), pairs.PairFitter(["gaussian", "independence"], 0.05, 80)
    for first, second in rng.random((200, 2, 80)):
        test = stats.kendalltau(first, second, method="asymptotic")
        assert (abs(test.statistic) < fit.least_tau) == (test.pvalue > 0.05)


def test_truncation_finds_a_chain_and_fits_no_further(monkeypatch):
    trees, strongest_tree = [], selection._strongest_tree
    monkeypatch.setattr(
        selection, "_strongest_tree", lambda *a, **k: trees.append(1) or strongest_tree(*a, **k)
    )
    data = pd.DataFrame(
        np.random.default_rng(0).standard_normal((500, 8)).cumsum(axis=1), columns=list("abcdefgh")
    )
    fit = cpx.vine_correlation(data, "dvine", True)
    assert (fit.truncation_level, len(trees)) == (1, 2)
    assert sorted(fit.pairs["first"] + fit.pairs["second"]) == ["ab", "bc", "cd", "de", "ef", "fg", "gh"]
    assert "truncation_level=1" in repr(fit)


@given(seeds)
@settings(max_examples=10)
def test_shortest_paths(seed):
    points = np.random.default_rng(seed).random((17, 2))
    cost = np.linalg.norm(points[:, None] - points, axis=2)

    def length(order):
        return sum(cost[a, b] for a, b in itertools.pairwise(order))

    assert length(path.shortest_path(cost[:7, :7].copy())) == pytest.approx(
        min(map(length, itertools.permutations(range(7))))
    )
    heuristic = path.shortest_path(cost)
    assert sorted(heuristic) == list(range(17))
    assert length(heuristic) <= 1.08 * length(path._held_karp(cost))


def test_one_matrix_feeds_every_search():
    data = copula_data(1)
    values, fit = data.to_numpy(), cpx.vine_correlation(data)
    ours = cpx.vine_pc(data)
    for same in (
        cpx.vine_pc(fit),
        cpx.vine_pc(fit.vine),
        cpx.mpc(data.iloc[:, ::-1], 0.01, "correlation", matrix=fit),
    ):
        assert cpx.shd(ours, same) == 0
    quiet = {"show_progress": False}
    assert (
        cpx.shd(
            pc(values, 0.01, "rvine", **quiet), pc(values, 0.01, "correlation", matrix=fit.matrix, **quiet)
        )
        == 0
    )
    assert fci(values, "dvine", 0.01, truncate=True, **quiet)[0].get_num_edges() > 3


def test_a_family_that_is_not_elliptical_is_refused_by_name():
    controls = pv.FitControlsVinecop(family_set=[pv.BicopFamily.clayton])
    with pytest.raises(cpx.DataError, match="'clayton', which is not elliptical"):
        cpx.vine_correlation(pv.Vinecop.from_data(pv.to_pseudo_obs(sample("chain").to_numpy()), controls))
    with pytest.raises(ValueError, match="family 'gumbel'"):
        cpx.vine_correlation(sample("chain"), families=["gumbel"])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (sample("chain")[:9], "at least 20 rows"),
        (sample("constant_column"), "'k' is constant"),
        (sample("duplicate_column"), "'b2' copies 'b'"),
        (sample("string_column"), "ties for a copula in 'g'"),
        (sample("two_row_overlap"), "missing cells in 'a', 'c'"),
        (sample("chain").clip(lower=0), "ties for a copula in 'a', 'b', 'c'"),
    ],
)
def test_what_no_vine_fits_is_refused(data, message):
    with pytest.raises(cpx.DataError, match=message):
        cpx.vine_correlation(data)


def test_mild_ties_change_little():
    data = sample("chain")
    assert np.allclose(
        cpx.vine_correlation(data.round(1)).matrix, cpx.vine_correlation(data).matrix, atol=0.01
    )


@pytest.mark.parametrize("independent", [False, True])
def test_the_vine_knows_its_rows_and_likelihood(independent):
    data = cpx.simulate(4, 300, 0 if independent else 3, random_state=1).data
    fit = cpx.vine_correlation(data)
    uniforms = data.rank().to_numpy() / 301
    assert (fit.pairs.family == "independence").all() == independent
    assert (fit.vine.loglik(), fit.vine.aic()) == pytest.approx(
        (fit.vine.loglik(uniforms), fit.vine.aic(uniforms))
    )
    assert cpx.shd(cpx.vine_pc(fit.vine), cpx.vine_pc(data)) == 0


@pytest.mark.parametrize("fit", [cpx.vine_correlation, cpx.vine_pc])
def test_the_fit_obeys_n_jobs(fit, monkeypatch):
    sizes, pool = [], selection.ThreadPoolExecutor
    monkeypatch.setattr(selection, "ThreadPoolExecutor", lambda size: sizes.append(size) or pool(size))
    for options in ({}, {"n_jobs": 3}):
        fit(cpx.simulate(4, 100).data, truncate=1, **options)
    assert sizes == [1, 3]
