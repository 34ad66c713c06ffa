"""What a result does with its marks, and the ways to get one."""

import inspect
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pydot
import pytest
from causallearn.search.ConstraintBased.FCI import fci
from hypothesis import given, settings
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon
from truth import INPUTS, drawn, sample, seeds
from truth_hidden import by_oracle, dag_of, is_pag, true_pag

import causal_pc_ext as cpx
from causal_pc_ext.ci.catalog import OUR_FAMILIES
from causal_pc_ext.cli import main
from causal_pc_ext.graph import pag

ALL_KINDS = "a>x x=y b>y y>z c>d"  # o→, ↔, → and o–o


def confounded(n_rows):
    return cpx.simulate(
        n_samples=n_rows, graph=nx.to_pandas_adjacency(dag_of("a>x x=y b>y")[0]), hidden=["x=y"]
    )


@pytest.fixture(scope="module")
def result():
    return by_oracle(*dag_of(ALL_KINDS))


def test_edges_and_summary(result):
    assert result.edges.iloc[:, :5].to_numpy().tolist() == [
        ["a", "x", False, "circle", "arrow"],
        ["b", "y", False, "circle", "arrow"],
        ["c", "d", False, "circle", "circle"],
        ["x", "y", False, "arrow", "arrow"],
        ["y", "z", True, "tail", "arrow"],
    ]
    assert all(text in str(result) for text in ("a o→ x", "c o–o d", "x ↔ y", "y → z", "selection bias"))
    assert result.adjacency.loc["x", "a"]
    assert not result.adjacency.loc["z", "y"]
    assert cpx.discover(sample("chain")).marks.isin(["", "tail"]).all(axis=None)


def test_explanations_say_what_is_left_open(result):
    assert result.explain("x", "a").edge == "<-o"
    assert "open whether a is a cause of x, or they share a hidden cause" in str(result.explain("x", "a"))
    assert "x is no cause of a: it is a collider between a and y" in str(result.explain("x", "a"))
    assert "Neither is a cause" in str(result.explain("x", "y"))
    assert "No hidden cause lies behind" in str(result.explain("y", "z"))
    assert "may share a hidden cause as well" in str(by_oracle(*dag_of("a>b a>c b>d c>d")).explain("b", "d"))


def test_every_form_keeps_the_marks(result, tmp_path):
    result.save(tmp_path / "edges.csv")
    result.save(tmp_path / "graph.graphml")
    saved = pd.read_csv(tmp_path / "edges.csv"), nx.read_graphml(tmp_path / "graph.graphml")
    truth = true_pag(*dag_of(ALL_KINDS))
    for form in (result, result.edges, result.marks, result.to_networkx(), result.to_causal_graph(), *saved):
        assert cpx.shd(form, truth) == 0
    assert cpx.shd(result, truth.T) == 3
    assert result.to_networkx().edges["x", "a"]["target_mark"] == "circle"
    assert result.to_causal_graph().G.is_pag()
    [graph] = pydot.graph_from_dot_data(result.to_dot())
    ends = [(edge.get_dir(), edge.get_arrowtail(), edge.get_arrowhead()) for edge in graph.get_edges()]
    assert ends[1:] == [("both", "odot", None), ("both", "odot", "odot"), ("both", None, None), (None,) * 3]


def test_the_picture_has_each_mark(result):
    shapes = [type(patch) for patch in drawn(result.plot(Figure()), "edge mark")]
    assert (shapes.count(Circle), shapes.count(Polygon)) == (4, 5)


def test_a_dag_gets_a_node_for_each_hidden_cause(result):
    dag = result.to_dag()
    [cause] = nx.get_node_attributes(dag, "hidden")
    assert set(dag[cause]) == {"x", "y"}
    assert {frozenset(arc) for arc in dag.graph["arbitrary"]} == set(map(frozenset, ["ax", "by", "cd"]))


