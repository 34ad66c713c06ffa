"""The result of `discover` with a target."""

import math
from collections.abc import Hashable
from functools import cached_property

import numpy as np
import pandas as pd

from ..errors import DataError, unknown
from ..graph.marks import MarkedGraph
from ..questions.strength import Strength
from ..screening.nodes import NodeMap
from ..table.table import Table
from .answers import AnsweringGraph
from .discovery import Discovery
from .explanation import Explanation
from .learned import EDGES_SHOWN, Lines


class Neighbourhood(AnsweringGraph):
    """The edges at some variables. It says nothing of any other pair, not even of two neighbours.

    Attributes
    ----------
    targets : list
    names : list
        The targets and their neighbours, in the caller's order.
    test, test_reason, alpha, n_tests, seconds
        As in `Discovery`.
    """

    def __init__(
        self,
        region: Discovery,
        targets: np.ndarray,
        table: Table,
        columns: np.ndarray,
        n_tests: int,
        seconds: float,
    ) -> None:
        """`region` is the last search, among some `columns` of the table. The targets are nodes of it."""
        _, edges, ends = region._graph
        at_target = np.isin(edges, targets).any(axis=1)
        self._region, self._table, self._inner = region, table, np.union1d(targets, edges[at_target])
        self._columns = columns[region._nodes.column_of[self._inner]]  # of the table, by node
        nodes = NodeMap.of_part(table.names, self._columns)
        graph = MarkedGraph(len(nodes), self._inner.searchsorted(edges[at_target]), ends[at_target])
        super().__init__(nodes, Lines(graph), region._record.knowledge, region._nodes.named(targets))
        self.test, self.test_reason, self.alpha = region.test, region.test_reason, region.alpha
        self._record, self.n_tests, self.seconds = region._record, n_tests, seconds

    @property
    def edges(self) -> pd.DataFrame:
        """One row per edge at a target, as in `Discovery.edges`."""
        return self._region._edges_of([(int(self._inner[x]), int(self._inner[y])) for x, y in self._pairs])

    @property
    def confidence(self) -> pd.DataFrame:
        """Scores need the p-values of all pairs, so these are NaN. `bootstrap` gives frequencies."""
        return self._square(np.full((len(self.names),) * 2, np.nan))

    @property
    def types(self) -> dict[Hashable, str]:
        """The type that each of `names` was read as."""
        return {name: kind for name, kind in self._region.types.items() if name in self.names}

    @property
    def treatment(self) -> pd.DataFrame:
        """How the test read each of `names`, as in `Discovery.treatment`."""
        table = self._region.treatment
        return table[[name in self.names for name in table.index]]

    @property
    def conflicts(self) -> pd.DataFrame:
        """Those of `Discovery.conflicts` that involve a target."""
        table = self._region.conflicts
        at_target = [not set(names).isdisjoint(self.targets) for names in table.variables]
        return table.loc[at_target].reset_index(drop=True)

    def explain(self, a: Hashable, b: Hashable) -> Explanation:
        """Why there is, or is not, an edge between a target and any other column."""
        for name in (a, b):
            if name not in self._table.names:
                raise DataError(unknown("variable", name, self._table.names))
        if a not in self.targets and b not in self.targets:
            raise DataError(
                f"Neither {a!r} nor {b!r} is a target, so their edge was not learned. Add one to target."
            )
        if a in self._region.names and b in self._region.names:
            return self._region.explain(a, b)
        reason = "Set aside early: it is independent of the target, with nothing given or given some of its neighbours"
        return Explanation(a, b, None, None, math.nan, self._table.n_rows, (reason,))

    def summary(self, most_edges: int = EDGES_SHOWN) -> str:
        return "\n".join(
            [
                f"Neighbourhood: {self._headline()}, in a table of {len(self._table):,} variables and "
                f"{self._table.n_rows:,} rows",
                self._region._test_line(),
                *self._edge_lines(most_edges),
                *[f"Conflicts (see .conflicts): {len(self.conflicts):,}"] * bool(len(self.conflicts)),
            ]
        )

    @cached_property
    def _untestable(self) -> np.ndarray:
        return self._region._untestable[np.ix_(self._inner, self._inner)]

    @cached_property
    def _confounded(self) -> np.ndarray:
        return self._region._confounded[np.ix_(self._inner, self._inner)]

    def _strength(self, x: int, y: int) -> Strength:
        return self._region._strength(self._inner[x], self._inner[y])
