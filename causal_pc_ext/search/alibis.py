"""No mutual alibi: a variable keeps an edge to a group whose members only separate one another from it.

If x and z are near copies, or one determines the other, each separates the other from their effect y, and PC
removes both edges. Call a separation from y *founded* if it rests, however indirectly, on no such circle. In a
faithful DAG every separation can be founded: the first of any group in causal order is separated from y by its
own parents or by y's, and none of those is in the group. So if every member of an unfounded group depends on y
given all sets from outside it, the group has a real edge to y.
"""

import math

import numpy as np

from ..jit import kernel
from .levels import NOT_SEPARATED
from .plan import Plan
from .retests import retest
from .runner import Runner
from .skeleton import Alibi, Repairs, Skeleton

# A weaker dependence is more often the echo of some other edge that was lost by chance.
_CLEAR = 1e-4


def restore_edges(skeleton: Skeleton, plan: Plan, runner: Runner) -> Skeleton:
    """Give each unfounded group its strongest edge back."""
    log_alpha, clear = math.log(plan.alpha), math.log(min(plan.alpha, _CLEAR))
    suspect = ~skeleton.present & (skeleton.marginal_log_p < log_alpha)
    if skeleton.abridged.any():  # a second search could not finish there either
        suspect &= ~np.isin(skeleton.pairs, skeleton.pairs[skeleton.abridged]).any(axis=1)
    unfounded = np.column_stack((suspect, suspect))
    while True:
        _strike_founded(skeleton.pairs, skeleton.sets, skeleton.set_size, skeleton.row_of, unfounded)
        rows, ends = np.divmod(np.flatnonzero(unfounded), 2)
        y, member = skeleton.pairs[rows, ends], skeleton.pairs[rows, 1 - ends]
        # A group in which no member is clearly related to y needs no tests.
        hopeless = np.bincount(y, skeleton.marginal_log_p[rows] < clear)[y] == 0
        unfounded[rows[hopeless], ends[hopeless]] = False
        rows, ends, y, member = (each[~hopeless] for each in (rows, ends, y, member))
        if len(rows) == 0:
            return skeleton
        in_group = np.zeros((skeleton.n_nodes, skeleton.n_nodes), dtype=bool)
        in_group[y, member] = True
        found, abridged = retest(np.column_stack((y, member)), skeleton.edges, plan, runner, in_group)
        founded = (found.set_size != NOT_SEPARATED) | abridged  # too many sets: the benefit of the doubt
        unfounded[rows[founded], ends[founded]] = False
        # A group that lost a member has more sets from outside it now, and is tried again.
        settled, restored, verdicts = set(y[founded].tolist()), dict(skeleton.repairs.restored), {}
        for entry in np.flatnonzero(~founded).tolist():  # the strongest first
            row = int(rows[entry])
            if y[entry] not in settled and found.log_p[entry] > clear:
                unfounded[row, ends[entry]] = False
            elif y[entry] not in settled:
                pair, given = (
                    tuple(skeleton.pairs[row].tolist()),
                    skeleton.sets[row, : skeleton.set_size[row]],
                )
                settled.update(pair)
                restored[pair] = Alibi(y[entry], member[entry], given, given[in_group[y[entry], given]])
                verdicts[pair], unfounded[row] = (None, found.log_p[entry]), False
        skeleton = skeleton.with_verdicts(verdicts, Repairs(restored, {}))


@kernel
def _strike_founded(
    pairs: np.ndarray, sets: np.ndarray, set_size: np.ndarray, row_of: np.ndarray, unfounded: np.ndarray
) -> None:
    """`unfounded[row, end]` is about the separation of a pair from its end y."""
    changed = True
    while changed:
        changed = False
        for row in range(len(pairs)):
            for end in range(2):
                if unfounded[row, end]:
                    y, doubtful = pairs[row, end], False
                    for i in range(set_size[row]):
                        other = row_of[y, sets[row, i]]
                        doubtful |= other >= 0 and unfounded[other, 1 if sets[row, i] < y else 0]
                    unfounded[row, end] = doubtful
                    changed |= not doubtful
