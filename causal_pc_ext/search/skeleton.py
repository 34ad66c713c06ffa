"""The undirected graph, with what the tests said of each pair."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..graph.pdag import Pdag, true_pairs, undirected_pdag
from ..knowledge.constraints import Constraints
from ..screening.nodes import NodeMap
from .levels import NOT_SEPARATED, Findings
from .plan import Plan

Pair = tuple[int, int]  # of nodes, the lower first
# In place of a row: the pair is marginally independent, or the plan passes over it.
INDEPENDENT, UNASKED = -1, -2
_NO_CHANCE = math.log(1e-5)


class Alibi(NamedTuple):
    """How a restored edge was lost."""

    effect: int
    member: int  # of the group
    given: np.ndarray  # the set that separated the two
    stand_ins: np.ndarray  # those of the set that are in the group too


class Retest(NamedTuple):
    """How a pair was separated, although the test itself finds it dependent."""

    log_p: float
    of_gaps: bool  # on completed tables; otherwise, by the test's second opinion


class Repairs(NamedTuple):
    restored: dict[Pair, Alibi]
    retested: dict[Pair, Retest]

    @property
    def gap_pairs(self) -> list[Pair]:
        return [pair for pair, retest in self.retested.items() if retest.of_gaps]

    @property
    def misfit_pairs(self) -> list[Pair]:
        return [pair for pair, retest in self.retested.items() if not retest.of_gaps]


@dataclass(frozen=True)
class Skeleton:
    """One row per pair of searched nodes that was tested, but for most of the marginally independent ones."""

    pairs: np.ndarray  # (m, 2) with x < y; the most strongly associated come first
    row_of: np.ndarray  # [x, y], both ways
    present: np.ndarray  # whether the pair is an edge
    log_p: np.ndarray  # its largest, or -inf if no test could be computed
    set_size: np.ndarray  # of its separating set, or NOT_SEPARATED
    best_size: np.ndarray  # of the set with its largest p
    sets: np.ndarray  # (m, at least the largest size)
    untested: np.ndarray  # its number of tests that could not be computed
    no_evidence: np.ndarray  # not even the marginal one could
    abridged: np.ndarray  # it stayed unseparated, and had too many conditioning sets to try them all
    marginal_log_p: np.ndarray
    repairs: Repairs = field(default_factory=lambda: Repairs({}, {}))
    links: np.ndarray = field(
        default_factory=lambda: np.empty((0, 2), dtype=np.int64)
    )  # edges of nodes set aside

    @property
    def n_nodes(self) -> int:
        return len(self.row_of)

    @property
    def edges(self) -> np.ndarray:
        """Among the searched nodes."""
        return self.pairs.compress(self.present, axis=0)

    @property
    def clear_edges(self) -> np.ndarray:
        """Those that are too strong to be there by chance."""
        return self.pairs.compress(self.present & (self.marginal_log_p < _NO_CHANCE), axis=0)

    @cached_property
    def graph(self) -> Pdag:
        """Of those edges, not to be oriented in place."""
        return undirected_pdag(self.n_nodes, self.edges)

    @property
    def all_edges(self) -> np.ndarray:
        return np.concatenate((self.edges, self.links))

    def separating_set(self, x: int, y: int) -> list[int] | None:
        row = self.row_of[x, y]
        if row < 0:
            return [] if row == INDEPENDENT else None
        return None if self.set_size[row] == NOT_SEPARATED else self.sets[row, : self.set_size[row]].tolist()

    def separates(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Which of these pairs have a separating set."""
        rows = self.row_of[x, y]
        return np.append(self.set_size != NOT_SEPARATED, [False, True])[rows]  # for UNASKED and INDEPENDENT

    def are_independent(self, x: Any, y: Any) -> Any:
        """Which of these pairs the empty set separates."""
        return self._is_independent[self.row_of[x, y]]

    @cached_property
    def _is_independent(self) -> np.ndarray:
        return np.append(self.set_size == 0, [False, True])  # for UNASKED and INDEPENDENT

    def with_verdicts(
        self, verdicts: Mapping[Pair, tuple[Sequence[int] | None, float]], repairs: Repairs
    ) -> Skeleton:
        """With another separating set, or None for an edge, and another log p for some pairs that have rows."""
        if not verdicts:
            return self
        sets = _widened(self.sets, max(len(given or ()) for given, _ in verdicts.values()))
        present, log_p, set_size = self.present.copy(), self.log_p.copy(), self.set_size.copy()
        for pair, (given, value) in verdicts.items():
            row = self.row_of[pair]
            present[row], log_p[row] = given is None, value
            set_size[row] = NOT_SEPARATED if given is None else len(given)
            sets[row, : len(given or ())] = given or ()
        abridged = self.abridged & present
        return replace(
            self,
            present=present,
            log_p=log_p,
            set_size=set_size,
            sets=sets,
            abridged=abridged,
            repairs=repairs,
        )

    def with_non_edges(self, pairs: np.ndarray, found: Findings) -> Skeleton:
        """With further rows, for pairs that are no edges whatever was found."""
        row_of, no = self.row_of.copy(), np.zeros(len(pairs), dtype=bool)
        row_of[pairs, pairs[:, ::-1]] = len(self.pairs) + np.arange(len(pairs))[:, None]
        return replace(
            self,
            pairs=np.concatenate((self.pairs, pairs)),
            row_of=row_of,
            present=np.append(self.present, no),
            log_p=np.append(self.log_p, found.log_p),
            set_size=np.append(self.set_size, found.set_size),
            best_size=np.append(self.best_size, found.best_size),
            sets=np.concatenate(
                (_widened(self.sets, found.sets.shape[1]), _widened(found.sets, self.sets.shape[1]))
            ),
            untested=np.append(self.untested, found.untested),
            no_evidence=np.append(self.no_evidence, no),
            abridged=np.append(self.abridged, no),
            marginal_log_p=np.append(self.marginal_log_p, np.zeros(len(pairs))),
        )


def _widened(sets: np.ndarray, least: int) -> np.ndarray:
    return sets.copy() if sets.shape[1] >= least else np.pad(sets, ((0, 0), (0, least - sets.shape[1])))


def rows_by_pair(pairs: np.ndarray, plan: Plan) -> np.ndarray:
    rows = np.full((plan.n_nodes, plan.n_nodes), INDEPENDENT, dtype=np.int32)
    if (passed_over := plan.passed_over()) is not None:
        rows[passed_over] = UNASKED
    x, y = pairs.T
    rows[x, y] = rows[y, x] = np.arange(len(x))
    return rows


def rejoin_set_aside(skeleton: Skeleton, nodes: NodeMap, constraints: Constraints | None) -> Skeleton:
    """A copy is joined to its original, and beyond that the nodes set aside have only required edges."""
    links = np.array([list(nodes.original_of.values()), list(nodes.original_of)], dtype=np.int64).T
    if constraints is not None:
        demanded = true_pairs(constraints.required | constraints.required.T)
        both = links[constraints.allow(links)], demanded[demanded[:, 1] >= nodes.n_searched]
        links = np.unique(np.concatenate(both), axis=0)
    return replace(skeleton, links=links)
