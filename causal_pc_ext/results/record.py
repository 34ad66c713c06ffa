"""What one run found, looked up by the caller's column positions."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..ci.problem import Problem
from ..errors import DataError, unknown
from ..graph.pdag import true_pairs
from ..search.constraints import Constraints
from ..search.levels import NOT_SEPARATED
from ..search.orientation import Orientation
from ..search.refinement import Refinement
from ..search.runner import Runner
from ..search.skeleton import Skeleton, marginal_tests


@dataclass
class Record:
    """`skeleton`, `edges`, `orientation` and `constraints` are in the search's node order."""

    problem: Problem
    alpha: float
    constraints: Constraints | None
    skeleton: Skeleton
    edges: np.ndarray  # of the skeleton phase
    orientation: Orientation | None = None
    unrefined: Orientation | None = None  # PC's own result, when `orientation` is the refined one
    refinement: Refinement | None = None

    def __post_init__(self) -> None:
        # Taken now, because the caller may go on to change the table.
        table = self.problem.table
        self._gaps = {
            j: np.flatnonzero(np.isnan(table.column(j))) for j in np.flatnonzero(table.missing).tolist()
        }

    @property
    def names(self) -> tuple[Hashable, ...]:
        return self.problem.table.names

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {name: position for position, name in enumerate(self.names)}

    def position(self, name: Hashable) -> int:
        if name not in self._positions:
            raise DataError(unknown("variable", name, self.names))
        return self._positions[name]

    def name_of(self, node: int) -> Hashable:
        return self.names[self.problem.column_of[node]]

    def to_columns(self, marks: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """Marks in node order, which has these edges, in the caller's order."""
        (a, b), (column_a, column_b) = edges.T, self.problem.column_of[edges].T
        moved = np.zeros(marks.shape, dtype=bool)
        moved[column_a, column_b], moved[column_b, column_a] = marks[a, b], marks[b, a]
        return moved

    def row(self, a: int, b: int) -> int:
        """A pair's row in the skeleton, or -1."""
        x, y = self.problem.node_of[a], self.problem.node_of[b]
        return int(self.skeleton.row_of[x, y]) if max(x, y) < self.skeleton.n_nodes else -1

    def separating_set(self, a: int, b: int) -> list[int] | None:
        """A copy is separated by its original, and a constant by nothing."""
        x, y = self.problem.node_of[a], self.problem.node_of[b]
        if max(x, y) < self.skeleton.n_nodes:
            nodes = self.skeleton.separating_set(x, y)
            if self.refinement is not None:
                if self.refinement.dag[x, y] or self.refinement.dag[y, x]:
                    return None
                nodes = self.refinement.family(x, y)[1] if nodes is None else nodes
            return None if nodes is None else sorted(self.problem.column_of[nodes].tolist())
        copies = self.problem.screened.copies
        if copies.get(a) == b or copies.get(b) == a:
            return None
        return sorted({copies[column] for column in (a, b) if column in copies})

    def largest_p(self, a: int, b: int) -> float:
        """NaN for a pair that was not, or could not be, tested."""
        row = self.row(a, b)
        if row >= 0:
            return math.nan if self.skeleton.no_evidence[row] else math.exp(self.skeleton.log_p[row])
        if max(self.problem.node_of[[a, b]]) >= self.skeleton.n_nodes:
            return math.nan
        return math.exp(self.problem.ask(a, b, ()).log_p)

    def change(self, a: int, b: int) -> tuple[str, float]:
        """What refinement did to a pair ("added", "removed", "turned" or ""), and the score that its edge is worth."""
        x, y = self.problem.node_of[a], self.problem.node_of[b]
        if (
            self.refinement is None
            or self.unrefined is None
            or self.orientation is None
            or max(x, y) >= self.skeleton.n_nodes
        ):
            return "", math.nan
        before, after = (
            (o.graph.marks[x, y], o.graph.marks[y, x]) for o in (self.unrefined, self.orientation)
        )
        action = (
            "" if before == after else "added" if not any(before) else "turned" if any(after) else "removed"
        )
        return action, self.refinement.gain(x, y)

    def log_p_matrix(self) -> np.ndarray:
        """Every pair's largest log p, in the caller's order, with NaN as in `largest_p`."""
        problem, skeleton = self.problem, self.skeleton
        unlisted = true_pairs(skeleton.row_of < 0)
        unlisted, rest = marginal_tests(Runner(problem.test), problem.screened.determinism, 1.0, unlisted)
        matrix = np.full((len(self.names), len(self.names)), np.nan)
        for pairs, log_p, no_evidence in (
            (skeleton.pairs, skeleton.log_p, skeleton.no_evidence),
            (unlisted, rest.log_p, rest.untested > 0),
        ):
            a, b = problem.column_of[pairs].T
            matrix[a, b] = matrix[b, a] = np.where(no_evidence, np.nan, log_p)
        return matrix

    def shared_rows(self, columns: list[int]) -> int:
        """The rows in which all these columns are observed, and that a test of them does not take for wild."""
        table, treatment = self.problem.table, self.problem.treatment
        dropped = [rows[j] for rows in (self._gaps, treatment.wild_cells) for j in columns if j in rows]
        if not treatment.is_nominal[columns].all():
            dropped.append(treatment.wild_rows)
        return table.n_rows - (len(np.unique(np.concatenate(dropped))) if dropped else 0)

    def named_pairs(self, chosen: np.ndarray) -> list[tuple[Hashable, Hashable]]:
        """Some rows of the skeleton, in the caller's order."""
        pairs = np.sort(self.problem.column_of[self.skeleton.pairs[chosen]], axis=1)
        return [(self.names[a], self.names[b]) for a, b in sorted(pairs.tolist())]

    def is_abridged(self, a: int, b: int) -> bool:
        row = self.row(a, b)
        return row >= 0 and bool(self.skeleton.abridged[row])

    def sepset_table(self, adjacent: np.ndarray) -> np.ndarray:
        """causal-learn's `sepset`: `None` for an edge, else a list that holds the separating set."""
        problem, skeleton = self.problem, self.skeleton
        table = np.empty(adjacent.shape, dtype=object)
        table.fill([()])  # one list for all: p² of them would take longer than the search
        recorded = np.flatnonzero(skeleton.set_size > 0)
        members = problem.column_of[skeleton.sets[recorded]].tolist()
        sizes = skeleton.set_size[recorded].tolist()
        sets = np.fromiter(([tuple(s[:k])] for s, k in zip(members, sizes, strict=True)), object, len(sizes))
        a, b = problem.column_of[skeleton.pairs[recorded]].T
        table[a, b] = table[b, a] = sets
        for copy in problem.screened.copies:
            for other in range(len(table)):
                table[copy, other] = table[other, copy] = [tuple(self.separating_set(copy, other) or ())]
        # A pair that only knowledge removed gets all its neighbours, so that no rule makes it a collider.
        unseparated = problem.column_of[skeleton.pairs[skeleton.set_size == NOT_SEPARATED]]
        for a, b in unseparated[~adjacent[unseparated[:, 0], unseparated[:, 1]]]:
            given = self.separating_set(a, b)
            given = np.flatnonzero(adjacent[a] & adjacent[b]).tolist() if given is None else given
            table[a, b] = table[b, a] = [tuple(given)]
        table[adjacent] = None
        np.fill_diagonal(table, None)
        return table
