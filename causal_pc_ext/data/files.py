"""Delimited text files, as people save them. CleverCSV finds the dialect; this finds the header and the numbers."""

import contextlib
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError, listing, unknown

MISSING = ("*", "?", "NA", "N/A", "#N/A", "NaN", "null")
_PLACEHOLDERS = (".", "-", "–", "—")  # missing among numbers, but labels elsewhere, as in + and -
MOST_BYTES = 500_000_000
_SAMPLE_CHARACTERS = 50_000

_GROUPED = r"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{0} ']\d{{3}})+|\d+)(?:[{1}]\d*)?|[{1}]\d+)(?:[eE][+-]?\d+)?"
_NUMBER = {".": re.compile(_GROUPED.format(",", ".")), ",": re.compile(_GROUPED.format(".", ","))}
_NO_CASE = re.compile(r"no|.{3,}")  # in shorter labels, such as the genotypes Aa and aa, case can matter


def read_file(
    path: str | os.PathLike[str],
    missing: Sequence[Any] | str = MISSING,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    drop: Collection[str] = (),
) -> pd.DataFrame:
    """Read a CSV or TSV file, whatever its separator, with any title above the header.

    Parameters
    ----------
    missing : list of str
        The cells, beside empty ones, that are missing, in any letter case. "None" is not among the defaults.
    decimal : "." or ","
        Needed only where the file does not show it, as when every number looks like 1,234.
    encoding : str
        By default UTF-8, with or without a byte-order mark.
    drop : list of str
        Columns to leave unread.
    """
    path = Path(path)
    header, body = _split_header(_cells(path, encoding), path)
    dropped = [
        name
        for word in ([drop] if isinstance(drop, str) else drop)
        for name in ([word] if word in header else word.split(","))
    ]
    for name in dropped:
        if name not in header:
            raise DataError(unknown("column to drop,", name, header))
    body, header = (
        body.loc[:, [name not in dropped for name in header]],
        [name for name in header if name not in dropped],
    )
    if not header or body.empty:
        raise DataError(f"{path.name} has no data to read. It needs a header, and rows of values below it.")
    absent = {"", *(str(marker).casefold() for marker in np.atleast_1d(np.array(missing, dtype=object)))}
    columns = []
    for _, cells in body.items():
        codes, distinct = pd.factorize(cells)
        labels = [" ".join(cell.split()) for cell in distinct]
        columns.append(
            (codes, pd.Series([None if cell.casefold() in absent else cell for cell in labels], dtype=object))
        )
    mark = decimal or _decimal_mark(header, [labels.dropna() for _, labels in columns])
    parsed = [
        _parse(name, labels, mark).reindex(codes)
        for name, (codes, labels) in zip(header, columns, strict=True)
    ]
    frame = pd.concat([column.reset_index(drop=True) for column in parsed], axis=1).set_axis(header, axis=1)
    return frame.dropna(how="all", ignore_index=True)


def _cells(path: Path, encoding: str) -> pd.DataFrame:
    import clevercsv

    if not path.is_file():
        raise DataError(f"There is no file {str(path)!r}.")
    if path.stat().st_size > MOST_BYTES:
        raise DataError(
            f"{path.name} is over the limit of {MOST_BYTES:,} bytes. Read it with pandas, or sample it."
        )
    try:
        rows = clevercsv.read_table(path, encoding=encoding, num_chars=_SAMPLE_CHARACTERS)
    except LookupError:
        raise DataError(
            f"Unknown encoding {encoding!r}. Try 'cp1252' for Windows' ANSI, or 'utf-16'."
        ) from None
    except UnicodeError:
        raise DataError(
            f"{path.name} is not {encoding.removesuffix('-sig')} text. Unpack it, save it as CSV UTF-8, or name "
            "its encoding with the encoding option, such as 'cp1252' or 'utf-16'."
        ) from None
    except (clevercsv.Error, clevercsv.exceptions.NoDetectionResult) as error:
        raise DataError(f"{path.name} is not a delimited table ({error!r}). Save it as CSV UTF-8.") from None
    width = max(map(len, rows), default=0)
    return pd.DataFrame([row + [""] * (width - len(row)) for row in rows], dtype=object)


