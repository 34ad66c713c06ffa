"""The sizes that the package accepts."""

from ..errors import DataError

MOST_VARIABLES = 20_000  # a few p × p matrices of this size fit in 16 GB
MOST_AROUND_TARGET = 1_000_000  # time and memory then grow only as the table does
MOST_LEVELS = 250  # a level, or a missing cell, is one byte
FEWEST_ROWS = 5
# Where missing cells leave fewer rows than this, a test is not attempted.
FEWEST_SHARED_ROWS = 10


def check_size(n_rows: int, n_columns: int, most_columns: int = MOST_VARIABLES) -> None:
    if n_rows == 0 or n_columns == 0:
        raise DataError(
            f"The table is empty ({n_rows} rows, {n_columns} columns). "
            "Pass one row per observation and one column per variable."
        )
    if n_columns > most_columns:
        raise DataError(
            f"The table has {n_columns:,} columns, and the limit is {most_columns:,}. "
            f"Select fewer variables{', name a target' * (most_columns < MOST_AROUND_TARGET)}, or transpose the table "
            "if its columns are the observations."
        )
    if n_rows < FEWEST_ROWS:
        raise DataError(
            f"Too few rows: the table has {n_rows}, and a test needs at least {FEWEST_ROWS}. "
            "Add observations, or transpose the table if its rows are the variables."
        )
