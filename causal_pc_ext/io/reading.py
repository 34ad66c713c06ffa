"""`read_file`: choose the reader by the suffix, and the columns by name."""

import codecs
import io
import os
from collections.abc import Callable, Collection, Sequence
from functools import partial
from importlib.util import find_spec
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import DataError, DataWarning, check_choice, listing, unknown
from ..table.matrix import Correlation
from .delimited import FIRST_LINES, Dialect, lines_of, read_delimited
from .layout import SPACES
from .matrices import as_matrix, is_tetrad_matrix, read_tetrad_matrix, to_correlation
from .packages import ENGINES, read_parquet, read_spss, read_stata, sheet_as_text
from .spelling import tidy

MISSING = ("*", "?", "NA", "N/A", "#N/A", "NaN", "null")
DROPPED = "dropped_columns"  # in a frame's `attrs`, so that knowledge about them is taken for no mistake
MOST_BYTES = 500_000_000
_TYPED: dict[str, Callable[[Path, list[str]], pd.DataFrame]] = {
    ".parquet": read_parquet,
    ".dta": read_stata,
    ".sav": read_spss,
    ".zsav": read_spss,
}


class _Choice(NamedTuple):
    dropped: list[str]
    kept: list[str] | None

    def among(self, names: list[str]) -> np.ndarray:
        """Which of these columns are read."""
        dropped, kept = (
            _resolved(self.dropped, names),
            names if self.kept is None else _resolved(self.kept, names),
        )
        chosen = set(kept) - set(dropped)
        return np.array([name in chosen for name in names], dtype=bool)


def read_file(
    path: str | os.PathLike[str],
    missing: Sequence[Any] | str = MISSING,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    drop: Collection[str] = (),
    *,
    columns: Collection[str] | None = None,
    separator: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    n_samples: int | None = None,
) -> pd.DataFrame | Correlation:
    """Read delimited text, which may be compressed, or an .xlsx, .parquet, .dta or .sav file.

    `decimal`, `separator` and `header` are needed only where the file does not show them, and it then says so.

    Parameters
    ----------
    missing : list of str
        The cells, beside empty ones, that are missing, in any letter case. "None" is not among the defaults.
    decimal : "." or ","
    encoding : str
        By default UTF-8, with or without a byte-order mark.
    drop, columns : list of str
        The columns to leave out, or the only ones to keep.
    separator : str
        One character, or "spaces" for aligned columns.
    header : bool
        Whether the first row holds names. Without one, the columns are X1, X2, ….
    sheet : str or int
        Of a workbook: its name, or its position from 0.
    n_samples : int
        The number of rows behind a square matrix of covariances or correlations.

    Returns
    -------
    DataFrame, or Correlation for a matrix

    Examples
    --------
    >>> cpx.simulate(4, 500).data.to_csv("table.csv", sep=";", decimal=",", index=False)
    >>> cpx.read_file("table.csv").shape
    (500, 4)
    """
    path = Path(path)
    _check_file(path, sheet)
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise DataError(
            f"Unknown encoding {encoding!r}. Try 'cp1252' for Windows' ANSI, or 'utf-16'."
        ) from None
    check_choice("decimal mark", decimal, (None, ".", ","))
    if separator not in (None, SPACES) and len(str(separator)) != 1:
        raise ValueError(f"separator is one character, or {SPACES!r}; got {separator!r}.")
    dialect = Dialect(
        separator, decimal, header, [str(each) for each in np.atleast_1d(np.array(missing, dtype=object))]
    )
    choice = _Choice(_words(drop), None if columns is None else _words(columns))
    try:
        frame, stated_rows = _read(path, dialect, encoding, sheet, choice)
        matrix = as_matrix(frame)
        if matrix is None and (n_samples or stated_rows):
            raise DataError(
                "n_samples is for a covariance or correlation matrix, and this is not square and symmetric."
            )
        names = list((frame if matrix is None else matrix).columns)
        chosen = choice.among(names)
        if frame.empty or not chosen.any():
            raise DataError("It has no data to read. It needs a header, and rows of values below it.")
        if matrix is not None:
            return to_correlation(matrix.loc[chosen, chosen], n_samples or stated_rows)
    except DataError as error:
        raise DataError(f"{path.name}: {error}") from None
    except UnicodeError:
        raise DataError(
            f"{path.name} is not {encoding.removesuffix('-sig')} text. Give it the suffix of its format, save it as "
            "CSV UTF-8, or name its encoding with the encoding option, such as 'cp1252' or 'utf-16'."
        ) from None
    except MemoryError, PermissionError, DataWarning:
        raise
    except Exception as error:  # each engine and each compression has errors of its own
        raise DataError(
            f"{path.name} cannot be read: {str(error).strip()}. Save it again, as CSV UTF-8."
        ) from error
    if not chosen.all():
        frame = frame.loc[:, chosen]
        frame.attrs[DROPPED] = list(compress(names, ~chosen))
    return frame


