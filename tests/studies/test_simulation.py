import numpy as np
import pytest
from scipy import stats

import causal_pc_ext as cpx


def test_gaussian_data_have_the_covariance_of_their_weights():
    truth = cpx.simulate(8, 200_000)
    mixing = np.linalg.inv(np.eye(8) - truth.weights.to_numpy())
    assert np.allclose(truth.data.cov(), mixing.T @ mixing, rtol=0.03, atol=0.03)


@pytest.mark.parametrize("graph", ["random", "hubs"])
def test_degrees_and_weights(graph):
    truth = cpx.simulate(600, 5, 4, graph=graph, standardise=True)
    dag = truth.dag.to_numpy()
    degree, sizes = (dag | dag.T).sum(axis=0), np.abs(truth.weights.to_numpy()[dag])
    assert degree.mean() == pytest.approx(4, abs=0.4)
    assert (degree.max() > 25) == (graph == "hubs")
    assert 0.1 <= sizes.min() < sizes.max() <= 1
    assert np.tril(dag).any()
    assert np.allclose(truth.data.std(ddof=0), 1)


def test_mixed_data_have_the_papers_shares():
    data = cpx.simulate(400, 200, kind="mixed").data
    coded = data.select_dtypes("category")
    assert coded.shape[1] == pytest.approx(200, abs=30)
    assert (coded.nunique() == 2).sum() == pytest.approx(100, abs=25)
    assert min(coded[name].value_counts(normalize=True).min() for name in coded) >= 0.145


@pytest.mark.parametrize("df", [None, 3])
def test_a_copula_has_its_margins_and_its_latent_kendall_tau(df):
    truth = cpx.simulate(4, 5000, kind="copula", margins="exponential", df=df)
    assert stats.kstest(truth.data.X1, "expon").pvalue > 0.001
    assert np.allclose(np.sin(np.pi / 2 * truth.data.corr("kendall")), truth.latent.corr(), atol=0.05)


def test_clusters_hold_their_share_of_the_noise():
    truth = cpx.simulate(2, 20_000, 0, kind="clustered", n_clusters=1000, icc=0.4)
    assert truth.data.groupby(truth.groups).var().mean().to_numpy() == pytest.approx(0.6, abs=0.03)


def test_given_weights_are_kept():
    first = cpx.simulate(6, 50_000)
    again = cpx.simulate(n_samples=50_000, graph=first.weights, random_state=1)
    assert again.weights.equals(first.weights)
    assert np.allclose(again.data.corr(), first.data.corr(), atol=0.03)


def test_realistic_families_have_their_sorts_of_columns():
    def table(kind):
        return cpx.simulate(60, 2000, kind=kind).data

    assert set(np.unique(table("survey"))) == {1, 2, 3, 4, 5}
    assert (table("skewed").select_dtypes(float).skew() > 1.5).sum() == pytest.approx(30, abs=12)
    clinic = table("clinic")
    assert set(clinic.select_dtypes(exclude="number").nunique()) == {2, 4}
    assert (clinic.select_dtypes(float) == 0).mean().max() > 0.3
    assert (table("outliers").select_dtypes(float).abs().mean(axis=1) > 4).sum() == 60


@pytest.mark.parametrize(("kind", "straight"), [("normal", True), ("curved", False), ("interactions", False)])
def test_realistic_effects(kind, straight):
    truth, misfits = cpx.simulate(12, 20_000, 4, kind=kind), []
    sizes = np.abs(truth.weights.to_numpy()[truth.dag])
    assert 0.25 <= sizes.min() < sizes.max() <= 0.8
    values = truth.data.replace({"no": 0, "yes": 1}).astype(float)
    for child in truth.data.select_dtypes(float):
        parents = values.loc[:, truth.dag[child]].to_numpy()
        products = (parents[:, :, None] * parents[:, None]).reshape(20_000, -1)
        line, curve = (np.c_[np.ones(20_000), terms] for terms in (parents, np.c_[parents, products]))
        fits = [design @ np.linalg.lstsq(design, values[child])[0] for design in (line, curve)]
        misfits.append(np.var(fits[1] - fits[0]))
    assert (max(misfits) < 0.005) == straight


def test_the_rows_of_given_weights_are_matched_by_name():
    weights = cpx.simulate(6, 5).weights
    assert cpx.simulate(graph=weights[::-1]).weights.equals(weights)
    assert cpx.simulate(graph=weights.reset_index(drop=True)).weights.equals(weights)
    with pytest.raises(cpx.DataError, match="with the same names"):
        cpx.simulate(graph=weights.rename(index={"X1": "other"}))
