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
    x, y, middle = triples.T
    cannot_be, must_be = (
        forbidden[x, middle] | forbidden[y, middle],
        forbidden[middle, x] & forbidden[middle, y],
    )
    pairs = np.unique(triples[(skeleton.row_of[x, y] == UNASKED) & ~cannot_be & ~must_be, :2], axis=0)
    if len(pairs) == 0:
        return skeleton
    return skeleton.with_non_edges(pairs, retest(pairs, skeleton.edges, plan, runner)[0])
