"""What the analyst knows in advance, by the variables' names."""

import itertools
import os
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from ..errors import DataError, listing, unknown
from .constraints import Constraints
from .tetrad import Arrow, read_tetrad


class Knowledge:
    """Background knowledge. Where it and the data disagree, it wins, and the result says so.

    Parameters
    ----------
    tiers : list of lists of names
        Earliest first. No arrow points into an earlier tier. A variable in no tier is free.
    required : list of (cause, effect)
        Arrows that are in the graph, whatever the tests say.
    forbidden : list of (cause, effect)
        Arrows that are not. Forbid both directions to rule out the edge.
    """

    def __init__(
        self,
        tiers: Iterable[Iterable[Hashable]] | None = None,
        required: Iterable[Arrow] | None = None,
        forbidden: Iterable[Arrow] | None = None,
    ) -> None:
        self.tiers = [[tier] if isinstance(tier, str) else list(tier) for tier in _as_list(tiers, "tiers")]
        self.required = _arrows(required, "required")
        self.forbidden = _arrows(forbidden, "forbidden")
        # Checking against its own names refuses contradictions now, before any data are read.
        mentioned = itertools.chain(*self.tiers, *self.required, *self.forbidden)
        self.constraints(list(dict.fromkeys(mentioned)))

    def __repr__(self) -> str:
        return f"Knowledge(tiers={self.tiers}, required={self.required}, forbidden={self.forbidden})"

    @classmethod
    def from_tetrad(cls, path: str | os.PathLike[str], names: Iterable[Hashable] = ()) -> "Knowledge":
        """Read a Tetrad knowledge file. `names` are the variables that its wildcards can match."""
        return cls(*read_tetrad(Path(path), [str(name) for name in names]))

    def constraints(self, names: Sequence[Hashable]) -> Constraints:
        """The knowledge as matrices over these variables."""
        positions = {str(name): position for position, name in enumerate(names)}

        def position(name: Hashable) -> int:
            if str(name) not in positions:
                raise DataError(unknown("variable in the knowledge,", name, names))
            return positions[str(name)]

        tier_of = np.full(len(names), np.nan)
        for number, tier in enumerate(self.tiers):
            for name in tier:
                if tier_of[position(name)] < number:
                    raise DataError(f"{name!r} is in two tiers. Keep it in one.")
                tier_of[position(name)] = number
        forbidden = tier_of[:, None] > tier_of
        required = np.zeros_like(forbidden)
        for matrix, arrows in ((forbidden, self.forbidden), (required, self.required)):
            for cause, effect in arrows:
                matrix[position(cause), position(effect)] = True
        for cause, effect in self.required:
            if forbidden[position(cause), position(effect)]:
                raise DataError(
                    f"The knowledge contradicts itself: {cause!r} → {effect!r} is required, but it is "
                    "forbidden or points into an earlier tier. Remove one of the two."
                )
        for cycle in nx.simple_cycles(nx.DiGraph(self.required)):
            raise DataError(f"The required arrows form a cycle through {listing(cycle)}. Remove one of them.")
        return Constraints(required, forbidden | required.T)


def _as_list(items: Any, what: str) -> list[Any]:
    if isinstance(items, str | dict):
        raise DataError(f"{what} takes a list, such as {what}=[('a', 'b'), ('c', 'd')]; got {items!r}.")
    return [] if items is None else list(items)


def _arrows(arrows: Any, what: str) -> list[Arrow]:
    listed = _as_list(arrows, what)
    for arrow in listed:
        if isinstance(arrow, str) or not isinstance(arrow, Sequence | np.ndarray) or len(arrow) != 2:
            raise DataError(f"{what} takes (cause, effect) pairs, as in {what}=[('a', 'b')]; got {arrow!r}.")
    return [(cause, effect) for cause, effect in listed]
