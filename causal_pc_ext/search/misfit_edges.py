"""Edges that only the test's model makes: their ends share an effect of their neighbours that it does not fit."""

import math

import numpy as np

from .plan import Plan
from .runner import Runner
from .skeleton import Retest, Skeleton


def remove_misfit_edges(skeleton: Skeleton, plan: Plan, runner: Runner) -> Skeleton:
    """Put each suspect's best question to the test's second opinion."""
    if runner.test.second_opinion is None:
        return skeleton
    verdicts, retested = {}, dict(skeleton.repairs.retested)
    for row in _suspects(skeleton, plan).tolist():
        (x, y), given = (
            skeleton.pairs[row].tolist(),
            sorted(skeleton.sets[row, : skeleton.best_size[row]].tolist()),
        )
        if (x, y) not in skeleton.repairs.restored:
            runner.n_tests += 1
            if (log_p := runner.test.second_opinion(x, y, given)) > math.log(plan.alpha):
                verdicts[x, y], retested[x, y] = (given, log_p), Retest(log_p, of_gaps=False)
    return skeleton.with_verdicts(verdicts, skeleton.repairs._replace(retested=retested))


def _suspects(skeleton: Skeleton, plan: Plan) -> np.ndarray:
    """The rows of the edges whose best set holds a neighbour of both ends."""
    rows = np.flatnonzero(skeleton.present)
    if plan.constraints is not None:
        rows = rows[~plan.constraints.demand(skeleton.pairs[rows])]
    (x, y), sets, adjacent = skeleton.pairs[rows].T, skeleton.sets[rows], skeleton.graph.arcs
    is_member = np.arange(sets.shape[1]) < skeleton.best_size[rows, None]
    return rows[(is_member & adjacent[x[:, None], sets] & adjacent[y[:, None], sets]).any(axis=1)]
