"""The pipeline in causal-learn's style: its argument names in, a plain `CausalGraph` out."""

import copy
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..ci.problem import Problem, prepare
from ..errors import check_choice
from ..graph.marks import NO_EDGE, TAIL, MarkedGraph
from ..graph.pdag import true_pairs
from ..interrupts import interruptible
from ..orient.phase import orient_skeleton
from ..orient.rules import RULES
from ..plugin.foreign import resolve_test, runs_on_our_kernels
from ..plugin.graphs import CausalGraph, read_graph, to_causal_graph
from ..plugin.registry import PluginTest
from ..results.record import Record
from ..results.sepsets import causal_graph
from ..screening.nodes import NodeMap
from ..search.adoption import Sets, adopt_skeleton
from ..search.skeleton import Repairs
from ..table.limits import FEWEST_ROWS
from ..table.matrix import Correlation
from ..vine.correlation import is_vinecop, vine_correlation
from .options import AnyKnowledge, Options
from .pipeline import find_skeleton, learn

_USUAL_ALPHA = 0.05  # a CausalGraph does not keep its own
_INSTEAD = {
    "uc_rule": "Use colliders='sepset' (like uc_rule=0) or colliders='maxp' (like uc_rule=1).",
    "uc_priority": "The stronger collider always wins; choose the evidence with colliders='maxp' or 'sepset'.",
    "mvpc": "Pass the table with its NaN cells: the default search corrects for gaps.",
    "correction_name": "Pass the table with its NaN cells: the default search corrects for gaps.",
}


@interruptible
def mpc(
    data: Any,
    alpha: float = 0.01,
    indep_test: Any = "auto",
    stable: bool | None = None,
    *,
    background_knowledge: AnyKnowledge = None,
    verbose: bool = False,
    **options: Any,
) -> CausalGraph:
    """`discover`, called like causal-learn's `pc`. Other keywords, such as `node_names`, are passed on.

    `stable=True` is `skeleton="stable"`, and `verbose` prints the result.
    """
    result = learn(
        data,
        Options.of(alpha=alpha, indep_test=indep_test, **_translated(options, stable, background_knowledge)),
    )
    if verbose:
        print(result)
    return result.to_causal_graph()


def vine_pc(
    data: Any, alpha: float = 0.01, structure: str = "rvine", truncate: bool | int = False, **options: Any
) -> CausalGraph:
    """Vitale and Vicard's PC: `mpc` on the correlation matrix of a vine copula.

    `data` is a table, a fitted `Vinecop`, or the result of `vine_correlation`. Other keywords are those of
    `mpc`, and `families` and `pretest` of `vine_correlation`.
    """
    check_choice("structure", structure, ("rvine", "dvine"))
    if is_vinecop(data):
        data = vine_correlation(data, n_samples=options.pop("n_samples", None))
    if isinstance(data, Correlation):
        if truncate is not False or structure != "rvine":
            raise ValueError(
                "This vine is already fitted, so structure and truncate do not apply. Leave them out."
            )
        return mpc(data, alpha, "pearson", **options)
    return mpc(data, alpha, structure, truncate=truncate, **options)


@interruptible
def mpc_skeleton(
    data: Any,
    alpha: float = 0.01,
    indep_test: Any = "auto",
    stable: bool | None = None,
    *,
    background_knowledge: AnyKnowledge = None,
    verbose: bool = False,
    **options: Any,
) -> CausalGraph:
    """The undirected graph of `mpc`, with `sepset`, for `mpc_orient` or causal-learn's own rules."""
    for option in options.keys() & {"colliders", "refine"}:
        raise ValueError(f"mpc_skeleton orients nothing, so it takes no {option}. Use mpc or mpc_orient.")
    checked = Options.of(
        alpha=alpha, indep_test=indep_test, **_translated(options, stable, background_knowledge)
    )
    problem = checked.problem(data)
    plan, runner = (
        checked.plan(problem, checked.constraints(problem.table.names, data)),
        checked.runner(problem),
    )
    skeleton = find_skeleton(problem, plan, runner)
    edges = skeleton.all_edges
    if verbose:
        print(f"{len(edges)} edges remain after {runner.n_tests:,} tests ({problem.family.name}).")
    return causal_graph(
        Record(problem, plan, skeleton), MarkedGraph(len(problem.nodes), edges, np.full(edges.shape, TAIL))
    )


