"""Delimited text. pandas splits every row, and converts the columns of plain numbers."""

import csv
import re
import warnings
from collections.abc import Callable
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ..errors import DataError
from .layout import SPACES, Layout, find_layout, too_many_cells
from .spelling import Marks, decimal_mark, is_number, marks_shown, parse, tidy

FIRST_LINES = 60
_FREE_TEXT = 10_000  # distinct cells; such a column is no category, and is left as it is
_UNUSED = "\x1f"

Reader = Callable[..., pd.DataFrame]  # `pandas.read_csv`, with its file and encoding filled in


class Dialect(NamedTuple):
    separator: str | None
    decimal: str | None
    header: bool | None
    missing: list[str]


def lines_of(read: Reader, count: int | None) -> list[str]:
    whole = {"sep": _UNUSED, "quoting": csv.QUOTE_NONE, "skip_blank_lines": False, "na_filter": False}
    return read(names=[0], dtype=object, nrows=count, **whole)[0].tolist()


def read_delimited(
    read: Reader, lines: list[str], dialect: Dialect, choose: Callable[[list[str]], np.ndarray]
) -> pd.DataFrame:
    """Every column, under its name or "". Those that are not chosen may stay text."""
    absent = {"", *(marker.casefold() for marker in dialect.missing)}
    layout = find_layout(lines, dialect.separator, dialect.header, absent)
    names, wanted, shown = layout.names, choose(layout.names), Marks()
    for name, cells in compress(zip(names, layout.sample, strict=False), wanted):
        if not shown.keys() & {".", ","}:
            shown |= marks_shown(name, cells, layout.separator)
    # Until some cell proves the decimal mark, a cell that has either mark stays text.
    proven = dialect.decimal or next((mark for mark in ".," if mark in shown), _UNUSED)
    frame, text = _cells(read, layout, dialect, proven), {}
    for position in [position for position, dtype in enumerate(frame.dtypes) if dtype.kind not in "iuf"]:
        cells = frame[position]
        _check_whole_rows(layout, position, cells)
        is_free = cells[: 2 * _FREE_TEXT].nunique() > _FREE_TEXT and not is_number(cells.dropna().iloc[0])
        if wanted[position] and not is_free:
            codes, distinct = pd.factorize(cells)
            labels = pd.Series(
                [None if c.casefold() in absent else c for c in map(tidy, distinct)], dtype=object
            )
            shown |= marks_shown(names[position], labels.dropna()[:_FREE_TEXT].tolist(), layout.separator)
            text[position] = codes, distinct, labels
    mark = dialect.decimal or decimal_mark(shown)
    for position, (codes, distinct, labels) in text.items():
        if (parsed := parse(names[position], labels, mark)).tolist() != distinct.tolist():
            frame[position] = parsed.reindex(codes).to_numpy()
    return frame.set_axis(names, axis=1)


def _cells(read: Reader, layout: Layout, dialect: Dialect, mark: str) -> pd.DataFrame:
    """Each column as plain numbers, or else wholly as text. One that comes back as a mixture is read again."""
    aligned = layout.separator == SPACES
    options: dict[str, Any] = {
        "sep": r"\s+" if aligned else layout.separator,
        "skipinitialspace": layout.separator != " ",
        "skiprows": layout.top + (layout.is_padded and dialect.header is not False),
        "header": None if layout.is_padded or dialect.header is False else 0,
        "names": range(len(layout.names)),
        "keep_default_na": False,
        "na_values": [*dialect.missing, *[""] * (not aligned)],
        "decimal": mark,
    }
    text = {
        position
        for position, cells in enumerate(layout.sample)
        if cells[:1] and cells[0].lower() in ("true", "false")
    }
    while True:
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                frame = read(dtype=dict.fromkeys(text, str) or None, **options)
        except pd.errors.ParserError as error:
            if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
                raise too_many_cells(found[2], found[3], found[1]) from None
            raise
        others = (position for position, dtype in enumerate(frame.dtypes) if dtype.kind not in "iuf")
        late = {position for position in others if infer_dtype(frame[position]) != "string"} - text
        if not late:
            return frame
        text |= late


def _check_whole_rows(layout: Layout, position: int, cells: pd.Series) -> None:
    if layout.separator == SPACES and position == len(layout.names) - 1 and (cells == "").any():
        raise DataError(
            "Some row has too few cells, and spaces cannot show which is missing. Write NA for it or, if single "
            "spaces are the separator, say so with the separator option."
        )
    width, separator = len(layout.names), layout.separator.replace(SPACES, " ")
    for cell in cells[cells.str.contains("\n", regex=False, na=False)].unique():
        if cell.count(separator) == (width - 1) * cell.count("\n"):
            raise DataError(
                f"A cell of {layout.names[position]!r} holds whole rows, {cell!r:.40}…, as it does after a stray "
                "quote. Remove the quote, or the line breaks."
            )
