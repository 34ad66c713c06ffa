"""From a DataFrame or an array to a `Table`."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError, listing, unknown
from .cells import column_names, to_column
from .coding import code_levels
from .frames import as_pandas, snapshot
from .identifiers import refuse_cluster_numbers, refuse_row_numbers
from .limits import MOST_VARIABLES, check_size
from .matrix import is_covariance
from .table import CATEGORICAL, Table
from .types import Reads, Types, check_types, columns_to_code, declared_types, infer_types


def read_table(
    data: Any,
    reads: Reads,
    names: Sequence[Hashable] | None = None,
    types: Types = None,
    groups: Any = None,
    most_columns: int = MOST_VARIABLES,
    keep: bool = False,
) -> Table:
    """Check the caller's data, and give every column a type. With `keep`, their later changes do not reach it."""
    data = _two_dimensional(as_pandas(data))
    check_size(len(data), data.shape[1], most_columns)
    data = snapshot(data) if keep else data
    if names is None and isinstance(data, pd.DataFrame):
        names = list(data.columns)
    named = names is not None or (
        np.ndim(groups) == 0 and groups is not None
    )  # X1, X2, … would then skip a number
    checked_names = column_names(names, data.shape[1])
    data, checked_names, types, clusters = _split_off_groups(data, checked_names, types, groups)
    declared = declared_types(types, checked_names)
    values, implied, labels = _numeric_matrix(data, checked_names, declared)
    if is_covariance(values):
        raise DataError(
            "This is a covariance or correlation matrix, not a table. Pass it as Correlation(matrix, n_samples)."
        )
    low, high, missing = _ranges(values, checked_names)

    kinds = np.where(declared != "", declared, implied)
    varies = low < high
    if reads == "types" and isinstance(data, pd.DataFrame):
        refuse_row_numbers(values, checked_names, (kinds == "") & (high - low == len(values) - missing - 1))
        if clusters is None:
            refuse_cluster_numbers(values, checked_names, kinds == "")
    chosen = columns_to_code(values, kinds, reads) & varies
    coding = code_levels(values, chosen, low, high)
    kinds = infer_types(kinds, coding, reads, values, varies)
    check_types(checked_names, kinds, implied, coding, values, reads)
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
        maybe_ordered=is_coded & (kinds == "nominal") & (declared == "") & (implied == ""),
        codes=coding.codes,
        groups=clusters,
        labels=labels,
        owner=data if keep and isinstance(data, pd.DataFrame) and values.base is not None else None,
    )


def _two_dimensional(data: Any) -> pd.DataFrame | np.ndarray:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, np.ma.MaskedArray):
        return pd.DataFrame(data).to_numpy()
    array = np.asarray(data) if isinstance(data, np.ndarray) else np.array(data, dtype=object)
    if array.ndim != 2:
        raise DataError(
            f"Expected a DataFrame or a 2-D array of rows by columns, and got {type(data).__name__}. "
            "Read a file with read_file first."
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
        elif types is not None and not isinstance(types, str) and len(types) == len(names):
            types = [types[column] for column in others]
        cells = data.iloc if isinstance(data, pd.DataFrame) else data
        data, groups, names = cells[:, others], cells[:, position], tuple(names[column] for column in others)
        check_size(len(data), len(names), most_columns=len(names))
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


def _numeric_matrix(
    data: Any, names: tuple[Hashable, ...], declared: np.ndarray
) -> tuple[np.ndarray, np.ndarray, dict[int, list[Hashable]]]:
    """The cells as numbers, the type that each column's dtype implies ("" for numbers), and the labels."""
    implied = np.full(len(names), "", dtype="U10")
    kinds = set(data.dtypes) if isinstance(data, pd.DataFrame) else {data.dtype}
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in kinds):
        return np.asarray(data), implied, {}
    values, labels = np.empty(data.shape, order="F"), {}
    for position, (_, cells) in enumerate(pd.DataFrame(data, copy=False).items()):
        values[:, position], kind, own = to_column(names[position], cells, declared[position] in CATEGORICAL)
        implied[position] = kind or ""
        if own is not None:
            labels[position] = own
    return values, implied, labels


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
