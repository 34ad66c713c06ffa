import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from truth import categorical_table, sample

import causal_pc_ext as cpx

CHAIN = sample("chain")


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (pd.DataFrame(), {}, "empty"),
        (CHAIN[:0], {}, "empty"),
        (CHAIN[:3], {}, "Too few rows"),
        (CHAIN.a, {}, "2-D"),
        (cpx.simulate(9).data.corr(), {}, "Pass it as Correlation"),
        (CHAIN.assign(b=["$5", "$7", "$12", "$5"] * 50), {}, "'b' holds numbers with a unit"),
        ("table.csv", {}, "Read a file"),
        (CHAIN.set_axis(["a", "b", "a"], axis=1), {}, "repeated: 'a'"),
        (CHAIN, {"node_names": ["a"]}, "one name for each"),
        (CHAIN.assign(b=CHAIN.b.mask(CHAIN.b > 2, np.inf)), {}, "Infinite values in 'b'"),
        (CHAIN.assign(b=CHAIN.b * 1j), {}, "'b' holds complex"),
        (CHAIN, {"alpha": 0}, "alpha"),
        (CHAIN, {"alpha": 1}, "alpha"),
        (CHAIN, {"alpha": np.nan}, "alpha"),
        (CHAIN, {"alpha": "pearson"}, "alpha"),
        (np.broadcast_to(0.0, (10**6, 20_001)), {}, "limit is 20,000"),
        (sample("chain_2000"), {"indep_test": "g2"}, "Too many levels.*'a'"),
        (CHAIN, {"indep_test": "chisq"}, "Too many levels.*'a'"),
        (CHAIN.assign(g=list("wxyz") * 50), {"indep_test": "pearson"}, "'g' are unordered"),
        (CHAIN.assign(who=[f"p{i}" for i in range(200)]), {}, "'who'.*identifier"),
        (CHAIN.assign(row=np.arange(200)), {}, "'row'.*identifier"),
        (CHAIN.assign(day=pd.date_range("2020-01-01", periods=200)), {}, "'day' holds dates"),
        (CHAIN.assign(day=["1/2/2020", "1/3/2020"] * 100), {}, "'day' holds dates"),
        (CHAIN.assign(b=[*CHAIN.b[1:], "n/a"]), {}, "'b' holds numbers, but also the text 'n/a'"),
        (CHAIN.assign(b=["0", "1"] * 99 + ["?", "1"]), {}, r"'b' holds numbers, but also the text '\?'"),
        (CHAIN.assign(b=[[1]] * 200), {}, "'b' holds lists"),
        (CHAIN, {"types": {"bb": "count"}}, "nearest is 'b'"),
        (CHAIN, {"types": ["continuous"]}, "list of 3"),
        (CHAIN, {"types": {"b": "count"}}, "fractional values in 'b'"),
        (CHAIN.assign(g=[0, 1, 2, 3] * 50), {"types": {"g": "binary"}}, "More than two values in 'g'"),
        (CHAIN.assign(g=["lo", "mid", "hi", "hi"] * 50), {"types": {"g": "ordinal"}}, "'g' have no order"),
        (CHAIN.assign(g=["x", "y"] * 100), {"types": {"g": "continuous"}}, "Labels in 'g'"),
    ],
)
def test_bad_data_are_refused_by_name(data, options, message):
    with pytest.raises(cpx.DataError, match=message):
        cpx.discover(data, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"indep_test": "peason"}, "nearest is 'pearson'"),
        ({"skeleton": "stabel"}, "nearest is 'stable'"),
        ({"colliders": "max_p"}, "nearest is 'maxp'"),
        ({"maxk": 2}, "nearest is 'max_k'"),
        ({"max_k": -1}, "max_k"),
        ({"test": "pearson"}, "nearest is 'indep_test'"),
        ({"indep_test": "kci", "knowlege": None}, "nearest is 'knowledge'"),
        ({"types": {"a": "continous"}}, "nearest is 'continuous'"),
        ({"indep_test": "kci", "cache_path": "p.json"}, "cache_path"),
        ({"indep_test": lambda x, y, given: 7.0}, "must return a p-value"),
    ],
)
def test_bad_options_are_refused_with_the_nearest(options, message):
    with pytest.raises(ValueError, match=message):
        cpx.discover(CHAIN, **options)


