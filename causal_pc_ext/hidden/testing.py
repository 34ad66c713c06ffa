"""What the independence tests say of a graph.

PC overrules a collider that fits no DAG. With hidden causes nearly every collider fits, even one that a lost
edge made. So each is put to a second test, given the set that should separate its ends if the graph is right.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..graph.ancestral import Mag, collider_blanket
from ..orient.phase import weigh_by_tests
from ..orient.rules import Rule, clear_evidence
from ..screening.nodes import NodeMap
from ..screening.relations import determines
from ..search.forbidden import separate_unasked
from ..search.plan import Plan
from ..search.runner import Runner
from ..search.skeleton import Skeleton
from .assembly import Evidence
from .core import Core, Weigh

N_CHECKS = 2  # each is followed by a new graph. More gained nothing


class Tests(NamedTuple):
    skeleton: Skeleton
    plan: Plan
    runner: Runner
    nodes: NodeMap

    def of_triples(self, rule: Rule, triples: np.ndarray) -> np.ndarray:
        return weigh_by_tests(triples, self.skeleton, rule, self.plan, self.runner)

    def of_paths(self, rule: Rule, paths: np.ndarray) -> np.ndarray:
        """The middle of such a path is in every set that separates its ends or in none, as that of a triple is."""
        triples, row = np.unique(
            np.column_stack((np.sort(paths[:, [0, 3]]), paths[:, 2])), axis=0, return_inverse=True
        )
        skeleton = separate_unasked(triples[:, :2], self.skeleton, self.plan, self.runner)
        return weigh_by_tests(triples, skeleton, rule, self.plan, self.runner)[row]

    def evidence(self, core: Core, rule: Rule, weigh: Weigh) -> Evidence:
        return core.evidence(weigh, partial(self.of_paths, rule), clear_evidence(rule.name, self.plan.alpha))

    def refute(self, mag: Mag, pairs: np.ndarray) -> np.ndarray:
        """Which pairs are dependent given a set that separates them in the graph."""
        ancestors, log_alpha = mag.ancestors(), math.log(self.plan.alpha)

        def is_dependent(x: int, y: int) -> bool:
            members = collider_blanket(mag, ancestors, x, y) | collider_blanket(mag, ancestors, y, x)
            given = tuple(sorted(node for node in members if node < self.plan.n_nodes))
            if not self.plan.allows(given) or (x, y) in self.skeleton.repairs.retested:
                return False
            outcome = self.runner.ask((x, y, given))
            is_rejected = outcome.df >= 0 and outcome.log_p <= log_alpha
            return is_rejected and not determines(self.plan.determinism, x, y, given)

        return np.array([is_dependent(x, y) for x, y in pairs.tolist()], dtype=bool)


def twice_tested(core: Core, evidence: Evidence, tests: Tests) -> tuple[Mag, np.ndarray]:
    """The graph, and the triples that were refuted on the way to it."""
    mag, refuted = core.assemble(evidence), np.zeros(len(evidence.triples), dtype=bool)
    for _ in range(N_CHECKS):
        due = np.flatnonzero((evidence.of_triples > 0) & ~refuted)
        due = due[[mag.has_head(z, x) and mag.has_head(z, y) for x, y, z in evidence.triples[due].tolist()]]
        refuted[due] = tests.refute(mag, evidence.triples[due, :2])
        if not refuted[due].any():
            break
        mag = core.assemble(evidence._replace(of_triples=np.where(refuted, np.nan, evidence.of_triples)))
    return mag, refuted
