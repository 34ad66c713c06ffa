"""The formats of other programs, through pandas' readers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import DataError, listing, unknown, warn

ENGINES = {
    ".xlsx": "openpyxl",
    ".xlsm": "openpyxl",
    ".parquet": "pyarrow",
    ".sav": "pyreadstat",
    ".zsav": "pyreadstat",
}


def sheet_as_text(path: Path, sheet: str | int | None) -> bytes:
    """As CSV, since a sheet has titles, empty rows and spellings as text files do."""
    with pd.ExcelFile(path, engine="openpyxl") as book:
        names = book.sheet_names
        if sheet is None and len(names) > 1:
            warn(f"{path.name} has the sheets {listing(names)}. The first was read; choose with sheet=.")
        if sheet is not None and sheet not in names and sheet not in range(len(names)):
            raise DataError(unknown("sheet", sheet, names))
        cells = pd.read_excel(book, sheet or 0, header=None, dtype=object, na_filter=False)
    return cells.to_csv(header=False, index=False).encode()


def read_stata(path: Path) -> pd.DataFrame:
    codes, labelled = pd.read_stata(path, convert_categoricals=False), pd.read_stata(path)
    for name in labelled.select_dtypes("category"):
        labels = dict(zip(codes[name], labelled[name], strict=True))
        codes[name] = _with_labels(
            codes[name], {code: text for code, text in labels.items() if isinstance(text, str)}
        )
    return codes


def read_spss(path: Path) -> pd.DataFrame:
    """pandas would put the labels in alphabetical order."""
    frame = pd.read_spss(path, convert_categoricals=False)
    notes, frame.attrs = frame.attrs, {}
    for name, labels in notes["variable_value_labels"].items():
        frame[name] = _with_labels(frame[name], labels, ordered=notes["variable_measure"][name] != "nominal")
    return frame


def _with_labels(codes: pd.Series, labels: Mapping[Any, str], ordered: bool = True) -> Any:
    """In the order of the codes. If only some have labels, as the ends of a scale do, they stay numbers."""
    used = sorted(codes.dropna().unique())
    if not labels.keys() >= set(used):
        return codes
    return pd.Categorical(
        codes.map(labels), list(dict.fromkeys(labels[code] for code in used)), ordered=ordered
    )
