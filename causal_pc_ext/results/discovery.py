"""The result of `discover`."""

import math
from collections.abc import Hashable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError
from ..graph.marks import ARROW, NO_EDGE
from ..graph.pdag import true_pairs, undirected
from ..hidden.core import AnyOrientation
from ..hidden.phase import possibly_confounded
from ..hidden.testing import Tests
from ..orient.guards import Orientation
from ..search.runner import Runner
from .answers import AnsweringGraph
from .any_graph import aligned_marks
from .confidence import Roc, fdr_bound, proper_scores, roc
from .conflicts import Conflict, find_conflicts
from .explanation import Change, Explanation, explain
from .learned import CONFOUNDED, EDGES_SHOWN
from .record import Record
from .rows import SharedRows
from .sepsets import causal_graph, sepset_frame
lazy from ..plugin.graphs import CausalGraph

_WHY_CONFOUNDED = (
    "Possibly confounded: colliders claim the edge from both ends, as they would if neither variable caused the "
    "other and both had a hidden cause. hidden=True allows for that"
)


class Discovery(AnsweringGraph):
    """A learned graph, with the evidence for it.

    Attributes
    ----------
    names : list
        The variables, in the caller's order.
    test : str
        The test's name. `test_reason` says why `"auto"` chose it.
    alpha : float
    hidden : bool
        Whether the graph allows for hidden common causes, and so is a PAG.
    n_tests : int
        Tests run, for the skeleton and for colliders.
    seconds : float
    """

    _orientation: AnyOrientation

    def __init__(
        self,
        record: Record,
        unrefined: AnyOrientation,
        orientation: AnyOrientation,
        n_tests: int,
        seconds: float,
    ) -> None:
        super().__init__(record.nodes, orientation, record.knowledge)
        self._record, self._unrefined = record, unrefined
        self._shared_rows = SharedRows(record.problem)
        self.test, self.test_reason = record.problem.family.name, record.problem.reason
        self.alpha, self.n_tests, self.seconds = record.plan.alpha, n_tests, seconds

    @property
    def edges(self) -> pd.DataFrame:
        """One row per edge: `source`, `target`, `directed`, its largest `p_value`, shared `rows` and a `note`.

        `strength` is a partial correlation, up to 1. It can be negative only if it is `signed`, which it is not for
        labels and U-shapes. With `hidden=True`, `source_mark` and `target_mark` follow `directed`, which is true
        only for a → b.
        After refinement, `refinement` says whether it was "added" or "turned", `gain` what it adds to the score,
        and `probability` how many of the graphs that fit have it.
        """
        return self._edges_of(self._pairs)

    def _edges_of(self, pairs: list[tuple[int, int]]) -> pd.DataFrame:
        table = self._edge_frame(pairs).assign(
            p_value=np.array([self._record.largest_p(x, y) for x, y in pairs], dtype=float),
            rows=self._shared_rows(np.array(pairs, dtype=int).reshape(-1, 2)),
            note=[self._note(x, y) for x, y in pairs],
        )
        if self._record.refinement is not None:
            changes = [self._change(x, y) for x, y in pairs]
            table = table.join(pd.DataFrame(changes, columns=["refinement", "gain", "probability"]))
        return table.join(self._strength_columns(pairs))

    @property
    def changes(self) -> pd.DataFrame:
        """Each pair that refinement "added", "removed" or "turned", with the `gain` of having or dropping its edge."""
        moved, rows = self._unrefined_marks != self._marks, []
        for a, b in self._nodes.named_pairs(true_pairs(moved | moved.T)):
            x, y = self._nodes.node(a), self._nodes.node(b)
            action, worth, _ = self._change(x, y)
            if action:
                ends = (b, a) if self._marks[x, y] == ARROW != self._marks[y, x] else (a, b)
                rows.append((*ends, action, -worth if action == "removed" else worth))
        return pd.DataFrame(rows, columns=["source", "target", "refinement", "gain"])

    @cached_property
    def _unrefined_marks(self) -> np.ndarray:
        return self._marks if self._unrefined is self._orientation else self._unrefined.marked.marks()

    def _change(self, x: int, y: int) -> Change:
        if self._record.refinement is None or not self._record.is_searched(x, y):
            return Change("", math.nan, math.nan)
        before, after = ((marks[x, y], marks[y, x]) for marks in (self._unrefined_marks, self._marks))
        action = (
            "" if before == after else "added" if not any(before) else "turned" if any(after) else "removed"
        )
        return Change(action, self._record.refinement.gain(x, y), self._record.refinement.probability[x, y])

    def _note(self, x: int, y: int) -> str:
        record, constraints = self._record, self._record.plan.constraints
        notes = {
            "required": constraints is not None and constraints.required[x, y],
            "copy": x in self._nodes.original_of or y in self._nodes.original_of,
            "untestable": np.isnan(record.largest_p(x, y)),
            "restored": (min(x, y), max(x, y)) in record.skeleton.repairs.restored,
            "abridged": record.is_abridged(x, y),
        }
        of_edge = [note for note, applies in notes.items() if applies][:1]
        of_marks = {"ambiguous": self._doubtful[x, y], CONFOUNDED: self._confounded[x, y]}
        return ", ".join(of_edge + [note for note, applies in of_marks.items() if applies])

    @cached_property
    def _doubtful(self) -> np.ndarray:
        return self._orientation.doubtful(self._record.plan.constraints)

    @cached_property
    def _confounded(self) -> np.ndarray:
        record, pairs = self._record, self._graph.edges[:0]
        if isinstance(self._unrefined, Orientation):
            tests = Tests(record.skeleton, record.plan, Runner(record.problem.test), record.nodes)
            pairs = possibly_confounded(self._unrefined, tests, record.rule)
        return undirected(len(self.names), pairs[self._marks[pairs[:, 0], pairs[:, 1]] != NO_EDGE])

    @property
    def sepsets(self) -> pd.DataFrame:
        """One row per pair that has no edge and was separated: `x`, `y`, its `separating_set`, `p_value` and `rows`.

        The p-value is NaN where no test separated the pair: for columns set aside, and for refinement's removals.
        """
        return sepset_frame(self._record, self._graph, self._shared_rows)

    @property
    def types(self) -> dict[Hashable, str]:
        """The type that each column was read as."""
        return dict(zip(self.names, self._record.problem.treatment.types.tolist(), strict=True))

    @property
    def treatment(self) -> pd.DataFrame:
        """How the test read each column: its `type`, its `scale`, whether it is `curved`, and its `wild_cells`."""
        problem = self._record.problem
        treatment, searched = problem.treatment, self._nodes.searched_columns
        scale = np.full(len(self.names), "set aside", dtype=object)
        scale[searched] = np.where(
            problem.table.levels[searched] > 0, "levels", "ranks" if problem.family.by_rank else "values"
        )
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
        return self._square(np.exp(self._record.log_p))

    @property
    def confidence(self) -> pd.DataFrame:
        """For each pair's edge, from 0 to 1: its probability after refinement, and otherwise its PROPeR score.

        That score ranks adjacencies, and is not calibrated.
        """
        scores, searched = np.full((len(self.names),) * 2, np.nan), np.s_[: self._nodes.n_searched]
        if self._record.refinement is not None:
            scores[searched, searched] = self._record.refinement.probability
        if np.isnan(scores[searched, searched]).any():
            scores = np.where(np.isnan(scores), proper_scores(self._record.log_p, len(self._pairs)), scores)
        np.fill_diagonal(scores, np.nan)
        return self._square(scores)

    @property
    def fdr_bound(self) -> float:
        """An upper bound on the expected share of false edges, among those that the tests kept."""
        return fdr_bound(self._record.log_p, self.alpha)

    def roc(self, truth: Any) -> Roc:
        """How well the pairs' largest p-values tell the adjacencies of a known graph from the rest."""
        return roc(self._record.log_p, self._nodes.to_nodes(aligned_marks(self, truth)[1] != NO_EDGE))

    @property
    def copies(self) -> dict[Hashable, Hashable]:
        """Each column that repeats another, and the one that was searched in its place."""
        return {
            self._nodes.names[copy]: self._nodes.names[kept] for copy, kept in self._nodes.original_of.items()
        }

    @property
    def constants(self) -> list[Hashable]:
        """The columns that are constant, or have too few cells to test."""
        return list(self._nodes.named(self._nodes.constants))

    @property
    def untestable(self) -> list[tuple[Hashable, Hashable]]:
        """The pairs for which no test could be computed. Their edges stay."""
        return self._nodes.named_pairs(self._record.skeleton.pairs[self._record.skeleton.no_evidence])

    @cached_property
    def _untestable(self) -> np.ndarray:
        skeleton, constraints = self._record.skeleton, self._record.plan.constraints
        pairs = skeleton.pairs[skeleton.no_evidence]
        return undirected(
            len(self.names), pairs if constraints is None else pairs[~constraints.demand(pairs)]
        )

    @property
    def abridged(self) -> list[tuple[Hashable, Hashable]]:
        """The edges that had too many conditioning sets to try, and that the most promising did not remove."""
        return self._nodes.named_pairs(self._record.skeleton.pairs[self._record.skeleton.abridged])

    @property
    def gap_edges(self) -> list[tuple[Hashable, Hashable]]:
        """The pairs that look dependent only because their gaps follow other columns. They have no edge."""
        return self._nodes.named_pairs(self._record.skeleton.repairs.gap_pairs)

    @property
    def n_untested(self) -> int:
        """The skeleton's tests that could not be computed."""
        return int(self._record.skeleton.untested.sum())

    @property
    def conflicts(self) -> pd.DataFrame:
        """Every cancelled, forced or ambiguous orientation, and every disagreement of the data with the knowledge.

        Those that the knowledge caused (`with_knowledge`) come first, and then those that overrule most `evidence`.
        """
        table = pd.DataFrame(self._conflicts, columns=list(Conflict._fields))
        return table.astype({"evidence": float, "with_knowledge": bool})

    @cached_property
    def _conflicts(self) -> list[Conflict]:
        return find_conflicts(self._record, self._orientation, self._unrefined)

    def explain(self, a: Hashable, b: Hashable) -> Explanation:
        """Why there is, or is not, an edge between two variables, and why it points as it does."""
        x, y = self._nodes.node(a), self._nodes.node(b)
        if x == y:
            raise DataError(f"explain takes two different variables, and got {a!r} twice.")
        remarks = [_WHY_CONFOUNDED] * bool(self._confounded[x, y])
        remarks += [each.detail for each in self._conflicts if {a, b} in map(set, pairwise(each.variables))]
        return explain(
            self._record, self._orientation, self._marks, remarks, self._shared_rows, self._change(x, y), x, y
        )

    def to_causal_graph(self) -> CausalGraph:
        """The graph as causal-learn's `pc` returns it, with `sepset` and `test`."""
        cg = causal_graph(self._record, self._graph)
        cg.PC_elapsed = self.seconds
        return cg

    def summary(self, most_edges: int = EDGES_SHOWN) -> str:
        table, treatment = self._record.problem.table, self._record.problem.treatment
        kinds = zip(*np.unique(treatment.types, return_counts=True), strict=True)
        lines = [
            f"Discovery: {self._headline()} ({', '.join(f'{count} {kind}' for kind, count in kinds)}), "
            f"from {table.n_rows:,} rows",
            self._test_line(),
            *self._edge_lines(most_edges),
        ]
        n_disputed = sum(conflict.with_knowledge for conflict in self._conflicts)
        remarks = {
            "Missing cells, dropped test by test (see .edges)": table.missing.sum(),
            "Edges that only the gaps made, removed (see .gap_edges)": len(self.gap_edges),
            "Wild cells, read as missing (see .wild_cells)": sum(map(len, treatment.wild_cells.values())),
            "Wild rows, left out (see .wild_rows)": len(treatment.wild_rows),
            "Columns read as normal scores or with curves (see .treatment)": (
                treatment.by_scores | treatment.curved
            ).sum(),
            "Edges with too many sets to try them all (see .abridged)": self._record.skeleton.abridged.sum(),
            "Columns set aside (see .copies and .constants)": len(self.copies) + len(self.constants),
            "Tests that could not be computed (see .untestable and .explain)": self.n_untested,
            "Pairs changed by refinement (see .changes)": len(self.changes),
            "Arrows that rest on an ambiguous triple (see .edges)": sum(
                self._doubtful[pair] for pair in self._pairs
            ),
            "Possibly confounded edges, which hidden=True allows for (see .edges)": self._confounded.sum()
            // 2,
            "Conflicts with the knowledge (see .conflicts)": n_disputed,
            "Conflicts among the tests (see .conflicts)": len(self._conflicts) - n_disputed,
        }
        return "\n".join(lines + [f"{remark}: {count:,}" for remark, count in remarks.items() if count])

    def _test_line(self) -> str:
        return (
            f"Test: {self.test}{f' ({self.test_reason})' if self.test_reason else ''}, alpha = {self.alpha:g}"
        )
