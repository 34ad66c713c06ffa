"""The skeleton search: the paper's third heuristic, or PC-stable."""

import numpy as np

from ..graph.pdag import NeighbourLists, neighbour_lists, undirected
from .forecast import Forecast
from .levels import NOT_SEPARATED, Findings, Level, sweep
from .marginal import candidate_pairs, marginal_tests
from .plan import Plan
from .runner import Runner
from .schedule import GROWN_FROM, Schedule, Step, confine_hubs
from .skeleton import Skeleton, rows_by_pair
from .subsets import ANY_BLOCK, new_walk


def remove_edges(plan: Plan, runner: Runner) -> Skeleton:
    """Remove every pair that some subset of its neighbours separates."""
    pairs, found = marginal_tests(candidate_pairs(plan, runner), plan, runner)
    no_marginal_test, marginal_log_p = found.untested > 0, found.log_p.copy()
    required = (
        np.zeros(len(pairs), dtype=bool) if plan.constraints is None else plan.constraints.demand(pairs)
    )
    if plan.is_published:
        found.rows[:] = 0
    elif no_marginal_test.any():  # a set that holds both ends of an untestable pair is untestable too
        plan = plan.ruling_out(undirected(plan.n_nodes, pairs[no_marginal_test]))

    schedule = Schedule(plan.n_nodes, plan.max_k, bounded=not plan.is_published)
    while True:
        present = required | (found.set_size == NOT_SEPARATED)
        edges, block = pairs.compress(present, axis=0), np.full(len(pairs), ANY_BLOCK)
        lists, confined = neighbour_lists(plan.n_nodes, edges), None
        if schedule.confines_hubs and (hubs := confine_hubs(lists, edges)):
            block[present], confined = hubs
        step = schedule.next_step(_choices(lists, confined, plan.no_parent))
        if step is None:
            break
        if step.size > found.sets.shape[1]:
            found = found._replace(sets=np.pad(found.sets, ((0, 0), (0, step.size))))
        usable = _usable(lists, edges, step, plan.no_parent)
        level = Level.fixed(pairs, found, usable, plan)._replace(
            size=step.size,
            n_drawn=1 if step.growing else step.size,
            queue=_weakest_first(pairs, found, step),
            required=required,
            block=block,
        )
        _run_level(level, lists, confined, plan, runner)

    return Skeleton(
        pairs=pairs,
        row_of=rows_by_pair(pairs, plan),
        present=present,
        log_p=found.log_p,
        set_size=found.set_size,
        best_size=found.best_size,
        sets=found.sets,
        untested=found.untested,
        no_evidence=no_marginal_test & (found.log_p == -np.inf),
        abridged=present & ~required & _touch(pairs, schedule.crowded),
        marginal_log_p=marginal_log_p,
    )


def _run_level(
    level: Level, lists: NeighbourLists, confined: np.ndarray | None, plan: Plan, runner: Runner
) -> None:
    is_stable = plan.method == "stable"  # it keeps to the neighbours that the level began with
    walk = new_walk(lists, level.adjacent.copy() if is_stable else level.adjacent, level.size, confined)
    forecast = Forecast(
        runner, walk, level, (plan.max_k or plan.n_nodes) if plan.is_published else level.size
    )
    for done in runner.run(
        sweep, walk, level, len(level.queue), f"Skeleton, sets of {level.size}", not is_stable
    ):
        forecast.look(done)


def _weakest_first(pairs: np.ndarray, found: Findings, step: Step) -> np.ndarray:
    """The rows that a step tests. It can grow only a set that is one member short."""
    is_due = found.set_size == NOT_SEPARATED
    if step.growing:
        is_due &= found.best_size == step.size - 1
    rows = np.flatnonzero(is_due)[::-1]
    return rows[_touch(pairs.take(rows, axis=0), step.nodes)]


def _touch(pairs: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return chosen[pairs[:, 0]] | chosen[pairs[:, 1]]


def _choices(lists: NeighbourLists, confined: np.ndarray | None, no_parent: np.ndarray | None) -> np.ndarray:
    """The most neighbours that any one of each node's pairs can condition on."""
    degree = np.diff(lists.start)
    if confined is None and no_parent is None:
        return degree - 1
    n_nodes, owner = len(degree), lists.owners()
    usable = np.ones(len(owner), dtype=bool) if no_parent is None else ~no_parent[owner, lists.node]
    block = 0 if confined is None else confined - ANY_BLOCK
    pools, pool = np.unique(owner * (n_nodes + 1) + block, return_inverse=True)
    others = np.bincount(pool, usable, len(pools)).astype(np.int64)[pool] - usable
    choices = np.zeros(n_nodes, dtype=np.int64)
    np.maximum.at(choices, owner, others)
    return choices


def _usable(lists: NeighbourLists, edges: np.ndarray, step: Step, no_parent: np.ndarray | None) -> np.ndarray:
    """`[v, w]`: whether this step conditions v's pairs on w."""
    usable = undirected(len(step.nodes), edges)
    if no_parent is not None:
        # The parents of one end separate a pair. Any other neighbour can only do so by chance.
        usable &= ~no_parent
    usable[~step.nodes] = False
    if step.growing:
        for node in np.flatnonzero(step.nodes):
            around = lists.node[lists.start[node] : lists.start[node + 1]]
            usable[node, around[usable[node, around]][GROWN_FROM:]] = False
    return usable
