"""The pipeline in causal-learn's style: its argument names in, a plain `CausalGraph` out."""

import copy
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .ci.problem import Problem, prepare
from .data.given import Correlation
from .data.limits import FEWEST_ROWS
from .errors import check_choice
from .graph.pdag import marks_of, true_pairs
from .interrupts import interruptible
from .pipeline import DEFAULTS, AnyKnowledge, discover, new_search, skeleton_phase
from .plugin.foreign import resolve_test, runs_on_our_kernels
from .plugin.graphs import CausalGraph, read_graph, to_causal_graph
from .plugin.registry import PluginTest
from .results.discovery import causal_graph
from .vine.correlation import is_vinecop, vine_correlation

_INSTEAD = {
    "uc_rule": "Use colliders='sepset' (like uc_rule=0) or colliders='maxp' (like uc_rule=1).",
    "uc_priority": "The stronger collider always wins; choose the evidence with colliders='maxp' or 'sepset'.",
    "mvpc": "Pass the table with its NaN cells: the default search corrects for gaps.",
    "correction_name": "Pass the table with its NaN cells: the default search corrects for gaps.",
}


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
    result = discover(data, alpha, indep_test, **_translated(options, stable, background_knowledge))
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
    options = DEFAULTS | _translated(options, stable, background_knowledge)
    del options["colliders"]
    search, record = skeleton_phase(data, alpha, indep_test, **options)
    if verbose:
        print(
            f"{len(record.edges)} edges remain after {search.runner.n_tests:,} tests ({record.problem.test_name})."
        )
    cg = causal_graph(record, marks_of(len(record.names), record.problem.column_of[record.edges]))
    cg.test.skeleton = record.skeleton
    return cg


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
    check_choice("value for colliders,", colliders, ("maxp", "sepset"))
    if not isinstance(cg, CausalGraph):
        raise TypeError(
            f"mpc_orient takes a CausalGraph, as pc and mpc_skeleton return; got {type(cg).__name__}."
        )
    if cg.test is None and colliders == "maxp":
        raise ValueError(
            "colliders='maxp' needs cg.test. Set it with cg.set_ind_test, or pass colliders='sepset'."
        )
    names, ends = read_graph(cg)
    problem = _problem_of(cg.test, names)
    search = new_search(problem, background_knowledge, max_k, n_jobs, show_progress)
    adjacent = (ends != 0)[np.ix_(problem.column_of, problem.column_of)]
    sets = _recorded_sets(cg.sepset, adjacent[: search.n_searched, : search.n_searched], problem)
    earlier = cg.test.skeleton if isinstance(cg.test, PluginTest) else None
    for x, y in earlier.pairs[list(earlier.imputed)].tolist() if earlier else ():
        if not adjacent[x, y]:
            sets.setdefault((x, y), [])  # so that it has a row, even with an empty set
    skeleton, edges = search.adopted(adjacent, sets)
    if earlier:
        skeleton.take_repairs(earlier)
    graph = search.orientation(skeleton, edges, maxp=colliders == "maxp").graph
    marks = graph.marks[np.ix_(problem.node_of, problem.node_of)]
    return to_causal_graph(names, marks, _copy_lists(cg.sepset), cg.test)


_copy_lists = np.frompyfunc(copy.copy, 1, 1)


def _problem_of(test: Any, names: Sequence[Hashable]) -> Problem:
    if isinstance(test, PluginTest):
        return replace(test.problem, table=replace(test.problem.table, names=tuple(names)))
    data = getattr(test, "data", None)
    if runs_on_our_kernels(test):
        test = test.method
    elif test is None:
        test = _no_test
    placeholder = np.zeros((FEWEST_ROWS, len(names)))
    return prepare(placeholder if data is None else data, *resolve_test(test), {}, names=names)


def _no_test(x: int, y: int, given: tuple[int, ...]) -> float:
    """Leaves every decision to the recorded separating sets."""
    return 0.0


def _recorded_sets(
    sepset: np.ndarray, adjacent: np.ndarray, problem: Problem
) -> dict[tuple[int, int], list[int] | None]:
    """The separating sets that are not empty, by node. causal-learn lists several, and means their union."""
    sets: dict[tuple[int, int], list[int] | None] = {}
    pairs = true_pairs(~adjacent)
    node_of = problem.node_of.tolist()
    for (x, y), listed in zip(pairs.tolist(), sepset[tuple(problem.column_of[pairs].T)], strict=True):
        if listed is None:
            sets[x, y] = None
        elif any(map(len, listed)):
            sets[x, y] = sorted(
                {node_of[z] for members in listed for z in members if node_of[z] < len(adjacent)}
            )
    return sets
