"""Whether a graph fits a table: the independences that it implies, tested."""

import math
from collections.abc import Collection, Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from ..ci.base import Question
from ..ci.catalog import CATALOG
from ..ci.problem import Problem, prepare
from ..errors import DataError, check_alpha, without_warnings
from ..graph.ancestral import Mag, collider_blanket
from ..numerics.ranks import normal_scores
from ..screening.relations import determines
from ..table.intake import read_table
from .columns import has_labels, sound_cells
from .strength import Strengths

MOST_CHECKED = 2000  # variables
_MOST_STRENGTHS, _MOST_SECOND_OPINIONS, _MOST_FACTORS = 1000, 100, 8


def check_checkable(n_variables: int, alpha: float) -> None:
    check_alpha(alpha)
    if n_variables > MOST_CHECKED:
        raise DataError(
            f"check tests every pair, and takes up to {MOST_CHECKED:,} variables; this graph has {n_variables:,}. "
            "Check the graph of a part of the table."
        )


def check_fit(
    problem: Problem,
    mag: Mag,
    alpha: float,
    misled: Collection[tuple[int, int]] = (),
    show_progress: bool = True,
) -> pd.DataFrame:
    """The graph is by node. The test is known to be wrong about the `misled` pairs, which count as untestable."""
    nodes, questions = problem.nodes, list(_implied(mag))
    asked = tqdm(questions, desc="Checking", delay=2, leave=False, disable=not show_progress)
    log_p = np.array(
        [
            math.nan if (min(x, y), max(x, y)) in misled else _log_p(problem, x, y, given)
            for x, y, given in asked
        ]
    )
    if problem.reason and problem.table.source is not None and problem.table.groups is None:
        worst = np.argsort(log_p.astype(np.float32), kind="stable")[:_MOST_SECOND_OPINIONS]
        for row in worst[log_p[worst] < math.log(alpha / max(len(log_p) - len(worst), 1))]:
            log_p[row] = max(log_p[row], _log_p_with_products(problem, *questions[row]))
    order = np.argsort(log_p.astype(np.float32), kind="stable")
    questions, p_values = [questions[row] for row in order], np.exp(log_p[order])
    n_tested = int(np.count_nonzero(~np.isnan(p_values)))
    adjusted = np.minimum(np.maximum.accumulate(p_values * (n_tested - np.arange(len(order)))), 1.0)  # Holm's

    strength_of, strengths = Strengths(problem), np.full(len(order), np.nan)
    for row, (x, y, given) in enumerate(questions[: min(n_tested, _MOST_STRENGTHS)]):
        strengths[row] = strength_of(x, y, given).value
    named = {given: nodes.named(given) for given in {given for _, _, given in questions}}
    listed: list[Any] = [(nodes.names[x], nodes.names[y], named[given]) for x, y, given in questions]
    return pd.DataFrame(listed, columns=["x", "y", "given"]).assign(
        p_value=p_values, violated=adjusted <= alpha, adjusted_p=adjusted, strength=strengths
    )


def _implied(mag: Mag) -> Iterator[Question]:
    """Each node against each earlier one that it has no edge to, given its parents and any colliders beside it."""
    order, ancestors = mag.order(), mag.ancestors()
    for place, y in enumerate(order):
        parents = tuple(sorted(mag.parents[y]))
        for x in order[:place]:
            if not mag.has_head(y, x):
                yield (
                    x,
                    y,
                    tuple(sorted(collider_blanket(mag, ancestors, y, x))) if mag.spouses[y] else parents,
                )


def _log_p(problem: Problem, x: int, y: int, given: tuple[int, ...]) -> float:
    """NaN if the test cannot be computed. A copy is its original, and a constant depends on nothing."""
    original_of, n_searched = problem.nodes.original_of, problem.nodes.n_searched
    if len(problem.nodes) > n_searched:
        x, y, *others = (original_of.get(node, node) for node in (x, y, *given))
        given = tuple(sorted({node for node in others if node < n_searched}))
        if max(x, y) >= n_searched or x in given or y in given:
            return math.nan
        if x == y:
            return -math.inf
    if determines(problem.determinism, x, y, given):
        return math.nan
    outcome = problem.test(min(x, y), max(x, y), given)
    return outcome.log_p if outcome.df >= 0 else math.nan


def _log_p_with_products(problem: Problem, x: int, y: int, given: tuple[int, ...]) -> float:
    """The default test adds up the given columns' effects, so their interaction can pass for a missing edge.

    Their products are functions of them, and giving those too asks the same question.
    """
    columns = problem.nodes.column_of[[x, y, *given]].tolist()
    cells = [sound_cells(problem, column) for column in columns]
    factors = [
        normal_scores(own)
        for column, own in zip(columns[2:], cells[2:], strict=True)
        if not has_labels(problem, column)
    ]
    is_counted = problem.treatment.is_nominal[columns].all()  # a table of counts has every interaction
    if is_counted or not 2 <= len(factors) <= _MOST_FACTORS:
        return -math.inf
    products = [first * second for first, second in combinations(factors, 2)]
    types = [*problem.treatment.types[columns].tolist(), *["continuous"] * len(products)]
    table = read_table(np.column_stack(cells + products), "types", types=types)
    with without_warnings():
        return prepare(table, CATALOG["additive"], {}).ask(0, 1, range(2, len(table))).log_p