def _translated(options: dict[str, Any], stable: bool | None, knowledge: AnyKnowledge) -> dict[str, Any]:
    for option in options.keys() & _INSTEAD.keys():
        if option != "mvpc" or options.pop(option):
            raise ValueError(f"{option} is not an option here. {_INSTEAD[option]}")
    if stable is not None:
        skeleton = "stable" if stable else "ordered"
        if options.setdefault("skeleton", skeleton) != skeleton:
            raise ValueError(
                f"stable={stable} contradicts skeleton={options['skeleton']!r}. Pass one of them."
            )
    if knowledge is not None and options.setdefault("knowledge", knowledge) is not knowledge:
        raise ValueError("Pass either background_knowledge or knowledge, not both.")
    return options


@interruptible
def mpc_orient(
    cg: CausalGraph,
    background_knowledge: AnyKnowledge = None,
    *,
    colliders: str = "maxp",
    max_k: int | None = None,
    n_jobs: int | None = 1,
    show_progress: bool = True,
) -> CausalGraph:
    """Orient any causal-learn skeleton by the MPC rules, and return a new graph.

    Arrows already in `cg` are ignored. Separating sets come from `cg.sepset`, and max-p evidence from `cg.test`.
    """
    options = Options(
        _USUAL_ALPHA,
        colliders=colliders,
        knowledge=background_knowledge,
        max_k=max_k,
        n_jobs=n_jobs,
        show_progress=show_progress,
    )
    if not isinstance(cg, CausalGraph):
        raise TypeError(
            f"mpc_orient takes a CausalGraph, as pc and mpc_skeleton return; got {type(cg).__name__}."
        )
    if cg.test is None and colliders == "maxp":
        raise ValueError(
            "colliders='maxp' needs cg.test. Set it with cg.set_ind_test, or pass colliders='sepset'."
        )
    names, marks = read_graph(cg)
    problem = _problem_of(cg.test, names)
    plan, runner, nodes = (
        options.plan(problem, options.constraints(names)),
        options.runner(problem),
        problem.nodes,
    )
    adjacent = nodes.to_nodes(marks != NO_EDGE)
    repairs = cg.test.repairs if isinstance(cg.test, PluginTest) else Repairs({}, {})
    skeleton = adopt_skeleton(adjacent, _recorded_sets(cg.sepset, adjacent, nodes), repairs, plan, runner)
    graph = MarkedGraph.of(orient_skeleton(skeleton, RULES[colliders], plan, runner, nodes).graph)
    return to_causal_graph(names, graph.renumbered(nodes.column_of), _copy_lists(cg.sepset), cg.test)


_copy_lists = np.frompyfunc(copy.copy, 1, 1)


def _problem_of(test: Any, names: Sequence[Hashable]) -> Problem:
    if isinstance(test, PluginTest):
        return replace(test.problem, nodes=replace(test.problem.nodes, column_names=tuple(names)))
    data = getattr(test, "data", None)
    if runs_on_our_kernels(test):
        test = test.method
    elif test is None:
        test = _no_test
    placeholder = np.zeros((FEWEST_ROWS, len(names)))
    return prepare(placeholder if data is None else data, resolve_test(test), {}, names=names)


def _no_test(x: int, y: int, given: tuple[int, ...]) -> float:
    """Leaves every decision to the recorded separating sets."""
    return 0.0


def _recorded_sets(sepset: np.ndarray, adjacent: np.ndarray, nodes: NodeMap) -> Sets:
    """The separating sets that are not empty, by node. causal-learn lists several, and means their union."""
    sets: Sets = {}
    pairs, node_of = true_pairs(~adjacent[: nodes.n_searched, : nodes.n_searched]), nodes.node_of.tolist()
    for (x, y), listed in zip(pairs.tolist(), sepset[tuple(nodes.column_of[pairs].T)], strict=True):
        if listed is None:
            sets[x, y] = None
        elif any(map(len, listed)):
            sets[x, y] = sorted(
                {node_of[z] for members in listed for z in members if node_of[z] < nodes.n_searched}
            )
    return sets
