"""`discover(target=…)`: the edges at a few variables, with no search among the rest.

Only the pairs that touch a *focus* are tested. It starts as the targets. It grows by the neighbours of each variable
that undirected edges join to a target, since only their edges can still direct those (Wang, Zhou, Zhao and Geng 2014).
A wide table is searched a few hundred columns at a time, and only the neighbours so far are carried along.
"""

import itertools
import time
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from ..ci.additive.sieve import Sieve
from ..ci.problem import Problem
from ..errors import DataError, unknown
from ..graph.members import undirected_parts
from ..knowledge.knowledge import Known
from ..orient.phase import orient_skeleton, rule_for
from ..results.discovery import Discovery
from ..results.neighbourhood import Neighbourhood
from ..results.record import Record
from ..screening.association import preference
from ..screening.nodes import one_or_several
from ..search.runner import Runner
from ..search.skeleton import Skeleton
from ..table.limits import MOST_VARIABLES
from ..table.table import Table
from .options import Options
from .skeletons import find_skeleton, warn_of_doubtful_edges

_BATCH = 256  # columns
_MOST_RINGS = 12  # each repeats the search so far, so after these the whole graph is the quicker way


def learn_around(data: Any, options: Options) -> Neighbourhood:
    started, table = time.perf_counter(), options.read(data)
    targets = _target_columns(options.target, table.names)
    search = _Search(table, options.known(table.names, data), options)
    due = targets
    for n_rings in itertools.count(1):
        step = search.widen(due)
        # Errors of the tests are settled best by all the evidence, which by now costs little more.
        has_spread = n_rings == _MOST_RINGS or 2 * len(search.kept) > len(table)
        if has_spread and len(table) <= MOST_VARIABLES:
            step = search.widen_to_all()
        if len(due := np.setdiff1d(step.bearing_on(targets), search.focus)) == 0:
            break
    inner = step.result
    warn_of_doubtful_edges(inner._record.skeleton, inner._nodes, at=step.nodes(targets))
    return Neighbourhood(
        inner, step.nodes(targets), table, step.columns, search.n_tests, time.perf_counter() - started
    )


def _target_columns(target: Any, names: tuple[Hashable, ...]) -> np.ndarray:
    position = {name: column for column, name in enumerate(names)}
    targets = one_or_several(target, position)
    if not targets:
        raise DataError("target is empty. Name a variable, or leave target out to learn the whole graph.")
    for name in targets:
        if name not in position:
            raise DataError(unknown("target", name, names))
    return np.unique([position[name] for name in targets])


class _Step(NamedTuple):
    columns: np.ndarray  # of the whole table, sorted
    result: Discovery  # among those

    def nodes(self, columns: np.ndarray) -> np.ndarray:
        return self.result._nodes.node_of[self.columns.searchsorted(columns)]

    def with_neighbours(self, nodes: np.ndarray) -> np.ndarray:
        """As columns."""
        edges = self.result._record.skeleton.all_edges
        around = np.union1d(nodes, edges[np.isin(edges, nodes).any(axis=1)])
        return self.columns[self.result._nodes.column_of[around]]

    def bearing_on(self, targets: np.ndarray) -> np.ndarray:
        """The columns that must be in focus for the targets' edges to be final."""
        label = undirected_parts(self.result._orientation.arcs)
        return self.with_neighbours(np.flatnonzero(np.isin(label, label[self.nodes(targets)])))


