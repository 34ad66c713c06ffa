"""The result of `discover`."""

from collections.abc import Hashable
from functools import cached_property

import numpy as np
import pandas as pd

from ..errors import DataError
from ..graph.pdag import true_pairs
from ..plugin.graphs import CausalGraph, to_causal_graph
from ..plugin.registry import PluginTest
from .conflicts import Conflict, find_conflicts
from .explanation import Explanation, explain
from .record import Record

_EDGES_SHOWN = 20


class Discovery:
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
        self._record = record
        self._marks = record.to_columns(record.orientation.graph.marks, record.orientation.graph.edges)
        self.names = list(record.names)
        self.test, self.test_reason = record.problem.test_name, record.problem.reason
        self.alpha, self.n_tests, self.seconds = record.alpha, n_tests, seconds

    @property
    def adjacency(self) -> pd.DataFrame:
        """Booleans: `.loc[a, b]` alone is a → b, and both ways is a – b."""
        return self._square(self._marks.copy())

    @property
    def edges(self) -> pd.DataFrame:
        """One row per edge: `source`, `target`, `directed`, its largest `p_value`, shared `rows` and a `note`."""
        record, marks = self._record, self._marks
        pairs = [(a, b) if marks[a, b] else (b, a) for a, b in true_pairs(marks | marks.T).tolist()]
        rows = [
            (
                self.names[a],
                self.names[b],
                not marks[b, a],
                record.largest_p(a, b),
                record.shared_rows([a, b]),
                self._note(a, b),
            )
            for a, b in sorted(pairs)
        ]
        table = pd.DataFrame(rows, columns=["source", "target", "directed", "p_value", "rows", "note"])
        return table.astype({"directed": bool, "p_value": float, "rows": int})

    def _note(self, a: int, b: int) -> str:
        record, copies = self._record, self._record.problem.screened.copies
        if (
            record.constraints is not None
            and record.constraints.required[tuple(record.problem.node_of[[a, b]])]
        ):
            return "required"
        if a in copies or b in copies:
            return "copy"
        return "untestable" if np.isnan(record.largest_p(a, b)) else ""

    @property
    def types(self) -> dict[Hashable, str]:
        """The type that each column was read as."""
        return dict(zip(self.names, self._record.problem.table.types.tolist(), strict=True))

    @property
    def p_values(self) -> pd.DataFrame:
        """Each pair's largest p-value; NaN where no test was run."""
        return self._square(np.exp(self._record.log_p_matrix()))

    @property
    def copies(self) -> dict[Hashable, Hashable]:
        """Each column that repeats another, and the one that was searched in its place."""
        return {
            self.names[copy]: self.names[kept] for copy, kept in self._record.problem.screened.copies.items()
        }

    @property
    def constants(self) -> list[Hashable]:
        """The constant or empty columns."""
        return [self.names[column] for column in self._record.problem.screened.constant]

    @property
    def untestable(self) -> list[tuple[Hashable, Hashable]]:
        """The pairs for which no test could be computed. Their edges stay."""
        record = self._record
        pairs = np.sort(record.problem.column_of[record.skeleton.pairs[record.skeleton.no_evidence]], axis=1)
        return [(self.names[a], self.names[b]) for a, b in sorted(pairs.tolist())]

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

    def _square(self, values: np.ndarray) -> pd.DataFrame:
        labels = pd.Index(self.names, tupleize_cols=False)
        return pd.DataFrame(values, index=labels, columns=labels, copy=False)

    def __repr__(self) -> str:
        marks, table = self._marks, self._record.problem.table
        pairs = sorted((a, b) if marks[a, b] else (b, a) for a, b in true_pairs(marks | marks.T).tolist())
        n_directed = sum(not marks[b, a] for a, b in pairs)
        kinds = zip(*np.unique(table.types, return_counts=True), strict=True)
        lines = [
            f"Discovery: {len(pairs)} edges ({n_directed} directed) among {len(table)} variables "
            f"({', '.join(f'{count} {kind}' for kind, count in kinds)}), from {table.n_rows:,} rows",
            f"Test: {self.test}{f' ({self.test_reason})' if self.test_reason else ''}, alpha = {self.alpha:g}",
            *(
                f"  {self.names[a]} {'–' if marks[b, a] else '→'} {self.names[b]}"
                for a, b in pairs[:_EDGES_SHOWN]
            ),
        ]
        if len(pairs) > _EDGES_SHOWN:
            lines.append(f"  … and {len(pairs) - _EDGES_SHOWN} more: see .edges")
        remarks = {
            "Missing cells, dropped test by test (see .edges)": table.missing.sum(),
            "Columns set aside (see .copies and .constants)": len(self.copies) + len(self.constants),
            "Tests that could not be computed (see .untestable and .explain)": self.n_untested,
            "Conflicts (see .conflicts)": len(self._conflicts),
        }
        return "\n".join(lines + [f"{remark}: {count:,}" for remark, count in remarks.items() if count])


def causal_graph(record: Record, marks: np.ndarray) -> CausalGraph:
    sepset = record.sepset_table(marks | marks.T)
    return to_causal_graph(record.names, marks, sepset, PluginTest.of(record.problem))
