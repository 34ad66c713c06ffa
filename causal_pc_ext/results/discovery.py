"""The result of `discover`."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError
from ..graph.pdag import marks_of, true_pairs
from ..plugin.graphs import CausalGraph, to_causal_graph
from ..plugin.registry import PluginTest
from .confidence import Roc, fdr_bound, proper_scores, roc
from .conflicts import Conflict, find_conflicts
from .explanation import Explanation, explain
from .learned import EDGES_SHOWN, LearnedGraph
from .record import Record
from .scoring import aligned_endpoints


class Discovery(LearnedGraph):
    """A learned graph, with the evidence for it.

    Attributes
    ----------
    names : list
        The variables, in the caller's order.
    test : str
        The test's name. `test_reason` says why `"auto"` chose it.
    alpha : float
    n_tests : int
        Tests run, for the skeleton and for colliders.
    seconds : float
    """

    def __init__(self, record: Record, n_tests: int, seconds: float) -> None:
        assert record.orientation is not None
        super().__init__(record, record.orientation.graph)
        self.test, self.test_reason = record.problem.test_name, record.problem.reason
        self.alpha, self.n_tests, self.seconds = record.alpha, n_tests, seconds

    @property
    def edges(self) -> pd.DataFrame:
        """One row per edge: `source`, `target`, `directed`, its largest `p_value`, shared `rows` and a `note`.

        After refinement, `refinement` says whether it was "added" or "turned", and `gain` what it adds to the score.
        """
        record, pairs = self._record, self._pairs
        table = self._edge_frame().assign(
            p_value=np.array([record.largest_p(a, b) for a, b in pairs], dtype=float),
            rows=np.array([record.shared_rows([a, b]) for a, b in pairs], dtype=int),
            note=[self._note(a, b) for a, b in pairs],
        )
        if record.refinement is None:
            return table
        return table.join(
            pd.DataFrame([record.change(a, b) for a, b in pairs], columns=["refinement", "gain"])
        )

    @property
    def changes(self) -> pd.DataFrame:
        """Each pair that refinement "added", "removed" or "turned", with the `gain` of having or dropping its edge."""
        record, rows = self._record, []
        if record.unrefined is not None:
            moved = (
                record.to_columns(record.unrefined.graph.marks, record.unrefined.graph.edges) != self._marks
            )
            for a, b in true_pairs(moved | moved.T).tolist():
                action, worth = record.change(a, b)
                a, b = (b, a) if self._marks[b, a] > self._marks[a, b] else (a, b)
                rows += [
                    (self.names[a], self.names[b], action, -worth if action == "removed" else worth)
                ] * bool(action)
        return pd.DataFrame(rows, columns=["source", "target", "refinement", "gain"])

    def _note(self, a: int, b: int) -> str:
        record, copies = self._record, self._record.problem.screened.copies
        if (
            record.constraints is not None
            and record.constraints.required[tuple(record.problem.node_of[[a, b]])]
        ):
            return "required"
        if a in copies or b in copies:
            return "copy"
        if np.isnan(record.largest_p(a, b)):
            return "untestable"
        if record.row(a, b) in record.skeleton.alibis:
            return "restored"
        return "abridged" if record.is_abridged(a, b) else ""

    @property
    def types(self) -> dict[Hashable, str]:
        """The type that each column was read as."""
        return dict(zip(self.names, self._record.problem.treatment.types.tolist(), strict=True))

    @property
    def treatment(self) -> pd.DataFrame:
        """How the test read each column: its `type`, its `scale`, whether it is `curved`, and its `wild_cells`."""
        problem = self._record.problem
        treatment, searched = problem.treatment, problem.screened.searched
        scale = np.full(len(self.names), "set aside", dtype=object)
        scale[searched] = np.where(problem.table.levels[searched] > 0, "levels", problem.scale)
        scale[treatment.by_scores] = "normal scores"
        n_wild = [len(treatment.wild_cells.get(column, ())) for column in range(len(self.names))]
        columns = {"type": treatment.types, "scale": scale, "curved": treatment.curved, "wild_cells": n_wild}
        return pd.DataFrame(columns, index=pd.Index(self.names, tupleize_cols=False))

    @property
    def wild_cells(self) -> dict[Hashable, list[int]]:
        """For each column that has any, the positions of the rows in which its cell was read as missing."""
        wild = self._record.problem.treatment.wild_cells
        return {self.names[column]: wild[column].tolist() for column in sorted(wild)}

    @property
    def wild_rows(self) -> list[int]:
        """The positions of the rows that were far out in many columns at once, and were left out."""
        return self._record.problem.treatment.wild_rows.tolist()

    @property
    def p_values(self) -> pd.DataFrame:
        """Each pair's largest p-value; NaN where no test was run."""
        return self._square(np.exp(self._log_p))

    @cached_property
    def _log_p(self) -> np.ndarray:
        return self._record.log_p_matrix()

    @property
    def confidence(self) -> pd.DataFrame:
        """Each pair's PROPeR score, from 0 to 1. It ranks adjacencies, and is not a calibrated probability."""
        return self._square(proper_scores(self._log_p, len(self._pairs)))

    @property
    def fdr_bound(self) -> float:
        """An upper bound on the expected share of false edges, among those that the tests kept."""
        return fdr_bound(self._log_p, self.alpha)

    def roc(self, truth: Any) -> Roc:
        """How well the pairs' largest p-values tell the adjacencies of a known graph from the rest."""
        return roc(self._log_p, aligned_endpoints(self, truth)[1] != 0)

    @property
    def copies(self) -> dict[Hashable, Hashable]:
        """Each column that repeats another, and the one that was searched in its place."""
        return {
            self.names[copy]: self.names[kept] for copy, kept in self._record.problem.screened.copies.items()
        }

    @property
    def constants(self) -> list[Hashable]:
        """The columns that are constant, or have too few cells to test."""
        return [self.names[column] for column in self._record.problem.screened.constant]

    @property
    def untestable(self) -> list[tuple[Hashable, Hashable]]:
        """The pairs for which no test could be computed. Their edges stay."""
        return self._record.named_pairs(self._record.skeleton.no_evidence)

    @cached_property
    def _untestable(self) -> np.ndarray:
        record = self._record
        pairs = record.skeleton.pairs[record.skeleton.no_evidence]
        if record.constraints is not None:
            pairs = pairs[~(record.constraints.required | record.constraints.required.T)[tuple(pairs.T)]]
        return marks_of(len(self.names), record.problem.column_of[pairs])

    @property
    def abridged(self) -> list[tuple[Hashable, Hashable]]:
        """The edges that had too many conditioning sets to try, and that the most promising did not remove."""
        return self._record.named_pairs(self._record.skeleton.abridged)

    @property
    def gap_edges(self) -> list[tuple[Hashable, Hashable]]:
        """The pairs that look dependent only because their gaps follow other columns. They have no edge."""
        return self._record.named_pairs(np.array(list(self._record.skeleton.imputed), dtype=np.int64))

    @property
    def n_untested(self) -> int:
        """The skeleton's tests that could not be computed."""
        return int(self._record.skeleton.untested.sum())

    @property
    def conflicts(self) -> pd.DataFrame:
        """Every cancelled or forced orientation, and every disagreement of the data with the knowledge."""
        return pd.DataFrame(self._conflicts, columns=list(Conflict._fields))

    @cached_property
    def _conflicts(self) -> list[Conflict]:
        return find_conflicts(self._record)

    def explain(self, a: Hashable, b: Hashable) -> Explanation:
        """Why there is, or is not, an edge between two variables, and why it points as it does."""
        first, second = self._record.position(a), self._record.position(b)
        if first == second:
            raise DataError(f"explain takes two different variables, and got {a!r} twice.")
        return explain(self._record, self._marks, self._conflicts, first, second)

    def to_causal_graph(self) -> CausalGraph:
        """The graph as causal-learn's `pc` returns it, with `sepset` and `test`."""
        cg = causal_graph(self._record, self._marks)
        cg.PC_elapsed = self.seconds
        return cg

    def summary(self, most_edges: int = EDGES_SHOWN) -> str:
        table, treatment = self._record.problem.table, self._record.problem.treatment
        kinds = zip(*np.unique(treatment.types, return_counts=True), strict=True)
        lines = [
            f"Discovery: {self._headline()} ({', '.join(f'{count} {kind}' for kind, count in kinds)}), "
            f"from {table.n_rows:,} rows",
            f"Test: {self.test}{f' ({self.test_reason})' if self.test_reason else ''}, alpha = {self.alpha:g}",
            *self._edge_lines(most_edges),
        ]
        remarks = {
            "Missing cells, dropped test by test (see .edges)": table.missing.sum(),
            "Edges that only the gaps made, removed (see .gap_edges)": len(self._record.skeleton.imputed),
            "Wild cells, read as missing (see .wild_cells)": sum(map(len, treatment.wild_cells.values())),
            "Wild rows, left out (see .wild_rows)": len(treatment.wild_rows),
            "Columns read as normal scores or with curves (see .treatment)": (
                treatment.by_scores | treatment.curved
            ).sum(),
            "Edges with too many sets to try them all (see .abridged)": self._record.skeleton.abridged.sum(),
            "Columns set aside (see .copies and .constants)": len(self.copies) + len(self.constants),
            "Tests that could not be computed (see .untestable and .explain)": self.n_untested,
            "Pairs changed by refinement (see .changes)": len(self.changes),
            "Conflicts (see .conflicts)": len(self._conflicts),
        }
        return "\n".join(lines + [f"{remark}: {count:,}" for remark, count in remarks.items() if count])


def causal_graph(record: Record, marks: np.ndarray) -> CausalGraph:
    sepset = record.sepset_table(marks | marks.T)
    return to_causal_graph(record.names, marks, sepset, PluginTest.of(record.problem))
