"""Level 0: the tests with nothing given, which also rank the pairs by strength."""

import numpy as np

from ..graph.pdag import true_pairs, undirected_pdag
from .levels import NOT_SEPARATED, Findings, Level, sweep
from .plan import Plan
from .runner import Runner
from .subsets import new_walk

_MOST_PAIRS = 2**22  # each takes about 100 bytes


def candidate_pairs(plan: Plan, runner: Runner) -> np.ndarray:
    """The pairs that get a row. Where they would be too many to hold, the independent ones are sifted out."""
    candidates = runner.test.candidates(plan.n_nodes, plan.alpha)
    if (passed_over := plan.passed_over()) is not None:
        candidates &= ~passed_over
    if np.count_nonzero(candidates) > 2 * _MOST_PAIRS:
        height = max(1, _MOST_PAIRS // plan.n_nodes)
        for top in range(0, plan.n_nodes, height):
            pairs, found = marginal_tests(
                true_pairs(candidates[top : top + height, top:]) + top, plan, runner
            )
            candidates[pairs[:, 0], pairs[:, 1]] = found.set_size == NOT_SEPARATED
    if plan.constraints is not None:
        required = plan.constraints.required[: plan.n_nodes, : plan.n_nodes]
        candidates |= required | required.T
    return true_pairs(candidates)


def marginal_tests(pairs: np.ndarray, plan: Plan, runner: Runner) -> tuple[np.ndarray, Findings]:
    """The pairs come back sorted by log p, then by statistic / df."""
    found, no_edges = Findings.none(len(pairs)), undirected_pdag(plan.n_nodes, pairs[:0])
    level = Level.fixed(pairs, found, no_edges.arcs, plan)
    runner.finish(sweep, new_walk(no_edges.lists, no_edges.arcs, 0), level, len(pairs), "Skeleton, sets of 0")
    order = _strongest_first(np.where(found.untested > 0, 0.0, found.log_p), found.strength)
    in_order = {
        name: getattr(found, name)[order] for name in ("log_p", "strength", "set_size", "untested", "rows")
    }
    return pairs.take(order, axis=0), found._replace(**in_order)


def _strongest_first(log_p: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Single precision, so that rounding error cannot break a tie that the canonical order should."""
    high, low = (np.abs(key).astype(np.float32).view(np.uint32).astype(np.int64) for key in (log_p, strength))
    return np.argsort(-(high << 32 | low), kind="stable")
