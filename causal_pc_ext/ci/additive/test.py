"""The additive test: it sends each question to the simplest of three tests that suits all its columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ...graph.pdag import Pdag
from ...jit import address_of, call_at, inner_kernel
from ...table.limits import MOST_LEVELS
from ..base import UNTESTABLE, CompiledTest, Opinion, Outcome, Question, evaluates
from ..categorical.test import Counts, CountTest, Formula, in_sparse_tables, test_counts
from ..correlation.test import Correlations, CorrelationTest, test_correlation
from ..family import Setup
from ..mixed.score import BlockScore
from ..treatment import Treatment
from .bends import TESTED_BENDS, Histograms, histograms_of
from .gaps import CHUNK, gaps_of
from .misfit import second_opinion
from .regression import Blocks, Regressions, regress
from .score import AdditiveScore, additive_blocks, with_tables
from .terms import Terms, products, terms_of
from .treatment import Treated, treat

_STRAIGHT, _NOMINAL = 1, 2  # bits: a question has the one that all its columns have
_USUAL_COLUMNS = 6  # in a question
_BATCH_WORK = 2 * 10**8  # multiplications
_NEARLY_ALL = 0.8  # of the columns


class Additive(NamedTuple):
    family: np.ndarray  # by column
    straight: Correlations
    nominal: Counts
    other: Regressions
    count_at: int  # the addresses of these two kernels
    regress_at: int


class AdditiveTest(CompiledTest):
    treatment: Treatment

    def __init__(self, setup: Setup, treated: Treated | None = None) -> None:
        table, treated = setup.table, treated or treat(setup.table)
        self.table, histograms = table, histograms_of(treated.scaled)
        self.treatment, self.terms = treated.treatment, terms_of(treated, histograms, table.names)
        n_columns, self.rows = self.terms.codes.shape
        gappy = histograms.counts.sum(axis=1) < self.rows
        # Dropped rows must cancel exactly, so with gaps all products come from the same rounded values.
        same = ~treated.changed & ~gappy.any()
        self.matrix = products(self.terms, np.arange(self.rows, dtype=np.uint32), known=same)
        if same.any():
            np.copyto(self.matrix[:n_columns, :n_columns], table.correlation, where=same & same[:, None])
        self.gaps = gaps_of(self.terms, gappy)
        self.blocks = _blocks(treated, histograms, self.terms)
        straight = ~(self.blocks.approximate | self.gaps.gappy)
        self.family = _STRAIGHT * straight + _NOMINAL * self.treatment.is_nominal
        self.straight, self.nominal = (
            CorrelationTest(self.matrix, self.rows),
            CountTest(table, Formula.MOMENTS),
        )
        self._may_count = np.count_nonzero(self.treatment.is_nominal) > 1
        self._looks_normal = ~treated.approximate
        self._looks_normal[treated.unusual] = False
        self.batch = self._batch()

    def _most_terms(self, n_columns: int) -> int:
        return 1 + int(np.sort(np.diff(self.terms.further) + 1)[-n_columns:].sum())

    def _batch(self) -> int:
        size, revisited = (
            self._most_terms(_USUAL_COLUMNS),
            np.sort(np.diff(self.gaps.start))[-_USUAL_COLUMNS:].sum(),
        )
        counted = self.rows * self._may_count
        return max(1, int(_BATCH_WORK // (size**2 * (size + revisited) // 4 + 4 * counted + 500)))

    def new_state(self, depth: int) -> Additive:
        size = self._most_terms(depth + 2)
        regressions = Regressions(
            self.matrix,
            self.terms,
            self.gaps,
            self.blocks,
            columns=np.empty(depth + 2, np.int64),
            chosen=np.empty(size, np.int64),
            block=np.empty((size, size + self.blocks.n_tested.max())),
            rows=np.empty(self.rows + 1, np.uint32),
            cells=np.empty((size, CHUNK)),
        )
        counts, question = self.nominal.new_state(depth), (0, 1, np.empty(0, np.int64))
        count_at = address_of(test_counts, counts, *question, 0.0) if self._may_count else 0
        regress_at = address_of(regress, regressions, *question)
        return Additive(
            self.family, self.straight.new_state(depth), counts, regressions, count_at, regress_at
        )

    def candidates(self, n_columns: int, alpha: float) -> np.ndarray:
        other = self.family != _STRAIGHT
        return self.straight.candidates(n_columns, alpha)[:n_columns, :n_columns] | other | other[:, None]

    def second_opinion(self, question: Question, others: Sequence[int] = ()) -> Opinion | None:
        x, y, given = question
        # A table of counts assumes nothing, and a sizeable misfit would show in the ends' own shapes.
        if self.treatment.is_nominal[[x, y, *given]].all() or self._looks_normal[[x, y]].all():
            return None
        return second_opinion(self.terms, self.blocks, question, others, self(*question))

    def score(self, graph: Pdag, related: np.ndarray) -> BlockScore | AdditiveScore:
        """Tables and blocks err differently, so they are mixed only where nearly all columns are labels."""
        blocks = additive_blocks(self.terms, self.matrix, self.blocks, self.table.levels > 0, graph, related)
        if self.treatment.is_nominal.mean() < _NEARLY_ALL:
            return blocks
        return with_tables(blocks, self.nominal.score(graph, related), self.treatment.is_nominal)

    def outruns(self, score: BlockScore | AdditiveScore, dag: np.ndarray) -> np.ndarray:
        is_nominal = self.treatment.is_nominal
        if isinstance(score, AdditiveScore):
            return self.nominal.outruns(score.tables, dag & is_nominal & is_nominal[:, None])
        # Beside nothing but codes, whole numbers with dozens of values may be codes too, which no curve fits.
        if not (is_nominal & (self.table.levels > 2)).any() or self.table.levels.all():
            return np.zeros_like(dag)
        n_codes = np.array([_count_codes(self.table.column(column)) for column in range(len(dag))])
        return in_sparse_tables(dag, n_codes, self.rows) & n_codes.all()


def _count_codes(cells: np.ndarray) -> int:
    """The number of distinct values, or 0 if they cannot be codes."""
    distinct = pd.unique(cells[cells == cells])
    return len(distinct) if len(distinct) <= MOST_LEVELS and not (distinct % 1).any() else 0


def _blocks(treated: Treated, histograms: Histograms, terms: Terms) -> Blocks:
    (counts, means), is_label = histograms, treated.scaled.n_labels > 0
    width, n = 1 + np.diff(terms.further), counts.sum(axis=1, keepdims=True)
    n_main, n_tested = (
        np.where(is_label, width, 1),
        np.where(is_label, width, np.minimum(width, 1 + TESTED_BENDS)),
    )
    leverage = np.stack((means**2, means**2), axis=1)  # of each code, for the main and for the tested terms
    for column in np.flatnonzero(is_label | (width > 1)):
        squares = terms.tables[terms.table_of[terms.of(column)[: n_tested[column]]]] ** 2
        if is_label[column]:
            leverage[column] = squares.sum(axis=0)
        else:
            leverage[column, 1] += squares[1:].sum(axis=0)
    # Mardia's kurtosis, scaled so that the product of two gives the excess variance of their Pillai's trace.
    q, fourth = (
        np.column_stack((n_main, n_tested)),
        (leverage**2 * counts[:, None]).sum(axis=2) / np.maximum(n, 1),
    )
    excess = (n - 1) * ((n + 1) * fourth - (n - 1) * q * (q + 2)) / (q * np.maximum((n - 3) * (n - q - 1), 1))
    arrangements = special.gammaln(n[:, 0] + 1) - special.gammaln(np.arange(n.max() + 1) + 1)[
        counts.astype(int)
    ].sum(axis=1)
    return Blocks(n_main, n_tested, excess, -arrangements, treated.approximate, treated.treatment.is_nominal)


@evaluates(Additive)
@inner_kernel
def _test(state: Additive, x: int, y: int, given: np.ndarray, floor: float) -> Outcome:
    family = state.family[x] & state.family[y]
    for z in given:
        family &= state.family[z]
    if family == _STRAIGHT:
        return test_correlation(state.straight, x, y, given, floor)
    if family == _NOMINAL:
        return call_at(state.count_at, UNTESTABLE, (state.nominal, x, y, given, floor))
    return call_at(state.regress_at, UNTESTABLE, (state.other, x, y, given))
