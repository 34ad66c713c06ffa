"""From a skeleton, a refined graph or resampled graphs to a PAG."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..graph.pdag import undirected
from ..graph.triples import look_up
from ..knowledge.constraints import Constraints
from ..orient.guards import Orientation
from ..orient.phase import weigh_by_frequency
from ..orient.rules import RULES, Rule, clear_evidence
from ..refine.phase import Refinement
from ..screening.nodes import NodeMap
from .claims import claimed_twice
from .core import Core, PagOrientation, Weigh
from .testing import N_CHECKS, Tests, twice_tested

_UNANIMOUS = 20.0  # the evidence, on the scale of max-p, when all of refinement's graphs agree on a triple


def pag_by_tests(tests: Tests, rule: Rule) -> PagOrientation:
    core = Core(tests.skeleton.all_edges, tests.nodes, tests.plan.constraints)
    evidence = tests.evidence(core, rule, partial(tests.of_triples, rule))
    return core.oriented(evidence, *twice_tested(core, evidence, tests))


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

    for checks_left in range(N_CHECKS, -1, -1):
        core = Core(edges[~is_extra], tests.nodes, tests.plan.constraints)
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
    core = Core(edges, nodes, constraints)
    evidence = core.evidence(of_triples, of_paths, clear)
    return core.oriented(evidence, core.assemble(evidence))


def possibly_confounded(dag: Orientation, tests: Tests, rule: str) -> np.ndarray:
    """The edges that colliders claim from both ends, by max-p whatever the rule was, and after their second tests."""
    n_nodes, alpha = len(tests.nodes), tests.plan.alpha
    if len(twice := claimed_twice(dag.triples, dag.evidence, clear_evidence(rule, alpha), n_nodes)) == 0:
        return twice
    known = partial(look_up, triples=dag.triples, values=dag.evidence)
    weigh = known if rule == "maxp" else partial(tests.of_triples, RULES["maxp"])
    core = Core(dag.graph.edges, tests.nodes, tests.plan.constraints)
    evidence = core.evidence(weigh, no_evidence, clear_evidence("maxp", alpha))
    standing = np.where(twice_tested(core, evidence, tests)[1], np.nan, evidence.of_triples)
    return claimed_twice(evidence.triples, standing, evidence.clear, n_nodes)


def no_evidence(rows: np.ndarray) -> np.ndarray:
    return np.zeros(len(rows))
