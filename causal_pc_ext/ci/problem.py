"""A checked table together with its test: everything that a search needs."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ..data.given import Correlation
from ..data.reading import read_table
from ..data.relations import determines
from ..data.rows import check_rows_are_independent
from ..data.screening import Screened, screen, unscreened, warn_of_degenerate
from ..data.table import Table
from ..data.types import Types
from ..errors import DataError, without_warnings
from .additive.test import AdditiveTest
from .additive.treatment import Treatment
from .auto import choose_test
from .base import UNTESTABLE, IndependenceTest, Outcome
from .catalog import ALL_TESTS, Entry, build_test
from .clustered import ClusteredTest
from .correlation import CorrelationTest


@dataclass
class Problem:
    """The search numbers its nodes in canonical order: searched columns, then copies, then constants."""

    table: Table  # all columns, in the caller's order
    screened: Screened
    test: IndependenceTest
    test_name: str
    reason: str | None  # why "auto" chose the test
    scale: str  # on which the test reads numbers, unless its treatment says otherwise
    seed: int
    rebuild: Callable[[Table], IndependenceTest] | None  # None for a test that brings its own data

    @cached_property
    def column_of(self) -> np.ndarray:
        """The caller's position of each node."""
        screened = self.screened
        return np.concatenate((screened.searched, list(screened.copies), screened.constant)).astype(np.int64)

    @cached_property
    def node_of(self) -> np.ndarray:
        return np.argsort(self.column_of)

    @cached_property
    def treatment(self) -> Treatment:
        """How the test reads each of the caller's columns."""
        if isinstance(self.test, AdditiveTest | ClusteredTest):
            return self.test.treatment.within(self.table, self.screened.searched)
        return Treatment.plain(self.table)

    @cached_property
    def _searched_node(self) -> dict[int, int]:
        return {column: node for node, column in enumerate(self.screened.searched.tolist())}

    def test_of(self, table: Table) -> IndependenceTest:
        """The same test, on other cells of some searched columns."""
        assert self.rebuild is not None
        with without_warnings():
            return self.rebuild(table.ranked() if self.scale == "ranks" else table)

    def ask(self, x: int, y: int, given: Iterable[int]) -> Outcome:
        """Test by the caller's positions, for a search that knows nothing of the columns set aside."""
        node, given = self._searched_node, set(given)
        if x == y or x in given or y in given or not all(0 <= z < len(self.table) for z in (x, y, *given)):
            raise ValueError(
                f"Cannot test {x} and {y} given {sorted(given)}: these must be distinct columns."
            )
        if x not in node or y not in node:
            x, y = self.screened.copies.get(x, x), self.screened.copies.get(y, y)
            # A constant depends on nothing, and a copy on nothing but its original.
            if x not in node or y not in node or x in given or y in given:
                return Outcome(0.0)
            if x == y:
                return Outcome(-math.inf)
        x, y = sorted((node[x], node[y]))
        nodes = tuple(sorted([node[z] for z in given if z in node]))
        if determines(self.screened.determinism, x, y, nodes):
            return UNTESTABLE
        return self.test(x, y, nodes)


def prepare(
    data: Any,
    test_name: str,
    entry: Entry | None,
    options: Mapping[str, Any],
    *,
    alpha: float | None = None,
    names: Sequence[Hashable] | None = None,
    types: Types = None,
    groups: Any = None,
    seed: int = 0,
    other_options: Sequence[str] = (),
) -> Problem:
    """Read and screen the data, and build the test. With no `entry`, choose it from the data."""
    if isinstance(data, Correlation):
        if types is not None or groups is not None or not (entry is None or entry.takes_matrix):
            raise DataError(
                f"A Correlation works with the tests 'pearson' and 'fisherz', and with neither types nor "
                f"groups. Pass the table itself to use {test_name!r} or those options."
            )
        table = data.to_table(names)
    else:
        table = read_table(data, entry.reads if entry else "types", names, types, groups)

    if table.source is not None and table.groups is None and not (entry and entry.may_ignore_data):
        check_rows_are_independent(table, data.index if isinstance(data, pd.DataFrame) else None)
    if entry is not None and entry.may_ignore_data and np.all(table.low == table.high):
        screened = unscreened(table)  # a placeholder, as causal-learn's d-separation oracle is given
    else:
        screened = screen(table, by_rank=entry is not None and entry.by_rank)
    reason = treated = None
    if entry is None:
        test_name, reason, treated = choose_test(screened.table)
        entry = ALL_TESTS[test_name]
    if table.groups is not None and not entry.takes_groups:
        raise DataError(
            f"The test {test_name!r} takes rows as independent. With groups, use 'gee' or 'glmm'."
        )
    run: dict[str, Any] = {"alpha": alpha, "seed": seed, "whole": table, "searched": screened.searched}
    run |= {"other_options": other_options, "treated": treated}
    if len(screened.table) == 0:
        entry, options = Entry(lambda table: CorrelationTest(np.empty((0, 0)), table.n_rows)), {}
    test = build_test(test_name, entry, screened.table, options, run)
    warn_of_degenerate(table, screened)
    is_fixed = entry.may_ignore_data or len(screened.table) == 0
    rebuild = (
        None
        if is_fixed
        else partial(build_test, test_name, entry, options=options, run=run | {"treated": None})
    )
    return Problem(
        table, screened, test, test_name, reason, "ranks" if entry.by_rank else "values", seed, rebuild
    )
