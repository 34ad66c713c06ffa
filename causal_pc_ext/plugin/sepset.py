"""causal-learn's `sepset`: `None` for an edge, and otherwise a list of separating sets, which it changes in place."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..graph.marks import MarkedGraph


class SepsetTable(np.ndarray):
    """Making p² lists would take longer than the search. So a cell is a tuple until it is first looked at."""

    def __getitem__(self, index: Any) -> Any:
        cell = super().__getitem__(index)
        if isinstance(cell, tuple):
            cell = self[index] = list(cell)
        return cell

    @property  # type: ignore[misc]
    def flat(self) -> Any:
        return self._with_all_lists().flat

    def tolist(self) -> Any:
        return self._with_all_lists().tolist()

    def _with_all_lists(self) -> np.ndarray:
        cells = np.asarray(self)
        cells[...] = np.frompyfunc(lambda cell: list(cell) if isinstance(cell, tuple) else cell, 1, 1)(cells)
        return cells


def sepset_table(graph: MarkedGraph, pairs: np.ndarray, sets: Sequence[tuple[int, ...]]) -> SepsetTable:
    """Every other pair with no edge gets the empty set."""
    table = np.empty((graph.n_nodes, graph.n_nodes), dtype=object)
    table.fill(((),))
    table[pairs, pairs[:, ::-1]] = np.fromiter(zip(sets), object, len(sets))[:, None]
    table[graph.edges, graph.edges[:, ::-1]] = None
    np.fill_diagonal(table, None)
    return table.view(SepsetTable)