@pytest.mark.parametrize("family", [family.name for family in OUR_FAMILIES if family.name != "correlation"])
def test_every_test_finds_the_confounder(family):
    frame, options = sample("hidden_cause"), {}
    if family in ("g2", "categorical"):  # three grades keep less of the dependence
        frame = confounded(5000).data.apply(pd.qcut, q=3, labels=False)
    if family in ("gee", "glmm"):
        options = {"groups": np.arange(len(frame)) // 4}
    assert cpx.discover(frame, 0.01, family, hidden=True, **options).explain("x", "y").edge == "<->"


def test_gaps_and_pickling():
    frame = sample("hidden_cause").mask(np.random.default_rng(0).random((1000, 4)) < 0.1)
    assert pickle.loads(pickle.dumps(cpx.discover(frame, hidden=True))).explain("x", "y").edge == "<->"
    corrected = cpx.discover(sample("gaps_follow_effect"), hidden=True)
    assert [corrected.explain(end, "c").edge for end in "ab"] == ["o->", "o->"]


def test_fci_stands_in_for_causal_learns(capsys):
    assert list(inspect.signature(cpx.fci).parameters)[:-1] == list(inspect.signature(fci).parameters)[:-1]
    dag, observed = dag_of("a>x x=y b>y y>z e>f e>g f>h g>h z>w y>w")
    number = {name: position for position, name in enumerate([*observed, "x=y"])}
    data, options = (
        np.zeros((20, len(observed))),
        {"true_dag": nx.relabel_nodes(dag, number), "node_names": observed},
    )
    (ours, our_edges), (theirs, their_edges) = (
        search(data, "d_separation", 0.05, -1, -1, False, None, False, **options) for search in (cpx.fci, fci)
    )
    assert type(ours) is type(theirs)
    assert ours.is_pag()
    assert np.array_equal(ours.graph, theirs.graph)
    assert {str(edge): edge.properties for edge in our_edges} == {
        str(edge): edge.properties for edge in their_edges
    }
    assert cpx.fci(sample("chain"), depth=0)[0].get_num_edges() == 3
    with pytest.raises(ValueError, match="depth must be a whole number"):
        cpx.fci(data, depth=None)
    with pytest.raises(ValueError, match="takes no hidden"):
        cpx.mpc_skeleton(sample("chain"), hidden=True)


def test_bootstrap():
    consensus = cpx.bootstrap(sample("hidden_cause"), hidden=True, n_resamples=20)
    assert consensus.marks.equals(consensus.discovery.marks)
    edges = consensus.edges.set_index(["source", "target"])
    assert edges.bidirected["x", "y"] > 0.7
    assert np.allclose(
        edges[["forward", "backward", "undirected", "bidirected"]].sum(axis=1), edges.frequency
    )
    noisy = cpx.bootstrap(cpx.simulate(10, 150, 4, hidden=2).data, hidden=True, n_resamples=20)
    assert all(is_pag(noisy.at(threshold)) for threshold in (0.2, 0.5, 0.8))


@given(seeds)
def test_simulations_know_their_pag(seed):
    whole = cpx.simulate(10, 5, 2, random_state=seed)
    truth = cpx.simulate(10, 5, 2, hidden=min(3, (whole.dag.sum(axis=1) >= 2).sum()), random_state=seed)
    assert truth.data.equals(whole.data.drop(columns=list(truth.hidden)))
    assert (truth.dag.loc[list(truth.hidden)].sum(axis=1) >= 2).all()
    assert truth.pag.equals(true_pag(nx.DiGraph(truth.dag), list(truth.data)))


def test_simulate_hides_by_name_and_refuses_too_many():
    assert list(cpx.simulate(4, 5, hidden=["X2"]).data) == ["X1", "X3", "X4"]
    with pytest.raises(cpx.DataError, match="Hide fewer"):
        cpx.simulate(4, 5, hidden=4)
    plain = cpx.simulate(4, 1000, 2, random_state=1)
    assert cpx.shd(cpx.discover(plain.data, hidden=True), plain) == 0


@given(seeds)
@settings(max_examples=30)
def test_the_validity_check_tells_a_pag_from_its_neighbours(seed):
    rng, codes = np.random.default_rng(seed), {"": 0, "tail": -1, "arrow": 1, "circle": 2}
    marks = cpx.simulate(7, 5, 2.5, hidden=["X1"], random_state=seed).pag.T.map(codes.get).to_numpy().copy()
    assert pag.is_pag(marks)
    for a, b in rng.permutation(np.argwhere(marks == -1))[:1]:
        marks[a, b] = 2
        assert not pag.is_pag(marks)


def test_compare_runs_fci_beside_ours():
    truth = confounded(2000)
    table = cpx.compare(truth, time_limit=None).set_index("method")
    assert table[["shd", "valid", "order_shd"]].to_dict("index") == {
        method: {"shd": 0, "valid": True, "order_shd": 0} for method in ("causal-learn FCI", "our FCI")
    }
    both = cpx.compare(
        truth.data, {"PC": {"hidden": False}, "FCI": {}}, truth=truth.dag, hidden=True, time_limit=None
    )
    assert both.shd.tolist() == [3, 0]
    assert set(both.differences.FCI) == {"o->", "<-o", "<->"}


def test_the_command_line(capsys):
    assert main(["discover", str(INPUTS / "hidden_cause.csv")]) == 0
    assert "Possibly confounded edges, which --hidden allows for: 1" in capsys.readouterr().out
    assert main(["discover", str(INPUTS / "hidden_cause.csv"), "--hidden"]) == 0
    assert "1 from a hidden cause" in capsys.readouterr().out


@pytest.mark.parametrize(
    "options", [{}, {"refine": True}, {"colliders": "sepset"}, {"colliders": "majority"}]
)
def test_pc_flags_an_edge_that_is_claimed_from_both_ends(options):
    result = cpx.discover(sample("hidden_cause"), **options)
    [flagged] = result.edges.query("note == 'possibly confounded'").itertuples()
    assert {flagged.source, flagged.target} == {"x", "y"}
    assert "(possibly confounded)" in str(result)
    assert "hidden=True" in str(result.explain("x", "y"))
    assert "possibly confounded" in str(result.effect("y", "x"))
    assert "purple" in result.to_dot()
    assert len(drawn(result.plot(Figure()), "edge halo")) == 1


@pytest.mark.parametrize("colliders", ["maxp", "sepset"])
def test_pc_seldom_flags_an_edge_with_no_hidden_cause(colliders):
    tables = (cpx.simulate(30, 1000, standardise=True, random_state=seed).data for seed in range(20))
    notes = pd.concat(cpx.discover(table, colliders=colliders).edges.note for table in tables)
    assert notes.str.contains("confounded").mean() < 0.02


@pytest.mark.parametrize("hidden", [False, True])
def test_conflicts_are_ranked_and_those_with_the_knowledge_come_first(hidden):
    truth = cpx.simulate(40, 300, 5, random_state=0).data.add_prefix("other")
    frame = truth.join(cpx.simulate(4, 300, graph=nx.to_pandas_adjacency(dag_of("a>c b>c")[0])).data)
    plain = cpx.discover(frame, hidden=hidden).conflicts
    assert plain.evidence.is_monotonic_decreasing
    assert plain.evidence.nunique() > 3
    assert not plain.with_knowledge.any()
    result = cpx.discover(frame, hidden=hidden, knowledge=cpx.Knowledge(required=[("c", "a")]))
    assert [set(names) for names in result.conflicts.query("with_knowledge").variables] == [set("abc")]
    assert result.conflicts.with_knowledge[0]
    assert "Conflicts with the knowledge (see .conflicts): 1" in str(result)


def test_a_conflict_that_a_required_edge_makes_is_one_with_the_knowledge():
    result = by_oracle(*dag_of("a>x x=y b>y y>z"), knowledge=cpx.Knowledge(required=[("a", "z")]))
    assert len(result.conflicts) > 1
    assert result.conflicts.with_knowledge.all()