def _split_header(cells: pd.DataFrame, path: Path) -> tuple[list[str], pd.DataFrame]:
    """The header is the first row that is about as full as the fullest. One name may be lacking, as for an index."""
    filled = cells.to_numpy() != ""
    cells, filled = cells.loc[:, filled.any(axis=0)], filled[:, filled.any(axis=0)]
    if cells.shape[1] < 2:
        raise DataError(
            f"{path.name} has fewer than two columns. Separate them with commas, semicolons or tabs."
        )
    counts = filled.sum(axis=1)
    row = int(np.argmax((counts == counts.max()) | ((counts == counts.max() - 1) & (counts >= 3))))
    if row > 0 and counts[row - 1] == counts.max() - 1 and not filled[row - 1, 0]:
        row -= 1
    header = [name.strip() for name in cells.iloc[row]]
    if header[0] == "" and cells.iloc[row + 1 :, 0].is_unique and cells.shape[1] > 2:
        cells, header = cells.iloc[:, 1:], header[1:]  # row labels, as pandas and R write them
    if "" in header:
        raise DataError(
            f"Column {header.index('') + 1} of {path.name} has no name in the header, {listing(header, most=5)}. "
            "Give every column a name."
        )
    if any(_NUMBER[mark].fullmatch(name) and not name.isdigit() for name in header for mark in ".,"):
        raise DataError(
            f"{path.name} starts with the values {listing(header, most=5)}. Add a row of column names."
        )
    body = cells.iloc[row + 1 :]
    return header, body[(body != cells.iloc[row]).any(axis=1)]  # printed reports repeat their header


def _decimal_mark(header: list[str], columns: list[pd.Series]) -> str:
    """Decided by the cells that can be read only one way."""
    if not any("," in "".join(labels) for labels in columns):
        return "."
    only: dict[str, tuple[str, str]] = {}
    ambiguous = None
    for name, labels in zip(header, columns, strict=True):
        marked = _signed(labels[labels.str.contains("[.,]").astype(bool)])
        point, comma = (marked.str.fullmatch(_NUMBER[mark]).astype(bool) for mark in ".,")
        if len(marked) == 0 or (point | comma).mean() < 0.5:
            continue
        for mark, cells in ((".", marked[point & ~comma]), (",", marked[comma & ~point])):
            if len(cells):
                only.setdefault(mark, (name, cells.iloc[0]))
        for cell in marked[point & comma & marked.str.contains(",")][:1]:
            ambiguous = (name, cell)
    if len(only) == 2:
        raise DataError(
            "The file mixes decimal points ({1!r} in {0!r}) and decimal commas ({3!r} in {2!r}). "
            "Use one of them throughout.".format(*only["."], *only[","])
        )
    if ambiguous and not only:
        raise DataError(
            "In column {!r}, the comma of {!r} may mark decimals or thousands. "
            "Set the decimal option to ',' or '.'.".format(*ambiguous)
        )
    return next(iter(only), ".")


def _signed(labels: pd.Series) -> pd.Series:
    """With −1, (1) and 1-, as spreadsheets write them, spelled -1."""
    return labels.str.replace(r"^(?:−(.+)|\((.+)\)|(.+)-)$", r"-\1\2\3", regex=True)


def _parse(name: str, labels: pd.Series, mark: str) -> pd.Series:
    """A column's distinct cells as numbers, or else as labels with one spelling each."""
    with contextlib.suppress(ValueError):
        if mark == ".":
            return pd.to_numeric(labels)
    signed = _signed(labels)
    is_number = signed.str.fullmatch(_NUMBER[mark], na=False).astype(bool)
    plain = signed.str.replace(rf"[^\d{mark}eE+-]", "", regex=True).str.replace(",", ".")
    if is_number.any() and (is_number | labels.isna() | labels.isin(_PLACEHOLDERS)).all():
        return pd.to_numeric(plain.where(is_number))
    # Where a few cells are text, the table's checks name them.
    labels = labels.mask(is_number, plain)
    spellings = labels.groupby(labels.str.casefold())
    for folded, variants in spellings.unique().items() if spellings.ngroups < labels.nunique() else ():
        if len(variants) > 1 and not _NO_CASE.fullmatch(str(folded)):
            raise DataError(
                f"Column {name!r} has the labels {listing(variants)}, which differ only in case. "
                "Spell them alike if they mean the same, and rename one if not."
            )
    return spellings.transform("first")
