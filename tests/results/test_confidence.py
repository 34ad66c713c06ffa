import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from scipy import stats
from truth import everything, is_cpdag, marks, quietly, sample

import causal_pc_ext as cpx
from causal_pc_ext.api.resampling import _draw_rows
from causal_pc_ext.results.confidence import proper_scores

TRUTH = cpx.simulate(12, 300)


def frequencies(data=TRUTH.data, **options):
    result = cpx.bootstrap(data, n_resamples=12, **options)
    return [
        table.loc[TRUTH.dag.index, TRUTH.dag.index].to_numpy().tolist()
        for table in (result.confidence, result.direction_frequency)
    ]


@pytest.mark.parametrize("method", ["subsample", "bootstrap"])
def test_frequencies_are_those_of_a_plain_loop(method):
    graphs = []
    for seed in np.random.SeedSequence(0).spawn(12):
        rows = _draw_rows(300, None, method, np.random.default_rng(seed))[0]
        assert (len(set(rows)) < len(rows)) == (method == "bootstrap")
        with quietly():
            graphs.append(marks(cpx.discover(TRUTH.data.iloc[rows], 0.01, "pearson")))
    expected = [np.mean([g | g.T for g in graphs], axis=0), np.mean([g & ~g.T for g in graphs], axis=0)]
    assert np.allclose(frequencies(method=method), expected)


def test_column_order_and_threads_change_nothing_and_the_seed_does():
    with joblib.parallel_config("threading"):
        assert frequencies(TRUTH.data.iloc[:, ::-1], n_jobs=2) == frequencies() != frequencies(random_state=1)


def test_processes_and_dask_give_the_same_results():
    def both(n_jobs):
        return frequencies(n_jobs=n_jobs), everything(
            cpx.discover(TRUTH.data.iloc[:, :5], 0.01, "rcit", n_jobs=n_jobs)
        )

    expected = both(1)
    assert both(2) == expected
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(**options, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as cluster,
        Client(cluster),
        joblib.parallel_config("dask"),
    ):
        assert both(-1) == expected
        assert everything(cpx.discover(TRUTH.data, 0.01, "robust", n_jobs=-1)) == everything(
            cpx.discover(TRUTH.data, 0.01, "robust")
        )


def test_the_thresholded_graph_is_valid_and_honours_knowledge():
    result = cpx.bootstrap(TRUTH.data, n_resamples=30)
    for threshold in (0, 0.3, 0.5, 0.9):
        graph = marks(result.at(threshold))
        assert np.array_equal(graph | graph.T, result.confidence > threshold)
        assert is_cpdag(graph)
    assert np.allclose(
        result.frequencies.frequency, result.frequencies[["forward", "backward", "undirected"]].sum(axis=1)
    )
    known = cpx.bootstrap(
        sample("string_column"), n_resamples=5, knowledge=cpx.Knowledge(tiers=[["b"], ["a", "c"]])
    )
    assert known.edges.query("source == 'b'").directed.tolist() == [True, True]


def test_clusters_are_resampled_whole():
    groups = np.random.default_rng(0).integers(0, 10, 100)
    rows, clusters = _draw_rows(100, groups, "bootstrap", np.random.default_rng(1))
    for cluster in range(10):
        members = rows[clusters == cluster]
        assert np.array_equal(members, np.flatnonzero(groups == groups[members[0]]))
    assert cpx.bootstrap(sample("clustered_null"), groups="subject", n_resamples=10).edges.empty


def test_what_cannot_be_resampled_is_refused():
    with pytest.raises(cpx.DataError, match="Pass the table itself"):
        cpx.bootstrap(TRUTH.data, 0.01, lambda x, y, given: 0.5)


def test_proper_recovers_the_posterior_of_its_own_model():
    rng = np.random.default_rng(0)
    is_edge = np.triu(rng.random((200, 200)) < 0.1, 1)
    log_p = np.triu(np.log(rng.random((200, 200))) / np.where(is_edge, 0.05, 1), 1)
    density = 0.1 * stats.beta(0.05, 1).pdf(np.exp(log_p))
    above = np.triu_indices(200, 1)
    assert proper_scores(log_p + log_p.T, is_edge.sum())[above] == pytest.approx(
        (density / (density + 0.9))[above], abs=0.03
    )


def test_the_fdr_bound_holds_and_is_nearly_reached_where_most_pairs_are_independent():
    rng, false_shares, bounds = np.random.default_rng(0), [], []
    for _ in range(100):
        values = rng.standard_normal((100, 30))
        values[:, 15:] += values[:, :15]
        result = cpx.discover(values, 0.05, "pearson", skeleton="stable", max_k=0)
        first, second = np.nonzero(np.triu(marks(result) | marks(result).T))
        false_shares.append(np.mean(second != first + 15))
        bounds.append(result.fdr_bound)
    assert 0.9 * np.mean(bounds) < np.mean(false_shares) < np.mean(bounds) + 2 * stats.sem(false_shares)


def test_roc():
    result = cpx.discover(TRUTH.data)
    above = np.triu_indices(12, 1)
    p_values, adjacent = result.p_values.to_numpy()[above], (TRUTH.dag | TRUTH.dag.T).to_numpy()[above]
    u = stats.mannwhitneyu(p_values[~adjacent], p_values[adjacent]).statistic
    assert result.roc(TRUTH.dag.iloc[::-1, ::-1]).auc == pytest.approx(u / adjacent.sum() / (~adjacent).sum())


def test_names_stay_with_their_columns_when_an_array_holds_the_groups():
    values = sample("clustered_null").to_numpy()[:, ::-1]
    result = cpx.bootstrap(
        values, groups="X1", n_resamples=3, knowledge=cpx.Knowledge(required=[("X2", "X3")])
    )
    assert result.direction_frequency.loc["X2", "X3"] == 1
