"""What each command does."""

import argparse
import ast
import itertools
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
lazy from matplotlib.figure import Figure

from ..api.pipeline import discover
from ..errors import DataError, check_choice
from ..io import exports
from ..io.reading import MISSING, read_file
from ..results.any_graph import END_COLUMNS
from ..table.matrix import Correlation
from ..table.table import TYPES
lazy from ..api.checking import check
lazy from ..api.resampling import bootstrap
lazy from ..io.drawing import check_drawable
lazy from ..studies.comparison import compare
lazy from ..studies.demo import demo
lazy from ..studies.methods import BUILT_IN, MethodSpec

_WORST_SHOWN = 20


def _demo(options: argparse.Namespace) -> None:
    for line in demo(options.variables, options.rows, options.seed):
        print(line, flush=True)


def _discover(options: argparse.Namespace) -> None:
    _check_outputs(options, exports.TABLES + exports.GRAPHS)
    frame = _read(options)
    looks = _checked_looks(options, frame)
    settings: dict[str, Any] = (
        _settings(options) | _test_options(options) | {"target": options.target or None}
    )
    settings |= {"skeleton": options.skeleton, "colliders": options.colliders}
    settings |= {"refine": options.refine, "n_jobs": options.jobs, "show_progress": sys.stderr.isatty()}
    result: Any
    if options.bootstrap is None:
        result = whole = discover(frame, options.alpha, options.test, **settings)
    else:
        result = bootstrap(frame, options.alpha, options.test, n_resamples=options.bootstrap, **settings)
        whole = result.discovery
    for path in options.output:
        result.save(path)
    if options.plot:
        result.save(options.plot, **looks)
    _report(options, result, whole)


def _checked_looks(options: argparse.Namespace, data: pd.DataFrame | Correlation) -> dict[str, Any]:
    """The keywords of the picture. What would fail after the search is refused now."""
    names = [name for name in _names(data) if name != options.groups]
    looks = {
        "labels": dict(map(_label, options.labels)),
        "highlight": options.highlight,
        "around": options.around,
    }
    for name in itertools.chain(*looks.values(), *options.effect):
        check_choice("variable", name, names)
    if options.target and (options.effect or options.check):
        raise ValueError("--effect and --check need the whole graph. Leave --target out.")
    if any(looks.values()) and not options.plot:
        raise ValueError(
            "--labels, --highlight and --around are about the picture. Name its file with --plot."
        )
    if options.plot and not options.around and not options.target:
        check_drawable(len(names))
    if any(path.lower().endswith(".graphml") for path in options.output):
        exports.check_graphml_names(names)
    return {look: value or None for look, value in looks.items()}


def _report(options: argparse.Namespace, result: Any, whole: Any) -> None:
    summary = re.sub(r" \(see \..*\)", "", whole.summary(most_edges=0))  # those are the names in Python
    print(summary.replace("hidden=True", "--hidden"))
    categorical = [f"{name} ({kind})" for name, kind in whole.types.items() if kind != "continuous"]
    if 0 < len(categorical) < len(whole.types):
        print("Not continuous:", ", ".join(categorical))
    if result is not whole:
        print(result.summary(most_edges=0))
    print(f"\n{_as_text(result.edges)}")
    for x, y in options.effect:
        effects = result.effect(x, y)
        print(
            f"\nThe effect of {x} on {y}:\n{_as_text(effects)}\n{effects.meaning.replace('hidden=True', '--hidden')}"
        )
    if options.check:
        print(f"\n{_verdict(result.check(options.alpha, show_progress=sys.stderr.isatty()))}")


def _check(options: argparse.Namespace) -> None:
    _check_outputs(options, exports.TABLES)
    settings = {"types": _types(options), "random_state": options.seed, "show_progress": sys.stderr.isatty()}
    data = _read(options)
    graph = _edge_table(options.graph, _has_header(options.graph, data))
    table = check(graph, data, options.alpha, options.test, **settings, **_test_options(options))
    for path in options.output:
        exports.write_whole(path, exports.spreadsheet(_with_sets_as_text(table), Path(path).suffix.lower()))
    print(_verdict(table))


