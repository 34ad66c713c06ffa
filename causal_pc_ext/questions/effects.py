"""The total effects that a graph allows."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ..ci.problem import Problem
from ..errors import DataError, listing
from ..graph.adjustment import NO_EFFECT, Possibility
from .regression import Estimate, Regression

_WEIGHTED = "The gaps follow other columns, so each complete row is weighted to stand for others like it."
_CAVEAT = "The intervals take the graph as given: they leave out the uncertainty of choosing it."


class Effects(pd.DataFrame):
    """A DataFrame with a row for each possible effect. It prints with a few sentences on what they mean."""

    _metadata = ["meaning"]  # noqa: RUF012
    meaning: str

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{self.meaning}"

    def _repr_html_(self) -> None:
        """A notebook then shows the sentences too."""


def effect_ends(
    problem: Problem, exposure: Hashable, outcome: Hashable, tiers: np.ndarray
) -> tuple[int, int]:
    """The nodes that stand for the two in the graph. For a copy that is its original, unless a tier parts them."""
    nodes = problem.nodes
    if problem.table.source is None:
        raise DataError("effect needs the rows. Learn the graph from the table instead of its Correlation.")
    original_of = {
        copy: kept for copy, kept in nodes.original_of.items() if not abs(tiers[copy] - tiers[kept]) > 0
    }
    x, y = (original_of.get(node, node) for node in map(nodes.node, (exposure, outcome)))
    if x == y:
        raise DataError(
            f"{exposure!r} and {outcome!r} are the same variable, or copies of one. Name two different ones."
        )
    if max(x, y) in nodes.constants:
        raise DataError(
            f"{nodes.name(max(x, y))!r} is constant or nearly empty, so it has no effect to estimate."
        )
    return x, y


def estimate_effects(
    problem: Problem, exposure: Hashable, outcome: Hashable, possibilities: list[Possibility], coverage: float
) -> Effects:
    if not 0 < coverage < 1:
        raise DataError(f"coverage is a share, such as 0.95; got {coverage!r}.")
    nodes, rows = problem.nodes, list[dict[str, Any]]()
    x, y = (int(nodes.column_of[nodes.node(name)]) for name in (exposure, outcome))
    regression = Regression(problem, x, y, coverage)
    for members, share in possibilities:
        if isinstance(members, str):
            value, adjust_for = 0.0 if members == NO_EFFECT else math.nan, None
            estimates = [Estimate(level, value, value, value, 0) for level in regression.levels[1:] or [None]]
            note = f"{exposure} cannot affect {outcome}" if members == NO_EFFECT else "not identified"
        else:
            estimates, adjust_for, note = (
                regression.estimates(nodes.column_of[list(members)].tolist()),
                nodes.named(members),
                "",
            )
        for level, estimate, low, high, n_rows in estimates:
            row: dict[str, Any] = {
                "adjust_for": adjust_for,
                "estimate": estimate,
                "low": low,
                "high": high,
                "share": share,
                "rows": n_rows,
            }
            row["note"] = note or (_why_no_estimate(problem, members) if math.isnan(estimate) else "")
            rows.append(({"level": level} if regression.is_categorical else {}) | row)
    table = Effects(rows)
    table.meaning = "\n".join(_meaning(regression, exposure, outcome, possibilities))
    return table


def seldom_observed(problem: Problem, ends: tuple[int, int]) -> list[int]:
    """The nodes that would take most of the rows from an estimate, the emptiest first."""
    observed = (problem.table.n_rows - problem.table.missing)[problem.nodes.column_of]
    order = np.argsort(observed, kind="stable")
    return order[2 * observed[order] < observed[list(ends)].min()].tolist()


def _why_no_estimate(problem: Problem, members: Any) -> str:
    missing = {
        problem.nodes.name(node): problem.table.missing[problem.nodes.column_of[node]] for node in members
    }
    emptiest = [name for name, count in missing.items() if 2 * count > problem.table.n_rows]
    return "these rows cannot tell" + f": mostly gaps in {listing(emptiest, most=3)}" * bool(emptiest)


def _meaning(regression: Regression, x: Hashable, y: Hashable, possibilities: list[Possibility]) -> list[str]:
    if possibilities == [(NO_EFFECT, 1.0)]:
        return [
            f"In this graph, {x} cannot affect {y}: no path can lead from the one to the other. That is no estimate, "
            "and one lost edge or wrong arrow would undo it. Give the order that you know as tiers, and check the "
            "graph."
        ]
    if len(possibilities) == 1 and isinstance(possibilities[0].adjust_for, str):
        return [
            f"The graph does not identify the effect of {x} on {y}: a hidden cause may lie behind the path between "
            "them, and no adjustment removes it."
        ]
    change = f"the probability that {y} is {regression.event}" if regression.is_binary else f"the mean of {y}"
    cause = (
        f"{x} is at this level instead of {regression.levels[0]}"
        if regression.is_categorical
        else f"{x} rises by 1"
    )
    wild = f"Rows left out for a wild {x} or {y}: {regression.n_wild}. A test such as 'mixed' keeps them."
    choice = f"The graph allows {len(possibilities)} answers; share is the part of its DAGs that give each."
    return [
        f"An estimate is the change in {change} when {cause}.",
        *[choice] * (len(possibilities) > 1),
        *[wild] * bool(regression.n_wild),
        *[_WEIGHTED] * regression.is_weighted,
        _CAVEAT,
    ]
