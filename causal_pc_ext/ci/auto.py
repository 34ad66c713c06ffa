"""The choice of a test from the data."""

from ..data.table import Table
from ..errors import DataError, listing


def choose_test(table: Table) -> tuple[str, str]:
    """The test for `"auto"`, and the reason."""
    if not table.levels.any():
        return "pearson", "all columns are continuous"
    if table.levels.all():
        return "categorical", "all columns are categorical"
    categorical = [name for name, levels in zip(table.names, table.levels, strict=True) if levels]
    raise DataError(f"{listing(categorical)} are categorical and the rest are not. Name a test.")
