"""Why a pair of variables is joined as it is."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..graph.triples import are_colliders
from .conflicts import Conflict
from .record import Record

_MEEK_RULES = {
    1: "the other way would make a new collider (Meek's rule 1)",
    2: "the other way would close a cycle (Meek's rule 2)",
    3: "the other way would force a cycle or a new collider (Meek's rule 3)",
    4: "the other way would force a cycle or a new collider (Meek's rule 4)",
}


@dataclass(frozen=True, repr=False)
class Explanation:
    """The answer of `Discovery.explain(a, b)`. It prints as a few sentences."""

    a: Hashable
    b: Hashable
    edge: str | None  # "->", "<-", "--" or None
    separating_set: tuple[Hashable, ...] | None
    p_value: float  # the pair's largest; NaN if it was not tested
    rows: int  # those in which the pair, and its separating set, are observed
    reasons: tuple[str, ...]

    def __repr__(self) -> str:
        a, b = self.a, self.b
        headline = {
            "->": f"{a} → {b}",
            "<-": f"{b} → {a}",
            "--": f"{a} – {b}",
            None: f"No edge between {a} and {b}",
        }
        return "\n  ".join([headline[self.edge], *(f"{reason}." for reason in self.reasons)])


def explain(record: Record, marks: np.ndarray, conflicts: list[Conflict], a: int, b: int) -> Explanation:
    names = record.names
    edge = {(1, 0): "->", (0, 1): "<-", (1, 1): "--"}.get((int(marks[a, b]), int(marks[b, a])))
    given = record.separating_set(a, b)
    p_value, rows = record.largest_p(a, b), record.shared_rows([a, b, *(given or ())])
    reasons = list(_set_aside(record, a, b)) or list(_tests(record, a, b, p_value, rows))
    reasons += _refinement(record, a, b, given)
    reasons += _knowledge(record, a, b)
    if edge == "--":
        reasons.append("Nothing decides its direction")
    elif edge is not None:
        reasons += _direction(record, *((a, b) if edge == "->" else (b, a)))
    pair = {names[a], names[b]}
    reasons += [c.detail for c in conflicts if any(set(step) == pair for step in pairwise(c.variables))]
    separating_set = None if given is None else tuple(names[column] for column in given)
    return Explanation(names[a], names[b], edge, separating_set, p_value, rows, tuple(reasons))


def _set_aside(record: Record, a: int, b: int) -> Iterator[str]:
    screened, names = record.problem.screened, record.names
    for column in (a, b):
        if column in screened.copies:
            yield f"{names[column]} is a copy of {names[screened.copies[column]]}, and was set aside"
        elif column in screened.constant:
            yield f"{names[column]} is constant or has too few cells to test, and was set aside"


def _tests(record: Record, a: int, b: int, p_value: float, rows: int) -> Iterator[str]:
    row = record.row(a, b)
    given = record.skeleton.separating_set(*record.problem.node_of[[a, b]])
    if given is not None:
        condition = _condition(record, sorted(record.problem.column_of[given]))
        verdict = f"Independent {condition}: p = {p_value:.3g} is above alpha = {record.alpha:g}"
        if row in record.skeleton.imputed:
            yield f"{verdict}, once the gaps are corrected for by multiple imputation"
            yield f"The {rows:,} complete rows alone look dependent, because the gaps follow other columns"
        else:
            yield f"{verdict}, on {rows:,} rows"
    elif row in record.skeleton.alibis:
        condition = _condition(record, sorted(record.problem.column_of[record.skeleton.alibis[row].given]))
        yield (
            f"Restored: it looked independent {condition}, but that was a mutual alibi, in a group of variables "
            f"that only separate one another. Given any set from outside the group, p is at most {p_value:.3g}"
        )
    elif np.isnan(p_value):
        yield f"Untestable, on {rows:,} shared rows: no evidence is not independence"
    else:
        log_p = record.skeleton.log_p[row]
        shown = f"1e{log_p / np.log(10):.0f}" if p_value == 0 and np.isfinite(log_p) else f"{p_value:.3g}"
        yield f"Dependent given every set tried: the largest p is {shown}, on up to {rows:,} rows"
    if record.is_abridged(a, b):
        yield "There were too many sets to try them all, so only the most promising were"
    if row >= 0 and record.skeleton.untested[row] and not np.isnan(p_value):
        yield f"{record.skeleton.untested[row]} of its tests could not be computed"


def _condition(record: Record, given: list[int]) -> str:
    members = ", ".join(str(record.names[column]) for column in given)
    return f"given {{{members}}}" if given else "with nothing given"


def _refinement(record: Record, a: int, b: int, given: list[int] | None) -> Iterator[str]:
    action, worth = record.change(a, b)
    if action == "removed":
        yield f"Refinement removed the edge, for a gain in score of {-worth:.1f} {_condition(record, given or [])}"
    elif action:
        yield f"Refinement {action} the edge, which is worth a gain in score of {worth:.1f}"


def _knowledge(record: Record, a: int, b: int) -> Iterator[str]:
    if record.constraints is None:
        return
    (required, forbidden), (x, y) = record.constraints, record.problem.node_of[[a, b]]
    for tail, head in ((x, y), (y, x)):
        arrow = f"{record.name_of(tail)} → {record.name_of(head)}"
        if required[tail, head]:
            yield f"The knowledge requires {arrow}"
        elif forbidden[tail, head] and not required[head, tail]:
            yield f"The knowledge forbids {arrow}"


def _direction(record: Record, cause: int, effect: int) -> Iterator[str]:
    orientation = record.orientation
    assert orientation is not None
    tail, head = record.problem.node_of[[cause, effect]]
    if record.constraints is not None and record.constraints.forbidden[head, tail]:
        return
    triples, edges = orientation.triples, orientation.graph.edges
    around = np.flatnonzero((triples[:, 2] == head) & (triples[:, :2] == tail).any(axis=1))
    colliders = around[are_colliders(orientation.graph.marks, triples[around])]
    if len(colliders):
        x, y, z = map(record.name_of, triples[colliders[orientation.evidence[colliders].argmax()]])
        yield f"Directed as part of the collider {x} → {z} ← {y}"
        return
    edge = np.flatnonzero((edges == sorted((tail, head))).all(axis=1))[0]
    rule = orientation.final[edge, int(tail > head)]
    if rule > 0:
        yield f"Directed because {_MEEK_RULES[rule]}"
    else:
        yield "Directed by Rule 0, for a collider whose other arrow was later removed"
