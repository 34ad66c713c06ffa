"""The choice of a test from the data."""

from ..data.table import Table


def choose_test(table: Table) -> tuple[str, str]:
    """The test for `"auto"`, and the reason."""
    if table.groups is not None:
        return "glmm", "the rows come in groups"
    if table.levels.all() and len(table):
        return "categorical", "all columns are categorical"
    if (table.types != "continuous").any():
        return "mixed", "the columns are of several types"
    return "pearson", "all columns are continuous"
