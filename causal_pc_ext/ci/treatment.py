"""How a test reads each column."""

from dataclasses import dataclass

import numpy as np

from ..table.table import Table


@dataclass(frozen=True)
class Treatment:
    """What was decided, by column. Rows are positions in the table."""

    types: np.ndarray
    is_nominal: np.ndarray  # or binary: a question among these alone is one of counts, in all the rows
    by_scores: np.ndarray
    curved: np.ndarray
    wild_cells: dict[int, np.ndarray]
    wild_rows: np.ndarray

    @classmethod
    def plain(cls, table: Table) -> Treatment:
        """Every column as it was read."""
        no = np.zeros(len(table), dtype=bool)
        return cls(table.types, has_no_order(table, table.types), no, no, {}, np.empty(0, dtype=np.int64))

    def within(self, whole: Table, columns: np.ndarray) -> Treatment:
        """This, as the treatment of some `columns` of a table whose others are plain."""
        plain = Treatment.plain(whole)
        fields = {
            name: getattr(plain, name).copy() for name in ("types", "is_nominal", "by_scores", "curved")
        }
        for name, values in fields.items():
            values[columns] = getattr(self, name)
        wild_cells = {int(columns[column]): rows for column, rows in self.wild_cells.items()}
        return Treatment(**fields, wild_cells=wild_cells, wild_rows=self.wild_rows)


def has_no_order(table: Table, types: np.ndarray) -> np.ndarray:
    return (types == "nominal") | (table.levels == 2)
