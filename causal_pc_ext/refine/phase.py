"""Refinement: from PC's graph to the one with the fewest expected errors.

PC never takes a deletion back, and one lost edge misleads the arrows around it. Here a score weighs whole DAGs.
The best of them still has many edges and colliders by chance, so the result is what most of the good ones share.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from ..ci.base import IndependenceTest
from ..ci.problem import Problem
from ..ci.score import MOST_PARENTS
from ..errors import warn
from ..graph.extension import extension_order
from ..graph.pdag import true_pairs, undirected
from ..knowledge.constraints import Constraints
from ..orient.guards import Orientation
from ..orient.phase import orient_by_frequency
from ..search.imputation import table_with_gaps
from ..search.plan import Plan
from ..search.skeleton import Skeleton
from ..table.table import Table
from .chain import new_chain
from .completion import completed_tables, gap_surcharge
from .decision import Tallies, likely_edges
from .parents import Judge, forgetful, new_judge, worth
from .sampling import N_SWEEPS, Walker

_MOST_OUTRUN = 0.15  # of PC's edges
_TESTS_PER_VISIT = 100  # about as much work
_UNREFINED = "refine=True left PC's graph as it is."


@dataclass(frozen=True)
class Refinement:
    orientation: Orientation
    probability: np.ndarray  # of each pair's edge; NaN if it cannot be tested
    score: Any
    judge: Judge

    @cached_property
    def place(self) -> np.ndarray:
        """In a DAG of the result's class."""
        return extension_order(self.orientation.graph.arcs)

    def family(self, a: int, b: int) -> tuple[int, np.ndarray]:
        """The later of two nodes, and its parents apart from the earlier."""
        earlier, later = sorted((a, b), key=lambda node: self.place[node])
        is_parent = self.orientation.graph.arcs[:, later] & (self.place < self.place[later])
        parents = np.flatnonzero(is_parent[: len(self.probability)])  # among the searched nodes
        return int(later), parents[parents != earlier]

    def gain(self, a: int, b: int) -> float:
        """What an edge between the two adds, or would add, to the score; NaN if it cannot be scored."""
        if np.isnan(self.probability[a, b]):
            return math.nan
        child, others = self.family(a, b)
        without, with_edge = (
            float(worth(self.score, self.judge, child, parents))
            for parents in (others, np.append(others, a + b - child))
        )
        return with_edge - without if math.isfinite(with_edge - without) else math.nan


def check_refinable(problem: Problem) -> None:
    if type(problem.test).score is IndependenceTest.score:
        raise ValueError(
            f"refine=True needs a test with a score, and {problem.family.name!r} has none"
            f"{f' (chosen because {problem.reason})' if problem.reason else ''}. Leave refine out, or name "
            "another test, such as 'additive'."
        )


def refine_graph(
    problem: Problem, plan: Plan, skeleton: Skeleton, start: np.ndarray, show_progress: bool
) -> Refinement | None:
    """From the arcs of PC's graph. None where the table is beyond the score."""
    size, rng, gappy = plan.n_nodes, np.random.default_rng(problem.setup.seed), table_with_gaps(problem)
    arcs, place = start[:size, :size], extension_order(start)[:size].argsort().argsort()
    untestable = undirected(size, skeleton.pairs[skeleton.no_evidence])
    # A score makes up for what its model lacks with the very edges that the test's second opinion removed.
    misfit = np.array(skeleton.repairs.misfit_pairs, dtype=np.int64).reshape(-1, 2)
    constraints = _constraints(plan, untestable | undirected(size, misfit))
    dag = arcs & (place[:, None] < place)
    if dag.sum(axis=0).max() > MOST_PARENTS:
        name = problem.nodes.name(dag.sum(axis=0).argmax())
        warn(
            f"{_UNREFINED} {name!r} has over {MOST_PARENTS} parents, which is the limit. Drop it to refine the rest."
        )
        return None
    chain = new_chain(dag & ~constraints.forbidden, place, rng)
    scores = _scores(problem, skeleton, gappy, chain.arcs)
    first = next(scores)
    if _is_beyond(first, problem.test, skeleton, chain.arcs):
        warn(
            f"{_UNREFINED} The columns have too many levels for these rows, and a score would drop edges that the "
            "tests can see. Merge levels, or add rows."
        )
        return None
    judge = new_judge(constraints, np.zeros((size, size)) if gappy is None else gap_surcharge(gappy))
    with tqdm(desc="Refining", total=N_SWEEPS, delay=2, leave=False, disable=not show_progress) as bar:
        walker = Walker(
            chain, first, judge, plan.alpha, max(1, problem.test.batch // _TESTS_PER_VISIT), rng, bar
        )
        graphs = walker.sample(scores)

    tallies = Tallies.of(graphs, size)
    # No evidence is not independence: an untestable edge stays, with no direction of its own.
    edges = np.concatenate((true_pairs(likely_edges(graphs, tallies) | untestable), skeleton.links))
    present = np.where(untestable, len(graphs), tallies.edges)
    orientation = orient_by_frequency(edges, tallies.arrows, present, problem.nodes, plan.constraints)
    return Refinement(
        orientation,
        np.where(untestable, np.nan, present / len(graphs)),
        walker.score,
        forgetful(walker.judge),
    )


def _constraints(plan: Plan, unscored: np.ndarray) -> Constraints:
    if plan.constraints is None:
        return Constraints(np.zeros_like(unscored), unscored)
    required, forbidden = plan.constraints.select(np.arange(plan.n_nodes))
    return Constraints(required, forbidden | (unscored & ~required))


def _scores(problem: Problem, skeleton: Skeleton, gappy: Table | None, dag: np.ndarray) -> Iterator[Any]:
    """The same score for ever or, with gaps, that of a table completed under `dag` as it then is."""
    related = np.isin(np.arange(len(dag)), list(itertools.chain(*problem.relations)))
    if gappy is None:
        return itertools.repeat(problem.test.score(skeleton.graph, related))
    tables = completed_tables(gappy, dag, problem.setup.seed)
    return (problem.test_of(table).score(skeleton.graph, related) for table in tables)


def _is_beyond(score: Any, test: IndependenceTest, skeleton: Skeleton, dag: np.ndarray) -> bool:
    """Whether the test outruns the score at many of the edges that chance cannot have made."""
    clear = dag & undirected(len(dag), skeleton.clear_edges)
    return bool((test.outruns(score, dag) & clear).sum() > _MOST_OUTRUN * clear.sum())
