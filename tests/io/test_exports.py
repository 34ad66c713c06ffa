import re
import xml.etree.ElementTree as ET

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pydot
import pytest
from hypothesis import given
from truth import colliders_of, marks, sample, seeds

import causal_pc_ext as cpx

NAMES = ['say "hi"', "$x^$ & $y$", "<b>é", "=1+1", "back\\", "a:b"]


@pytest.fixture
def result():
    return cpx.discover(np.random.default_rng(0).standard_normal((400, 6)).cumsum(axis=1), node_names=NAMES)


def test_networkx_and_graphml(result, tmp_path):
    result.save(tmp_path / "graph.graphml")
    for graph in (result.to_networkx(), nx.read_graphml(tmp_path / "graph.graphml")):
        assert list(graph) == NAMES
        assert np.array_equal(nx.to_numpy_array(graph), marks(result))
        assert graph.edges[NAMES[0], NAMES[1]]["directed"] is False


def test_dot(result):
    [graph] = pydot.graph_from_dot_data(result.to_dot())
    assert [
        node.get_name()[1:-1].replace('\\"', '"').replace("\\\\", "\\") for node in graph.get_nodes()
    ] == NAMES
    assert [edge.get("dir") for edge in graph.get_edges()] == ["none"] * 5


def test_a_spreadsheet_runs_no_formula(result, tmp_path):
    result.save(tmp_path / "edges.csv")
    assert list(pd.read_csv(tmp_path / "edges.csv").source) == [*NAMES[:3], "'=1+1", NAMES[4]]


def test_labels_are_drawn_as_text(result, tmp_path):
    with plt.rc_context({"svg.fonttype": "none"}):
        result.save(tmp_path / "graph.svg")
    assert set(NAMES) <= {element.text for element in ET.parse(tmp_path / "graph.svg").iter()}
    assert not plt.get_fignums()


def test_a_failed_save_leaves_the_old_file(tmp_path):
    path = tmp_path / "graph.graphml"
    path.write_text("old")
    result = cpx.discover(sample("chain"), node_names=["a", "b", "\x01"])
    with pytest.raises(cpx.DataError, match="control character"):
        result.save(path)
    with pytest.raises(ValueError, match=r"nearest is '\.png'"):
        result.save(tmp_path / "graph.pgn")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("graph.graphml", "old")]


@given(seeds)
def test_to_dag_is_in_the_class_and_names_its_arbitrary_arcs(seed):
    result = cpx.discover(cpx.simulate(9, 100, random_state=seed).data)
    dag = result.to_dag()
    assert nx.is_directed_acyclic_graph(dag)
    assert colliders_of(nx.to_numpy_array(dag) > 0) == colliders_of(marks(result))
    assert all(result.adjacency.loc[a, b] for a, b in dag.edges)
    assert set(dag.graph["arbitrary"]) == {(a, b) for a, b in dag.edges if result.adjacency.loc[b, a]}


def test_the_dag_can_be_written_by_networkx(result, tmp_path):
    dag = result.to_dag()
    for write, read in ((nx.write_gml, nx.read_gml), (nx.write_graphml, nx.read_graphml)):
        write(dag, tmp_path / "dag")
        assert list(read(tmp_path / "dag").edges(data="arbitrary")) == list(dag.edges(data="arbitrary"))


def test_graphml_values_are_spelt_as_xml_schema_has_them():
    frame = sample("chain").rename(columns={"a": "True"})
    with pytest.warns(cpx.DataWarning):
        root = ET.fromstring(cpx.discover(frame.assign(twin=frame.b)).to_graphml())
    spellings = {"boolean": "true|false", "double": r"NaN|[\d.e-]+", "long": r"\d+", "string": r"\w*"}
    kinds = {key.get("id"): key.get("attr.type") for key in root.findall("{*}key")}
    values = [(kinds[data.get("key")], data.text or "") for data in root.findall(".//{*}data")]
    assert ("double", "NaN") in values
    assert all(re.fullmatch(spellings[kind], text) for kind, text in values)


def test_a_name_that_graphviz_would_replace_gets_a_label():
    assert '"% fat" [label="% fat"]' in cpx.discover(sample("chain"), node_names=["% fat", "b", "c"]).to_dot()


def test_overwriting_follows_a_link_and_keeps_permissions(result, tmp_path):
    (target := tmp_path / "kept.csv").write_text("old")
    target.chmod(0o640)
    (link := tmp_path / "link.csv").symlink_to(target)
    result.save(link)
    assert link.is_symlink()
    assert (target.stat().st_mode & 0o777, len(pd.read_csv(target))) == (0o640, 5)


def test_dagitty(tmp_path):
    result = cpx.discover(
        sample("chain"),
        node_names=["body mass", 'say "hi"', "c"],
        knowledge=cpx.Knowledge(required=[('say "hi"', "c")]),
    )
    result.save(tmp_path / "graph.dagitty")
    lines = (tmp_path / "graph.dagitty").read_text().splitlines()
    assert [lines[0], *lines[4:]] == [
        "pdag {",
        '  "body mass" -- "say \\"hi\\""',
        '  "say \\"hi\\"" -> "c"',
        "}",
    ]
    assert cpx.discover(sample("hidden_cause"), hidden=True).to_dagitty().count("@->") == 2


def test_a_name_that_was_saved_as_text_reads_back(tmp_path):
    result = cpx.discover(sample("chain").set_axis(["=a", "-b", "'c"], axis=1))
    result.save(tmp_path / "edges.csv")
    assert cpx.shd(result, cpx.read_file(tmp_path / "edges.csv")) == 0
