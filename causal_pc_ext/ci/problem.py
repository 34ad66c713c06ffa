"""A checked table together with its test: everything that a search needs."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError, without_warnings
from ..screening.nodes import NodeMap
from ..screening.relations import Determinism, determines
from ..screening.rows import check_rows_are_independent
from ..screening.screen import screen, unscreened, warn_of_degenerate
from ..table.intake import read_table
from ..table.limits import MOST_VARIABLES
from ..table.matrix import Correlation
from ..table.table import Table
from ..table.types import Types
from .additive.test import AdditiveTest
from .auto import choose_test
from .base import UNTESTABLE, IndependenceTest, Outcome
from .catalog import CATALOG
from .correlation.test import CorrelationTest
from .family import Family, Setup
from .treatment import Treatment


@dataclass(frozen=True)
class Problem:
    table: Table  # with the columns that were set aside, in the caller's order
    nodes: NodeMap
    relations: list[np.ndarray]
    determinism: Determinism
    family: Family
    reason: str | None  # why "auto" chose it
    setup: Setup
    options: Mapping[str, Any]
    test: IndependenceTest

    @property
    def searched(self) -> Table:
        return self.setup.table

    @cached_property
    def treatment(self) -> Treatment:
        """How the test reads each of the caller's columns."""
        own = self.test.treatment
        return (
            Treatment.plain(self.table)
            if own is None
            else own.within(self.table, self.nodes.searched_columns)
        )

    def test_of(self, table: Table) -> IndependenceTest:
        """The same test, on other cells of some searched columns."""
        assert self.family.build is not None
        setup = self.setup._replace(table=table.ranked() if self.family.by_rank else table)
        with without_warnings():
            return self.family.build(setup, **self.options)

    def ask(self, x: int, y: int, given: Iterable[int]) -> Outcome:
        """Test by the caller's positions, for a search that knows nothing of the columns set aside."""
        columns = [x, y, *set(given)]
        if len(set(columns)) < len(columns) or not 0 <= min(columns) <= max(columns) < len(self.nodes):
            raise ValueError(
                f"Cannot test {x} and {y} given {sorted(columns[2:])}: these must be distinct columns."
            )
        x, y, *others = self.nodes.node_of[columns].tolist()
        x, y = sorted(self.nodes.original_of.get(end, end) for end in (x, y))
        # A constant depends on nothing, and a copy on nothing but its original.
        if y >= self.nodes.n_searched or x in others or y in others:
            return Outcome(0.0)
        if x == y:
            return Outcome(-math.inf)
        searched = tuple(sorted([z for z in others if z < self.nodes.n_searched]))
        return UNTESTABLE if determines(self.determinism, x, y, searched) else self.test(x, y, searched)


def prepare(
    whole: Table,
    family: Family,
    options: Mapping[str, Any],
    *,
    columns: np.ndarray | None = None,
    alpha: float | None = None,
    types: Types = None,
    seed: int = 0,
    n_jobs: int | None = 1,
    other_options: Sequence[str] = (),
) -> Problem:
    """Screen all the columns or some, and build the test."""
    columns = np.arange(len(whole)) if columns is None else columns
    table = whole.select(columns)
    # causal-learn's d-separation oracle, for one, is given a constant placeholder.
    is_placeholder = family.may_ignore_data and np.all(table.low == table.high)
    screened = unscreened(table) if is_placeholder else screen(table, family.by_rank)
    nodes, reason, treated = screened.nodes, None, None
    if family.build is None:
        name, reason, treated = choose_test(screened.table)
        family = CATALOG[name]
    if table.groups is not None and not family.takes_groups:
        raise DataError(
            f"The test {family.name!r} takes rows as independent. With groups, use 'gee' or 'glmm'."
        )
    family.check_options(options, other_options)

    assert family.build is not None
    setup = Setup(screened.table, whole, columns[nodes.searched_columns], alpha, seed, n_jobs, types)
    if nodes.n_searched == 0:
        test: IndependenceTest = CorrelationTest(np.empty((0, 0)), table.n_rows)
    else:
        test = AdditiveTest(setup, treated) if treated else family.build(setup, **options)
    warn_of_degenerate(screened)
    return Problem(
        table, nodes, screened.relations, screened.determinism, family, reason, setup, options, test
    )


def read_for(
    data: Any,
    family: Family,
    names: Sequence[Hashable] | None = None,
    types: Types = None,
    groups: Any = None,
    most_columns: int = MOST_VARIABLES,
    keep: bool = False,
) -> Table:
    """Check and type the data, as this family of tests reads them."""
    if isinstance(data, Correlation):
        if types is not None or groups is not None or not family.takes_matrix:
            raise DataError(
                f"A Correlation works with the tests 'pearson' and 'fisherz', and with neither types nor "
                f"groups. Pass the table itself to use {family.name!r} or those options."
            )
        return data.to_table(names)
    table = read_table(data, family.reads, names, types, groups, most_columns, keep)
    if table.groups is None and not family.may_ignore_data:
        check_rows_are_independent(table, data.index if isinstance(data, pd.DataFrame) else None)
    return table
