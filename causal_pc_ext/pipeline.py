"""`discover`: prepare, find the skeleton, orient, report."""

import inspect
import os
import time
from collections.abc import Hashable, Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias

import pandas as pd

from .ci.problem import Problem, prepare
from .ci.scores import score_of
from .data.types import Types
from .errors import DataError, check_choice, listing, warn
from .files.reading import DROPPED
from .interrupts import interruptible
from .plugin.foreign import resolve_test
from .plugin.graphs import BackgroundKnowledge, from_background_knowledge
from .results.discovery import Discovery
from .results.record import Record
from .search.constraints import Constraints
from .search.knowledge import Knowledge
from .search.phases import Search
from .search.runner import Runner
from .search.skeleton import METHODS

AnyKnowledge: TypeAlias = Knowledge | BackgroundKnowledge | Constraints | str | os.PathLike[str] | None


@interruptible
def discover(
    data: Any,
    alpha: float = 0.01,
    indep_test: Any = "auto",
    *,
    skeleton: str = "ordered",
    colliders: str = "maxp",
    refine: bool = False,
    knowledge: AnyKnowledge = None,
    max_k: int | None = None,
    node_names: Sequence[Hashable] | None = None,
    types: Types = None,
    groups: Any = None,
    n_jobs: int | None = 1,
    random_state: int = 0,
    show_progress: bool = True,
    **test_options: Any,
) -> Discovery:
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
    colliders : "maxp" or "sepset"
        Weigh many conditioning sets and return a valid CPDAG, or follow the paper's Rule 0.
    refine : bool
        Then repair PC's errors with a score-based search. For additive, correlation, categorical and mixed tests.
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
    """
    started = time.perf_counter()
    check_choice("value for refine,", refine, (False, True))
    check_choice("value for colliders,", colliders, ("maxp", "sepset"))
    search, record = skeleton_phase(
        data,
        alpha,
        indep_test,
        skeleton=skeleton,
        refine=refine,
        knowledge=knowledge,
        max_k=max_k,
        node_names=node_names,
        types=types,
        groups=groups,
        n_jobs=n_jobs,
        random_state=random_state,
        show_progress=show_progress,
        **test_options,
    )
    record.orientation = search.orientation(record.skeleton, record.edges, maxp=colliders == "maxp")
    if refine and search.n_searched > 1:
        record.unrefined = record.orientation
        record.refinement, record.orientation = search.refined(record.unrefined, random_state)
    return Discovery(record, search.runner.n_tests, time.perf_counter() - started)


DEFAULTS: dict[str, Any] = inspect.unwrap(discover).__kwdefaults__


def skeleton_phase(
    data: Any,
    alpha: float,
    indep_test: Any,
    *,
    skeleton: str,
    refine: bool,
    knowledge: AnyKnowledge,
    max_k: int | None,
    node_names: Sequence[Hashable] | None,
    types: Types,
    groups: Any,
    n_jobs: int | None,
    random_state: int,
    show_progress: bool,
    **test_options: Any,
) -> tuple[Search, Record]:
    """`discover`, up to the undirected graph."""
    if not isinstance(alpha, Real) or not 0 < alpha < 1:
        raise DataError(f"alpha must lie strictly between 0 and 1, such as 0.01; got {alpha!r}.")
    check_choice("value for skeleton,", skeleton, METHODS)
    check_count("random_state", random_state)
    problem = prepare(
        data,
        *resolve_test(indep_test),
        test_options,
        alpha=alpha,
        names=node_names,
        types=types,
        groups=groups,
        seed=random_state,
        other_options=["alpha", "indep_test", *DEFAULTS],
    )
    dropped = list(data.attrs.get(DROPPED, ())) if isinstance(data, pd.DataFrame) else []
    dropped += [groups] if isinstance(groups, str) else []
    search = new_search(problem, knowledge, max_k, n_jobs, show_progress, dropped)
    if refine:
        search.score = score_of(problem, alpha)  # before the search, so that a refusal is quick
    record = Record(problem, alpha, search.constraints, *search.skeleton(alpha, skeleton))
    _warn_of_doubtful_edges(record)
    return search, record


def new_search(
    problem: Problem,
    knowledge: AnyKnowledge,
    max_k: int | None,
    n_jobs: int | None,
    show_progress: bool,
    dropped: Sequence[str] = (),
) -> Search:
    if max_k is not None:
        check_count("max_k", max_k)
    return Search(
        problem, Runner(problem.test, n_jobs, show_progress), _constraints(knowledge, problem, dropped), max_k
    )


def check_count(option: str, value: Any) -> None:
    if not isinstance(value, Integral) or value < 0:
        raise ValueError(f"{option} must be a whole number, 0 or more; got {value!r}.")


def _constraints(knowledge: AnyKnowledge, problem: Problem, dropped: Sequence[str]) -> Constraints | None:
    names = problem.table.names
    if knowledge is None:
        return None
    if isinstance(knowledge, Constraints):
        return knowledge.select(problem.column_of)
    if isinstance(knowledge, BackgroundKnowledge):
        knowledge = from_background_knowledge(knowledge, names)
    elif isinstance(knowledge, str | os.PathLike):
        knowledge = Knowledge.from_tetrad(knowledge, names)
    elif not isinstance(knowledge, Knowledge):
        raise TypeError(f"knowledge takes a Knowledge, a BackgroundKnowledge or a path; got {knowledge!r}.")
    return knowledge.constraints(names, dropped).select(problem.column_of)


def _warn_of_doubtful_edges(record: Record) -> None:
    if untestable := record.named_pairs(record.skeleton.no_evidence):
        warn(
            f"Untestable, for want of shared rows or of a fit: {listing(untestable)}. No evidence is not "
            "independence, so these edges stay. Drop one column of each pair, or add rows."
        )
    if abridged := record.named_pairs(record.skeleton.abridged):
        warn(
            f"Too many neighbours to try every conditioning set for {listing(abridged, most=6)}. The most "
            "promising sets did not separate them, so these edges stay (see .abridged). A hidden common cause "
            "is the usual reason. skeleton='exhaustive' tries all sets, which can take very long."
        )
