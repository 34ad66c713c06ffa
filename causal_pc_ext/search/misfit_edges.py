"""Edges that only the test's model makes: their ends share an effect of their neighbours that it does not fit."""

import math

import numpy as np

from ..ci.base import IndependenceTest
from .plan import Plan
from .runner import Runner
from .skeleton import Retest, Skeleton

_MOST_OTHERS = 2


def remove_misfit_edges(skeleton: Skeleton, plan: Plan, runner: Runner) -> Skeleton:
    """Put each suspect's best question to the test's second opinion."""
    if type(runner.test).second_opinion is IndependenceTest.second_opinion:
        return skeleton
    verdicts, retested = {}, dict(skeleton.repairs.retested)
    for row in _suspects(skeleton, plan).tolist():
        (x, y), best = skeleton.pairs[row].tolist(), skeleton.sets[row, : skeleton.best_size[row]].tolist()
        if (x, y) in skeleton.repairs.restored:
            continue
        others = [node for node in _near_both(skeleton, plan, x, y) if node not in best][:_MOST_OTHERS]
        opinion = runner.test.second_opinion((x, y, tuple(sorted(best))), others)
        if opinion is not None and opinion.log_p > math.log(plan.alpha) and plan.allows(opinion.given):
            verdicts[x, y], retested[x, y] = opinion, Retest(opinion.log_p, of_gaps=False)
    return skeleton.with_verdicts(verdicts, skeleton.repairs._replace(retested=retested))


def _suspects(skeleton: Skeleton, plan: Plan) -> np.ndarray:
    """The rows of the edges whose best set holds a neighbour of both ends."""
    rows = np.flatnonzero(skeleton.present)
    if plan.constraints is not None:
        rows = rows[~plan.constraints.demand(skeleton.pairs[rows])]
    (x, y), sets, adjacent = skeleton.pairs[rows].T, skeleton.sets[rows], skeleton.graph.arcs
    is_member = np.arange(sets.shape[1]) < skeleton.best_size[rows, None]
    return rows[(is_member & adjacent[x[:, None], sets] & adjacent[y[:, None], sets]).any(axis=1)]


def _near_both(skeleton: Skeleton, plan: Plan, x: int, y: int) -> list[int]:
    """The neighbours of an end that both depend on, the most strongly first.

    A factor with a weak effect of its own may be missing from the best set, and have lost its edge to one end.
    """
    near = skeleton.graph.arcs[[x, y]]
    if plan.no_parent is not None:
        near &= ~plan.no_parent[[x, y]]
    nodes = np.flatnonzero(near.any(axis=0))
    rows = skeleton.row_of[[[x], [y]], nodes]
    weaker = np.where(rows >= 0, skeleton.marginal_log_p[rows], 0.0).max(axis=0).astype(np.float32)
    order = np.argsort(weaker, kind="stable")
    return nodes[order[weaker[order] < math.log(plan.alpha)]].tolist()
