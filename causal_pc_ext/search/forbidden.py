"""Pairs whose edge the knowledge forbids. They need a separating set only to tell a collider from a chain."""

import numpy as np

from ..graph.triples import unshielded_triples
from .plan import Plan
from .retests import retest
from .runner import Runner
from .skeleton import UNASKED, Skeleton


def separate_forbidden(skeleton: Skeleton, plan: Plan, runner: Runner) -> Skeleton:
    """Search for one where the two share a neighbour, and the knowledge leaves it open whether that is a collider."""
    if plan.constraints is None:
        return skeleton
    triples, forbidden = unshielded_triples(skeleton.graph), plan.constraints.forbidden
    if plan.focus is not None:
        triples = triples[plan.focus[triples].all(axis=1)]
    x, y, middle = triples.T
    must_be = forbidden[middle, x] & forbidden[middle, y]
    # A hidden cause can put an arrowhead where no arrow may point.
    cannot_be = (forbidden[x, middle] | forbidden[y, middle]) & (not plan.hidden)
    return separate_unasked(triples[~cannot_be & ~must_be, :2], skeleton, plan, runner)


def separate_unasked(pairs: np.ndarray, skeleton: Skeleton, plan: Plan, runner: Runner) -> Skeleton:
    """With a row for each of these pairs that the search passed over."""
    pairs = np.unique(pairs[skeleton.row_of[pairs[:, 0], pairs[:, 1]] == UNASKED], axis=0)
    if len(pairs) == 0:
        return skeleton
    if plan.hidden:  # then the parents of one end need not be enough
        plan = plan._replace(no_parent=None)
    return skeleton.with_non_edges(pairs, retest(pairs, skeleton.edges, plan, runner)[0])
