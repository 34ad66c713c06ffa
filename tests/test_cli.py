import pandas as pd
import pytest
from truth import sample

from causal_pc_ext.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sample("string_column").assign(id=range(200), site=[0, 1, 2, 3, 4, 5, 6, 7] * 25).to_csv(
        "t.csv", index=False, sep=";", decimal=","
    )
    (tmp_path / "k.txt").write_text("addtemporal\n1 a\n2 b c g\n")
    (tmp_path / "truth.csv").write_text("cause,effect\na,b\nb,c\nc,g\n")
    return tmp_path


def test_demo(capsys):
    assert main(["demo", "--variables", "8"]) == 0
    shown = capsys.readouterr().out
    assert all(part in shown for part in ("Discovery:", "SHD", "causal-learn PC"))


@pytest.mark.parametrize(
    "options",
    [
        "--groups site",
        "--drop site --refine",
        "--types site=ordinal --bootstrap 5",
        "--drop site --test pearson --option permutations=199",
    ],
)
def test_discover(options, folder, capsys):
    assert (
        main(f"discover t.csv --drop id --knowledge k.txt -o e.csv -o g.dot --plot g.png {options}".split())
        == 0
    )
    edges = pd.read_csv("e.csv")
    assert list(edges.source + edges.target) == ["ab", "bc", "cg"]
    assert edges.directed.all()
    assert (folder / "g.png").read_bytes().startswith(b"\x89PNG")
    assert '"a" -> "b";' in (folder / "g.dot").read_text()
    assert "3 edges" in capsys.readouterr().out


def test_compare(folder):
    assert (
        main(
            [
                "compare",
                "t.csv",
                "--drop",
                "id,site",
                "--truth",
                "truth.csv",
                "-o",
                "c.csv",
                "--plot",
                "c.svg",
            ]
        )
        == 0
    )
    assert pd.read_csv("c.csv").set_index("method").shd["MPC"] == 0
    assert (folder / "c.svg").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("discover none.csv", "no file"),
        ("discover t.csv", "--types 'id=continuous'"),
        ("discover t.csv --drop idd", "nearest is 'id'"),
        ("discover t.csv --drop id --types a", "NAME=VALUE"),
        ("discover t.csv --drop id --knowledge none.txt", "none.txt"),
        ("discover t.csv --drop id -o t.csv", "overwrite an input"),
        ("discover t.csv --drop id -o e.csv --plot none/g.png", "no folder"),
        ("compare t.csv --drop id --test peason", "nearest is 'pearson'"),
    ],
)
def test_errors_are_one_line_and_write_nothing(arguments, message, folder, capsys):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert main(arguments.split()) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