def _verdict(checks: pd.DataFrame) -> str:
    violated, n_untestable = checks[checks.violated], checks.p_value.isna().sum()
    headline = (
        f"Of the independences that the graph implies, the data violate {len(violated):,} in {len(checks):,}."
    )
    headline += f" {n_untestable:,} could not be tested." * bool(n_untestable)
    return f"{headline} The worst:\n{_as_text(violated.head(_WORST_SHOWN))}" if len(violated) else headline


def _compare(options: argparse.Namespace) -> None:
    _check_outputs(options, exports.TABLES)
    frame = _read(options) if options.file is not None else None
    if isinstance(frame, Correlation):
        raise DataError("compare needs the table itself, and not its matrix.")
    if options.n_hidden and frame is not None:
        raise ValueError("--n-hidden is for simulations. With a file, pass --hidden.")
    options.hidden |= options.n_hidden > 0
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
        Path(path).resolve()
        for path in (options.file, options.knowledge, *map(vars(options).get, ("truth", "graph")))
        if path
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
        MISSING if options.missing is None else options.missing,
        options.decimal,
        options.encoding,
        drop=options.drop,
        columns=options.columns + ([groups] if groups else []) if options.columns else None,
        separator={"tab": "\t", r"\t": "\t"}.get(options.separator, options.separator),
        header=options.header,
        sheet=options.sheet,
        n_samples=options.n_samples,
    )


def _names(data: pd.DataFrame | Correlation) -> list[Any]:
    return list(data.to_frame() if isinstance(data, Correlation) else data)


def _has_header(path: str, data: pd.DataFrame | Correlation) -> bool:
    """A table of edges has none if its first row names a variable, unless that is in a usual header."""
    first = tuple(map(str, _edge_table(path, header=False).iloc[0]))
    return tuple(map(str.casefold, first)) in END_COLUMNS or set(first).isdisjoint(map(str, _names(data)))


def _edge_table(path: str, header: bool | None) -> pd.DataFrame:
    table = read_file(path, header=header)
    if isinstance(table, Correlation):
        raise DataError(f"{path} is a matrix. A graph is a table with the columns cause and effect.")
    return table if "directed" in table else table.iloc[:, :2].set_axis(["source", "target"], axis=1)


def _settings(options: argparse.Namespace) -> dict[str, Any]:
    return {
        "types": _types(options),
        "knowledge": options.knowledge,
        "max_k": options.max_k,
        "hidden": options.hidden,
        "random_state": options.seed,
    }


def _types(options: argparse.Namespace) -> Any:
    for_all = len(options.types) == 1 and options.types[0] in TYPES
    return options.types[0] if for_all else _pairs(options.types) or None


def _test_options(options: argparse.Namespace) -> dict[str, Any]:
    return {"groups": options.groups} | {
        name: _literal(value) for name, value in _pairs(options.option).items()
    }


def _label(word: str) -> tuple[str, str]:
    """Its text may hold commas."""
    name, equals, text = word.partition("=")
    if not equals:
        raise ValueError(f"Expected COLUMN=TEXT, and got {word!r}.")
    return name, text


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
    except ValueError, SyntaxError:
        return text


def _with_sets_as_text(table: pd.DataFrame) -> pd.DataFrame:
    def as_text(members: Any) -> str:
        return "" if members is None else "{" + ", ".join(map(str, members)) + "}"

    return table.assign(
        **{column: table[column].map(as_text) for column in ("given", "adjust_for") if column in table}
    )


def _as_text(table: pd.DataFrame) -> str:
    return (
        _with_sets_as_text(table).to_string(index=False, float_format="{:.3g}".format, na_rep="")
        if len(table)
        else "No edges."
    )


COMMANDS = {"demo": _demo, "discover": _discover, "check": _check, "compare": _compare}