class _Separations:
    """What separated the columns that are still in play. A later step may lack the chance to find it again."""

    def __init__(self) -> None:
        self._found: dict[frozenset[int], tuple[list[int], float]] = {}  # a set, and its log p

    @property
    def members(self) -> np.ndarray:
        return np.array([member for given, _ in self._found.values() for member in given], dtype=np.int64)

    def note(self, skeleton: Skeleton, column_of: np.ndarray, in_play: np.ndarray) -> None:
        pairs = column_of[skeleton.pairs]
        for row in np.flatnonzero(
            (skeleton.set_size > 0) & ~skeleton.present & np.isin(pairs, in_play).all(axis=1)
        ):
            given = column_of[skeleton.sets[row, : skeleton.set_size[row]]].tolist()
            self._found.setdefault(frozenset(pairs[row].tolist()), (given, skeleton.log_p[row]))

    def applied_to(self, skeleton: Skeleton, column_of: np.ndarray) -> Skeleton:
        node_of = {column: node for node, column in enumerate(column_of[: skeleton.n_nodes].tolist())}
        verdicts = {}
        for (x, y), columns in zip(skeleton.edges.tolist(), column_of[skeleton.edges].tolist(), strict=True):
            given, log_p = self._found.get(frozenset(columns), (None, 0.0))
            if given is not None and (x, y) not in skeleton.repairs.restored and node_of.keys() >= set(given):
                verdicts[x, y] = [node_of[member] for member in given], log_p
        return skeleton.with_verdicts(verdicts, skeleton.repairs)


class _Search:
    """Everything here is by column of the whole table."""

    def __init__(self, table: Table, knowledge: Known | None, options: Options) -> None:
        self._table, self._knowledge, self._options = table, knowledge, options
        self.focus = self.kept = np.empty(0, dtype=np.int64)
        self.n_tests, self._separations, family = 0, _Separations(), options.family
        sees_more = family.sees_any_shape or family.may_ignore_data or table.groups is not None
        self._sieve = None if sees_more or table.source is None or len(table) <= _BATCH else Sieve(table)
        # In a narrow table every step has the same columns, and a slow test's runner remembers its answers.
        self._last: tuple[np.ndarray, Problem, Runner] | None = None

    def widen(self, due: np.ndarray) -> _Step:
        """Bring these columns into focus."""
        self.focus, self.kept = np.union1d(self.focus, due), np.union1d(self.kept, due)
        waiting = self._candidates(due)
        while True:
            batch, waiting = np.split(waiting, [max(_BATCH, len(self.kept))])
            step = self._step(np.union1d(self.kept, batch))
            around, record = step.with_neighbours(step.nodes(self.focus)), step.result._record
            self._separations.note(record.skeleton, step.columns[record.nodes.column_of], around)
            self.kept = np.union1d(around, self._separations.members)
            if len(waiting) == 0:
                return step

    def widen_to_all(self) -> _Step:
        self.focus, self._separations = np.arange(len(self._table)), _Separations()
        return self._step(self.focus)

    def _candidates(self, due: np.ndarray) -> np.ndarray:
        """The columns that may be their neighbours, in an order that does not depend on the table's."""
        table, p_values = self._table, np.zeros(len(self._table), dtype=np.float32)
        if self._sieve is not None:
            p_values[:] = self._sieve.p_values(due)
            if self._knowledge is not None:
                p_values[self._knowledge.required_beside(due)] = 0.0
        others = np.setdiff1d(np.flatnonzero(p_values <= self._options.alpha), self.kept).tolist()
        others.sort(key=lambda column: (p_values[column], preference(table, column)))
        return np.array(others, dtype=np.int64)

    def _step(self, columns: np.ndarray) -> _Step:
        options = self._options
        if self._last is None or not np.array_equal(self._last[0], columns):
            problem = options.problem(self._table, columns)
            self._last = columns, problem, options.runner(problem)
        _, problem, runner = self._last
        nodes, column_of, runner.n_tests = problem.nodes, columns[problem.nodes.column_of], 0
        in_focus = np.isin(column_of, self.focus)
        in_focus[[original for copy, original in nodes.original_of.items() if in_focus[copy]]] = True
        plan = options.plan(problem, self._knowledge)._replace(focus=in_focus)
        skeleton = self._separations.applied_to(find_skeleton(problem, plan, runner), column_of)
        rule = rule_for(options.colliders, nodes, plan.seed)
        orientation = orient_skeleton(skeleton, rule, plan, runner, nodes)
        self.n_tests += runner.n_tests
        record = Record(problem, plan, skeleton, None, rule.name, self._knowledge)
        return _Step(columns, Discovery(record, orientation, orientation, runner.n_tests, 0.0))
