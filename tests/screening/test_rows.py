"""Rows that are not independent observations."""

import numpy as np
import pandas as pd
import pytest
from causallearn.search.ConstraintBased.PC import pc
from scipy import signal
from truth import edge_set, pairs, public, sample

import causal_pc_ext as cpx


def series(memory=0.8, n=600):
    shocks = np.random.default_rng(0).standard_normal((4, n))
    return pd.DataFrame(signal.lfilter([1], [1, -memory], shocks).T, columns=list("abcd"))


DAYS = pd.date_range("2020", periods=600)


@pytest.mark.parametrize("memory", [0.4, 0.95, -0.6])
@pytest.mark.parametrize(
    "index",
    [
        DAYS,
        DAYS.to_period(),
        DAYS - DAYS[0],
        DAYS.date,
        pd.MultiIndex.from_product([[1, 2], DAYS[:300]]).swaplevel(),
    ],
)
def test_a_dated_series_is_refused_in_any_row_order(index, memory):
    with pytest.raises(cpx.DataError, match=r"time series: 'a', 'b', 'c', 'd'.*reset_index"):
        cpx.discover(series(memory).set_axis(index).sample(frac=1, random_state=0))


def test_dates_alone_and_one_serial_column_are_no_obstacle():
    assert cpx.discover(series(0).assign(a=series().a).set_axis(DAYS)).edges.empty


def test_a_series_without_dates_gets_a_warning_in_every_interface():
    frame = series().mask(np.random.default_rng(0).random((600, 4)) < 0.05)
    with pytest.warns(cpx.DataWarning, match="rows are alike in 'a', 'b', 'c', 'd'"):
        cpx.discover(frame)
    with pytest.warns(cpx.DataWarning, match="rows are alike"):
        pc(series().to_numpy(), 0.01, "pearson", show_progress=False)


def test_a_table_that_holds_its_own_past_is_accepted():
    now = series().set_axis(DAYS)
    before = now.shift().add_suffix("0")
    result = cpx.discover(now.join(before), knowledge=cpx.Knowledge(tiers=[list(before), list(now)]))
    among_the_past = {pair for pair in edge_set(result) if pair <= set(before)}
    assert edge_set(result) - among_the_past == pairs("a0 a", "b0 b", "c0 c", "d0 d")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("keys", [["b"], ["site"], ["site", "b"], ["flag", "site", "c"]])
def test_sorting_is_no_serial_dependence(keys):
    rng, frame = np.random.default_rng(0), sample("chain_2000")
    site, effects = rng.integers(200, size=2000), 3 * rng.standard_normal((200, 3))
    frame = (frame + effects[site]).assign(site=site, flag=site % 3 == 0)
    assert cpx.discover(frame.sort_values(keys), max_k=0, types={"site": "continuous"}).edges.size


def test_clusters_need_their_groups():
    frame, groups = series(0) + 2 * series(0, 150).loc[np.arange(600) // 4].to_numpy(), np.arange(600) // 4
    with pytest.warns(cpx.DataWarning, match="groups="):
        cpx.discover(frame)
    assert cpx.discover(frame, groups=groups).test == "glmm"


def test_repeated_rows_are_told_from_coarse_values():
    frame = sample("chain_2000")
    with pytest.warns(cpx.DataWarning, match="drop_duplicates"):
        cpx.discover(pd.concat([frame, frame[:1000]]).sample(frac=1, random_state=0))
    coarse = (frame[["a", "c"]] * 2).round() / 2 + 0.25
    assert coarse.duplicated().mean() > 0.8
    assert edge_set(cpx.discover(coarse)) == pairs("a c")


def test_lags_are_recognised_in_a_panel_and_after_gaps():
    panel = series().set_axis(pd.MultiIndex.from_product([range(20), DAYS[:30]]))
    gappy = series().set_axis(DAYS).mask(np.random.default_rng(0).random((600, 4)) < 0.02)
    for now, before in ((panel, panel.groupby(level=0).shift()), (gappy, gappy.shift())):
        assert pairs("a0 a") <= edge_set(cpx.discover(now.join(before.add_suffix("0")).dropna()))


def test_series_that_start_late_are_noticed():
    frame = series(0.9)
    frame.iloc[:300, 1:] = np.nan
    with pytest.warns(cpx.DataWarning, match="rows are alike"):
        cpx.discover(frame)
    with pytest.raises(cpx.DataError, match="time series"):
        cpx.discover(frame.set_axis(DAYS))


def test_the_sorted_waves_of_a_survey_are_no_time_series():
    frame = sample("chain_2000").sort_values("b")
    assert edge_set(cpx.discover(frame.set_axis(DAYS[np.arange(2000) % 3]))) == pairs("a b", "b c")


def test_large_clusters_and_a_panel_in_order_of_dates_are_noticed():
    with pytest.warns(cpx.DataWarning, match="groups="):
        cpx.discover(series(0) + 1.5 * series(0, 20).loc[np.arange(600) // 30].to_numpy())
    with pytest.raises(cpx.DataError, match="time series"):
        cpx.discover(series().set_axis(np.tile(DAYS[:100], 6)).sort_index(kind="stable"))


def patients(n_visits):
    rng, patient = np.random.default_rng(0), np.arange(120 * n_visits) // n_visits
    own = {"patient": np.arange(120), "arm": rng.integers(2, size=120), "sex": rng.integers(2, size=120)}
    return (
        pd.DataFrame(own).iloc[patient].reset_index(drop=True).assign(score=rng.standard_normal(len(patient)))
    )


@pytest.mark.parametrize("n_visits", [2, 5, 100])
def test_the_numbers_of_clusters_are_not_read_as_a_measurement(n_visits):
    with pytest.raises(cpx.DataError, match=r"'patient' looks like the label of clusters.*groups="):
        cpx.discover(patients(n_visits))
    assert "patient" not in cpx.discover(patients(n_visits), groups="patient").names


def test_a_sorted_measurement_beside_its_bands_is_no_cluster_label():
    rng = np.random.default_rng(0)
    age = np.sort(rng.integers(18, 80, 600))
    frame = pd.DataFrame({"age": age, "working": (age > 24) & (age < 65), "score": rng.standard_normal(600)})
    frame["square"] = (age - 50.5) ** 2
    assert cpx.discover(frame).types["age"] == "continuous"


def test_the_visits_of_a_trial_get_a_warning_without_their_patient():
    with pytest.warns(cpx.DataWarning, match="Neighbouring rows are alike"):
        cpx.discover(cpx.read_file(public("respiratory.csv"), drop=["subject"]))
