"""From a DataFrame or an array to a `Table`: checks, and the type of each column."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..errors import DataError, check_choice, listing, unknown
from .cells import column_names, to_column
from .coding import Coding, code_levels
from .limits import MOST_LEVELS, check_size
from .table import CATEGORICAL, TYPES, Table

# How a test reads a numeric column: as a number, as level codes, or by its inferred type.
Reads = Literal["numbers", "categories", "types"]
Types = Mapping[Hashable, str] | Sequence[str | None] | None

_FEW_VALUES = 10  # whole numbers with no more values than this are codes
_MOST_CODES = 20  # and so are those with up to this many, in a table that has no continuous column


def read_table(
    data: Any, reads: Reads, names: Sequence[Hashable] | None = None, types: Types = None, groups: Any = None
) -> Table:
    """Check the caller's data, and give every column a type."""
    data = _two_dimensional(data)
    check_size(*data.shape)
    if names is None and isinstance(data, pd.DataFrame):
        names = list(data.columns)
    named = names is not None
    checked_names = column_names(names, data.shape[1])
    data, checked_names, types, clusters = _split_off_groups(data, checked_names, types, groups)
    declared = _declared_types(types, checked_names)
    values, implied = _numeric_matrix(data, checked_names, declared)
    low, high, missing = _ranges(values, checked_names)

    kinds = np.where(declared != "", declared, implied)
    varies = low < high
    if reads == "types" and isinstance(data, pd.DataFrame):
        _refuse_row_numbers(data, checked_names, (kinds == "") & (high - low == len(values) - 1))
    chosen = _columns_to_code(values, kinds, reads) & varies
    coding = code_levels(values, chosen, low, high)
    kinds = _infer_types(kinds, coding, reads, len(values), varies)
    _check_types(checked_names, kinds, implied, coding, values, reads)
    is_coded = np.isin(kinds, CATEGORICAL) & (reads != "numbers")
    return Table(
        names=checked_names,
        named=named,
        types=kinds,
        n_rows=len(values),
        source=values,
        columns=np.arange(len(checked_names)),
        low=low,
        high=high,
        missing=missing,
        levels=np.where(is_coded, coding.levels, 0),
        codes=coding.codes,
        groups=clusters,
    )


def _two_dimensional(data: Any) -> pd.DataFrame | np.ndarray:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, np.ma.MaskedArray):
        return pd.DataFrame(data).to_numpy()
    array = np.asarray(data) if isinstance(data, np.ndarray) else np.array(data, dtype=object)
    if array.ndim != 2:
        raise DataError(
            f"Expected a DataFrame or a 2-D array of rows by columns, and got {type(data).__name__} with "
            f"{array.ndim} dimensions. Read a file with pandas first."
        )
    return array


def _split_off_groups(
    data: Any, names: tuple[Hashable, ...], types: Types, groups: Any
) -> tuple[Any, tuple[Hashable, ...], Types, np.ndarray | None]:
    """Code the cluster labels. If they are a column, take it out of the table."""
    if groups is None:
        return data, names, types, None
    if np.ndim(groups) == 0:
        if groups not in names:
            raise DataError(unknown("groups column", groups, names))
        position = names.index(groups)
        others = [column for column in range(len(names)) if column != position]
        if isinstance(types, Mapping):
            types = {name: kind for name, kind in types.items() if name != groups}
        elif types is not None and len(types) == len(names):
            types = [types[column] for column in others]
        cells = data.iloc if isinstance(data, pd.DataFrame) else data
        data, groups, names = cells[:, others], cells[:, position], tuple(names[column] for column in others)
        check_size(*data.shape)
    both_indexed = isinstance(groups, pd.Series) and isinstance(data, pd.DataFrame)
    if both_indexed and not groups.index.equals(data.index):
        raise DataError("groups and the table have different indexes. Align them, or pass an array.")
    if np.shape(groups) != (len(data),):
        raise DataError(f"groups needs one label for each of the {len(data)} rows, or a column's name.")
    clusters = pd.factorize(pd.Series(groups))[0]
    if (clusters < 0).any():
        raise DataError(
            f"groups is missing in {(clusters < 0).sum()} rows. Drop them, or give each a label of its own."
        )
    return data, names, types, clusters


def _declared_types(types: Types, names: tuple[Hashable, ...]) -> np.ndarray:
    """One type per column, and "" where none is declared."""
    declared = np.full(len(names), "", dtype="U10")
    if types is None:
        return declared
    if not isinstance(types, Mapping | pd.Series):
        if isinstance(types, str) or len(types) != len(names):
            raise DataError(f"types needs a dict by name, or a list of {len(names)}: one for each column.")
        types = dict(zip(names, list[Any](types), strict=True))
    positions = {name: position for position, name in enumerate(names)}
    for name, kind in types.items():
        if name not in positions:
            raise DataError(unknown("column in types,", name, names))
        if kind is not None:
            check_choice(f"type for column {name!r},", kind, TYPES)
            declared[positions[name]] = kind
    return declared


