import os
import subprocess
import sys

import numpy as np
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
        "--columns a b c g --groups site",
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
        ("discover t.csv --drop id -o folder.csv", "is a folder"),
        ("discover wide.csv --plot g.png --test nonesuch", "would be unreadable"),
        ("discover t.csv --columns a bb", "nearest is 'b'"),
        ("discover t.csv --sheet one", "Leave --sheet out"),
        ("discover t.csv --encoding latin-99", "latin-99"),
        ("compare t.csv --drop id --test peason", "nearest is 'pearson'"),
    ],
)
def test_errors_are_one_line_and_write_nothing(arguments, message, folder, capsys):
    (folder / "folder.csv").mkdir()
    pd.DataFrame(np.arange(3010).reshape(10, 301)).add_prefix("v").to_csv("wide.csv")
    before = {path: path.is_file() and path.read_bytes() for path in folder.iterdir()}
    assert main(arguments.split()) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path: path.is_file() and path.read_bytes() for path in folder.iterdir()} == before


def test_a_read_only_folder_is_refused_before_the_file_is_read(monkeypatch, capsys):
    monkeypatch.setattr(os, "access", lambda *_: False)  # the superuser may write anywhere
    assert main(["discover", "none.csv", "-o", "e.csv"]) == 1
    assert "read-only" in capsys.readouterr().err


def test_a_matrix_and_knowledge_of_a_dropped_column(capsys):
    sample("chain").cov().to_csv("m.csv")
    assert main(["discover", "m.csv", "--n-samples=200", "--columns=a,b"]) == 0
    assert main(["discover", "t.csv", "--drop=id,site,g", "--knowledge=k.txt", "--types=continuous"]) == 0
    shown = capsys.readouterr()
    assert ("1 edge (" in shown.out, "2 edges (2 directed)" in shown.out, shown.err) == (True, True, "")


def test_kernels_compile_in_memory_where_no_folder_is_writable():
    code = (
        "import tempfile, numpy as np\n"
        "def refuse(*_, **__): raise PermissionError\n"
        "tempfile.TemporaryFile = refuse  # numba's probe\n"
        "from causal_pc_ext.numerics.ranks import mid_ranks\n"
        "print(mid_ranks(np.array([[3.0, 1.0, 2.0]])))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[[3. 1. 2.]]\n"


def test_its_own_edge_file_serves_as_the_truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sample("chain").to_csv("t.csv", index=False)
    assert main(["discover", "t.csv", "-o", "edges.csv"]) == 0
    assert main(["compare", "t.csv", "--truth", "edges.csv", "-o", "table.csv"]) == 0
    assert pd.read_csv("table.csv").shd.tolist() == [0, 0]


def test_questions(capsys, folder):
    table = ["t.csv", "--drop", "id", "site"]
    looks = ["--plot", "g.svg", "--around", "b", "--labels", "b=Mass, in kg", "--highlight", "a"]
    assert (
        main(
            [
                "discover",
                *table,
                "--knowledge",
                "k.txt",
                "--effect",
                "a",
                "c",
                "--check",
                "-o",
                "e.csv",
                *looks,
            ]
        )
        == 0
    )
    shown = capsys.readouterr().out
    assert all(
        part in shown for part in ("The effect of a on c", "uncertainty of choosing", "the data violate 0")
    )
    assert "Mass, in kg" in (folder / "g.svg").read_text()
    assert main(["discover", *table, "--target", "a", "--bootstrap", "5"]) == 0
    assert "1 edge (0 directed) at a" in capsys.readouterr().out
    assert main(["check", "t.csv", "e.csv"]) == 0
    assert "the data violate 0" in capsys.readouterr().out
    (folder / "wrong.csv").write_text("a,b\nc,b\n")
    assert main(["check", "t.csv", "wrong.csv", "-o", "checks.csv"]) == 0
    assert pd.read_csv("checks.csv")[["given", "violated"]].to_numpy().tolist() == [["{}", True]]
    assert main(["discover", *table, "--effect", "a", "C"]) == 1
