"""Files that hold covariances or correlations instead of rows."""

import re

import numpy as np
import pandas as pd

from ..errors import DataError
from ..table.matrix import Correlation, is_covariance


def _words(lines: list[str]) -> list[list[str]]:
    rows = ([word.strip('"') for word in re.findall(r'"[^"]*"|[^\s,;]+', line)] for line in lines)
    return [row for row in rows if row and not row[0].startswith("/")]


def is_tetrad_matrix(lines: list[str]) -> bool:
    """The number of rows, the names, and a lower triangle."""
    rows = _words(lines[:8])
    if len(rows) < 4 or len(rows[0]) > 1 or not rows[0][0].isdecimal():
        return False
    return [len(rows[2]), len(rows[3])] == [1, 2]


def read_tetrad_matrix(lines: list[str]) -> tuple[pd.DataFrame, int]:
    [n_samples], names, *rows = _words(lines)
    if [len(row) for row in rows] != list(range(1, len(names) + 1)):
        raise DataError(
            f"It has {len(names)} names, so it needs rows of 1, 2, … {len(names)} numbers below them."
        )
    return pd.DataFrame([row + ["nan"] * (len(names) - len(row)) for row in rows], names, names).astype(
        float
    ), int(n_samples)


def as_matrix(frame: pd.DataFrame) -> pd.DataFrame | None:
    """The frame as a symmetric matrix, if it is one, or one triangle of one. Its rows may be named."""
    if frame.shape[1] == len(frame) + 1 and set(frame.iloc[:, 0].astype(str)) == set(frame.columns[1:]):
        frame = frame.iloc[:, 1:].set_axis(frame.iloc[:, 0].astype(str))
    if frame.shape[1] != len(frame) or not all(dtype.kind in "iuf" for dtype in frame.dtypes):
        return None
    values = (frame.loc[frame.columns] if set(frame.index) == set(frame.columns) else frame).to_numpy(
        dtype=float
    )
    if len(values) > 2:
        values = np.where(np.isnan(values), values.T, values)
    return pd.DataFrame(values, frame.columns, frame.columns) if is_covariance(values) else None


def to_correlation(matrix: pd.DataFrame, n_samples: int | None) -> Correlation:
    if n_samples is None:
        raise DataError(
            "It is a covariance or correlation matrix. Give the number of rows behind it, with n_samples=."
        )
    return Correlation(matrix, n_samples)
