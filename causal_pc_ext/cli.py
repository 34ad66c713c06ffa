"""The `causal-pc` command."""

import argparse
import ast
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd
from matplotlib.figure import Figure

from .api.pipeline import discover
from .api.resampling import bootstrap
from .errors import DataError, DataWarning
from .io import exports
from .io.drawing import check_drawable
from .io.reading import MISSING, read_file
from .orient.rules import RULES
from .search.plan import METHODS
from .studies.comparison import compare
from .studies.demo import demo
from .studies.methods import BUILT_IN, MethodSpec
from .table.matrix import Correlation
from .table.table import TYPES


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"causal-pc: error: {message}. See '{self.prog} --help'.\n")


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console has arrows and accents
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", DataWarning)
            warnings.showwarning = lambda message, *_, **__: _tell("warning", message)
            options.run(options)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, TypeError, OSError, MemoryError) as error:
        _tell("error", error)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _tell(kind: str, message: object) -> None:
    """One line, in the command's own terms."""
    text = re.sub(r"types=\{'?(.*?)'?: '(\w+)'\}", r"--types '\1=\2'", " ".join(str(message).split()))
    for keyword, flag in (
        ("indep_test=", "--test "),
        ("max_k=", "--max-k "),
        ("groups=", "--groups"),
        ("refine=True", "--refine"),
        ("hidden=True", "--hidden"),
        ("hidden=", "--n-hidden "),
        ("make them missing (NaN)", "list them with --missing"),
        ("the encoding option", "--encoding"),
        ("the decimal option", "--decimal"),
        ("the separator option", "--separator"),
        ("header=True or header=False", "--header or --no-header"),
        ("n_samples=", "--n-samples"),
        ("sheet=", "--sheet"),
        ("columns=", "--columns"),
    ):
        text = text.replace(keyword, flag)
    print(f"causal-pc: {kind}: {text}", file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="causal-pc", description="Learn causal graphs with the PC algorithm.")
    commands = parser.add_subparsers(required=True, metavar="command")

    command = commands.add_parser("demo", help="learn a simulated network, beside causal-learn's PC")
    command.set_defaults(run=_demo)
    command.add_argument("--variables", type=int, default=30)
    command.add_argument("--rows", type=int, default=1000)
    command.add_argument("--seed", type=int, default=0)

    command = commands.add_parser(
        "discover", help="learn a graph from a file: CSV, TSV, .xlsx, .parquet, .dta or .sav"
    )
    command.set_defaults(run=_discover)
    command.add_argument("file")
    _add_shared_options(command, output="the edge table (.csv, .tsv) or the graph (.dot, .graphml)")
    command.add_argument("--test", default="auto", help="a test's name (default: chosen from the data)")
    command.add_argument(
        "--option", **_LIST, metavar="NAME=VALUE", help="the test's own, such as permutations=999"
    )
    command.add_argument("--groups", metavar="COLUMN", help="the column that labels clusters of rows")
    command.add_argument("--skeleton", choices=METHODS, default="ordered")
    command.add_argument("--colliders", choices=RULES, default="maxp")
    command.add_argument(
        "--bootstrap", type=int, metavar="N", help="keep the edges found in most of N resamples"
    )
    command.add_argument("--jobs", type=int, default=1, help="workers; -1 for all cores")

    command = commands.add_parser(
        "compare", help="run causal-learn's PC or FCI beside ours, on a file or on simulations"
    )
    command.set_defaults(run=_compare)
    command.add_argument("file", nargs="?")
    _add_shared_options(command, output="the table (.csv, .tsv)")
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


_LIST: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}


