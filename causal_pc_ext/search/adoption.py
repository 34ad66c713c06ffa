"""A skeleton that another search found, as ours."""

import math

import numpy as np

from ..graph.pdag import true_pairs
from .levels import NOT_SEPARATED
from .marginal import marginal_tests
from .plan import Plan
from .runner import Runner
from .skeleton import Pair, Repairs, Skeleton, rows_by_pair

Sets = dict[Pair, list[int] | None]  # may leave out the pairs whose separating set is empty


def adopt_skeleton(
    adjacent: np.ndarray, sets: Sets, repairs: Repairs, plan: Plan, runner: Runner
) -> Skeleton:
    """Bring it into line with the knowledge, and rank its edges. `repairs` hold where the pair is as they left it."""
    if plan.constraints is not None:
        required, forbidden = plan.constraints
        banned = forbidden & forbidden.T
        # causal-learn gives a forbidden pair an empty set without testing it, which is no evidence.
        for x, y in true_pairs(banned[: plan.n_nodes, : plan.n_nodes]).tolist():
            sets.setdefault((x, y), [] if runner.test(x, y, ()).log_p > math.log(plan.alpha) else None)
        adjacent = (adjacent & ~banned) | required | required.T
        sets = {pair: members for pair, members in sets.items() if not adjacent[pair]}
    all_edges = true_pairs(adjacent)
    is_link = all_edges[:, 1] >= plan.n_nodes
    edges, marginal = marginal_tests(all_edges[~is_link], plan, runner)

    pairs = np.concatenate((edges, np.array(list(sets), dtype=np.int64).reshape(-1, 2)))
    sizes = [NOT_SEPARATED if members is None else len(members) for members in sets.values()]
    padded = np.zeros((len(pairs), max([1, *sizes])), dtype=np.int32)
    for row, members in enumerate(sets.values(), start=len(edges)):
        padded[row, : len(members or ())] = members or ()
    log_p, untested = (np.pad(of_edges, (0, len(sets))) for of_edges in (marginal.log_p, marginal.untested))
    return Skeleton(
        pairs=pairs,
        row_of=rows_by_pair(plan.n_nodes, pairs),
        present=np.arange(len(pairs)) < len(edges),
        log_p=log_p,
        set_size=np.array([NOT_SEPARATED] * len(edges) + sizes, dtype=np.int64),
        sets=padded,
        untested=untested,
        no_evidence=untested > 0,
        abridged=np.zeros(len(pairs), dtype=bool),
        marginal_log_p=log_p,
        repairs=Repairs(
            {pair: alibi for pair, alibi in repairs.restored.items() if adjacent[pair]},
            {pair: value for pair, value in repairs.imputed.items() if not adjacent[pair]},
        ),
        links=all_edges[is_link],
    )
