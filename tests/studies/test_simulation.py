import numpy as np
import pytest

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
