"""Set degenerate columns aside, and put the rest in canonical order."""

from typing import NamedTuple

import numpy as np

from ..errors import listing, warn
from .association import association, canonical_order, preference
from .copies import find_copies
from .limits import FEWEST_SHARED_ROWS
from .relations import Determinism, find_relations
from .table import Table


class Screened(NamedTuple):
    """All positions here are the caller's, except in `table` and `determinism`."""

    table: Table  # the columns to search
    searched: np.ndarray  # their positions
    constant: np.ndarray  # or nearly empty
    copies: dict[int, int]  # each copy, and the column that stands for it
    relations: list[np.ndarray]
    determinism: Determinism


def screen(table: Table, by_rank: bool = False) -> Screened:
    """With `by_rank`, the table to search holds ranks, and nothing in it depends on the margins."""
    testable = (table.low < table.high) & (
        table.n_rows - table.missing >= min(FEWEST_SHARED_ROWS, table.n_rows)
    )
    varying, constant = np.flatnonzero(testable), np.flatnonzero(~testable)
    raw = table.select(varying)
    if len(varying) == 0:
        return unscreened(raw)._replace(constant=constant)
    basis = raw.ranked() if by_rank and raw.source is not None else raw
    associations = association(basis)
    order = canonical_order(basis, associations)
    copies = find_copies(basis, associations, order)
    if copies:
        # Order the rest afresh, so that adding a copy changes nothing else.
        kept = np.setdiff1d(order, list(copies))
        order = kept[canonical_order(basis.select(kept), associations[np.ix_(kept, kept)])]
    searched = basis.select(order)
    relations, determinism = find_relations(searched if basis is raw else raw.select(order))
    return Screened(
        table=searched,
        searched=varying[order],
        constant=constant,
        copies={int(varying[copy]): int(varying[copies[copy]]) for copy in sorted(copies)},
        relations=[np.sort(varying[order[members]]) for members in relations],
        determinism=determinism,
    )


def unscreened(table: Table) -> Screened:
    """Every column is searched, in the order of the names."""
    order = np.array(sorted(range(len(table)), key=lambda column: preference(table, column)), dtype=np.int64)
    return Screened(
        table.select(order), order, order[:0], {}, [], Determinism(np.ones((1, 1)), np.zeros(len(table)))
    )


def warn_of_degenerate(table: Table, screened: Screened) -> None:
    names = table.names
    if len(screened.constant):
        warn(
            f"Constant or nearly empty, so not searched: {listing(names[j] for j in screened.constant)}. "
            "Drop such columns to silence this."
        )
    if screened.copies:
        pairs = [f"{names[copy]!r} copies {names[kept]!r}" for copy, kept in screened.copies.items()]
        rest = f", and {len(pairs) - 12} more" if len(pairs) > 12 else ""
        warn(
            f"Some columns repeat others: {', '.join(pairs[:12])}{rest}. A copy is not searched, and is "
            "joined only to its original. Drop one of each pair to choose which is searched."
        )
    if screened.relations:
        groups = "; ".join(listing(names[j] for j in members) for members in screened.relations[:12])
        warn(
            f"An exact linear relation holds among {groups}. No pair is separated by a set that determines "
            "one of the two, so extra edges may remain. Drop the total, or one of its parts."
        )
