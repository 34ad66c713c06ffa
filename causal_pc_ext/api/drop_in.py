"""The pipeline in causal-learn's style: its arguments in, a plain `CausalGraph` out."""

import copy
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..ci.catalog import CATALOG
from ..ci.problem import Problem, prepare, read_for
from ..errors import check_choice, check_count
from ..graph.marks import NO_EDGE, TAIL, MarkedGraph
from ..graph.pdag import true_pairs
from ..hidden.core import PagOrientation
from ..interrupts import interruptible
from ..orient.phase import Colliders, orient_skeleton, rule_for
from ..plugin.foreign import family_of_graph
from ..results.record import Record
from ..results.sepsets import causal_graph
from ..screening.nodes import NodeMap
from ..search.adoption import Sets, adopt_skeleton
from ..search.skeleton import Repairs
from ..table.limits import FEWEST_ROWS
from ..table.matrix import Correlation
from ..vine.correlation import is_vinecop, vine_correlation
from .options import AnyKnowledge, Options
from .pipeline import learn
from .skeletons import find_skeleton, warn_of_doubtful_edges
lazy from ..plugin.graphs import CausalGraph, Edge, GeneralGraph, read_graph, to_fci_result
lazy from ..plugin.test import PluginTest

_USUAL_ALPHA = 0.05  # pc's default; a CausalGraph does not keep its own
_NEAREST_RULE = {0: "sepset", 1: "maxp", 2: "conservative"}
_CORRECTIONS = ("MV_Crtn_Fisher_Z", "MV_Crtn_G_sq")


@interruptible
def mpc(
    data: Any,
    alpha: float = Options.alpha,
    indep_test: Any = Options.indep_test,
    stable: bool | None = None,
    uc_rule: int | None = None,
    uc_priority: int = 2,
    mvpc: bool = False,
    correction_name: str = "MV_Crtn_Fisher_Z",
    background_knowledge: AnyKnowledge = None,
    verbose: bool = False,
    show_progress: bool = True,
    node_names: Sequence[Hashable] | None = None,
    max_k: int | None = None,
    **options: Any,
) -> CausalGraph:
    """`discover`, with the signature of causal-learn's `pc`. Its other options are keywords here.

    Parameters
    ----------
    stable : bool, optional
        `True` is `skeleton="stable"`.
    uc_rule : 0, 1 or 2, optional
        `colliders="sepset"`, `"maxp"` or `"conservative"`. The default is max-p.
    uc_priority : int
        Has no effect. The MPC rules replace it: the stronger collider wins, and no edge gets two heads.
    mvpc : bool
        Remove the edges that only gaps make, also with `stable=True`. The default search always does.
    correction_name : str
        Has no effect. The correction is multiple imputation, with the test that is in use.
    verbose : bool
        Print the result.

    Returns
    -------
    CausalGraph
        With `G`, `sepset` and `test`, as from `pc`.

    References
    ----------
    Tsagris (2019). Bayesian network learning with the PC algorithm: an improved and correct variation.

    Examples
    --------
    >>> data = cpx.simulate(4, 1000, 2, random_state=1).data
    >>> cg = cpx.mpc(data.to_numpy(), 0.05, "fisherz", True, 0, -1)
    >>> [str(edge) for edge in cg.G.get_graph_edges()]
    ['X2 --> X1', 'X4 --> X1', 'X2 --- X3']
    """
    check_choice("value for uc_priority,", uc_priority, range(-1, 5))
    check_choice("correction_name", correction_name, _CORRECTIONS)
    if uc_rule is not None:
        check_choice("value for uc_rule,", uc_rule, _NEAREST_RULE)
        _translate(options, f"uc_rule={uc_rule}", "colliders", _NEAREST_RULE[uc_rule])
    options |= {"show_progress": show_progress, "node_names": node_names, "max_k": max_k}
    result = learn(data, _checked(alpha, indep_test, stable, mvpc, background_knowledge, options))
    if verbose:
        print(result)
    return result.to_causal_graph()


