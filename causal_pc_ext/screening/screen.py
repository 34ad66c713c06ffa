"""Set degenerate columns aside, and put the rest in canonical order."""

from typing import NamedTuple

import numpy as np

from ..errors import listing, warn
from ..table.limits import FEWEST_SHARED_ROWS
from ..table.table import Table
from .association import association, canonical_order, preference
from .copies import find_copies
from .nodes import NodeMap
from .relations import Determinism, find_relations


class Screened(NamedTuple):
    nodes: NodeMap
    table: Table  # the columns to search
    relations: list[np.ndarray]  # the nodes of each
    determinism: Determinism


def screen(table: Table, by_rank: bool = False) -> Screened:
    """With `by_rank`, the table to search holds ranks, and nothing in it depends on the margins."""
    testable = (table.low < table.high) & (
        table.n_rows - table.missing >= min(FEWEST_SHARED_ROWS, table.n_rows)
    )
    varying, constant = np.flatnonzero(testable), np.flatnonzero(~testable)
    raw = table.select(varying)
    if len(varying) == 0:
        return unscreened(raw)._replace(nodes=NodeMap(table.names, constant, 0, {}))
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
    column_of = np.concatenate((varying[order], varying[sorted(copies)], constant))
    originals = [order.tolist().index(copies[copy]) for copy in sorted(copies)]
    nodes = NodeMap(table.names, column_of, len(order), dict(enumerate(originals, start=len(order))))
    return Screened(nodes, searched, relations, determinism)


def unscreened(table: Table) -> Screened:
    """Every column is searched, in the order of the names."""
    order = np.array(sorted(range(len(table)), key=lambda column: preference(table, column)), dtype=np.int64)
    no_relations = Determinism(np.ones((1, 1)), np.zeros(len(table)))
    return Screened(NodeMap(table.names, order, len(order), {}), table.select(order), [], no_relations)


def warn_of_degenerate(screened: Screened) -> None:
    nodes = screened.nodes
    if nodes.constants:
        warn(
            f"Constant or nearly empty, so not searched: {listing(nodes.named(nodes.constants))}. "
            "Drop such columns to silence this."
        )
    if nodes.original_of:
        pairs = [
            f"{nodes.names[copy]!r} copies {nodes.names[kept]!r}" for copy, kept in nodes.original_of.items()
        ]
        rest = f", and {len(pairs) - 12} more" if len(pairs) > 12 else ""
        warn(
            f"Some columns repeat others: {', '.join(pairs[:12])}{rest}. A copy is not searched, and is "
            "joined only to its original. Drop one of each pair to choose which is searched."
        )
    if screened.relations:
        groups = "; ".join(listing(nodes.named(members)) for members in screened.relations[:12])
        warn(
            f"An exact linear relation holds among {groups}. No pair is separated by a set that determines "
            "one of the two, so extra edges may remain. Drop the total, or one of its parts."
        )
