import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from fontTools import subset, ttLib
from hypothesis import given, settings
from matplotlib import font_manager
from matplotlib.figure import Figure
from truth import drawn, sample, seeds

import causal_pc_ext as cpx
from causal_pc_ext.io import lettering


def centres(ax):
    return {text.get_text(): text.get_position() for text in ax.texts}


@given(seeds)
@settings(max_examples=6)
def test_nothing_overlaps_and_arrows_point_down(seed):
    size, neighbours = [(5, 2), (40, 2), (20, 7)][seed % 3]
    result = cpx.discover(cpx.simulate(size, 3000, neighbours, standardise=True, random_state=seed).data)
    ax = result.plot(Figure())
    boxes = [box.get_bbox() for box in drawn(ax, "box")]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    for line in drawn(ax, "edge"):
        points = np.concatenate([curve(np.linspace(0, 1, 20)) for curve, _ in line.get_path().iter_bezier()])
        assert not any(box.padded(-1.5).count_contains(points) for box in boxes)
    if neighbours == 2:
        at = centres(ax)
        assert all(
            at[edge.source][1] > at[edge.target][1] for edge in result.edges.query("directed").itertuples()
        )


def test_a_dense_graph_fits_a_page():
    frame = cpx.simulate(25, 20_000, 7, standardise=True).data
    result = cpx.discover(frame, max_k=2)
    assert len(result.edges) > 55
    assert max(result.plot(Figure()).figure.get_size_inches()) < 10


def test_tiers_are_rows():
    frame = cpx.simulate(9, 500, 2).data
    tiers = [["X1", "X2", "X3"], ["X4"], ["X5", "X6", "X7", "X8"]]
    at = centres(cpx.discover(frame, knowledge=cpx.Knowledge(tiers)).plot(Figure()))
    [first], [second], [third] = ({at[name][1] for name in tier} for tier in tiers)
    assert first > second > third


def test_width_shows_strength_and_dashes_the_sign():
    a, b, error = np.random.default_rng(0).standard_normal((3, 2000))
    result = cpx.discover(pd.DataFrame({"a": a, "b": b, "y": 1.5 * a - 0.2 * b + error}))
    weak, strong = drawn(result.plot(Figure()), "edge")
    assert strong.get_linewidth() > 3 * weak.get_linewidth()
    assert strong.get_linestyle() == "-" != weak.get_linestyle()
    confidence = pd.DataFrame([[0, 0, 0.1], [0, 0, 1], [0.1, 1, 0]], list("aby"), list("aby"))
    assert drawn(result.plot(Figure().subplots(), confidence), "edge")[1].get_linestyle() != "-"
    assert "frequency" in " ".join(centres(cpx.bootstrap(sample("chain"), n_resamples=5).plot(Figure())))


def test_labels_highlights_and_a_neighbourhood_of_a_large_graph(tmp_path):
    chain = np.random.default_rng(0).standard_normal((3000, 310))
    chain[:, :6] = chain[:, :6].cumsum(axis=1)
    result = cpx.discover(chain, 1e-6, "pearson")
    with pytest.raises(cpx.DataError, match="around="):
        result.plot()
    assert result._repr_svg_() is None
    ax = result.plot(Figure(), around="X3", labels={"X2": "extraordinarily_long systolic pressure"})
    assert list(centres(ax))[:3].count("extraordinarily_\nlong systolic\npressure") == 1
    assert sorted(box.get_linewidth() for box in drawn(ax, "box")) == [0.8, 0.8, 1.8]
    assert len(drawn(result.plot(Figure(), around=["X3"], steps=2, highlight=[]), "box")) == 5
    result.save(tmp_path / "part.pdf", around="X3")
    assert b"/Image" not in (tmp_path / "part.pdf").read_bytes().replace(b"/ImageB /ImageC /ImageI", b"")
    with pytest.raises(cpx.DataError, match="Unknown variable 'x3'"):
        result.plot(around="x3")


def test_a_notebook_shows_a_vector_picture_and_an_empty_graph_draws():
    picture = cpx.discover(sample("chain"))._repr_svg_()
    assert "<svg" in picture
    assert "<image" not in picture
    page = cpx.discover(sample("chain"), node_names=["a", "<b>", "c"], target="<b>")._repr_html_()
    assert "at &lt;b&gt;" in page
    assert "<svg" in page
    assert "<b>" not in page
    assert len(cpx.discover(sample("chain")[["a"]]).plot(Figure()).patches) == 1


def test_a_script_is_drawn_in_whichever_installed_font_has_it(tmp_path, monkeypatch):
    font, cutter = ttLib.TTFont(font_manager.findfont("DejaVu Sans")), subset.Subsetter()
    cutter.populate(text="Al p")
    cutter.subset(font)
    for table in font["cmap"].tables:
        table.cmap[ord("血")] = "A"
    font.save(tmp_path / "han.ttf")
    monkeypatch.setattr(lettering, "_installed_fonts", lambda: [str(tmp_path / "han.ttf")])
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        cpx.discover(sample("chain"), node_names=["血", "b", "c"]).save(tmp_path / "graph.png")


def test_a_long_tier_gets_several_rows():
    frame = cpx.simulate(46, 200, 1).data
    at = centres(cpx.discover(frame, knowledge=cpx.Knowledge([["X1"], list(frame)[1:]])).plot(Figure()))
    assert len({at[name][1] for name in frame}) == 4
    assert at["X1"][1] == max(at[name][1] for name in frame)
