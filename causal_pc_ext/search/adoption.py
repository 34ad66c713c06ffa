"""A skeleton that another search found, as ours."""

import numpy as np

from ..graph.pdag import true_pairs
from .forbidden import separate_forbidden
from .levels import NOT_SEPARATED, Findings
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
        # causal-learn gives a forbidden pair an empty set without testing it, which is no evidence.
        banned, required = plan.constraints.banned(len(adjacent)), plan.constraints.required
        adjacent = (adjacent & ~banned) | required | required.T
        sets = {pair: members for pair, members in sets.items() if not adjacent[pair] and not banned[pair]}
    all_edges = true_pairs(adjacent)
    is_link = all_edges[:, 1] >= plan.n_nodes
    edges, marginal = marginal_tests(all_edges[~is_link], plan, runner)
    skeleton = Skeleton(
        pairs=edges,
        row_of=rows_by_pair(edges, plan),
        present=np.ones(len(edges), dtype=bool),
        log_p=marginal.log_p,
        set_size=np.full(len(edges), NOT_SEPARATED),
        best_size=marginal.best_size,
        sets=marginal.sets,
        untested=marginal.untested,
        no_evidence=marginal.untested > 0,
        abridged=np.zeros(len(edges), dtype=bool),
        marginal_log_p=marginal.log_p,
        repairs=Repairs(
            {pair: alibi for pair, alibi in repairs.restored.items() if adjacent[pair]},
            {pair: retest for pair, retest in repairs.retested.items() if not adjacent[pair]},
        ),
        links=all_edges[is_link],
    )
    recorded = Findings.none(len(sets), max((len(members or ()) for members in sets.values()), default=0))
    for row, members in enumerate(sets.values()):
        if members is not None:
            recorded.set_size[row], recorded.sets[row, : len(members)] = len(members), members
    skeleton = skeleton.with_non_edges(np.array(list(sets), dtype=np.int64).reshape(-1, 2), recorded)
    return separate_forbidden(skeleton, plan, runner)
