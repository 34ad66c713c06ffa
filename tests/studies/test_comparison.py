import functools
import time

import networkx as nx
import numpy as np
import pytest
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import CIT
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
    assert broken.status == "failed: ZeroDivisionError: division by zero"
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


def test_what_counts_in_positions_follows_shuffled_columns():
    truth = cpx.simulate(6, 2000, 2, random_state=3)
    frame, arcs = (
        truth.data.assign(X1=truth.data.X1 > 0),
        nx.from_numpy_array(truth.dag.to_numpy(), create_using=nx.DiGraph),
    )
    methods = {
        "function": {"indep_test": CIT(truth.data.to_numpy())},
        "types": {"types": ["binary", *["continuous"] * 5]},
        "names": {"node_names": list("abcdef"), "knowledge": cpx.Knowledge(required=[("a", "b")])},
        "matrix": {"indep_test": "correlation", "matrix": truth.data.corr().to_numpy()},
        "oracle": {"algorithm": "causal-learn", "indep_test": "d_separation", "true_dag": arcs},
        "array in": lambda frame: cpx.mpc(frame.to_numpy(dtype=float)),
        "unnamed result": lambda frame: cpx.discover(frame.to_numpy(dtype=float)),
        "its edges": lambda frame: cpx.discover(frame.to_numpy(dtype=float)).edges,
        "by name": lambda frame: truth.cpdag,
        "sorted": lambda frame: cpx.mpc(frame.sort_index(axis=1)),
        "numbers out": lambda frame: nx.relabel_nodes(
            cpx.discover(frame[::-1].iloc[:, ::-1]).to_networkx(), frame.columns.get_loc
        ),
    }
    table = cpx.compare(frame, methods, n_orders=3, time_limit=None)
    assert table[["status", "order_shd"]].to_numpy().tolist() == [["ok", 0]] * len(methods)
    assert table.n_edges.min() > 3


def test_a_failure_on_shuffled_columns_is_not_ok():
    def by_luck(frame):
        assert list(frame.columns) == list("abc"), "wrong order"
        return np.zeros((3, 3))

    table = cpx.compare(
        sample("chain"),
        {
            "lucky": by_luck,
            "broken": {"indep_test": lambda x, y, given: np.nan},
            "renamed": lambda frame: nx.DiGraph(["pq", "qr"]),
        },
        time_limit=None,
    )
    assert table.status[0].startswith("failed: on shuffled columns, AssertionError: wrong order")
    assert table.status[1].endswith("no test could be computed")
    assert table.status[2].startswith("failed: DataError: Only one of the graphs has")


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ({"indep_test": lambda x, y, given: 0.5}, "answers for one table"),
        ({"algorithm": "causallearn"}, "nearest is 'causal-learn'"),
        ({"algorithm": "causal-learn", "refine": True}, "Unknown option.*'refine'"),
    ],
)
def test_what_would_be_run_wrongly_is_refused(method, message):
    with pytest.raises(ValueError, match=message):
        cpx.compare(methods={"m": method}, grid=[{"n_variables": 4}], time_limit=None)


def test_knowledge_and_max_k_go_to_every_method_that_takes_them():
    methods = {
        "theirs": "causal-learn",
        "ours": "auto",
        "function": lambda frame, knowledge=None, max_k=None: cpx.discover(
            frame, knowledge=knowledge, max_k=max_k
        ),
        "mpc": cpx.mpc,
        "plain function": lambda frame: cpx.discover(frame),
    }
    options = {"truth": nx.DiGraph(["ab", "bc"]), "time_limit": None}
    known = cpx.compare(sample("chain"), methods, knowledge=cpx.Knowledge([["a"], ["b"]]), **options)
    assert known.shd.tolist() == [0, 0, 0, 0, 2]
    assert cpx.compare(sample("chain"), methods, max_k=0, **options).n_edges.tolist() == [3, 3, 3, 3, 2]
    own = {"own": functools.partial(cpx.discover, max_k=1)}
    assert cpx.compare(sample("chain"), own, max_k=0, **options).n_edges[0] == 2
