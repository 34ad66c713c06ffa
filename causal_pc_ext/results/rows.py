"""How many rows some nodes share."""

import numpy as np

from ..ci.problem import Problem
from ..questions.columns import sound_cells

_BLOCK_BYTES = 2**24


class SharedRows:
    """Made at once, because the caller may go on to change the table."""

    def __init__(self, problem: Problem) -> None:
        table, treatment = problem.table, problem.treatment
        affected = (table.missing > 0) | (~treatment.is_nominal & (len(treatment.wild_rows) > 0))
        affected[list(treatment.wild_cells)] = True
        # A bit for each row that a node drops. The last entry drops none, so that -1 can pad a list of nodes.
        self._dropped = np.zeros((len(table) + 1, -(-table.n_rows // 8) * affected.any()), dtype=np.uint8)
        self._n_rows = table.n_rows
        for column in np.flatnonzero(affected).tolist():
            self._dropped[problem.nodes.node_of[column]] = np.packbits(np.isnan(sound_cells(problem, column)))

    def __call__(self, nodes: np.ndarray) -> np.ndarray:
        """For each list of nodes, the rows in which all are observed, and that a test does not take for wild."""
        parts = np.array_split(nodes, 1 + nodes.size * self._dropped.shape[1] // _BLOCK_BYTES)
        dropped = [
            np.bitwise_count(np.bitwise_or.reduce(self._dropped[part], axis=1)).sum(axis=1, dtype=int)
            for part in parts
        ]
        return self._n_rows - np.concatenate(dropped)
