"""Why a pair of variables is joined as it is."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ..graph.marks import IN_PRINT, SYMBOLS
from ..hidden.core import AnyOrientation
from ..orient.guards import Orientation
from ..screening.nodes import NodeMap
from ..search.skeleton import UNASKED
from .directions import why_directed, why_marked
from .record import Record
from .rows import SharedRows

_TURNED: dict[str | None, str] = {"<-": "->", "<-o": "o->"}


@dataclass(frozen=True, repr=False)
class Explanation:
    """The answer of `Discovery.explain(a, b)`. It prints as a few sentences."""

    a: Hashable
    b: Hashable
    edge: str | None  # "->", "<-", "--" or None; in a PAG also "o->", "<-o", "o-o" or "<->"
    separating_set: tuple[Hashable, ...] | None
    p_value: float  # the pair's largest; NaN if it was not tested
    rows: int  # those in which the pair, and its separating set, are observed
    reasons: tuple[str, ...]

    def __repr__(self) -> str:
        a, b, edge = (
            (self.b, self.a, _TURNED[self.edge]) if self.edge in _TURNED else (self.a, self.b, self.edge)
        )
        headline = f"No edge between {a} and {b}" if edge is None else f"{a} {IN_PRINT[edge]} {b}"
        return "\n  ".join([headline, *(f"{reason}." for reason in self.reasons)])


class Change(NamedTuple):
    action: str  # what refinement did to a pair: "added", "removed", "turned" or ""
    worth: float  # what its edge adds to the score
    probability: float  # of its edge


def explain(
    record: Record,
    orientation: AnyOrientation,
    marks: np.ndarray,
    remarks: list[str],
    shared_rows: SharedRows,
    change: Change,
    x: int,
    y: int,
) -> Explanation:
    """The remarks on the pair come last."""
    nodes, given, edge = record.nodes, record.separating_set(x, y), SYMBOLS.get((marks[x, y], marks[y, x]))
    p_value, rows = record.largest_p(x, y), int(shared_rows(np.array([[x, y, *(given or ())]]))[0])
    reasons = list(_set_aside(nodes, x, y)) or list(_tests(record, min(x, y), max(x, y), p_value, rows))
    reasons += _refinement(change, _condition(nodes, given or []))
    reasons += _knowledge(record, x, y)
    if edge is not None and not (record.plan.hidden and {x, y} & nodes.original_of.keys()):
        ends = (y, x) if edge in _TURNED else (x, y)
        reasons += (
            why_directed(record, orientation, *ends)
            if isinstance(orientation, Orientation)
            else why_marked(orientation.pag, nodes.names, *ends)
        )
    separating_set = None if given is None else nodes.named(given)
    return Explanation(
        nodes.names[x], nodes.names[y], edge, separating_set, p_value, rows, (*reasons, *remarks)
    )


def _set_aside(nodes: NodeMap, x: int, y: int) -> Iterator[str]:
    for node in (x, y):
        if node in nodes.original_of:
            yield f"{nodes.names[node]} is a copy of {nodes.names[nodes.original_of[node]]}, and was set aside"
        elif node in nodes.constants:
            yield f"{nodes.names[node]} is constant or has too few cells to test, and was set aside"


def _tests(record: Record, x: int, y: int, p_value: float, rows: int) -> Iterator[str]:
    skeleton, row = record.skeleton, record.row(x, y)
    if (given := skeleton.separating_set(x, y)) is not None:
        condition = _condition(record.nodes, given)
        verdict = f"Independent {condition}: p = {p_value:.3g} is above alpha = {record.plan.alpha:g}"
        if (retest := skeleton.repairs.retested.get((x, y))) is None:
            yield f"{verdict}, on {rows:,} rows"
            yield from _slight_dependence(record, x, y, given)
        elif retest.of_gaps:
            yield f"{verdict}, once the gaps are corrected for by multiple imputation"
            yield f"The {rows:,} complete rows alone look dependent, because the gaps follow other columns"
        else:
            yield f"{verdict}, once interactions, sharp steps and uneven spread are allowed for"
    elif (x, y) in skeleton.repairs.restored:
        condition = _condition(record.nodes, skeleton.repairs.restored[x, y].given)
        yield (
            f"Restored: it looked independent {condition}, but that was a mutual alibi, in a group of variables "
            "that only separate one another. Given any set from outside the group, p is at most "
            + _shown(skeleton.log_p[row])
        )
    elif row == UNASKED:
        yield "Not tested, since the knowledge rules the edge out and no collider depends on the pair"
    elif np.isnan(p_value):
        yield f"Untestable, on {rows:,} shared rows: no evidence is not independence"
    else:
        shown = _shown(skeleton.log_p[row])
        yield f"Dependent given every set tried: the largest p is {shown}, on up to {rows:,} rows"
    if record.is_abridged(x, y):
        yield "There were too many sets to try them all, so only the most promising were"
    if row >= 0 and skeleton.untested[row] and not np.isnan(p_value):
        yield f"{skeleton.untested[row]} of its tests could not be computed"


def _slight_dependence(record: Record, x: int, y: int, given: list[int]) -> Iterator[str]:
    """The additive test also asks that a dependence be sizeable, and then its p-value is not that of its χ²."""
    if record.problem.family.name == "additive":
        _, chi2, df, _ = record.problem.test(x, y, tuple(sorted(given)))
        if df > 0 and chi2 > special.chdtri(df, record.plan.alpha**2):
            yield (
                f"Some dependence remains (χ² = {chi2:,.0f} on {df:.0f} df), but the p-value also allows for the "
                "model's own error, which could be as large. A test such as 'mixed' makes no such allowance"
            )


def _shown(log_p: float) -> str:
    p_value = math.exp(log_p)
    return f"1e{log_p / math.log(10):.0f}" if p_value == 0 and math.isfinite(log_p) else f"{p_value:.3g}"


def _condition(nodes: NodeMap, given: Any) -> str:
    return f"given {{{', '.join(map(str, nodes.named(given)))}}}" if len(given) else "with nothing given"


def _refinement(change: Change, condition: str) -> Iterator[str]:
    if change.action and math.isnan(change.worth):
        yield f"Refinement {change.action} the edge"
    elif change.action == "removed":
        yield f"Refinement removed the edge, which changes the score by {-change.worth:+.1f} {condition}"
    elif change.action:
        yield f"Refinement {change.action} the edge, which is worth {change.worth:+.1f} in the score"
    if change.probability >= 0:
        yield f"Refinement found the edge in {change.probability:.0%} of the graphs that fit"


def _knowledge(record: Record, x: int, y: int) -> Iterator[str]:
    if record.plan.constraints is None:
        return
    required, forbidden = record.plan.constraints
    for tail, head in ((x, y), (y, x)):
        arrow = f"{record.nodes.names[tail]} → {record.nodes.names[head]}"
        if required[tail, head]:
            yield f"The knowledge requires {arrow}"
        elif forbidden[tail, head] and not required[head, tail]:
            yield f"The knowledge forbids {arrow}"
