"""Names, and cells of any dtype as numbers."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types as dtypes

from ..errors import DataError, listing
from .limits import MOST_LEVELS

_DATE = re.compile(
    r"\s*(?:\d{4}[-/.]\d\d?(?:[-/.]\d\d?)?|\d\d?[-/. ](?:\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4})(?:[ T].*)?"
)
_WITH_UNIT = re.compile(r"\s*(?:-?[$€£¥] ?-?[\d.,]+|-?[\d.,]+ ?[%$€£¥])\s*")
_BOUND = re.compile(r"\s*[<>≤≥]=?\s*-?[\d.,]+\s*")  # a value beyond what could be measured
_MEASURED = re.compile(r"\s*-?\d[\d.,:]*\s?\D{0,8}")  # 70 kg, 1,5 or 12:30
_FEW_LABELS = 20  # so many could well be doses or grades
TIME_KINDS = ("datetime64", "datetime", "date", "time", "timedelta64", "timedelta", "period")


class Column(NamedTuple):
    values: np.ndarray
    kind: str | None = None  # the type that its dtype implies; None for plain numbers
    labels: list[Hashable] | None = None  # by code


def column_names(names: Sequence[Hashable] | None, n_columns: int) -> tuple[Hashable, ...]:
    """The checked names, or causal-learn's X1, X2, … when there are none."""
    if names is None:
        return tuple([f"X{number}" for number in range(1, n_columns + 1)])
    if isinstance(names, str) or len(names) != n_columns:
        raise DataError(f"node_names needs a list of one name for each of the {n_columns} columns.")
    checked = tuple(names.tolist() if isinstance(names, np.ndarray) else names)
    repeated = [name for name, count in Counter(map(str, checked)).items() if count > 1]
    if repeated:
        raise DataError(f"Column names are repeated: {listing(repeated)}. Give each column its own name.")
    return checked


def to_column(name: Hashable, cells: pd.Series, declared_categorical: bool) -> Column:
    """Numbers stay as they are, and labels are coded in their own order."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        codes, levels = pd.factorize(cells, sort=True)
        _check_not_identifier(name, len(levels), len(cells), declared_categorical)
        return Column(_with_gaps(codes), "ordinal" if cells.cat.ordered else "nominal", levels.tolist())
    if dtypes.is_complex_dtype(cells):
        raise DataError(f"Column {name!r} holds complex numbers. Pass their real part or their size.")
    if dtypes.is_numeric_dtype(cells):
        return Column(cells.to_numpy(dtype=float, na_value=np.nan))
    try:
        codes, levels = pd.factorize(cells)
    except TypeError:
        raise DataError(f"Column {name!r} holds lists or other objects. Drop it, or unpack it.") from None
    # pandas' own text methods take a millisecond, however few the labels.
    levels = np.asarray(levels.astype(object))
    filled = np.array([not (isinstance(level, str) and not level.strip()) for level in levels], dtype=bool)
    codes = np.append(np.where(filled, np.cumsum(filled) - 1, -1), -1)[codes]  # blank text is missing
    return _from_objects(name, codes, levels[filled], declared_categorical)


def _from_objects(
    name: Hashable, codes: np.ndarray, levels: np.ndarray, declared_categorical: bool
) -> Column:
    text = np.fromiter(map(str, levels), object, len(levels))
    is_time = dtypes.infer_dtype(levels) in TIME_KINDS
    parsed = np.asarray(pd.to_numeric(text if is_time else levels, errors="coerce"), dtype=float)
    is_number = ~np.isnan(parsed)
    # Labels such as "1" and "01" differ, so a declared category is a number only if nothing merges.
    if is_number.all() and not (declared_categorical and len(set(parsed)) < len(parsed)):
        return Column(np.append(parsed, np.nan)[codes])
    if not declared_categorical:
        if is_time or all(map(_DATE.fullmatch, text)):
            raise DataError(
                f"Column {name!r} holds dates or times. Drop it, or turn it into a number, such as days."
            )
        pattern = _MEASURED if np.count_nonzero(~is_number) > _FEW_LABELS else _WITH_UNIT
        if np.mean([bool(_WITH_UNIT.fullmatch(each) or pattern.fullmatch(each)) for each in text]) > 0.5:
            raise DataError(
                f"Column {name!r} holds numbers with a unit or other marks, such as {text[~is_number][0]!r}. Make them "
                f"plain numbers or, if these are labels, declare them with types={{{name!r}: 'nominal'}}."
            )
        is_bound = [bool(_BOUND.fullmatch(each)) for each in text] if is_number.any() else False
        if (is_number | is_bound)[codes[codes >= 0]].mean() >= 0.5:
            raise DataError(
                f"Column {name!r} holds numbers, but also the text {listing(text[~is_number], most=3)}. "
                "Correct those cells or make them missing (NaN). If the values are labels, drop the column "
                f"or declare it with types={{{name!r}: 'nominal'}}. If they label clusters, pass it as groups=."
            )
    _check_not_identifier(name, len(levels), int((codes >= 0).sum()), declared_categorical)
    alphabetical = np.argsort(text)
    coded = _with_gaps(np.append(np.argsort(alphabetical), -1)[codes])
    return Column(coded, "nominal", levels[alphabetical].tolist())


def _with_gaps(codes: np.ndarray) -> np.ndarray:
    values = codes.astype(np.float32)
    values[codes < 0] = np.nan
    return values


def _check_not_identifier(name: Hashable, n_levels: int, n_cells: int, declared_categorical: bool) -> None:
    if n_levels > MOST_LEVELS or (not declared_categorical and n_levels > max(4, n_cells / 2)):
        raise DataError(
            f"Column {name!r} has too many levels, {n_levels:,} in {n_cells:,} rows (the limit is "
            f"{MOST_LEVELS}, and half the rows): it looks like an identifier or free text. Drop it, merge "
            "its levels, or pass it as groups= if it labels clusters."
        )