def _numeric_matrix(data: Any, names: tuple[Hashable, ...], declared: np.ndarray) -> tuple[np.ndarray, ...]:
    """The cells as numbers, and the type that each column's dtype implies ("" for numbers)."""
    implied = np.full(len(names), "", dtype="U10")
    kinds = set(data.dtypes) if isinstance(data, pd.DataFrame) else {data.dtype}
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in kinds):
        return np.asarray(data), implied
    columns = [
        to_column(name, cells, kind in CATEGORICAL)
        for name, kind, (_, cells) in zip(names, declared, pd.DataFrame(data).items(), strict=True)
    ]
    implied[:] = [column.kind or "" for column in columns]
    return np.array([column.values for column in columns]).T, implied


def _ranges(values: np.ndarray, names: tuple[Hashable, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's least and greatest value, and its number of missing cells."""
    low, high = values.min(axis=0).astype(float), values.max(axis=0).astype(float)
    missing = np.zeros(len(names), dtype=np.int64)
    if np.isnan(low).any():
        missing = np.isnan(values).sum(axis=0)
        low, high = (
            np.where(missing < len(values), extreme.reduce(values), 0).astype(float)
            for extreme in (np.fmin, np.fmax)
        )
    infinite = np.flatnonzero(np.isinf(low) | np.isinf(high))
    if len(infinite):
        raise DataError(
            f"Infinite values in {listing(names[column] for column in infinite)}. "
            "Correct those cells, or make them missing (NaN)."
        )
    return low, high, missing


def _refuse_row_numbers(frame: pd.DataFrame, names: tuple[Hashable, ...], spans_rows: np.ndarray) -> None:
    """A lone column of consecutive integers is an identifier. Several are ranks."""
    if len(frame) > _MOST_CODES and spans_rows.sum() == 1:
        position = int(spans_rows.argmax())
        cells, name = frame.iloc[:, position], names[position]
        if cells.dtype.kind in "iu" and cells.is_unique:
            raise DataError(
                f"Column {name!r} numbers the rows: it looks like an identifier. Drop it or, if it is a "
                f"variable, declare it with types={{{name!r}: 'continuous'}}."
            )


def _columns_to_code(values: np.ndarray, kinds: np.ndarray, reads: Reads) -> np.ndarray:
    categorical = np.isin(kinds, CATEGORICAL)
    if reads == "types":
        head = np.sort(values[:32], axis=0)
        return categorical | ((kinds == "") & ((head[1:] > head[:-1]).sum(axis=0) < _MOST_CODES))
    return categorical | (reads == "categories")


def _infer_types(
    kinds: np.ndarray, coding: Coding, reads: Reads, n_rows: int, varies: np.ndarray
) -> np.ndarray:
    """Codes are taken as nominal: that holds its level whether or not they have an order."""
    levels, open_ = coding.levels, kinds == ""
    if reads == "types":
        like_codes = coding.whole & (levels <= n_rows / 2)
        categorical = np.isin(kinds, CATEGORICAL) | (levels == 2) | (like_codes & (levels <= _FEW_VALUES))
        widened = categorical | (like_codes & (levels <= _MOST_CODES))
        if categorical.any() and widened[varies].all():
            categorical = widened
    else:
        categorical = levels > 0
    kinds = np.where(open_, np.where(categorical, "nominal", "continuous"), kinds)
    return np.where((kinds == "nominal") & (levels == 2), "binary", kinds)


def _check_types(
    names: tuple[Hashable, ...],
    kinds: np.ndarray,
    implied: np.ndarray,
    coding: Coding,
    values: np.ndarray,
    reads: Reads,
) -> None:
    def refuse(wrong: np.ndarray, message: str) -> None:
        if wrong.any():
            raise DataError(message.replace("{}", listing(names[j] for j in np.flatnonzero(wrong)), 1))

    levels, numeric = coding.levels, ~np.isin(kinds, CATEGORICAL)
    refuse(
        ~numeric & (levels > min(MOST_LEVELS, max(_MOST_CODES, len(values) / 2))),
        f"Too many levels for a category in {{}}: up to {levels.max():,} in {len(values):,} rows, and the "
        f"limit is {MOST_LEVELS} and half the rows. Use a test for continuous data, or bin the values.",
    )
    refuse((kinds == "binary") & (levels > 2), "More than two values in {}, declared binary. Use 'nominal'.")
    refuse(numeric & (implied == "nominal"), "Labels in {}, declared as numbers. Use the type 'nominal'.")
    refuse(
        (kinds == "ordinal") & (implied == "nominal") & (levels > 2),
        "The labels of {} have no order. Give one with pd.Categorical(column, categories, ordered=True).",
    )
    counts = values[:, kinds == "count"]
    not_counts = np.zeros(len(names), dtype=bool)
    not_counts[kinds == "count"] = ((counts < 0) | (counts % 1 > 0)).any(axis=0)
    refuse(not_counts, "Negative or fractional values in {}, declared as counts. Use the type 'continuous'.")
    if reads == "numbers":
        refuse(
            (kinds == "nominal") & (levels > 2),
            "This test needs numbers, and the values of {} are unordered categories. Use indep_test='mixed'.",
        )
    if reads == "categories":
        refuse(numeric & (levels > 0), "This test needs categories, unlike {}. Use indep_test='mixed'.")
