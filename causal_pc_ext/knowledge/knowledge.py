"""What the analyst knows in advance, by the variables' names."""

import itertools
import os
from collections.abc import Collection, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
lazy import networkx as nx

from ..errors import DataError, check_choice, is_slip, listing, unknown, warn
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
    forbid_within : list of int, or True for all
        The tiers, counted from 0, among whose variables there is no edge.

    References
    ----------
    Meek (1995). Causal inference and causal explanation with background knowledge.

    Examples
    --------
    >>> data = cpx.simulate(4, 1000, 2, random_state=1).data
    >>> cpx.discover(data, knowledge=cpx.Knowledge(tiers=[["X3"], ["X2"]])).explain("X3", "X2").edge
    '->'
    """

    def __init__(
        self,
        tiers: Iterable[Iterable[Hashable]] | None = None,
        required: Iterable[Arrow] | None = None,
        forbidden: Iterable[Arrow] | None = None,
        forbid_within: Iterable[int] | bool = False,
    ) -> None:
        self.tiers = [[tier] if isinstance(tier, str) else list(tier) for tier in _as_list(tiers, "tiers")]
        self.required = _arrows(required, "required")
        self.forbidden = _arrows(forbidden, "forbidden")
        every = range(len(self.tiers))
        if isinstance(forbid_within, bool):
            forbid_within = every if forbid_within else ()
        for tier in [forbid_within] if isinstance(forbid_within, int) else forbid_within:
            check_choice("tier in forbid_within,", tier, every)
            self.forbidden += itertools.permutations(self.tiers[tier], 2)
        self._check_consistent()  # now, before any data are read

    def _mentioned(self) -> list[str]:
        return list(dict.fromkeys(map(_text, itertools.chain(*self.tiers, *self.required, *self.forbidden))))

    def __repr__(self) -> str:
        return f"Knowledge(tiers={self.tiers}, required={self.required}, forbidden={self.forbidden})"

    @classmethod
    def from_tetrad(cls, path: str | os.PathLike[str], names: Iterable[Hashable] = ()) -> Knowledge:
        """Read a Tetrad knowledge file. `names` are the variables that its wildcards can match."""
        return cls(*read_tetrad(Path(path), [str(name) for name in names]))

    def about(self, names: Sequence[Hashable], dropped: Collection[Hashable] = ()) -> Known:
        """Checked against all of a table's variables. What it says of others is left out."""
        self._check_consistent()
        mentioned, present = self._mentioned(), list(map(_text, names))
        _check_absent(sorted(set(mentioned) - set(present) - set(map(str, dropped))), mentioned, present)
        column_of, tier_of = {text: column for column, text in enumerate(present)}, self._tier_of()

        def by_column(arrows: list[Arrow]) -> np.ndarray:
            rows = [
                (column_of[a], column_of[b]) for a, b in _as_text(arrows) if a in column_of and b in column_of
            ]
            return np.array(rows, dtype=np.int64).reshape(-1, 2)

        tiers = np.array([tier_of.get(text, np.nan) for text in present], dtype=float)
        return Known(column_of, tiers, by_column(self.required), by_column(self.forbidden))

    def _tier_of(self) -> dict[str, int]:
        tier_of: dict[str, int] = {}
        for number, tier in enumerate(self.tiers):
            for name in tier:
                if tier_of.setdefault(_text(name), number) != number:
                    raise DataError(f"{name!r} is in two tiers. Keep it in one.")
        return tier_of

    def _check_consistent(self) -> None:
        tier_of, forbidden = self._tier_of(), set(_as_text(self.forbidden)) if self.required else set()
        for (cause, effect), arrow in zip(self.required, _as_text(self.required), strict=True):
            if arrow in forbidden or tier_of.get(arrow[0], np.nan) > tier_of.get(arrow[1], np.nan):
                raise DataError(
                    f"The knowledge contradicts itself: {cause!r} → {effect!r} is required, but it is "
                    "forbidden or points into an earlier tier. Remove one of the two."
                )
        for cycle in nx.simple_cycles(nx.DiGraph(self.required)):
            raise DataError(f"The required arrows form a cycle through {listing(cycle)}. Remove one of them.")


class Known(NamedTuple):
    """The knowledge about one table, by column. It is worked out once, for all batches and resamples."""

    column_of: dict[str, int]
    tiers: np.ndarray  # NaN for a column in none
    required: np.ndarray  # (cause, effect) rows
    forbidden: np.ndarray

    def among(self, names: Sequence[Hashable]) -> Constraints:
        """The matrices over some of the columns."""
        columns, position = self._columns(names), np.full(len(self.tiers), -1)
        position[columns] = np.arange(len(columns))
        forbidden = self.tiers[columns, None] > self.tiers[columns]
        required = np.zeros_like(forbidden)
        for matrix, arrows in ((forbidden, position[self.forbidden]), (required, position[self.required])):
            matrix[tuple(arrows[(arrows >= 0).all(axis=1)].T)] = True
        return Constraints(required, forbidden | required.T)

    def tier_numbers(self, names: Sequence[Hashable]) -> np.ndarray:
        return self.tiers[self._columns(names)]

    def required_beside(self, columns: np.ndarray) -> np.ndarray:
        """Both ends of each required arrow that touches one of these."""
        return self.required[np.isin(self.required, columns).any(axis=1)].ravel()

    def _columns(self, names: Sequence[Hashable]) -> np.ndarray:
        return np.array([self.column_of[_text(name)] for name in names], dtype=np.int64)


def _as_text(arrows: list[Arrow]) -> list[tuple[str, str]]:
    return [(_text(cause), _text(effect)) for cause, effect in arrows]


def _text(name: Hashable) -> str:
    """Names are matched by their text. A tuple's own would show whether its numbers are NumPy's."""
    return f"({', '.join(map(_text, name))})" if isinstance(name, tuple) else str(name)


def _check_absent(absent: list[str], mentioned: list[str], present: list[str]) -> None:
    """Refuse the misspelling of a column that goes unmentioned. Other names are those of dropped columns."""
    for name in absent:
        if len(absent) == len(mentioned) or any(is_slip(name, other) for other in {*present} - {*mentioned}):
            raise DataError(unknown("variable in the knowledge,", name, present))
    if absent:
        warn(f"The table has no {listing(absent)}, so what the knowledge says of such columns is left out.")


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
