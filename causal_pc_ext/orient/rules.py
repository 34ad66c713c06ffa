"""The collider rules. Each gives evidence for every triple: positive for a collider, negative against, 0 if unknown."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from ..graph.blocks import components
from ..search.plan import Plan
from ..search.runner import Runner
from ..search.skeleton import Skeleton
from .survey import WITH, WITHOUT, Reach, first_triples, survey

# Bounds on the work of max-p for one pair. Larger ones cost several times as much, and gained no accuracy.
_MOST_SUBSETS, _LARGEST_SUBSET = 16, 2
_MOST_CANDIDATES = 2**14  # for one pair: all the subsets of 13 neighbours at each end
_TIE = 1e-9
_CLEAR = 2.0
_ONE_SIDED = 1e-6  # puts triples that could be tested only one way after all the others


class Rule(NamedTuple):
    name: str
    weigh: Callable[[np.ndarray, Skeleton, Plan, Runner], np.ndarray]


def clear_evidence(rule: str, alpha: float) -> float:
    """Above this, a rule's evidence can speak for a hidden cause: p-values a factor 1 / alpha apart, or all votes."""
    return {"maxp": -math.log(alpha), "majority": 1.0}.get(rule, 0.0)


def _by_max_p(
    triples: np.ndarray, skeleton: Skeleton, plan: Plan, runner: Runner, recorded_only: bool = False
) -> np.ndarray:
    first = first_triples(triples, plan.n_nodes)
    if recorded_only:
        reach = Reach(np.full(len(first) - 1, 1), np.full(len(first) - 1, -1), 0)
    else:
        depth = _LARGEST_SUBSET if plan.max_k is None else min(_LARGEST_SUBSET, plan.max_k)
        reach = Reach(1 + np.diff(first), np.full(len(first) - 1, depth), _MOST_SUBSETS)
    best = survey(triples, first, reach, skeleton, plan, runner).best
    return _gaps(best, _networks(skeleton)[triples[:, 2]])


def _by_vote(
    triples: np.ndarray, skeleton: Skeleton, plan: Plan, runner: Runner, unanimous: bool
) -> np.ndarray:
    """Each subset of either end's neighbours that separates the ends has one vote. The best p-value breaks ties."""
    first = first_triples(triples, plan.n_nodes)
    depth, is_cut_short = candidate_depths(triples[first[:-1], :2], skeleton, plan)
    reach = Reach(is_cut_short.astype(np.int64), depth, _MOST_CANDIDATES, counts_votes=True)
    best, votes = survey(triples, first, reach, skeleton, plan, runner)
    margin = (votes[:, WITHOUT] - votes[:, WITH]) / np.maximum(votes.sum(axis=1), 1)
    return (np.trunc(margin) if unanimous else margin) * (1 + np.exp(best.max(axis=1)))


RULES = {
    rule.name: rule
    for rule in (
        Rule("maxp", _by_max_p),
        Rule("sepset", partial(_by_max_p, recorded_only=True)),
        Rule("conservative", partial(_by_vote, unanimous=True)),
        Rule("majority", partial(_by_vote, unanimous=False)),
    )
}


def ends_in_cpdag(rule: str) -> bool:
    """The paper's own rules do not."""
    return rule != "sepset"


def candidate_depths(pairs: np.ndarray, skeleton: Skeleton, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """For each pair, up to which size the subsets of its neighbours are few enough, and whether that leaves any out.

    With hidden causes it always may, since a separating set can lie beyond the neighbours.
    """
    degree, sizes = np.diff(skeleton.graph.lists.start), np.arange(math.log2(_MOST_CANDIDATES))
    up_to_size = special.comb(degree[:, None], sizes).round().cumsum(axis=1)
    affordable = (up_to_size[pairs].sum(axis=1) <= _MOST_CANDIDATES).sum(axis=1) - 1
    wanted = np.minimum(degree[pairs].max(axis=1), plan.n_nodes if plan.max_k is None else plan.max_k)
    return np.minimum(affordable, wanted), (affordable < wanted) | plan.hidden


def _gaps(best: np.ndarray, network: np.ndarray) -> np.ndarray:
    """The largest log p without the middle, less the largest with it. If only one is known, its p gives the size."""
    tested = np.isfinite(best)
    gap = np.where(tested, best, 0.0) @ [1, -1]
    gap[np.abs(gap) < _TIE] = 0.0
    gap += np.where(gap == 0, 0.0, _prior_log_odds(gap, network))
    side = tested[:, WITHOUT].astype(float) - tested[:, WITH]
    return np.where(
        side == 0, gap, side * _ONE_SIDED * (1 + np.exp(np.maximum(best[:, WITHOUT], best[:, WITH])))
    )


def _prior_log_odds(gap: np.ndarray, network: np.ndarray) -> np.ndarray:
    """In a random DAG one triple in three is a collider. Where a network's clear cases show fewer, ask for more.

    Otherwise some of the many pairs of a hub's children look like its parents by chance.
    """
    colliders, others = np.bincount(network, gap > _CLEAR), np.bincount(network, gap < -_CLEAR)
    return np.minimum(np.log(2 * (colliders + 1) / (others + 2)), 0.0)[network]


def _networks(skeleton: Skeleton) -> np.ndarray:
    """A label for each node. A chance edge is weak, and does not make one network of two."""
    return components(skeleton.n_nodes, skeleton.clear_edges)