def _add_shared_options(command: argparse.ArgumentParser, output: str) -> None:
    command.add_argument(
        "-o", "--output", metavar="FILE", action="append", default=[], help=f"write {output}"
    )
    command.add_argument("--plot", metavar="FILE", help="write a picture (.png, .svg, .pdf)")
    command.add_argument("--alpha", type=float, default=0.01, help="the tests' level (default: 0.01)")
    command.add_argument("--drop", **_LIST, metavar="COLUMN", help="columns to leave out")
    command.add_argument("--columns", **_LIST, metavar="COLUMN", help="the only columns to read")
    command.add_argument(
        "--types",
        **_LIST,
        metavar="COLUMN=TYPE",
        help="continuous, binary, ordinal, nominal or count; a type alone is for all columns",
    )
    command.add_argument(
        "--knowledge", metavar="FILE", help="tiers, required and forbidden arrows, in Tetrad's format"
    )
    command.add_argument("--max-k", type=int, metavar="K", help="the largest conditioning set")
    command.add_argument("--refine", action="store_true", help="repair PC's errors with a score-based search")
    command.add_argument("--hidden", action="store_true", help="allow for hidden common causes, as FCI does")
    command.add_argument("--seed", type=int, default=0)
    command.add_argument(
        "--missing", nargs="*", default=MISSING, metavar="TEXT", help=f"default: {' '.join(MISSING)}"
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


def _demo(options: argparse.Namespace) -> None:
    for line in demo(options.variables, options.rows, options.seed):
        print(line, flush=True)


def _discover(options: argparse.Namespace) -> None:
    _check_outputs(options, exports.TABLES + exports.GRAPHS)
    frame = _read(options)
    names = [
        name
        for name in (frame.to_frame() if isinstance(frame, Correlation) else frame)
        if name != options.groups
    ]
    if options.plot:
        check_drawable(len(names))
    if any(path.lower().endswith(".graphml") for path in options.output):
        exports.check_graphml_names(names)
    settings = _settings(options) | {name: _literal(value) for name, value in _pairs(options.option).items()}
    settings |= {"skeleton": options.skeleton, "colliders": options.colliders, "groups": options.groups}
    settings |= {"refine": options.refine, "n_jobs": options.jobs, "show_progress": sys.stderr.isatty()}
    result: Any
    if options.bootstrap is None:
        result = whole = discover(frame, options.alpha, options.test, **settings)
    else:
        result = bootstrap(frame, options.alpha, options.test, n_resamples=options.bootstrap, **settings)
        whole = result.discovery
    for path in filter(None, [*options.output, options.plot]):
        result.save(path)
    summary = re.sub(r" \(see \..*\)", "", whole.summary(most_edges=0))  # those are the names in Python
    print(summary.replace("hidden=True", "--hidden"))
    categorical = [f"{name} ({kind})" for name, kind in whole.types.items() if kind != "continuous"]
    if 0 < len(categorical) < len(whole.types):
        print("Not continuous:", ", ".join(categorical))
    if result is not whole:
        print(result.summary(most_edges=0))
    print(f"\n{_as_text(result.edges)}")


def _compare(options: argparse.Namespace) -> None:
    _check_outputs(options, exports.TABLES)
    frame = _read(options) if options.file is not None else None
    if isinstance(frame, Correlation):
        raise DataError("compare needs the table itself, and not its matrix.")
    settings = _settings(options)
    for_all = {name: settings.pop(name) for name in ("knowledge", "max_k", "hidden")}
    theirs, ours = ("causal-learn FCI", "our FCI") if options.hidden else ("causal-learn PC", "MPC")
    methods: dict[str, MethodSpec] = {theirs: {"algorithm": BUILT_IN, "types": settings["types"]}}
    for test in options.test or ["auto"]:
        label = ours if test == "auto" else f"{ours}, {test}"
        methods[label] = settings | {"indep_test": test}
        if options.refine:
            methods[f"{label}, refined"] = settings | {"indep_test": test, "refine": True}
    truth, grid = None, None
    if frame is None:
        shared = {"neighbours": options.neighbours, "kind": options.kind, "hidden": options.n_hidden}
        usual = {"neighbours": 3.0, "kind": "gaussian", "hidden": 0}
        shared = {name: value for name, value in shared.items() if value != usual[name]}
        grid = [{"n_variables": p, "n_samples": n, **shared} for p in options.variables for n in options.rows]
    if options.truth:
        truth = _edge_table(options.truth, options.header)
    limits = {
        "repeats": options.repeats,
        "time_limit": options.time_limit,
        "show_progress": sys.stderr.isatty(),
    }
    table = compare(
        frame,
        methods,
        truth=truth,
        grid=grid,
        alpha=options.alpha,
        random_state=options.seed,
        **for_all,
        **limits,
    )
    for path in options.output:
        exports.write_whole(path, exports.spreadsheet(table, Path(path).suffix.lower()))
    if options.plot:
        exports.write_whole(
            options.plot, exports.picture(table.plot(Figure())[0].figure, Path(options.plot).suffix.lower())
        )
    print(_as_text(table if frame is None else table.drop(columns=["data", "repeat"])))
    if frame is not None and len(table.differences):
        print(f"\nWhere they differ:\n{_as_text(table.differences.iloc[:, 2:])}")


def _check_outputs(options: argparse.Namespace, suffixes: Sequence[str]) -> None:
    """Before the run, so that no work is lost to a misspelt path."""
    inputs = [
        Path(path).resolve() for path in (options.file, options.knowledge, vars(options).get("truth")) if path
    ]
    for path, allowed in [*((path, suffixes) for path in options.output), (options.plot, exports.PICTURES)]:
        if path is not None:
            exports.checked_suffix(path, allowed)
            if Path(path).resolve() in inputs:
                raise DataError(f"Writing to {path} would overwrite an input. Choose another name.")


def _read(options: argparse.Namespace) -> pd.DataFrame | Correlation:
    groups = vars(options).get("groups")
    return read_file(
        options.file,
        options.missing,
        options.decimal,
        options.encoding,
        drop=options.drop,
        columns=options.columns + ([groups] if groups else []) if options.columns else None,
        separator={"tab": "\t", r"\t": "\t"}.get(options.separator, options.separator),
        header=options.header,
        sheet=options.sheet,
        n_samples=options.n_samples,
    )


def _edge_table(path: str, header: bool | None) -> pd.DataFrame:
    table = read_file(path, header=header)
    if isinstance(table, Correlation):
        raise DataError(f"{path} is a matrix. --truth takes a table with the columns cause and effect.")
    return table if "directed" in table else table.iloc[:, :2].set_axis(["source", "target"], axis=1)


def _settings(options: argparse.Namespace) -> dict[str, Any]:
    for_all = len(options.types) == 1 and options.types[0] in TYPES
    types = options.types[0] if for_all else _pairs(options.types) or None
    return {
        "types": types,
        "knowledge": options.knowledge,
        "max_k": options.max_k,
        "hidden": options.hidden,
        "random_state": options.seed,
    }


def _pairs(words: list[str]) -> dict[str, str]:
    """NAME=VALUE words, which may also be joined by commas."""
    pairs = [match for word in words for match in re.findall(r"(.+?)=([^=,]+)(?:,|$)", word) or [(word, "")]]
    for name, value in pairs:
        if not value:
            raise ValueError(f"Expected NAME=VALUE, and got {name!r}.")
    return dict(pairs)


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _as_text(table: pd.DataFrame) -> str:
    return (
        table.to_string(index=False, float_format="{:.3g}".format, na_rep="") if len(table) else "No edges."
    )
