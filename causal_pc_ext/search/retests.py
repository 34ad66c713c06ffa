"""A second search for the separating sets of a few pairs, in a skeleton that stays as it is."""

import numpy as np

from ..graph.blocks import edge_blocks
from ..graph.pdag import NeighbourLists, neighbour_lists, undirected
from .levels import NOT_SEPARATED, NOTHING_BARRED, Findings, Level, sweep
from .plan import Plan
from .runner import Runner
from .schedule import has_room
from .subsets import ANY_BLOCK, new_walk


def retest(
    pairs: np.ndarray, edges: np.ndarray, plan: Plan, runner: Runner, barred: np.ndarray = NOTHING_BARRED
) -> tuple[Findings, np.ndarray]:
    """Try the subsets of each pair's neighbours. Also says for which pairs they were too many to try all."""
    lists, usable = neighbour_lists(plan.n_nodes, edges), undirected(plan.n_nodes, edges)
    if plan.no_parent is not None:
        usable &= ~plan.no_parent
    block, confined, choices = _confine(lists, edges, pairs, usable)
    depth = int(choices.max()) if plan.max_k is None else min(int(choices.max()), plan.max_k)
    found, abridged = Findings.none(len(pairs), depth), np.zeros(len(pairs), dtype=bool)
    level = Level.fixed(pairs, found, usable, plan)._replace(block=block, barred=barred)
    for size in range(depth + 1):
        due = (choices >= size) & (found.set_size == NOT_SEPARATED)
        if not plan.is_published:
            abridged |= due & ~has_room(choices, size)
        queue = np.flatnonzero(due & ~abridged)
        if len(queue) == 0:
            break
        level = level._replace(size=size, n_drawn=size, queue=queue)
        runner.finish(sweep, new_walk(lists, usable, size, confined), level, len(queue), "Second look")
    return found, abridged


def _confine(
    lists: NeighbourLists, edges: np.ndarray, pairs: np.ndarray, usable: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    """Each pair's block, as if it were an edge; the hubs' confinement; and each pair's larger pool of neighbours."""
    n_nodes, joined = len(usable), np.concatenate((edges, pairs))
    owner = lists.owners()
    counts = usable[owner, lists.node]
    choices = np.bincount(owner[counts], minlength=n_nodes)[pairs]
    crowded = ~has_room(choices, n_nodes)
    if not crowded.any():
        return np.full(len(pairs), ANY_BLOCK), None, choices.max(axis=1)
    blocks = edge_blocks(neighbour_lists(n_nodes, joined), joined)
    pools, own = (
        np.sort((owner * n_nodes + blocks[lists.edge])[counts]),
        pairs * n_nodes + blocks[len(edges) :, None],
    )
    choices = np.where(crowded, pools.searchsorted(own, "right") - pools.searchsorted(own), choices)
    confined = np.where(np.isin(owner, pairs[crowded]), blocks[lists.edge], ANY_BLOCK)
    return blocks[len(edges) :], confined, choices.max(axis=1)
