"""The tables of other libraries, as pandas'."""

from typing import Any

import numpy as np
import pandas as pd
lazy import narwhals as nw

from ..errors import DataError


def as_pandas(data: Any) -> Any:
    """A polars or Arrow table with its names, types and order of labels. Anything else is returned as it is."""
    if isinstance(data, pd.DataFrame | np.ndarray):
        return data
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise DataError("This table is lazy. Load its rows first, as with .collect() or .compute().")
    if not isinstance(frame, nw.DataFrame):
        return data.to_pandas() if hasattr(data, "to_pandas") else data
    if not frame.implementation.is_polars():
        return with_index_as_columns(frame.to_pandas())
    return pd.DataFrame({name: _from_polars(frame[name]) for name in frame.columns})


def snapshot(data: Any) -> Any:
    """The table as it is now, for a result that reads it later. pandas copies only once the caller writes."""
    return data.copy(deep=False) if isinstance(data, pd.DataFrame) else data.copy(order="K")


def with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas hides a stored column again if it once was the index. Only times stay there."""
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(
        [name for name in levels if frame.index.get_level_values(name).dtype.kind != "M"]
    )


def _from_polars(cells: Any) -> Any:
    """Its own conversion would need pyarrow."""
    if cells.dtype == nw.Enum:
        return pd.Categorical(cells.to_list(), list(cells.dtype.categories), ordered=True)
    if cells.dtype == nw.Categorical:
        return pd.Categorical(cells.to_list())
    return cells.to_list() if cells.dtype.is_nested() else cells.to_numpy()
