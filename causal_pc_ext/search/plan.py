"""What steers and limits one search."""

from collections.abc import Sized
from typing import NamedTuple

import numpy as np

from ..ci.problem import Problem
from ..knowledge.constraints import Constraints
from ..screening.relations import Determinism

METHODS = ("ordered", "exhaustive", "stable")


class Plan(NamedTuple):
    method: str
    alpha: float
    max_k: int | None
    seed: int
    determinism: Determinism
    constraints: Constraints | None  # among all nodes, of which the searched ones come first
    no_parent: np.ndarray | None  # [v, w]: w cannot be v's parent, so v's pairs need no conditioning on it
    hidden: bool  # whether variables may have hidden common causes
    focus: np.ndarray | None = None  # among all nodes: if given, a pair with neither end in it is passed over

    @property
    def n_nodes(self) -> int:
        """Those that are searched."""
        return len(self.determinism.tolerance)

    @property
    def is_published(self) -> bool:
        """Whether the search takes no shortcuts, and makes no repairs."""
        return self.method != "ordered"

    def passed_over(self) -> np.ndarray | None:
        """The pairs of searched nodes that are no edge without a test, if there are any."""
        banned = None if self.constraints is None else self.constraints.banned(self.n_nodes)
        if self.focus is None:
            return banned
        outside = ~self.focus[: self.n_nodes]
        return outside & outside[:, None] | (False if banned is None else banned)

    def allows(self, given: Sized) -> bool:
        return self.max_k is None or len(given) <= self.max_k

    def select(self, nodes: np.ndarray) -> Plan:
        return self._replace(
            focus=None if self.focus is None else self.focus[nodes],
            determinism=self.determinism.select(nodes),
            constraints=self.constraints and self.constraints.select(nodes),
            no_parent=None if self.no_parent is None else self.no_parent[np.ix_(nodes, nodes)],
        )

    def ruling_out(self, no_parent: np.ndarray) -> Plan:
        return self._replace(no_parent=no_parent if self.no_parent is None else no_parent | self.no_parent)


def make_plan(
    problem: Problem,
    constraints: Constraints | None,
    method: str,
    alpha: float,
    max_k: int | None,
    hidden: bool,
) -> Plan:
    plan = Plan(method, alpha, max_k, problem.setup.seed, problem.determinism, constraints, None, hidden)
    table = problem.searched
    if constraints is not None:
        plan = plan.ruling_out(constraints.forbidden.T[: len(table), : len(table)])
    if table.groups is not None and not plan.is_published:
        # Given a mean over the cluster's rows, two variables of whole clusters can look independent.
        varies = table.varies_within_groups()
        plan = plan.ruling_out(np.outer(~varies, varies))
    return plan
