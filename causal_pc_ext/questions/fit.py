"""Whether a graph fits a table: the independences that it implies, tested."""

import math
from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from ..ci.base import UNTESTABLE, Question
from ..ci.problem import Problem
from ..errors import DataError, check_alpha
from ..graph.ancestral import Mag, collider_blanket
from ..screening.relations import determines
from .strength import Strengths

MOST_CHECKED = 2000  # variables
_MOST_STRENGTHS, _MOST_SECOND_OPINIONS = 1000, 100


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

    def first_opinion(x: int, y: int, given: tuple[int, ...]) -> float:
        outcome = UNTESTABLE if (x, y) in misled else problem.test(x, y, given)
        return outcome.log_p if outcome.df >= 0 else math.nan

    def second_opinion(*question: Any) -> float:
        opinion = problem.test.second_opinion(question)
        return -math.inf if opinion is None else opinion.log_p

    log_p = np.array([_log_p(problem, question, first_opinion) for question in asked])
    worst = np.argsort(log_p.astype(np.float32), kind="stable")[:_MOST_SECOND_OPINIONS]
    for row in worst[log_p[worst] < math.log(alpha)]:
        log_p[row] = max(log_p[row], _log_p(problem, questions[row], second_opinion))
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


def _log_p(problem: Problem, question: Question, test: Callable[..., float]) -> float:
    """NaN if the test cannot be computed. A copy is its original, and a constant depends on nothing."""
    (x, y, given), nodes = question, problem.nodes
    if len(nodes) > nodes.n_searched:
        x, y, *others = (nodes.original_of.get(node, node) for node in (x, y, *given))
        given = tuple(sorted({node for node in others if node < nodes.n_searched}))
        if max(x, y) >= nodes.n_searched or x in given or y in given:
            return math.nan
        if x == y:
            return -math.inf
    return math.nan if determines(problem.determinism, x, y, given) else test(min(x, y), max(x, y), given)