def _check_file(path: Path, sheet: str | int | None) -> None:
    if not path.is_file():
        raise DataError(f"There is no file {str(path)!r}.")
    if path.stat().st_size > MOST_BYTES:
        raise DataError(
            f"{path.name} is over the limit of {MOST_BYTES:,} bytes. Read it with pandas, or sample it."
        )
    engine = ENGINES.get(path.suffix.lower())
    if engine and not find_spec(engine):
        raise DataError(
            f"Reading {path.name} needs {engine}. Install it with pip, or with this package's extra 'files'."
        )
    if sheet is not None and engine != "openpyxl":
        raise DataError(f"{path.name} is no .xlsx workbook, and has no sheets. Leave sheet= out.")


def _read(
    path: Path, dialect: Dialect, encoding: str, sheet: str | int | None, choice: _Choice
) -> tuple[pd.DataFrame, int | None]:
    """The table, and the number of rows behind it if it is a matrix that says so."""
    if path.suffix.lower() in _TYPED:
        return _TYPED[path.suffix.lower()](path, dialect.missing).rename(
            columns=lambda name: tidy(str(name))
        ), None
    if ENGINES.get(path.suffix.lower()) == "openpyxl":
        mark = dialect.decimal or "."
        text, dialect = sheet_as_text(path, sheet, mark), dialect._replace(separator=",", decimal=mark)

        def read(**options: Any) -> pd.DataFrame:
            return pd.read_csv(io.BytesIO(text), **options)
    else:
        read = partial(pd.read_csv, path, encoding=encoding)
    lines = lines_of(read, FIRST_LINES)
    if is_tetrad_matrix(lines):
        return read_tetrad_matrix(lines_of(read, None))
    return _without_padding(read_delimited(read, lines, dialect, choice.among), choice.kept is None), None


def _without_padding(frame: pd.DataFrame, needs_names: bool) -> pd.DataFrame:
    """Without the rows and unnamed columns that hold nothing, and without a first column of row labels."""
    if frame.iloc[:, -1].hasnans:
        frame = frame.dropna(how="all")
    frame.index = pd.RangeIndex(len(frame))
    unnamed = [position for position, name in enumerate(frame.columns) if name == ""]
    filled = [position for position in unnamed if frame.iloc[:, position].notna().any()]
    if filled[:1] == [0] and (labels := frame.iloc[:, 0]).is_unique:
        filled.pop(0)
        if set(labels) == set(frame.columns[1:]):
            frame = frame.set_axis(labels.tolist())  # those of a matrix
    if filled and needs_names:
        raise DataError(
            f"Column {filled[0] + 1} has no name in the header, {listing(frame.columns, most=5)}. Give every "
            "column a name, or choose the others with columns=."
        )
    return frame.loc[:, frame.columns != ""] if unnamed else frame


def _words(names: Collection[str]) -> list[str]:
    return [tidy(str(name)) for name in ([names] if isinstance(names, str) else names)]


def _resolved(words: list[str], names: list[str]) -> list[str]:
    """A word is a name, or several joined by commas."""
    resolved = [name for word in words for name in ([word] if word in names else word.split(","))]
    for name in resolved:
        if name not in names:
            raise DataError(unknown("column", name, names))
    return resolved
