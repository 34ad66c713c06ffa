"""Columns of whole numbers that name rows or clusters. Read as measurements, they would get edges."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..errors import DataError, listing

_FEWEST_LABELS = 20
_GLANCE, _MOST_ROWS = 60, 20_000
_FEWEST_TURNS = 4  # a function of a measurement, such as an age group or a square, has no more


def refuse_row_numbers(values: np.ndarray, names: tuple[Hashable, ...], spans_rows: np.ndarray) -> None:
    """A lone column of consecutive integers is an identifier. Several are ranks."""
    if spans_rows.sum() == 1:
        cells, name = pd.Series(values[:, spans_rows.argmax()]).dropna(), names[spans_rows.argmax()]
        if len(cells) > _FEWEST_LABELS and (cells % 1 == 0).all() and cells.is_unique:
            raise DataError(
                f"Column {name!r} numbers the rows: it looks like an identifier. Drop it or, if it is a "
                f"variable, declare it with types={{{name!r}: 'continuous'}}."
            )


def refuse_cluster_numbers(values: np.ndarray, names: tuple[Hashable, ...], undeclared: np.ndarray) -> None:
    """Each value of such a column has one run of rows, and other columns change only between the runs."""
    head, values = values[:_GLANCE], values[:_MOST_ROWS]
    for column in np.flatnonzero(undeclared & ((head[1:] == head[:-1]).mean(axis=0) > 1 / 3)).tolist():
        cells = values[:, column]
        starts = np.flatnonzero(np.append(True, cells[1:] != cells[:-1]))
        labels = cells[starts]
        if (
            not _FEWEST_LABELS < len(labels) == len(np.unique(labels)) <= len(cells) / 1.5
            or (labels % 1).any()
        ):
            continue
        low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        constant = np.flatnonzero(~(low < high).any(axis=0))
        turns = np.array([_count_turns(low[np.argsort(labels), other]) for other in constant])
        if len(shared := constant[turns > _FEWEST_TURNS]):
            name = names[column]
            raise DataError(
                f"Column {name!r} looks like the label of clusters: the rows of each of its values have the same "
                f"{listing((names[j] for j in shared), most=3)}. Pass it as groups= or, if it is a measurement, "
                f"declare it with types={{{name!r}: 'continuous'}}."
            )


def _count_turns(values: np.ndarray) -> int:
    steps = np.diff(values[values == values].astype(float))
    return int(np.count_nonzero(np.diff(steps[steps != 0] > 0)))
