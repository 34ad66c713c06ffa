"""The formats of other programs, through pandas' readers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import DataError, listing, unknown, warn
from ..table.frames import with_index_as_columns

ENGINES = {
    ".xlsx": "openpyxl",
    ".xlsm": "openpyxl",
    ".parquet": "pyarrow",
    ".sav": "pyreadstat",
    ".zsav": "pyreadstat",
}


def sheet_as_text(path: Path, sheet: str | int | None, decimal: str) -> bytes:
    """As CSV, since a sheet has titles, empty rows and spellings as text files do."""
    with pd.ExcelFile(path, engine="openpyxl") as book:
        names = book.sheet_names
        if sheet is None and len(names) > 1:
            warn(f"{path.name} has the sheets {listing(names)}. The first was read; choose with sheet=.")
        by_position = {str(position): name for position, name in enumerate(names)}
        chosen = sheet if sheet in names else by_position.get(str(sheet or 0))
        if chosen is None:
            raise DataError(unknown("sheet", sheet, names))
        cells = pd.read_excel(book, chosen, header=None, dtype=object, na_filter=False)
    cells = cells.map(lambda cell: str(cell).replace(".", decimal) if isinstance(cell, float) else cell)
    return cells.to_csv(header=False, index=False).encode()


def read_parquet(path: Path, missing: list[str]) -> pd.DataFrame:
    return _masked(with_index_as_columns(pd.read_parquet(path)), missing)


def read_stata(path: Path, missing: list[str]) -> pd.DataFrame:
    frame, labelled = _masked(pd.read_stata(path, convert_categoricals=False), missing), pd.read_stata(path)
    for name in labelled.select_dtypes("category"):
        pairs = dict(zip(frame[name].dropna(), labelled[name][frame[name].notna()], strict=True))
        labels = {code: text for code, text in pairs.items() if isinstance(text, str)}
        frame[name] = _with_labels(frame[name], labels, missing, ordered=True)
    return frame


def read_spss(path: Path, missing: list[str]) -> pd.DataFrame:
    """pandas would put the labels in alphabetical order."""
    frame = pd.read_spss(path, convert_categoricals=False)
    notes, frame.attrs = frame.attrs, {}
    frame = _masked(frame, missing)
    for name, labels in notes["variable_value_labels"].items():
        frame[name] = _with_labels(frame[name], labels, missing, notes["variable_measure"][name] != "nominal")
    return frame


def _masked(frame: pd.DataFrame, missing: list[str]) -> pd.DataFrame:
    numbers = pd.to_numeric(pd.Series(missing, dtype=object), errors="coerce").dropna().tolist()
    for name, cells in frame.items():
        markers = numbers if cells.dtype.kind in "iuf" else ["", *missing] if cells.dtype.kind == "O" else []
        if markers and (absent := cells.isin(markers)).any():
            frame[name] = cells.mask(absent)
    return frame


def _with_labels(codes: pd.Series, labels: Mapping[Any, str], missing: list[str], ordered: bool) -> Any:
    """In the order of the codes. If only some have labels, as the ends of a scale do, they stay numbers."""
    codes = codes.mask(codes.map(labels).isin(missing))
    used = sorted(codes.dropna().unique())
    if not labels.keys() >= set(used):
        return codes
    return pd.Categorical(
        codes.map(labels), list(dict.fromkeys(labels[code] for code in used)), ordered=ordered
    )