def test_every_spelling_of_a_categorical_table_gives_one_graph():
    frame = categorical_table(7, 600, np.random.default_rng(3))
    expected = cpx.discover(frame)
    assert expected.test == "categorical"
    assert len(expected.edges) > 2
    text = frame.map("level {}".format)
    for other in (
        frame * 1.0,
        frame * -1000 + 5,
        frame.astype("Int8"),
        text,
        text.astype("category"),
        text.astype(object),
    ):
        assert cpx.discover(other).adjacency.equals(expected.adjacency)


def test_every_spelling_of_a_continuous_table_gives_one_graph():
    expected = cpx.discover(CHAIN).adjacency.to_numpy()
    array = CHAIN.to_numpy()
    for other in (
        array.tolist(),
        array.astype(object),
        array.astype("f4"),
        CHAIN.astype(str),
        CHAIN.astype("Float64"),
    ):
        assert np.array_equal(cpx.discover(other).adjacency, expected)


def test_names_keep_their_type():
    assert cpx.discover(CHAIN.set_axis([3, ("b", 1), "c"], axis=1)).explain(3, "c").separating_set == (
        ("b", 1),
    )


def test_a_correlation_matrix_gives_the_graph_of_its_table():
    frame = cpx.simulate(15, 400).data
    given = cpx.Correlation(frame.corr().iloc[::-1], len(frame))
    assert cpx.discover(given).adjacency.equals(cpx.discover(frame).adjacency)
    assert cpx.shd(cpx.mpc(given), cpx.mpc(frame)) == 0
    with pytest.raises(cpx.DataError, match="Pass the table itself"):
        cpx.discover(given, indep_test="g2")


@pytest.mark.parametrize(
    ("matrix", "rows", "message"),
    [
        (np.eye(3)[:2], 50, "square"),
        (np.eye(3), 2, "Too few rows"),
        (np.eye(3), 50.5, "whole number"),
        (CHAIN.assign(k=1).cov(), 50, "no positive variance at 'k'"),
        (CHAIN.assign(k=1).corr(), 50, "missing.* at 'k'"),
        ([[1, 0.5], [0, 1]], 50, "not symmetric"),
        ([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], 50, "not positive semi-definite"),
    ],
)
def test_bad_correlation_matrices(matrix, rows, message):
    with pytest.raises(cpx.DataError, match=message):
        cpx.Correlation(matrix, rows)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas, pa.RecordBatch.from_pandas])
def test_polars_and_arrow_tables_keep_their_names_and_types(convert):
    frame = sample("string_column").set_axis(["y", "X1", "X2", "g"], axis=1)
    frame = frame.assign(y=frame.y.mask(frame.index == 3), flag=0.5 * frame.X1[::-1].to_numpy() < frame.X2)
    expected, found = cpx.discover(frame), cpx.discover(convert(frame))
    assert found.types == expected.types
    assert found.edges.equals(expected.edges)


def test_the_order_of_labels_comes_along_and_a_lazy_table_is_refused():
    grades = ["low", "mid", "high"]
    frame = sample("chain").assign(b=lambda table: pd.qcut(table.b, 3, grades))
    in_polars = pl.DataFrame(
        {"a": frame.a.to_numpy(), "b": pl.Series(frame.b.tolist(), dtype=pl.Enum(grades))}
    )
    for table in (in_polars, pa.Table.from_pandas(frame[["a", "b"]])):
        assert cpx.discover(table).edges.equals(cpx.discover(frame[["a", "b"]]).edges)
        assert cpx.discover(table).types["b"] == "ordinal"
    with pytest.raises(cpx.DataError, match="collect"):
        cpx.discover(in_polars.lazy())


def test_one_type_for_all_columns():
    grades = cpx.simulate(4, 300, 0, kind="survey").data
    assert set(cpx.discover(grades, types="ordinal").types.values()) == {"ordinal"}


@pytest.mark.parametrize("form", ["{} kg", "{},5", "12:{}"])
def test_many_numbers_with_marks_are_not_read_as_labels(form):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"a": list(map(form.format, rng.integers(10, 60, 500))), "b": rng.standard_normal(500)}
    )
    with pytest.raises(cpx.DataError, match="'a' holds numbers with a unit or other marks"):
        cpx.discover(frame)
    assert cpx.discover(frame, types={"a": "nominal"}).types["a"] == "nominal"
