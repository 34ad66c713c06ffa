"""The record of orientations that were cancelled, forced or ambiguous, and of knowledge that the data dispute."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from ..graph.meek import CLOSES_CYCLE, MAKES_COLLIDER
from ..graph.triples import are_colliders
from ..orient.guards import CYCLIC, OPPOSED, UNFAITHFUL, Orientation
from ..search.levels import NOT_SEPARATED
from ..search.skeleton import UNASKED
from .record import Record

_WHY_CANCELLED = {
    OPPOSED: "it would overwrite an arrow",
    CYCLIC: "it would close a cycle",
}
_WHY_STOPPED = {CLOSES_CYCLE: "it would close a cycle", MAKES_COLLIDER: "it would make a new collider"}


class Conflict(NamedTuple):
    kind: str
    variables: tuple[Hashable, ...]  # along the path; its neighbouring pairs are the edges concerned
    detail: str


def find_conflicts(record: Record, final: Orientation, unrefined: Orientation) -> list[Conflict]:
    return [
        *_with_knowledge(record, unrefined),
        *_of_colliders(record, final),
        *_of_rules(record, final),
        *_ambiguous(record, final),
    ]


def _of_colliders(record: Record, orientation: Orientation) -> Iterator[Conflict]:
    is_collider = are_colliders(orientation.graph.arcs, orientation.triples)
    wanted = orientation.evidence > 0
    for triple in np.flatnonzero((is_collider != wanted) | (orientation.rule_0 == UNFAITHFUL)):
        x, y, z = map(record.nodes.name, nodes := orientation.triples[triple])
        if record.is_searched(*nodes[:2]) and record.row(*nodes[:2]) == UNASKED:
            continue  # the knowledge decides it, and no test disagreed
        shown, status = f"{x} → {z} ← {y}", orientation.rule_0[triple]
        if is_collider[triple]:
            against = (
                "against the tests" if orientation.evidence[triple] < 0 else "with no evidence either way"
            )
            yield Conflict("forced collider", (x, z, y), f"{shown} is forced by other arrows, {against}")
        elif status == UNFAITHFUL:
            yield Conflict(
                "unfaithful collider", (x, z, y), f"{shown} arose against the tests: both arrows went"
            )
        else:
            why = _WHY_CANCELLED.get(status, "its arrows imply colliders that the tests speak against")
            yield Conflict("cancelled collider", (x, z, y), f"{shown} was cancelled: {why}")


def _ambiguous(record: Record, orientation: Orientation) -> Iterator[Conflict]:
    for triple in orientation.triples[orientation.ambiguous]:
        x, y, z = map(record.nodes.name, triple)
        yield Conflict(
            "ambiguous triple",
            (x, z, y),
            f"{x} – {z} – {y} is ambiguous: the tests leave it open whether it is a collider",
        )


def _of_rules(record: Record, orientation: Orientation) -> Iterator[Conflict]:
    for edge, end in np.argwhere(orientation.guarded < 0):
        a, b = map(record.nodes.name, orientation.graph.edges[edge, [end, 1 - end]])
        why = _WHY_STOPPED[orientation.guarded[edge, end]]
        yield Conflict("cancelled rule", (a, b), f"A Meek rule's {a} → {b} was cancelled: {why}")


def _with_knowledge(record: Record, orientation: Orientation) -> Iterator[Conflict]:
    if record.plan.constraints is None:
        return
    skeleton, arcs = record.skeleton, orientation.graph.arcs
    separated = skeleton.set_size != NOT_SEPARATED
    for kind, disputed, text in (
        ("required edge", skeleton.present & separated, "is required, though a test separates the two"),
        ("forbidden edge", ~skeleton.present & ~separated, "is forbidden, though no test separates the two"),
    ):
        for pair in skeleton.pairs[disputed]:
            a, b = map(record.nodes.name, pair)
            yield Conflict(kind, (a, b), f"The edge between {a} and {b} {text}")
    for pair in skeleton.all_edges[~(arcs | arcs.T)[tuple(skeleton.all_edges.T)]]:
        a, b = map(record.nodes.name, pair)
        detail = f"The edge between {a} and {b} was dropped: one direction is forbidden, and the other closes a cycle"
        yield Conflict("dropped edge", (a, b), detail)
