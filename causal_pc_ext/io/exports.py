"""Files and text formats. Names stay text in all of them, and no file is left half written."""

import io
import os
import re
import shutil
import tempfile
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
lazy import networkx as nx
lazy from matplotlib.figure import Figure

from ..errors import DataError, check_choice, listing
from ..graph.marks import ARROW, CIRCLE, SYMBOLS, TAIL

PICTURES, TABLES, GRAPHS = (".png", ".svg", ".pdf"), (".csv", ".tsv"), (".dot", ".gv", ".graphml", ".dagitty")
_DOT_ENDS = {
    (TAIL, ARROW): "",
    (TAIL, TAIL): " [dir=none]",
    (ARROW, ARROW): " [dir=both]",
    (CIRCLE, ARROW): " [dir=both, arrowtail=odot]",
    (CIRCLE, CIRCLE): " [dir=both, arrowtail=odot, arrowhead=odot]",
}
_IN_XML = {"True": "true", "False": "false", "nan": "NaN", "inf": "INF", "-inf": "-INF"}
_FORMULA = r"\s*[=+\-@]|[\t\r]"  # how a cell starts that a spreadsheet would run


class Link(NamedTuple):
    """An edge, as it is shown."""

    source: Hashable
    target: Hashable
    source_mark: int
    target_mark: int
    is_untestable: bool
    is_confounded: bool


def quoted(name: Hashable) -> str:
    return '"' + str(name).replace("\\", "\\\\").replace('"', '\\"') + '"'


def dot(names: Sequence[Hashable], links: Iterable[Link]) -> str:
    # Graphviz reads HTML entities even in plain labels, and shows another name for one that starts with %.
    lines = [
        quoted(name)
        + (f" [label={quoted(str(name).replace('&', '&amp;'))}]" if re.search("^%|&", str(name)) else "")
        for name in names
    ]
    for link in links:
        style = _DOT_ENDS[link.source_mark, link.target_mark]
        style += " [style=dashed]" * bool(link.is_untestable) + " [color=purple]" * bool(link.is_confounded)
        lines.append(f"{quoted(link.source)} -> {quoted(link.target)}{style}")
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def dagitty(names: Sequence[Hashable], links: Sequence[Link], is_pag: bool) -> str:
    symbols = [SYMBOLS[link.source_mark, link.target_mark].replace("o", "@") for link in links]
    kind = "pag" if is_pag else "pdag" if "--" in symbols else "dag"
    edges = [
        f"{quoted(link.source)} {symbol} {quoted(link.target)}"
        for link, symbol in zip(links, symbols, strict=True)
    ]
    return f"{kind} {{\n" + "".join(f"  {line}\n" for line in [*map(quoted, names), *edges]) + "}\n"


def graphml(graph: nx.DiGraph) -> str:
    """networkx spells its values as Python does, which GraphML's types do not allow."""
    check_graphml_names(graph)
    text = "\n".join(nx.generate_graphml(graph)) + "\n"
    return re.sub(r">(True|False|nan|-?inf)</data>", lambda value: f">{_IN_XML[value[1]]}</data>", text)


def check_graphml_names(names: Iterable[Hashable]) -> None:
    for name in names:
        if re.search("[\x00-\x08\x0b\x0c\x0e-\x1f]", str(name)):
            raise DataError(f"GraphML cannot hold the control character in {name!r}. Rename the column.")


def without_apostrophe(cell: Any) -> Any:
    """A cell as it was before `spreadsheet` wrote it."""
    return re.sub(f"^'(?={_FORMULA})", "", cell) if isinstance(cell, str) else cell


def spreadsheet(table: pd.DataFrame, suffix: str) -> bytes:
    """With a byte-order mark, for accents, and an apostrophe before text that would be run as a formula."""

    def as_text(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and re.match(_FORMULA, cell) else cell

    return (
        pd.DataFrame(table)
        .map(as_text)
        .rename(columns=as_text)
        .to_csv(index=False, sep="," if suffix == ".csv" else "\t")
        .encode("utf-8-sig")
    )


def picture(figure: Any, suffix: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=suffix[1:], dpi=min(300, 6000 / max(figure.get_size_inches())))
    return buffer.getvalue()


def checked_suffix(path: str | os.PathLike[str], allowed: Sequence[str]) -> str:
    """Also check that the file can be written."""
    path, target = Path(path), Path(os.path.realpath(path))
    check_choice(f"file type for {path.name},", path.suffix.lower(), allowed)
    if not target.parent.is_dir():
        raise FileNotFoundError(
            f"There is no folder {str(target.parent)!r} to write {path.name} in. Create it first."
        )
    if target.is_dir():
        raise IsADirectoryError(f"{str(path)!r} is a folder. Name a file.")
    for place in (target.parent, target):
        if place.exists() and not os.access(place, os.W_OK):
            raise PermissionError(
                f"{str(place)!r} is read-only, so {path.name} cannot be written. Choose another place."
            )
    return path.suffix.lower()


def save(graph: Any, path: str | os.PathLike[str], **looks: Any) -> None:
    suffix = checked_suffix(path, TABLES + GRAPHS + PICTURES)
    if looks and suffix not in PICTURES:
        raise ValueError(
            f"Only a picture takes {listing(looks)}. Leave that out, or save a .png, .svg or .pdf."
        )
    if suffix in PICTURES:
        content = picture(graph.plot(Figure(), **looks).figure, suffix)
    elif suffix in TABLES:
        content = spreadsheet(graph.edges, suffix)
    else:
        content = {".graphml": graph.to_graphml, ".dagitty": graph.to_dagitty}.get(
            suffix, graph.to_dot
        )().encode()
    write_whole(path, content)


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace the file, or the one that it links to, in one step, and keep its permissions."""
    target = Path(os.path.realpath(path))
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder) / "draft"
        draft.write_bytes(content)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
