"""A collider rule that the user wrote, and the triples that it is asked about."""

import itertools
import math
from collections.abc import Callable, Hashable
from numbers import Real
from typing import Any

import numpy as np

from ..screening.nodes import NodeMap, one_or_several
from ..screening.relations import determines
from ..search.plan import Plan
from ..search.runner import Runner
from ..search.skeleton import Skeleton
from ..seeding import seeded
from .rules import Rule, candidate_depths

_WEAKEST, _STRONGEST = 1e-30, 1e30  # evidence must keep its sign, and stay finite, in single precision


class Triple:
    """An unshielded triple x – middle – y, as a collider rule sees it. Everything is by name.

    Ends and sets come in an order that does not depend on the columns', so neither does a rule's answer.

    Attributes
    ----------
    ends : tuple
        The two variables that are not adjacent.
    middle : name
    separating_set : tuple
        The set that removed the edge between the ends.

    Examples
    --------
    >>> def by_recorded_set(triple):
    ...     return -1.0 if triple.middle in triple.separating_set else 1.0
    >>> data = cpx.simulate(4, 1000, 2, random_state=1).data
    >>> cpx.discover(data, colliders=by_recorded_set).explain("X2", "X1").edge
    '->'
    """

    def __init__(
        self, x: int, y: int, middle: int, skeleton: Skeleton, plan: Plan, runner: Runner, nodes: NodeMap
    ) -> None:
        self._pair, self._recorded = (x, y), tuple(sorted(skeleton.separating_set(x, y) or ()))
        self._skeleton, self._plan, self._runner, self._nodes = skeleton, plan, runner, nodes
        self.ends, self.middle = self._named(self._pair), nodes.name(middle)
        self.separating_set = self._named(self._recorded)

    def candidate_sets(self) -> list[tuple[Hashable, ...]]:
        """The subsets of either end's neighbours, the smallest first, and of at most `max_k` members.

        Where they would be over 16,384, the larger sizes are left out. Then, and with `hidden=True`, the separating
        set is added.
        """
        [depth], [is_cut_short] = candidate_depths(np.array([self._pair]), self._skeleton, self._plan)
        pools = [np.flatnonzero(self._skeleton.graph.arcs[end]).tolist() for end in self._pair]
        sets = [
            given
            for size in range(depth + 1)
            for pool in pools
            for given in itertools.combinations(pool, size)
        ]
        return list(map(self._named, dict.fromkeys([*sets, self._recorded] if is_cut_short else sets)))

    def p_value(self, given: Any = None) -> float:
        """The p-value of the ends' independence given one name or several, or 0 if it cannot be computed."""
        nodes = map(self._nodes.node, [] if given is None else one_or_several(given, self._nodes.names))
        members = {self._nodes.original_of.get(node, node) for node in nodes}
        if not members.isdisjoint(self._pair):
            raise ValueError(f"Cannot test {self.ends[0]!r} and {self.ends[1]!r} given one of themselves.")
        searched = tuple(sorted([node for node in members if node < self._nodes.n_searched]))
        if searched == self._recorded and self._pair in self._skeleton.repairs.retested:
            return math.exp(self._skeleton.repairs.retested[self._pair].log_p)
        if determines(self._plan.determinism, *self._pair, searched):
            return 0.0
        return math.exp(self._runner.ask((*self._pair, searched)).log_p)

    def __repr__(self) -> str:
        return f"Triple({self.ends[0]} – {self.middle} – {self.ends[1]})"

    def _named(self, nodes: tuple[int, ...]) -> tuple[Hashable, ...]:
        return tuple(map(self._nodes.names.__getitem__, nodes))


def custom_rule(function: Callable[[Triple], float], nodes: NodeMap, seed: int) -> Rule:
    def weigh(triples: np.ndarray, skeleton: Skeleton, plan: Plan, runner: Runner) -> np.ndarray:
        asked = (Triple(x, y, middle, skeleton, plan, runner, nodes) for x, y, middle in triples.tolist())
        with seeded(seed):
            evidence = np.array([_as_evidence(function(triple), triple) for triple in asked])
        return np.sign(evidence) * np.clip(np.abs(evidence), _WEAKEST, _STRONGEST)

    return Rule("custom", weigh)


def _as_evidence(answer: Any, triple: Triple) -> float:
    if isinstance(answer, bool | np.bool_):
        return 1.0 if answer else -1.0  # False is a verdict, and 0 is none
    if not isinstance(answer, Real):
        raise TypeError(
            f"The collider rule returned {answer!r} for {triple}. It must return a number: positive for a "
            "collider, negative against one, and 0 if it cannot tell."
        )
    return 0.0 if math.isnan(answer) else float(answer)
