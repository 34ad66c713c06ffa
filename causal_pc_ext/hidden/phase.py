"""From a skeleton, a refined graph or resampled graphs to a PAG.

PC overrules a collider that fits no DAG. With hidden causes nearly every collider fits, even one that a lost
edge made. So each is put to a second test, given the set that should separate its ends if the graph is right.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from ..graph.ancestral import Mag, collider_blanket
from ..graph.marks import MarkedGraph
from ..graph.pag import pag_of
from ..graph.pdag import pdag, undirected
from ..graph.triples import look_up, unshielded_triples
from ..graph.zhang import Draft
from ..knowledge.constraints import Constraints
from ..orient.guards import Orientation
from ..orient.phase import hangs_freely, weigh_by_frequency, weigh_by_tests, weigh_searched
from ..orient.rules import RULES, Rule, clear_evidence
from ..refine.phase import Refinement
from ..screening.nodes import NodeMap
from ..screening.relations import determines
from ..search.forbidden import separate_unasked
from ..search.plan import Plan
from ..search.runner import Runner
from ..search.skeleton import Skeleton
from .assembly import Evidence, assemble
from .claims import claimed_twice

_CHECKS = 2  # each is followed by a new graph. More gained nothing
_UNANIMOUS = 20.0  # the evidence, on the scale of max-p, when all of refinement's graphs agree on a triple

Weigh = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class PagOrientation:
    """The final graph, one MAG that it stands for, and the record of how they came about."""

    pag: Draft
    mag: Mag
    triples: np.ndarray
    evidence: np.ndarray
    ambiguous: np.ndarray  # per triple: the rule was asked, and could not tell
    refuted: np.ndarray  # per triple: it failed the second test, so that its evidence did not count

    @property
    def marked(self) -> MarkedGraph:
        return self.pag.marked()

    @property
    def arcs(self) -> np.ndarray:
        """The arrows of the MAG."""
        return self.mag.marked().arcs()

    def doubtful(self, constraints: Constraints | None) -> np.ndarray:
        """Both ways, the edges with a mark that rests on an ambiguous triple."""
        unsure = set(map(tuple, self.triples[self.ambiguous].tolist()))
        sure = pag_of(self.mag, constraints, unsure) if unsure else self.pag
        return undirected(
            len(self.pag.at), self.pag.edges[(sure.marked().ends != self.marked.ends).any(axis=1)]
        )


AnyOrientation: TypeAlias = Orientation | PagOrientation


class Tests(NamedTuple):
    """What the independence tests say of a graph."""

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
        return weigh_by_tests(triples, skeleton, rule, self.plan, self.runner)[row.ravel()]

    def evidence(self, core: "_Core", rule: Rule, weigh: Weigh) -> Evidence:
        return core.evidence(weigh, partial(self.of_paths, rule), clear_evidence(rule.name, self.plan.alpha))

    def refute(self, mag: Mag, pairs: np.ndarray) -> np.ndarray:
        """Which pairs are dependent given a set that separates them in the graph."""
        ancestors, log_alpha = mag.ancestors(), math.log(self.plan.alpha)

        def is_dependent(x: int, y: int) -> bool:
            members = collider_blanket(mag, ancestors, x, y) | collider_blanket(mag, ancestors, y, x)
            given = tuple(sorted(node for node in members if node < self.plan.n_nodes))
            if not self.plan.allows(given) or (x, y) in self.skeleton.repairs.imputed:
                return False
            outcome = self.runner.ask((x, y, given))
            is_rejected = outcome.df >= 0 and outcome.log_p <= log_alpha
            return is_rejected and not determines(self.plan.determinism, x, y, given)

        return np.array([is_dependent(x, y) for x, y in pairs.tolist()], dtype=bool)


def pag_by_tests(tests: Tests, rule: Rule) -> PagOrientation:
    core = _Core(tests.skeleton.all_edges, tests.nodes, tests.plan.constraints)
    evidence = tests.evidence(core, rule, partial(tests.of_triples, rule))
    return core.oriented(evidence, *_checked(core, evidence, tests))


def _checked(core: "_Core", evidence: Evidence, tests: Tests) -> tuple[Mag, np.ndarray]:
    """The graph, and the triples that were refuted on the way to it."""
    mag, refuted = core.assemble(evidence), np.zeros(len(evidence.triples), dtype=bool)
    for _ in range(_CHECKS):
        due = np.flatnonzero((evidence.of_triples > 0) & ~refuted)
        due = due[[mag.has_head(z, x) and mag.has_head(z, y) for x, y, z in evidence.triples[due].tolist()]]
        refuted[due] = tests.refute(mag, evidence.triples[due, :2])
        if not refuted[due].any():
            break
        mag = core.assemble(evidence._replace(of_triples=np.where(refuted, np.nan, evidence.of_triples)))
    return mag, refuted


def pag_by_refinement(refinement: Refinement, tests: Tests, rule: Rule) -> tuple[PagOrientation, Refinement]:
    """A DAG makes up for a hidden cause with extra edges, each of which closes a triangle (Ogarrio et al. 2016).

    Those that the tests had removed go again, and lose their probability. One comes back if the graph without it
    has no hidden cause at either end, or is refuted.
    """
    dag, skeleton = refinement.orientation, tests.skeleton
    edges, adjacent = dag.graph.edges, dag.arcs | dag.arcs.T
    is_extra = (adjacent[edges[:, 0]] & adjacent[edges[:, 1]]).any(axis=1) & (edges < skeleton.n_nodes).all(
        axis=1
    )
    is_extra[is_extra] = skeleton.separates(*edges[is_extra].T)
    if tests.plan.constraints is not None:
        is_extra &= ~tests.plan.constraints.demand(edges)

    def weigh(triples: np.ndarray) -> np.ndarray:
        """The sampled graphs speak for a triple, but not those that join its ends. The tests take their part."""
        sampled = 2 * _UNANIMOUS * look_up(triples, dag.triples, dag.evidence)
        joined = np.where(np.isnan(sampled), 1.0, refinement.probability[triples[:, 0], triples[:, 1]])
        tested = np.zeros(len(triples))
        tested[joined > 0] = tests.of_triples(rule, triples[joined > 0])
        weights = np.nan_to_num(joined * tested) + np.nan_to_num((1 - joined) * sampled)
        return np.where(weights == 0, np.nan, weights)

    for checks_left in range(_CHECKS, -1, -1):
        core = _Core(edges[~is_extra], tests.nodes, tests.plan.constraints)
        evidence = tests.evidence(core, rule, weigh)
        mag = core.assemble(evidence)
        if not checks_left:
            break
        has_spouse = np.array(list(map(bool, mag.spouses)))
        is_needed = ~has_spouse[edges[is_extra]].any(axis=1) | tests.refute(mag, edges[is_extra])
        if not is_needed.any():
            break
        is_extra[is_extra] = ~is_needed
    probability = np.where(undirected(skeleton.n_nodes, edges[is_extra]), np.nan, refinement.probability)
    return core.oriented(evidence, mag), replace(refinement, probability=probability)


def pag_by_frequency(
    edges: np.ndarray, heads: np.ndarray, present: np.ndarray, nodes: NodeMap, constraints: Constraints | None
) -> PagOrientation:
    """From how many graphs had each edge, and each arrowhead: `heads[a, b]` is about that at b."""
    weigh = partial(weigh_by_frequency, heads=heads, present=present)
    return pag_of_edges(edges, weigh, lambda paths: weigh(paths[:, [1, 3, 2]]), 0.0, nodes, constraints)


def pag_of_edges(
    edges: np.ndarray,
    of_triples: Weigh,
    of_paths: Weigh,
    clear: float,
    nodes: NodeMap,
    constraints: Constraints | None,
) -> PagOrientation:
    """With no second tests."""
    core = _Core(edges, nodes, constraints)
    evidence = core.evidence(of_triples, of_paths, clear)
    return core.oriented(evidence, core.assemble(evidence))


def possibly_confounded(dag: Orientation, tests: Tests, rule: str) -> np.ndarray:
    """The edges that colliders claim from both ends, by max-p whatever the rule was, and after their second tests."""
    n_nodes, alpha = len(tests.nodes), tests.plan.alpha
    if len(twice := claimed_twice(dag.triples, dag.evidence, clear_evidence(rule, alpha), n_nodes)) == 0:
        return twice
    known = partial(look_up, triples=dag.triples, values=dag.evidence)
    weigh = known if rule == "maxp" else partial(tests.of_triples, RULES["maxp"])
    core = _Core(dag.graph.edges, tests.nodes, tests.plan.constraints)
    evidence = core.evidence(weigh, no_evidence, clear_evidence("maxp", alpha))
    standing = np.where(_checked(core, evidence, tests)[1], np.nan, evidence.of_triples)
    return claimed_twice(evidence.triples, standing, evidence.clear, n_nodes)


def no_evidence(rows: np.ndarray) -> np.ndarray:
    return np.zeros(len(rows))


class _Core:
    """The edges that bear on one another. A copy that hangs freely joins them at the end, as a child."""

    def __init__(self, edges: np.ndarray, nodes: NodeMap, constraints: Constraints | None) -> None:
        is_leaf = hangs_freely(edges, nodes, constraints)
        self._edges, self._leaves = edges[~is_leaf], edges[is_leaf]
        self._nodes, self._constraints = nodes, constraints

    def evidence(self, of_triples: Weigh, of_paths: Weigh, clear: float) -> Evidence:
        triples = unshielded_triples(pdag(undirected(len(self._nodes), self._edges), self._edges))
        weights = weigh_searched(triples, of_triples, self._nodes)
        return Evidence(triples, weights, partial(weigh_searched, weigh=of_paths, nodes=self._nodes), clear)

    def assemble(self, evidence: Evidence) -> Mag:
        mag = assemble(len(self._nodes), self._edges, evidence, self._constraints)
        for node, leaf in self._leaves.tolist():
            mag.parents[leaf].add(node)
        return mag

    def oriented(self, evidence: Evidence, mag: Mag, refuted: np.ndarray | None = None) -> PagOrientation:
        weights = evidence.of_triples
        refuted = np.zeros(len(weights), dtype=bool) if refuted is None else refuted
        pag = pag_of(mag, self._constraints)
        return PagOrientation(pag, mag, evidence.triples, np.nan_to_num(weights), weights == 0, refuted)
