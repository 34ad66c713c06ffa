"""The graph against which `compare` scores a method."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..graph.extension import cpdag_of
from ..graph.marks import TAIL, marks_of
from ..graph.pag import pag_of_dag
from ..graph.pdag import is_dag
from ..knowledge.constraints import Constraints
from ..results.any_graph import read_marks
from .simulation import Simulation


class Truth(NamedTuple):
    given: np.ndarray  # the marks among the table's columns, and then any hidden variables
    n_observed: int
    known: Constraints | None

    @classmethod
    def of(cls, graph: Any, names: Sequence[Hashable], known: Constraints | None, hidden: bool) -> Truth:
        if isinstance(graph, Simulation):
            graph, hidden = graph.dag, hidden or bool(graph.hidden)
        read, shown = read_marks(graph), set(map(str, names))
        others = [name for name in read.names or () if hidden and str(name) not in shown]
        return cls(read.among([*names, *others]), len(names), known)

    def marks(self, as_pag: bool) -> np.ndarray:
        """The most that the data and the knowledge can tell of a DAG. Any other graph is taken as it is."""
        dag = self.given == TAIL
        if not is_dag(dag) or not np.array_equal(self.given, marks_of(dag)):
            return self.given[: self.n_observed, : self.n_observed]
        if as_pag or self.n_observed < len(dag):
            return pag_of_dag(dag, np.arange(self.n_observed), self.known)
        return marks_of(cpdag_of(dag, self.known and self.known.forbidden))
