"""Files and text formats. Names stay text in all of them, and no file is left half written."""

import io
import os
import re
import tempfile
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd
from matplotlib.figure import Figure

from ..errors import DataError, check_choice

PICTURES, TABLES, GRAPHS = (".png", ".svg", ".pdf"), (".csv", ".tsv"), (".dot", ".gv", ".graphml")


def dot(names: Sequence[Hashable], edges: pd.DataFrame, untestable: Sequence[bool]) -> str:
    def quoted(name: Hashable) -> str:
        return '"' + str(name).replace("\\", "\\\\").replace('"', '\\"') + '"'

    # Graphviz reads HTML entities even in plain labels.
    lines = [
        quoted(name) + (f" [label={quoted(str(name).replace('&', '&amp;'))}]" if "&" in str(name) else "")
        for name in names
    ]
    for source, target, directed, dashed in zip(
        edges.source, edges.target, edges.directed, untestable, strict=True
    ):
        style = ("" if directed else " [dir=none]") + (" [style=dashed]" if dashed else "")
        lines.append(f"{quoted(source)} -> {quoted(target)}{style}")
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def graphml(graph: nx.DiGraph) -> str:
    for name in graph:
        if re.search("[\x00-\x08\x0b\x0c\x0e-\x1f]", str(name)):
            raise DataError(f"GraphML cannot hold the control character in {name!r}. Rename the column.")
    return "\n".join(nx.generate_graphml(graph)) + "\n"


def spreadsheet(table: pd.DataFrame, suffix: str) -> bytes:
    """With a byte-order mark, for accents, and an apostrophe before text that would be run as a formula."""

    def as_text(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell) else cell

    return (
        pd.DataFrame(table)
        .map(as_text)
        .rename(columns=as_text)
        .to_csv(index=False, sep="," if suffix == ".csv" else "\t")
        .encode("utf-8-sig")
    )


def picture(figure: Any, suffix: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=suffix[1:], dpi=min(150, 12_000 / max(figure.get_size_inches())))
    return buffer.getvalue()


def checked_suffix(path: str | os.PathLike[str], allowed: Sequence[str]) -> str:
    path = Path(path)
    check_choice(f"file type for {path.name},", path.suffix.lower(), allowed)
    if not path.parent.is_dir():
        raise FileNotFoundError(
            f"There is no folder {str(path.parent)!r} to write {path.name} in. Create it first."
        )
    return path.suffix.lower()


def save(graph: Any, path: str | os.PathLike[str]) -> None:
    suffix = checked_suffix(path, TABLES + GRAPHS + PICTURES)
    if suffix in PICTURES:
        content = picture(graph.plot(Figure()).figure, suffix)
    elif suffix in TABLES:
        content = spreadsheet(graph.edges, suffix)
    else:
        content = (graph.to_graphml() if suffix == ".graphml" else graph.to_dot()).encode()
    write_whole(path, content)


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
        draft = Path(folder) / "draft"
        draft.write_bytes(content)
        draft.replace(path)
