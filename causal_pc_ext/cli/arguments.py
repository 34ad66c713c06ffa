"""The commands and their options."""

import argparse
from typing import Any, NoReturn

_LIST: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"causal-pc: error: {message}. See '{self.prog} --help'.\n")


def parser_of_commands() -> argparse.ArgumentParser:
    parser = _Parser(prog="causal-pc", description="Learn causal graphs with the PC algorithm.")
    commands = parser.add_subparsers(required=True, dest="command", metavar="command")

    command = commands.add_parser("demo", help="learn a simulated network, beside causal-learn's PC")
    command.add_argument("--variables", type=int, default=30)
    command.add_argument("--rows", type=int, default=1000)
    command.add_argument("--seed", type=int, default=0)

    command = commands.add_parser(
        "discover", help="learn a graph from a file: CSV, TSV, .xlsx, .parquet, .dta or .sav"
    )
    command.add_argument("file")
    _add_file_options(command, output="the edge table (.csv, .tsv) or the graph (.dot, .graphml, .dagitty)")
    _add_search_options(command)
    _add_test_options(command)
    command.add_argument("--skeleton", default="ordered", help="ordered (default), exhaustive or stable")
    command.add_argument(
        "--colliders", default="maxp", help="maxp (default), conservative, majority or sepset"
    )
    command.add_argument(
        "--bootstrap", type=int, metavar="N", help="keep the edges found in most of N resamples"
    )
    command.add_argument("--jobs", type=int, default=1, help="workers; -1 for all cores")
    command.add_argument("--target", **_LIST, metavar="COLUMN", help="learn only the edges at these")
    command.add_argument(
        "--effect",
        nargs=2,
        action="append",
        default=[],
        metavar=("X", "Y"),
        help="estimate the total effect of X on Y",
    )
    command.add_argument("--check", action="store_true", help="test the independences that the graph implies")
    command.add_argument("--labels", **_LIST, metavar="COLUMN=TEXT", help="what the picture calls them")
    command.add_argument("--highlight", **_LIST, metavar="COLUMN", help="in the picture")
    command.add_argument("--around", **_LIST, metavar="COLUMN", help="draw only these and their neighbours")

    command = commands.add_parser("check", help="test the independences that your own graph implies")
    command.set_defaults(plot=None, knowledge=None)
    command.add_argument("file")
    command.add_argument(
        "graph", help="a table with the columns cause and effect, or one that discover wrote"
    )
    _add_file_options(command, output="every independence (.csv, .tsv)")
    _add_test_options(command)

    command = commands.add_parser(
        "compare", help="run causal-learn's PC or FCI beside ours, on a file or on simulations"
    )
    command.add_argument("file", nargs="?")
    _add_file_options(command, output="the table (.csv, .tsv)")
    _add_search_options(command)
    command.add_argument("--test", **_LIST, help="one method for each of these tests (default: auto)")
    command.add_argument(
        "--truth", metavar="FILE", help="the true DAG: a table with the columns cause, effect"
    )
    command.add_argument("--variables", type=int, nargs="+", default=[20, 50], help="sizes to simulate")
    command.add_argument("--rows", type=int, nargs="+", default=[1000])
    command.add_argument("--neighbours", type=float, default=3.0)
    command.add_argument("--kind", default="gaussian", help="of simulated data")
    command.add_argument(
        "--n-hidden", type=int, default=0, metavar="K", help="simulated variables to leave out"
    )
    command.add_argument("--repeats", type=int, default=3)
    command.add_argument(
        "--time-limit", type=float, default=60.0, metavar="SECONDS", help="for each run (default: 60)"
    )
    return parser


def _add_test_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--test", default="auto", help="a test's name (default: chosen from the data)")
    command.add_argument(
        "--option", **_LIST, metavar="NAME=VALUE", help="the test's own, such as permutations=999"
    )
    command.add_argument("--groups", metavar="COLUMN", help="the column that labels clusters of rows")


def _add_search_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--plot", metavar="FILE", help="write a picture (.png, .svg, .pdf)")
    command.add_argument(
        "--knowledge", metavar="FILE", help="tiers, required and forbidden arrows, in Tetrad's format"
    )
    command.add_argument("--max-k", type=int, metavar="K", help="the largest conditioning set")
    command.add_argument("--refine", action="store_true", help="repair PC's errors with a score-based search")
    command.add_argument("--hidden", action="store_true", help="allow for hidden common causes, as FCI does")


def _add_file_options(command: argparse.ArgumentParser, output: str) -> None:
    command.add_argument(
        "-o", "--output", metavar="FILE", action="append", default=[], help=f"write {output}"
    )
    command.add_argument("--alpha", type=float, default=0.01, help="the tests' level (default: 0.01)")
    command.add_argument("--drop", **_LIST, metavar="COLUMN", help="columns to leave out")
    command.add_argument("--columns", **_LIST, metavar="COLUMN", help="the only columns to read")
    command.add_argument(
        "--types",
        **_LIST,
        metavar="COLUMN=TYPE",
        help="continuous, binary, ordinal, nominal or count; a type alone is for all columns",
    )
    command.add_argument("--seed", type=int, default=0)
    command.add_argument(
        "--missing", nargs="*", metavar="TEXT", help="what marks a gap, in place of NA, *, ? and their like"
    )
    command.add_argument(
        "--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',', where the file does not show it"
    )
    command.add_argument("--encoding", default="utf-8-sig", help="such as cp1252 or utf-16 (default: UTF-8)")
    command.add_argument(
        "--separator", metavar="CHARACTER", help="or 'tab' or 'spaces', where the file does not show it"
    )
    command.add_argument(
        "--header", action=argparse.BooleanOptionalAction, help="whether the first row holds names"
    )
    command.add_argument("--sheet", metavar="NAME", help="of a workbook (default: the first)")
    command.add_argument(
        "--n-samples",
        type=int,
        metavar="N",
        help="the number of rows behind a covariance or correlation matrix",
    )