@interruptible
def fci(
    dataset: Any,
    independence_test_method: Any = Options.indep_test,
    alpha: float = Options.alpha,
    depth: int = -1,
    max_path_length: int = -1,
    verbose: bool = False,
    background_knowledge: AnyKnowledge = None,
    show_progress: bool = True,
    node_names: Sequence[Hashable] | None = None,
    **options: Any,
) -> tuple[GeneralGraph, list[Edge]]:
    """`discover` with `hidden=True`, and the signature of causal-learn's `fci`. Its other options are keywords here.

    It assumes that there is no selection bias.

    Parameters
    ----------
    depth : int
        `max_k`, or -1 for no limit.
    max_path_length : int
        Has no effect. A valid PAG needs every discriminating path, and following them takes little time.
    verbose : bool
        Print the result.

    Returns
    -------
    GeneralGraph
        The PAG.
    list of Edge
        As from `fci`, each a → b has two `properties`: `dd` if it is definitely direct or else `pd`, and `nl` if no
        hidden cause can lie behind it or else `pl`.

    References
    ----------
    Zhang (2008). On the completeness of orientation rules for causal discovery in the presence of latent confounders.

    Examples
    --------
    >>> data = cpx.simulate(4, 1000, 2, random_state=1).data
    >>> graph, edges = cpx.fci(data.to_numpy(), "fisherz", 0.01)
    >>> [str(edge) for edge in edges]
    ['X2 o-> X1', 'X4 o-> X1', 'X2 o-o X3']
    """
    check_count("depth", depth, least=-1)
    check_count("max_path_length", max_path_length, least=-1)
    _translate(options, "fci", "hidden", True)
    if depth >= 0:
        _translate(options, f"depth={depth}", "max_k", depth)
    options |= {"show_progress": show_progress, "node_names": node_names}
    result = learn(
        dataset, _checked(alpha, independence_test_method, None, False, background_knowledge, options)
    )
    if verbose:
        print(result)
    assert isinstance(result._orientation, PagOrientation)
    return to_fci_result(result.names, result._orientation.pag, result._nodes.column_of)


def vine_pc(
    data: Any,
    alpha: float = Options.alpha,
    structure: str = "rvine",
    truncate: bool | int = False,
    **options: Any,
) -> CausalGraph:
    """Vine PC: `mpc` on the correlation matrix of a vine copula.

    `data` is a table, a fitted `Vinecop`, or the result of `vine_correlation`. Other keywords are those of
    `mpc`, and `families` and `pretest` of `vine_correlation`.

    The search is this package's. The paper's last step is the classical PC: for that, pass "rvine" or "dvine" as
    the test of causal-learn's `pc`.

    Returns
    -------
    CausalGraph

    References
    ----------
    Vitale and Vicard. PC algorithm for Gaussian copula data.

    Examples
    --------
    >>> data = cpx.simulate(4, 1000, 2, random_state=1).data
    >>> cpx.shd(cpx.vine_pc(np.exp(data)), cpx.discover(data))
    0
    """
    check_choice("structure", structure, ("rvine", "dvine"))
    if is_vinecop(data):
        data = vine_correlation(data, n_samples=options.pop("n_samples", None))
    if isinstance(data, Correlation):
        if truncate is not False or structure != "rvine":
            raise ValueError(
                "This vine is already fitted, so structure and truncate do not apply. Leave them out."
            )
        return mpc(data, alpha, CATALOG["pearson"], **options)
    return mpc(data, alpha, CATALOG[structure], truncate=truncate, **options)


@interruptible
def mpc_skeleton(
    data: Any,
    alpha: float = Options.alpha,
    indep_test: Any = Options.indep_test,
    stable: bool | None = None,
    *,
    mvpc: bool = False,
    background_knowledge: AnyKnowledge = None,
    verbose: bool = False,
    **options: Any,
) -> CausalGraph:
    """The first half of `mpc`, with its options.

    Returns
    -------
    CausalGraph
        Undirected, with `sepset` and `test` for `mpc_orient` or for causal-learn's own rules.

    References
    ----------
    Tsagris (2019). Bayesian network learning with the PC algorithm: an improved and correct variation.

    Examples
    --------
    >>> data = cpx.simulate(4, 1000, 2, random_state=1).data
    >>> cpx.mpc_skeleton(data).sepset[0, 2]
    [(1,)]
    """
    for option in options.keys() & {"colliders", "refine", "hidden", "uc_rule", "uc_priority"}:
        raise ValueError(f"mpc_skeleton orients nothing, so it takes no {option}. Use mpc or mpc_orient.")
    checked = _checked(alpha, indep_test, stable, mvpc, background_knowledge, options)
    problem = checked.problem(checked.read(data))
    plan, runner = checked.plan(problem, checked.known(problem.table.names, data)), checked.runner(problem)
    skeleton = find_skeleton(problem, plan, runner, checked.correct_gaps)
    warn_of_doubtful_edges(skeleton, problem.nodes)
    graph = MarkedGraph(len(problem.nodes), skeleton.all_edges, np.full(skeleton.all_edges.shape, TAIL))
    if verbose:
        print(f"{len(graph.edges)} edges remain after {runner.n_tests:,} tests ({problem.family.name}).")
    return causal_graph(Record(problem, plan, skeleton), graph)


