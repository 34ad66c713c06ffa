"""The phases that end in a skeleton."""

import numpy as np

from ..ci.problem import Problem
from ..errors import listing, warn
from ..screening.nodes import NodeMap
from ..search.alibis import restore_edges
from ..search.forbidden import separate_forbidden
from ..search.gap_edges import remove_gap_edges
from ..search.misfit_edges import remove_misfit_edges
from ..search.plan import Plan
from ..search.removal import remove_edges
from ..search.runner import Runner
from ..search.skeleton import Skeleton, rejoin_set_aside


def find_skeleton(problem: Problem, plan: Plan, runner: Runner, correct_gaps: bool = False) -> Skeleton:
    skeleton = remove_edges(plan, runner)
    if not plan.is_published:
        skeleton = restore_edges(skeleton, plan, runner)
    if correct_gaps or not plan.is_published:
        skeleton = remove_gap_edges(skeleton, plan, runner, problem)
    if not plan.is_published:
        skeleton = remove_misfit_edges(skeleton, plan, runner)
    skeleton = separate_forbidden(skeleton, plan, runner)
    return rejoin_set_aside(skeleton, problem.nodes, plan.constraints)


def warn_of_doubtful_edges(skeleton: Skeleton, nodes: NodeMap, at: np.ndarray | None = None) -> None:
    """Of all edges, or of those at some nodes."""
    is_shown = at is None or np.isin(skeleton.pairs, at).any(axis=1)
    if untestable := nodes.named_pairs(skeleton.pairs[skeleton.no_evidence & is_shown]):
        warn(
            f"Untestable, for want of shared rows or of a fit: {listing(untestable)}. No evidence is not "
            "independence, so these edges stay. Drop one column of each pair, or add rows."
        )
    if abridged := nodes.named_pairs(skeleton.pairs[skeleton.abridged & is_shown]):
        warn(
            f"Too many neighbours to try every conditioning set for {listing(abridged, most=6)}. The most "
            "promising sets did not separate them, so these edges stay (see .abridged). A hidden common cause "
            "is the usual reason. skeleton='exhaustive' tries all sets, which can take very long."
        )
