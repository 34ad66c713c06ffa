import numpy as np
import pandas as pd
import pytest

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
        CLEAN + CLEAN.splitlines()[0] + "\n",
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
        ("", "fewer than two columns|not a delimited table"),
        ("a,b\n", "no data"),
        (CLEAN.split("\n", 1)[1], "starts with the values"),
        (CLEAN.replace("airbag", ""), "Column 2 .* has no name"),
        (CLEAN.encode("cp1252"), "name its encoding"),
        ("a;b\n1,234;5\n999;6\n", "'a'.*decimals or thousands"),
        ("a;b\n1,5;2.5\n0,5;6.25\n", "mixes decimal points"),
        ("gene,b\nAa,1\naa,2\n", "'gene'.*differ only in case"),
    ],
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
