"""The undirected graph, with what the tests said of each pair."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..graph.pdag import true_pairs
from ..knowledge.constraints import Constraints
from ..screening.nodes import NodeMap
from .levels import NOT_SEPARATED

Pair = tuple[int, int]  # of nodes, the lower first


class Alibi(NamedTuple):
    """How a restored edge was lost."""

    effect: int
    member: int  # of the group
    given: np.ndarray  # the set that separated the two
    stand_ins: np.ndarray  # those of the set that are in the group too


class Repairs(NamedTuple):
    restored: dict[Pair, Alibi]
    imputed: dict[Pair, float]  # the pairs that only completed tables separate, with their pooled log p


@dataclass(frozen=True)
class Skeleton:
    """One row per pair of searched nodes that was tested. A pair with no row is marginally independent."""

    pairs: np.ndarray  # (m, 2) with x < y; the most strongly associated come first
    row_of: np.ndarray  # [x, y], both ways, or -1
    present: np.ndarray  # whether the pair is an edge
    log_p: np.ndarray  # its largest, or -inf if no test could be computed
    set_size: np.ndarray  # of its separating set, or NOT_SEPARATED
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
    def all_edges(self) -> np.ndarray:
        return np.concatenate((self.edges, self.links))

    def separating_set(self, x: int, y: int) -> list[int] | None:
        row = self.row_of[x, y]
        if row < 0:
            return []
        return None if self.set_size[row] == NOT_SEPARATED else self.sets[row, : self.set_size[row]].tolist()

    def with_verdicts(
        self, verdicts: Mapping[Pair, tuple[Sequence[int] | None, float]], repairs: Repairs
    ) -> "Skeleton":
        """With another separating set, or None for an edge, and another log p for some pairs that have rows."""
        if not verdicts:
            return self
        room = max(len(given or ()) for given, _ in verdicts.values()) - self.sets.shape[1]
        sets, set_size, log_p = (
            np.pad(self.sets, ((0, 0), (0, max(room, 0)))),
            self.set_size.copy(),
            self.log_p.copy(),
        )
        present = self.present.copy()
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


def rows_by_pair(n_nodes: int, pairs: np.ndarray) -> np.ndarray:
    rows = np.full((n_nodes, n_nodes), -1, dtype=np.int32)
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
