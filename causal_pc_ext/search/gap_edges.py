"""Edges that only the gaps make.

Dropping incomplete rows conditions on being observed. If that depends on a common effect of x and y, they look
dependent although they are not (Tu et al. 2019). Such edges are tested again, on completed tables.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest

import numpy as np

from ..ci.base import Question
from ..ci.problem import Problem
from ..graph.pdag import neighbour_lists, undirected
from ..screening.missingness import gaps_follow
from ..table.table import Table
from .imputation import Imputer, first_predictors, pooled_log_p, table_with_gaps
from .plan import Plan
from .retests import retest
from .runner import Runner
from .skeleton import Repairs, Retest, Skeleton

_FEWEST_TABLES, _ENOUGH_TABLES = 5, 20  # more are drawn while the pooled p-value is near alpha
_MOST_DF = 40
_SLACK = 6  # the gaps themselves weaken the correlations from which their harm is estimated
_MOST_THROUGH = 0.7
_MOST_DRIVERS = 3  # of one column's gaps
_MANY_WILD = 0.02  # of a column: a code for "no answer" can follow other columns, as gaps do
_PLAINLY_INDEPENDENT = 0.5  # a p-value
_MOST_LIFT = 20  # pooling divides a log p by less than 1 + this × the share of rows that are imputed
_LOG_EPSILON = -36.0  # causal-learn's tests round a smaller p to 0

Follows = dict[int, dict[int, float]]


def remove_gap_edges(skeleton: Skeleton, plan: Plan, runner: Runner, problem: Problem) -> Skeleton:
    table, log_alpha = problem.searched, math.log(plan.alpha)
    if any(len(rows) > _MANY_WILD * table.n_rows for rows in problem.treatment.wild_cells.values()):
        table = table_with_gaps(problem) or table
    follows = gaps_follow(table) if table.missing.any() and not problem.family.may_ignore_data else {}
    if not follows or len(rows := _suspects(skeleton, plan, follows, table)) == 0:
        return skeleton
    around = np.unique(skeleton.edges[np.isin(skeleton.edges, skeleton.pairs[rows]).any(axis=1)]).tolist()
    nodes = np.unique([*around, *_drivers(follows, around)])
    # From here on, nodes are numbered by their place among these.
    edges = nodes.searchsorted(skeleton.edges[np.isin(skeleton.edges, nodes).all(axis=1)])
    pairs, imputer = nodes.searchsorted(skeleton.pairs[rows]), _imputer(problem, table, nodes, edges, follows)

    # One table is enough to find each pair's best set. Only that question is then put to the others.
    first = Runner(problem.test_of(imputer.completed(range(len(nodes)))), runner.n_jobs, runner.show_progress)
    found = retest(
        pairs, edges, plan.select(nodes)._replace(alpha=max(_PLAINLY_INDEPENDENT, plan.alpha)), first
    )[0]
    runner.n_tests += first.n_tests
    questions = {}
    for entry, (x, y) in enumerate(pairs.tolist()):
        given = sorted(found.sets[entry, : found.best_size[entry]].tolist())
        imputed = 1 - imputer.observed[[x, y, *given]].all(axis=0).mean()
        if imputed and found.log_p[entry] > log_alpha * (1 + _MOST_LIFT * imputed):
            questions[int(rows[entry])] = (x, y, tuple(given))
    verdicts = {
        tuple(skeleton.pairs[row].tolist()): (nodes[list(questions[row][2])].tolist(), log_p)
        for row, log_p in _pooled(questions, imputer, problem, runner, log_alpha)
        if log_p > log_alpha
    }
    restored = {pair: alibi for pair, alibi in skeleton.repairs.restored.items() if pair not in verdicts}
    retested = {pair: Retest(log_p, of_gaps=True) for pair, (_, log_p) in verdicts.items()}
    return skeleton.with_verdicts(verdicts, Repairs(restored, retested))


def _pooled(
    questions: dict[int, Question], imputer: Imputer, problem: Problem, runner: Runner, log_alpha: float
) -> Iterator[tuple[int, float]]:
    """Draw tables until each question is settled. Pooling needs one for each degree of freedom."""
    answers: dict[int, list[float]] = {row: [] for row in questions}
    while answers:
        asked = {row: questions[row] for row in answers}
        test = problem.test_of(imputer.completed(v for x, y, given in asked.values() for v in (x, y, *given)))
        runner.n_tests += len(asked)
        for row, (x, y, given) in asked.items():
            outcome = test(x, y, given)
            answers[row].append(outcome.log_p)
            # Between two numbers, `df` may count the residuals instead.
            df = outcome.df if imputer.table.levels[[x, y]].any() else min(outcome.df, 1.0)
            if not 0 < df <= _MOST_DF:
                del answers[row]
            elif len(answers[row]) >= max(_FEWEST_TABLES, df):
                log_p = pooled_log_p(np.array(answers[row]), df)
                if log_p < 2 * log_alpha or log_p > log_alpha / 2 or len(answers[row]) >= _ENOUGH_TABLES:
                    del answers[row]
                    yield row, log_p


def _suspects(skeleton: Skeleton, plan: Plan, follows: Follows, table: Table) -> np.ndarray:
    """The rows of the edges that the gaps of an end, or of a neighbour, could make by following a common effect.

    That is a neighbour of one end. The other may be joined to a near copy of it instead, so it need only depend on
    it. The correlation that arises is about the product of their correlations with it, and of the share of the gaps
    that it explains.
    """
    rows = np.flatnonzero(skeleton.present & ~skeleton.no_evidence)
    (x, y), most = skeleton.pairs[rows].T, np.zeros(len(rows))
    adjacent = undirected(skeleton.n_nodes, skeleton.pairs[rows])
    n_shared = table.n_rows - table.missing[skeleton.pairs].max(axis=1)
    # A pair with no row gets one of the zeros at the end.
    correlation = np.append(np.sqrt(-np.expm1(2 * skeleton.marginal_log_p / n_shared)), [0.0, 0.0])
    for node, others in follows.items():
        near = np.flatnonzero(adjacent[node, x] | adjacent[node, y])
        at_x, at_y = np.ix_(x[near], list(others)), np.ix_(y[near], list(others))
        product = correlation[skeleton.row_of[at_x]] * correlation[skeleton.row_of[at_y]]
        through = np.minimum(_SLACK * product, _MOST_THROUGH) * (adjacent[at_x] | adjacent[at_y])
        most[near] += (through * list(others.values())).max(axis=1)
    suspect = -2 * np.nan_to_num(skeleton.log_p[rows], neginf=_LOG_EPSILON) < table.n_rows * most**2
    if plan.constraints is not None:
        suspect &= ~plan.constraints.demand(skeleton.pairs[rows])
    return rows[suspect]


def _drivers(follows: Follows, nodes: Iterable[int]) -> list[int]:
    return [other for node in nodes for other in islice(follows.get(node, ()), _MOST_DRIVERS)]


def _imputer(
    problem: Problem, table: Table, nodes: np.ndarray, edges: np.ndarray, follows: Follows
) -> Imputer:
    """A column is predicted from what its gaps follow, from its neighbours, and then from theirs, by turns."""
    part = table.select(nodes).with_fixed_types((problem.test.treatment or table).types[nodes])
    around, predictors = neighbour_lists(len(nodes), edges).as_lists(), {}
    for gappy in np.flatnonzero(part.missing).tolist():
        followed = np.flatnonzero(np.isin(nodes, _drivers(follows, [nodes[gappy]]))).tolist()
        further = chain.from_iterable(zip_longest(*(around[v] for v in around[gappy]), fillvalue=gappy))
        predictors[gappy] = first_predictors(gappy, chain(followed, around[gappy], further))
    return Imputer(part, predictors, undirected(len(nodes), edges), problem.setup.seed)
