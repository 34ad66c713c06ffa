import csv
import sys
import unicodedata

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from truth import INPUTS, edge_set, pairs, public, sample, seeds

import causal_pc_ext as cpx

TABLE = pd.DataFrame(
    {
        "income": [1234.5, np.nan, -0.25, 7.0] * 5,
        "airbag": ["None", "Front side", "None", None] * 5,
        "approved": ["+", "-", "-", "+"] * 5,
        "âge": [30, 41, 52, 63] * 5,
    }
)
CLEAN = TABLE.to_csv(index=False)
EUROPEAN = TABLE.to_csv(index=False, sep=";", decimal=",")


def read(tmp_path, text, **options):
    path = tmp_path / "table [1].csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return cpx.read_file(path, **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        EUROPEAN,
        TABLE.to_csv(),
        TABLE.to_csv(index=False, decimal=","),
        TABLE.to_csv(index=False, sep="\t", na_rep="*"),
        TABLE.to_csv(index=False, sep="|", na_rep="?"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        "Survey of 2020, wave 3\n\n" + EUROPEAN,
        "Survey,,,\n,,,\n" + CLEAN,
        "Survey of 2020, wave 3, all\n" + CLEAN,
        "Date:,2020-01-01\nUser:,7\n\n" + CLEAN,
        "Money,,Other,\n" + CLEAN,
        TABLE.to_csv(sep=" ", na_rep="NA", index_label=False, decimal=",")
        .replace("Front side", '"Front side"')
        .replace('""', '"'),
        TABLE.to_csv(sep=" ", decimal=","),
        "sep=;\n" + EUROPEAN,
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ",\n").replace("ge,\n", "ge\n"),
        unicodedata.normalize("NFD", CLEAN),
        TABLE.to_csv(sep=" ", na_rep="NA", index_label=False),
        TABLE.to_csv(sep="\t", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
        CLEAN.replace("1234.5", '"1,234.5"').replace("-0.25", "(0.25)").replace("\n,Front", "\n-,Front"),
        EUROPEAN.replace("1234,5", "1.234,5").replace("-0,25", "−0,25"),
        CLEAN.replace("\n-0.25,None", "\n-0.25, NONE "),
    ],
)
def test_every_way_of_saving_gives_one_table(tmp_path, text):
    found = read(tmp_path, text)
    assert list(found) == list(TABLE)
    assert (
        found.astype(object).fillna("gap").to_numpy().tolist()
        == TABLE.astype(object).fillna("gap").to_numpy().tolist()
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "fewer than two columns"),
        ("a,b\n", "no data"),
        (CLEAN.split("\n", 1)[1], "starts with the values"),
        (CLEAN.replace("airbag", ""), "Column 2 has no name"),
        (CLEAN.encode("cp1252"), "name its encoding"),
        ("a;b\n1,234;5\n999;6\n", "'a'.*decimals or thousands"),
        ("a;b\n1.200;5\n3.450;6\n", "'a'.*decimals or thousands"),
        ("a,b\n1.200,5\n950,6\n", "'a'.*decimals or thousands"),
        ("f,clerk\nm,nurse\nf,nurse\nm,clerk\n", "may have no header"),
        ("a,b;c\nx,y;z\n", "separator could be"),
        ("a,b\n1,2\n\n1,2,3\n4,5\n", "Line 4 has 3 cells"),
        ("a,b\n1,2,3\n1,2\n4,5\n", "Line 2 has 3 cells"),
        ("a,b\n" + "1,2\n" * 300_000 + "1,2,3\n", "Line 300002 has 3 cells"),
        ("age,w\n20,60,0\n31,70,5\n", "Line 2 has 3 cells"),
        (",,a,b\nA,u,yes,red\nA,v,no,blue\n", "Column 1 has no name"),
        ('a,b\n1,x\n2,"y\n', "EOF inside string"),
        ("a  b  c\n1  2  3\n4     6\n7  8  9\n", "too few cells"),
        ("a;b\n1,5;2.5\n0,5;6.25\n", "mixes decimal points"),
        ("gene,b\nAa,1\naa,2\n", "'gene'.*differ only in case"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_what_is_ambiguous_is_named(tmp_path, text, message):
    with pytest.raises(cpx.DataError, match=message):
        read(tmp_path, text)


def test_options_settle_it(tmp_path):
    assert read(tmp_path, "a;b\n1,234;5\n999;6\n", decimal=".").a.tolist() == [1234, 999]
    assert read(tmp_path, "a;b\n1,234;5\n999;6\n", decimal=",").a.tolist() == [1.234, 999]
    assert read(tmp_path, "a,b\n9,5\n-999,6\n", missing="-999").a.isna().tolist() == [False, True]
    assert read(tmp_path, "a,b\nNA,5\nEU,6\n", missing=[]).a.tolist() == ["NA", "EU"]
    assert list(read(tmp_path, CLEAN.encode("utf-16"), encoding="utf-16", drop=["income"])) == list(TABLE)[1:]
    assert read(tmp_path, "1,2\n3,\n", header=False).fillna(0).to_dict("list") == {"X1": [1, 3], "X2": [2, 0]}
    assert list(read(tmp_path, "a,b;c\nx,y;z\n", separator=";")) == ["a,b", "c"]
    assert list(read(tmp_path, CLEAN, columns=["âge", "income"])) == ["income", "âge"]
    assert read(tmp_path, "a,b\n1.200,5\n3.450,6\n").a.tolist() == [1.2, 3.45]


def test_files_that_lost_rows():
    for name, options in (("late_quote.csv", {}), ("numbered_header.csv", {"header": True})):
        pd.testing.assert_frame_equal(
            cpx.read_file(INPUTS / name, **options), pd.read_csv(INPUTS / name), check_dtype=False
        )
    with pytest.raises(cpx.DataError, match="may have no header"):
        cpx.read_file(INPUTS / "numbered_header.csv")
    assert np.array_equal(
        cpx.read_file(INPUTS / "aligned.txt"), np.loadtxt(INPUTS / "aligned.txt", skiprows=1)
    )


def test_a_row_that_equals_the_header_is_kept(tmp_path):
    assert len(read(tmp_path, "a,b\n" + "x,y\n" * 99 + "a,b\n")) == 100
    with pytest.raises(cpx.DataError, match="also the text 'income'"):
        cpx.discover(read(tmp_path, CLEAN + CLEAN))


def test_a_stray_quote_that_takes_in_rows_is_told_from_an_address(tmp_path):
    with pytest.raises(cpx.DataError, match="'b' holds whole rows"):
        read(tmp_path, 'a,b\n1,"x\n2,y\n3,z"\n4,y\n')
    assert len(read(tmp_path, 'a,b\n1,"12 Main St, Apt 4,\nTown"\n4,y\n5,y\n')) == 3


def test_a_first_table_is_no_title_of_a_second(tmp_path):
    assert len(read(tmp_path, "a,b\n1,2\n3,4\n\nb,a\n5,6\n7,8\n")) == 5


def test_blank_lines_hide_no_identifier_and_bounds_make_no_labels(tmp_path):
    frame = sample("chain")
    with pytest.raises(cpx.DataError, match="'id' numbers the rows"):
        cpx.discover(read(tmp_path, frame.assign(id=range(200)).to_csv(index=False) + "\n,,,\n"))
    bounded = frame.assign(a=frame.a.round(1).astype(str).mask(frame.a < 0.5, "<0.5"))
    with pytest.raises(cpx.DataError, match=r"'a' holds numbers, but also the text '<0\.5'"):
        cpx.discover(read(tmp_path, bounded.to_csv(index=False)))


ODD_LABELS = [
    "a,b",
    "a;b",
    'say "hi"',
    '"',
    "two\nlines",
    "a|b",
    "é ü",
    "x y",
    "'",
    "#1",
    "None",
    "\\",
    "kind",
]
WRITERS = {
    **{
        f"{sep!r} {decimal} {suffix}": (suffix, {"sep": sep, "decimal": decimal})
        for sep, decimal, suffix in [
            (",", ".", ".csv"),
            (",", ",", ".csv"),
            (";", ",", ".csv.gz"),
            (";", ".", ".csv.zip"),
            ("\t", ".", ".tsv.bz2"),
            ("|", ".", ".txt.xz"),
            (" ", ".", ".txt"),
        ]
    },
    **{suffix: (suffix, {}) for suffix in (".xlsx", ".parquet", ".dta", ".sav")},
}


def write(frame, path, options):
    if path.suffix == ".sav":
        pyreadstat.write_sav(frame, path)
    elif path.suffix == ".dta":
        frame.to_stata(path, write_index=False, version=118)
    elif path.suffix == ".xlsx":
        frame.to_excel(path, index=options["index"])
    elif path.suffix == ".parquet":
        frame.to_parquet(path)
    else:
        frame.to_csv(path, **options)


@given(seeds, st.sampled_from(list(WRITERS)), st.sampled_from(ODD_LABELS), st.booleans())
@settings(max_examples=150)
def test_what_pandas_writes_comes_back_cell_for_cell(tmp_path, seed, writer, odd, index):
    rng, (suffix, options) = np.random.default_rng(seed), WRITERS[writer]
    n = rng.choice([8, 200] if suffix == ".xlsx" else [8, 200, 9000])
    frame = pd.DataFrame(
        {
            "kind": rng.choice(["red", "green", "blue"], n).astype(object),
            "count": rng.integers(-5, 5000, n).astype(float if rng.random() < 0.5 else int),
            "size": (rng.standard_normal(n) * 10.0 ** rng.integers(-6, 9)).round(rng.choice([2, 20])),
        }
    )
    frame.loc[rng.integers(n), "kind"] = odd
    frame.loc[rng.integers(n), "size"] = np.nan
    names = {
        "kind": "kind"
        if suffix in (".dta", ".sav")
        else str(rng.choice(["kind", "two\nlines", "a, b", "2020"]))
    }
    frame = frame.iloc[:, [0, 2, 1][: rng.integers(2, 4)]].sample(frac=1, axis=1, random_state=seed)
    options = options | {
        "index": index,
        "quoting": int(rng.integers(3)),
        "lineterminator": str(rng.choice(["\n", "\r\n"])),
    }
    write(
        frame.rename(columns=names),
        path := tmp_path / f"table{suffix}",
        options | {"na_rep": "NA" if writer.startswith("' '") else ""},
    )
    found = cpx.read_file(path).rename(columns={" ".join(names["kind"].split()): "kind"})
    assert list(found) == list(frame)
    assert [" ".join(cell.split()) for cell in found.kind] == [" ".join(cell.split()) for cell in frame.kind]
    np.testing.assert_allclose(found.drop(columns="kind"), frame.drop(columns="kind"), rtol=1e-11)


def test_value_labels_keep_their_order(tmp_path):
    codes = pd.DataFrame({"pain": [3, 1, 2, np.nan] * 5, "trust": [1.0, 2, 3, 4] * 5})
    labels = {"pain": {1: "none", 2: "mild", 3: "bad"}, "trust": {1: "not at all", 4: "fully"}}
    codes.to_stata(tmp_path / "t.dta", write_index=False, value_labels=labels)
    pyreadstat.write_sav(codes, tmp_path / "t.sav", variable_value_labels=labels)
    expected = codes.assign(
        pain=pd.Categorical(codes.pain.map(labels["pain"]), ["none", "mild", "bad"], ordered=True)
    )
    expected.to_parquet(tmp_path / "t.parquet")
    for suffix in ("dta", "sav", "parquet"):
        pd.testing.assert_frame_equal(cpx.read_file(tmp_path / f"t.{suffix}"), expected)


def test_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        TABLE.iloc[:, :2].to_excel(book, sheet_name="old", index=False)
        TABLE.to_excel(book, sheet_name="new", index=False, startrow=2, startcol=1)
        book.sheets["new"]["A1"] = "A title"
    assert list(cpx.read_file(path, sheet="new")) == list(cpx.read_file(path, sheet=1)) == list(TABLE)
    with pytest.warns(cpx.DataWarning, match=r"'old', 'new'\. The first was read"):
        assert cpx.read_file(path).shape == (20, 2)
    with pytest.raises(cpx.DataError, match="nearest is 'new'"):
        cpx.read_file(path, sheet="neww")


@pytest.mark.filterwarnings("ignore:overflow:RuntimeWarning")
@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dta", "sav", "csv.gz", "csv.zip", "csv.xz"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    (path := tmp_path / f"t.{suffix}").write_text(CLEAN)
    with pytest.raises(cpx.DataError, match=f"t.{suffix}"):
        cpx.read_file(path)


def test_a_missing_engine_is_named(tmp_path, monkeypatch):
    TABLE.to_excel(tmp_path / "t.xlsx")
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(cpx.DataError, match=r"needs openpyxl.*'files'"):
        cpx.read_file(tmp_path / "t.xlsx")


def test_matrices(tmp_path):
    frame = sample("chain") * [1, 50, 0.01]
    covariance, lower = frame.cov(), frame.cov().where(np.tri(3, dtype=bool))
    tetrad = "200\na b c\n" + lower.to_csv(sep="\t", index=False, header=False)
    squares = [covariance.to_csv(), frame.corr().to_csv(index=False), lower.to_csv(index_label="variable")]
    for found in (read(tmp_path, tetrad), *(read(tmp_path, text, n_samples=200) for text in squares)):
        assert found.n_samples == 200
        pd.testing.assert_frame_equal(found.to_frame(), frame.corr())
        assert edge_set(cpx.discover(found)) == pairs("a b", "b c")
    assert read(tmp_path, tetrad, drop="b").names == ("a", "c")
    with pytest.raises(cpx.DataError, match="with n_samples="):
        read(tmp_path, squares[0])
    with pytest.raises(cpx.DataError, match="not square"):
        read(tmp_path, CLEAN, n_samples=200)


def test_a_public_matrix():
    cites = cpx.read_file(public("cites.cov.txt"))
    assert (cites.n_samples, cites.to_frame().loc["SEX", "ABILITY"]) == (164, -0.1)


@pytest.mark.parametrize(
    ("cell", "value"), [("(2.5)", -2.5), ("n/a", np.nan), ('"1,234.5"', 1234.5), ("True", "True")]
)
def test_an_odd_cell_far_down_a_long_file(tmp_path, cell, value):
    found = read(tmp_path, "a,b\n" + "1,TRUE\n" * 300_000 + f"{cell},false\n" + "2,TRUE\n")
    assert found.b.value_counts().to_dict() == {"TRUE": 300_001, "false": 1}
    assert len(found) == 300_002
    assert str(found.a[300_000]) == str(value)


def test_what_other_formats_hide_or_mark(tmp_path):
    TABLE.set_index("approved").to_parquet(tmp_path / "t.parquet")
    assert cpx.read_file(tmp_path / "t.parquet", missing="None").airbag.count() == 5
    assert "approved" in cpx.read_file(tmp_path / "t.parquet")
    codes, labels = (
        pd.DataFrame({"pain": [1.0, 2, 9], "x": 0.5}),
        {"pain": {1: "low", 2: "high", 9: "refused"}},
    )
    codes.to_stata(tmp_path / "t.dta", write_index=False, value_labels=labels)
    for missing in (9, "refused"):
        assert list(cpx.read_file(tmp_path / "t.dta", missing=[missing]).pain.cat.categories) == [
            "low",
            "high",
        ]
    pd.DataFrame({"x": [1.125, 2.375, 1], "y": ["0,5", "1,5", "2"]}).to_excel(tmp_path / "t.xlsx")
    assert cpx.read_file(tmp_path / "t.xlsx", decimal=",").to_numpy()[0].tolist() == [1.125, 0.5]


@pytest.mark.parametrize("drop", [["gene", "c"], "gene,c"])
def test_a_dropped_column_is_not_checked(tmp_path, drop):
    assert list(read(tmp_path, "gene,b,c,d\nAa,1,2,3\naa,2,3,5\n", drop=drop)) == ["b", "d"]