def _checked(
    alpha: float,
    indep_test: Any,
    stable: bool | None,
    mvpc: bool,
    knowledge: AnyKnowledge,
    options: dict[str, Any],
) -> Options:
    check_choice("value for stable,", stable, (None, False, True))
    if options.get("target") is not None:
        raise ValueError(
            "causal-learn's graphs cannot say that a pair was not looked at. For a target, call discover."
        )
    check_choice("value for mvpc,", mvpc, (False, True))
    if stable is not None:
        _translate(options, f"stable={stable}", "skeleton", "stable" if stable else "ordered")
    if knowledge is not None:
        _translate(options, "background_knowledge", "knowledge", knowledge)
    return Options.of(alpha, indep_test, options, correct_gaps=bool(mvpc))


def _translate(options: dict[str, Any], theirs: str, ours: str, value: Any) -> None:
    if options.setdefault(ours, value) != value:
        raise ValueError(f"{theirs} contradicts {ours}={options[ours]!r}. Pass one of them.")


@interruptible
def mpc_orient(
    cg: CausalGraph,
    background_knowledge: AnyKnowledge = None,
    *,
    colliders: Colliders = Options.colliders,
    alpha: float | None = None,
    max_k: int | None = None,
    n_jobs: int | None = Options.n_jobs,
    show_progress: bool = True,
) -> CausalGraph:
    """Orient any causal-learn skeleton by the MPC rules. The options are those of `discover`.

    Arrows already in `cg` are ignored. Separating sets come from `cg.sepset`, and further tests from `cg.test`.

    Parameters
    ----------
    alpha, max_k : optional
        By default those of our own run, or else `pc`'s defaults. The rules that vote need alpha.

    Returns
    -------
    CausalGraph
        A new one.

    References
    ----------
    Tsagris (2019). Bayesian network learning with the PC algorithm: an improved and correct variation.

    Examples
    --------
    >>> data = cpx.simulate(4, 1000, 2, random_state=1).data
    >>> cpx.shd(cpx.mpc_orient(cpx.mpc_skeleton(data)), cpx.mpc(data))
    0
    """
    if not isinstance(cg, CausalGraph):
        raise TypeError(
            f"mpc_orient takes a CausalGraph, as pc and mpc_skeleton return; got {type(cg).__name__}."
        )
    if cg.test is None and isinstance(colliders, str) and colliders != "sepset":
        raise ValueError(
            f"colliders={colliders!r} needs cg.test. Set it with cg.set_ind_test, or pass colliders='sepset'."
        )
    names, marks = read_graph(cg)
    problem, ours = _problem_of(cg, names), cg.test if isinstance(cg.test, PluginTest) else None
    options = Options(
        (problem.setup.alpha or _USUAL_ALPHA) if alpha is None else alpha,
        colliders=colliders,
        knowledge=background_knowledge,
        max_k=ours.max_k if ours and max_k is None else max_k,
        n_jobs=n_jobs,
        show_progress=show_progress,
    )
    plan, runner, nodes = (
        options.plan(problem, options.known(names)),
        options.runner(problem),
        problem.nodes,
    )
    adjacent = nodes.to_nodes(marks != NO_EDGE)
    repairs = ours.repairs if ours else Repairs({}, {})
    skeleton = adopt_skeleton(adjacent, _recorded_sets(cg.sepset, adjacent, nodes), repairs, plan, runner)
    graph = orient_skeleton(skeleton, rule_for(colliders, nodes, plan.seed), plan, runner, nodes).marked
    oriented = causal_graph(Record(problem, plan, skeleton), graph)
    oriented.test = cg.test
    oriented.nx_skel, oriented.prt_m = cg.nx_skel.copy(), copy.deepcopy(cg.prt_m)  # mvpc's test reads them
    return oriented


def _problem_of(cg: CausalGraph, names: Sequence[Hashable]) -> Problem:
    if isinstance(cg.test, PluginTest):
        return replace(cg.test.problem, nodes=replace(cg.test.problem.nodes, column_names=tuple(names)))
    data = getattr(cg.test, "data", None)
    placeholder = np.zeros((FEWEST_ROWS, len(names)))
    family = family_of_graph(cg)
    return prepare(read_for(placeholder if data is None else data, family, names), family, {})


def _recorded_sets(sepset: np.ndarray, adjacent: np.ndarray, nodes: NodeMap) -> Sets:
    """The separating sets that are not empty, by node. causal-learn lists several, and means their union."""
    sets: Sets = {}
    pairs, node_of = true_pairs(~adjacent[: nodes.n_searched, : nodes.n_searched]), nodes.node_of.tolist()
    for (x, y), listed in zip(
        pairs.tolist(), np.asarray(sepset)[tuple(nodes.column_of[pairs].T)], strict=True
    ):
        if listed is None:
            sets[x, y] = None
        elif any(map(len, listed)):
            sets[x, y] = sorted(
                {node_of[z] for members in listed for z in members if node_of[z] < nodes.n_searched}
            )
    return sets
