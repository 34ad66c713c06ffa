import time

import numpy as np
import pytest
from causallearn.search.ConstraintBased.PC import pc
from matplotlib.figure import Figure
from truth import sample

import causal_pc_ext as cpx


def test_the_measures_on_graphs_that_can_be_counted_by_hand():
    truth = np.array([[0, 1, 0], [0, 0, 0], [0, 1, 0]])
    methods = {
        "right": lambda frame: truth,
        "cycle": lambda frame: np.roll(np.eye(3), 1, axis=1),
        "broken": lambda frame: 1 / 0,
    }
    table = cpx.compare(sample("chain"), methods, truth=truth, time_limit=None)
    right, cycle, broken = table.itertuples()
    assert (right.shd, right.valid, right.arrow_precision, right.edge_recall) == (0, True, 1, 1)
    assert (cycle.shd, cycle.skeleton_distance, cycle.acyclic, cycle.differing) == (2, 1, False, 2)
    assert (cycle.edge_precision, cycle.arrow_precision, cycle.arrow_recall) == pytest.approx(
        (2 / 3, 1 / 3, 1 / 2)
    )
    assert broken.status == "failed: division by zero"
    assert table.differences[["source", "target", "right", "cycle", "truth"]].to_numpy().tolist() == [
        ["a", "c", "", "<-", ""],
        ["b", "c", "<-", "->", "<-"],
    ]


def test_the_built_in_pc_is_run_as_it_is():
    frame = sample("cycle_p10")
    theirs, ours = cpx.compare(frame, alpha=0.05, n_orders=4, time_limit=None).itertuples()
    assert ours.differing == cpx.shd(
        pc(frame.to_numpy(), 0.05, show_progress=False).G.graph == -1, cpx.discover(frame, 0.05)
    )
    assert (theirs.valid, ours.valid, ours.order_shd) == (False, True, 0)
    assert theirs.order_shd > 0
    assert theirs.n_tests > 45 < ours.n_tests


def test_a_grid_and_its_plot():
    grid = [{"n_variables": 6, "n_samples": 200}, {"n_variables": 5, "kind": "mixed"}]
    table = cpx.compare(
        methods={"$a$": "causal-learn", "b": {"refine": True}}, grid=grid, repeats=2, time_limit=None
    )
    assert list(table.status) == ["ok"] * 8
    bars = table.plot(Figure())[1].containers[1]
    assert [bar.get_width() for bar in bars] == list(
        table[table.method == "b"].groupby("data", sort=False).shd.mean()
    )


def test_a_slow_method_times_out_and_the_next_still_runs():
    table = cpx.compare(
        sample("chain"), {"slow": lambda frame: time.sleep(600), "ours": "auto"}, time_limit=2
    )
    assert list(table.status) == ["timed out", "ok"]
    assert " timed out" in [text.get_text() for text in table.plot(Figure())[0].texts]
