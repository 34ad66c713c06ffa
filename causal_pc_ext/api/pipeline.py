"""`discover`, and the phases that it runs."""

import time
from collections.abc import Hashable, Sequence
from typing import Any

from ..hidden.phase import pag_by_refinement, pag_by_tests
from ..hidden.testing import Tests
from ..interrupts import interruptible
from ..orient.phase import Colliders, orient_skeleton, rule_for
from ..refine.phase import check_refinable, refine_graph
from ..results.discovery import Discovery
from ..results.neighbourhood import Neighbourhood
from ..results.record import Record
from ..search.distant import remove_distant
from ..table.types import Types
from .around import learn_around
from .options import AnyKnowledge, Options
from .skeletons import find_skeleton, warn_of_doubtful_edges


@interruptible
def discover(
    data: Any,
    alpha: float = Options.alpha,
    indep_test: Any = Options.indep_test,
    *,
    skeleton: str = Options.skeleton,
    colliders: Colliders = Options.colliders,
    refine: bool = Options.refine,
    hidden: bool = Options.hidden,
    target: Any = None,
    knowledge: AnyKnowledge = None,
    max_k: int | None = None,
    node_names: Sequence[Hashable] | None = None,
    types: Types = None,
    groups: Any = None,
    n_jobs: int | None = Options.n_jobs,
    random_state: int = Options.random_state,
    show_progress: bool = Options.show_progress,
    **test_options: Any,
) -> Discovery | Neighbourhood:
    """Learn a causal graph from a table.

    Parameters
    ----------
    data : pandas or polars DataFrame, Arrow table, 2-D array or Correlation
        One row per observation. It is never changed.
    alpha : float
        A pair is independent when p > alpha. The papers' 0.01 keeps false edges few among many tests.
    indep_test : str, CIT_Base or callable
        One of our names, any name that causal-learn knows, or `(x, y, condition_set) -> p` on column
        positions. "auto" chooses from the data.
    skeleton : "ordered", "exhaustive" or "stable"
        The paper's third heuristic with a bound on each pair's tests and repairs for related columns and gaps,
        the same with neither, or PC-stable.
    colliders : "maxp", "conservative", "majority", "sepset" or a function
        Compare the largest p-values with and without the middle; ask all separating sets, or most of them, to
        agree; or follow the paper's Rule 0. A function takes a `Triple`, and returns its evidence: positive for
        a collider, negative against, and 0 if it cannot tell. All but "sepset" give a valid CPDAG.
    refine : bool
        Then repair PC's errors with a score-based search. For additive, correlation, categorical and mixed tests.
    hidden : bool
        Allow for hidden common causes, as FCI does, and return a partial ancestral graph (see `Discovery.marks`).
        It still assumes that there is no selection bias, and no feedback.
    target : name or list of names, optional
        Learn only the edges at these variables, directed as they would be in the whole graph.
    knowledge : Knowledge, causal-learn's BackgroundKnowledge, or the path of a Tetrad knowledge file
    max_k : int, optional
        The largest conditioning set.
    node_names : list, optional
        By default a DataFrame's own, or X1, X2, ….
    types : one type for all, a dict by name or a list by position, optional
        "continuous", "binary", "ordinal", "nominal" or "count". The rest are inferred.
    groups : array or column name, optional
        Cluster labels, one per row.
    n_jobs : int
        Workers, as in joblib. The graph does not depend on it.
    random_state : int
        Seeds every random step.
    show_progress : bool
        Show a bar once a run has taken two seconds.
    **test_options
        The test's own options.

    Returns
    -------
    Discovery
        Or, with a target, a `Neighbourhood`.

    References
    ----------
    Tsagris (2019). Bayesian network learning with the PC algorithm: an improved and correct variation.
    Ramsey, Spirtes and Zhang (2006). Adjacency-faithfulness and conservative causal inference.
    Colombo and Maathuis (2014). Order-independent constraint-based causal structure learning.
    Zhang (2008). On the completeness of orientation rules for causal discovery in the presence of latent confounders.

    Examples
    --------
    >>> rain, tap, *noise = np.random.default_rng(0).standard_normal((4, 500))
    >>> wet = rain + tap + noise[0]
    >>> lawn = pd.DataFrame({"rain": rain, "tap": tap, "wet": wet, "slip": wet + noise[1]})
    >>> cpx.discover(lawn).edges[["source", "target"]].to_numpy().tolist()
    [['rain', 'wet'], ['tap', 'wet'], ['wet', 'slip']]
    """
    options = Options(
        alpha, indep_test, skeleton, colliders, refine, hidden, target, knowledge, max_k, node_names, types,
        groups, n_jobs, random_state, show_progress, test_options, keeps_data=True,
    )  # fmt: skip
    return learn_any(data, options)


def learn_any(data: Any, options: Options) -> Discovery | Neighbourhood:
    return learn(data, options) if options.target is None else learn_around(data, options)


def learn(data: Any, options: Options) -> Discovery:
    started = time.perf_counter()
    problem = options.problem(options.read(data))
    knowledge = options.known(problem.table.names, data)
    plan, runner, nodes = options.plan(problem, knowledge), options.runner(problem), problem.nodes
    if options.refine:
        check_refinable(problem)  # now, so that a refusal is quick
    skeleton = find_skeleton(problem, plan, runner, options.correct_gaps)
    warn_of_doubtful_edges(skeleton, nodes)
    if plan.hidden:
        skeleton = remove_distant(skeleton, plan, runner)
    rule, tests = rule_for(options.colliders, nodes, plan.seed), Tests(skeleton, plan, runner, nodes)
    first = pag_by_tests(tests, rule) if plan.hidden else orient_skeleton(skeleton, rule, plan, runner, nodes)
    final, refinement = first, None
    if options.refine and plan.n_nodes > 1:
        refinement = refine_graph(problem, plan, skeleton, first.arcs, options.show_progress)
    if refinement is not None:
        final, refinement = (
            pag_by_refinement(refinement, tests, rule)
            if plan.hidden
            else (refinement.orientation, refinement)
        )
    record = Record(problem, plan, skeleton, refinement, rule.name, knowledge)
    return Discovery(record, first, final, runner.n_tests, time.perf_counter() - started)
