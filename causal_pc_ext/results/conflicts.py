"""The record of orientations that were cancelled, forced or ambiguous, and of knowledge that the data dispute."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..graph.marks import ARROW, NO_EDGE
from ..graph.meek import CLOSES_CYCLE, MAKES_COLLIDER
from ..graph.triples import look_up
from ..hidden.core import AnyOrientation
from ..hidden.phase import no_evidence, pag_of_edges
from ..orient.guards import CYCLIC, OPPOSED, UNFAITHFUL, Orientation
from ..orient.phase import orient_edges
from ..orient.rules import clear_evidence, ends_in_cpdag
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
    evidence: float = 0.0  # how much was overruled
    with_knowledge: bool = False


def find_conflicts(record: Record, final: AnyOrientation, unrefined: AnyOrientation) -> list[Conflict]:
    """Those with the knowledge come first, and then the strongest."""
    found = list(_of_orientation(record, final))
    if record.plan.constraints is not None:
        anyway = (
            {each[:2] for each in _of_orientation(record, _without_knowledge(record, final))} if found else ()
        )
        found = [each._replace(with_knowledge=each[:2] not in anyway) for each in found]
        found += _of_edges(record, unrefined)
    return sorted(
        [*found, *_ambiguous(record, final)], key=lambda each: (not each.with_knowledge, -each.evidence)
    )


def _without_knowledge(record: Record, orientation: AnyOrientation) -> AnyOrientation:
    """From the same evidence, and the edges that the tests kept."""
    edges, weigh = orientation.marked.edges, partial(look_up, triples=orientation.triples)
    edges = edges[[not record.is_only_required(x, y) for x, y in edges.tolist()]]
    if isinstance(orientation, Orientation):
        return orient_edges(
            edges, partial(weigh, values=orientation.evidence), record.nodes, None, ends_in_cpdag(record.rule)
        )
    standing = partial(weigh, values=np.where(orientation.refuted, np.nan, orientation.evidence))
    free = pag_of_edges(
        edges, standing, no_evidence, clear_evidence(record.rule, record.plan.alpha), record.nodes, None
    )
    return replace(free, evidence=np.nan_to_num(weigh(free.triples, values=orientation.evidence)))


def _of_orientation(record: Record, orientation: AnyOrientation) -> Iterator[Conflict]:
    yield from _of_colliders(record, orientation)
    if isinstance(orientation, Orientation):
        yield from _of_rules(record, orientation)


def _of_colliders(record: Record, orientation: AnyOrientation) -> Iterator[Conflict]:
    triples, evidence = orientation.triples, orientation.evidence
    is_collider = (orientation.marked.marks()[triples[:, 2:], triples[:, :2]] == ARROW).all(axis=1)
    is_unfaithful = isinstance(orientation, Orientation) and orientation.rule_0 == UNFAITHFUL
    for triple in np.flatnonzero((is_collider != (evidence > 0)) | is_unfaithful).tolist():
        x, y, z = map(record.nodes.name, nodes := triples[triple])
        if record.is_searched(*nodes[:2]) and record.row(*nodes[:2]) == UNASKED:
            continue  # the knowledge decides it, and no test disagreed
        if is_collider[triple]:
            against = "against the tests" if evidence[triple] < 0 else "with no evidence either way"
            kind, fate = "forced collider", f"is forced by other arrows, {against}"
        elif isinstance(orientation, Orientation) and orientation.rule_0[triple] == UNFAITHFUL:
            kind, fate = "unfaithful collider", "arose against the tests: both arrows went"
        else:
            kind, fate = "cancelled collider", f"was cancelled: {_why_cancelled(orientation, triple)}"
        shown = f"The collider of {x} and {y} at {z}" if record.plan.hidden else f"{x} → {z} ← {y}"
        yield Conflict(kind, (x, z, y), f"{shown} {fate}", abs(float(evidence[triple])))


def _why_cancelled(orientation: AnyOrientation, triple: int) -> str:
    if isinstance(orientation, Orientation):
        return _WHY_CANCELLED.get(
            orientation.rule_0[triple], "its arrows imply colliders that the tests speak against"
        )
    if orientation.refuted[triple]:
        return "the two are dependent given a set that would then separate them"
    return "it does not fit the other marks, and is too weak to overrule them"


def _ambiguous(record: Record, orientation: AnyOrientation) -> Iterator[Conflict]:
    for triple in orientation.triples[orientation.ambiguous]:
        x, y, z = map(record.nodes.name, triple)
        yield Conflict(
            "ambiguous triple",
            (x, z, y),
            f"{x} – {z} – {y} is ambiguous: the tests leave it open whether it is a collider",
            with_knowledge=any(record.is_only_required(end, triple[2]) for end in triple[:2]),
        )


def _of_rules(record: Record, orientation: Orientation) -> Iterator[Conflict]:
    for edge, end in np.argwhere(orientation.guarded < 0):
        tail, head = orientation.graph.edges[edge, [end, 1 - end]]
        a, b = record.nodes.name(tail), record.nodes.name(head)
        why = _WHY_STOPPED[orientation.guarded[edge, end]]
        why += "" if orientation.arcs[head, tail] else ". The arrow came later, to make the graph valid"
        yield Conflict("cancelled rule", (a, b), f"A Meek rule's {a} → {b} was cancelled: {why}")


def _of_edges(record: Record, orientation: AnyOrientation) -> Iterator[Conflict]:
    """Their evidence is how far the pair's largest p-value is from alpha, as a log ratio."""
    skeleton, marks = record.skeleton, orientation.marked.marks()
    separated, edges = skeleton.set_size != NOT_SEPARATED, skeleton.all_edges
    for kind, pairs, fate in (
        (
            "required edge",
            skeleton.pairs[skeleton.present & separated],
            "is required, though a test separates the two",
        ),
        (
            "forbidden edge",
            skeleton.pairs[~skeleton.present & ~separated],
            "is forbidden, though no test separates the two",
        ),
        (
            "dropped edge",
            edges[marks[edges[:, 0], edges[:, 1]] == NO_EDGE],
            "was dropped: one direction is forbidden, and the other closes a cycle",
        ),
    ):
        for x, y in pairs.tolist():
            a, b, row = record.nodes.name(x), record.nodes.name(y), record.row(x, y)
            evidence = abs(skeleton.log_p[row] - math.log(record.plan.alpha)) if row >= 0 else 0.0
            yield Conflict(kind, (a, b), f"The edge between {a} and {b} {fate}", float(evidence), True)
