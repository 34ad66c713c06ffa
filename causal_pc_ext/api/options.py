"""The options of a run: checked once, and then turned into what each phase needs."""

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..ci.family import Family
from ..ci.problem import Problem, prepare, read_for
from ..errors import check_alpha, check_choice, check_count
from ..io.reading import DROPPED
from ..knowledge.knowledge import Knowledge, Known
from ..orient.phase import Colliders
from ..orient.rules import RULES
from ..plugin.foreign import resolve_test
from ..plugin.registry import without_cache
from ..search.plan import METHODS, Plan, make_plan
from ..search.runner import Runner
from ..table.limits import MOST_AROUND_TARGET, MOST_VARIABLES
from ..table.table import Table
from ..table.types import Types
lazy from ..plugin.graphs import BackgroundKnowledge, from_background_knowledge

type AnyKnowledge = Knowledge | BackgroundKnowledge | str | os.PathLike[str] | None


@dataclass(frozen=True)
class Options:
    """`discover` describes them."""

    alpha: float = 0.01
    indep_test: Any = "auto"
    skeleton: str = "ordered"
    colliders: Colliders = "maxp"
    refine: bool = False
    hidden: bool = False
    target: Any = None
    knowledge: AnyKnowledge | Known = None
    max_k: int | None = None
    node_names: Sequence[Hashable] | None = None
    types: Types = None
    groups: Any = None
    n_jobs: int | None = 1
    random_state: int = 0
    show_progress: bool = True
    test_options: Mapping[str, Any] = field(default_factory=dict)
    correct_gaps: bool = False  # even with a published skeleton, as causal-learn's `mvpc` asks
    keeps_data: bool = False  # the result will read the rows later

    @classmethod
    def of(cls, alpha: float, indep_test: Any, keywords: Mapping[str, Any], **more: Any) -> Options:
        """The keywords that are not ours go to the test."""
        own = {name: value for name, value in keywords.items() if name in _NAMES}
        others = {name: value for name, value in keywords.items() if name not in _NAMES}
        return cls(alpha, indep_test, **own, **more, test_options=others)

    def __post_init__(self) -> None:
        check_alpha(self.alpha)
        check_choice("value for skeleton,", self.skeleton, METHODS)
        if not callable(self.colliders):
            check_choice("value for colliders,", self.colliders, RULES)
        check_choice("value for refine,", self.refine, (False, True))
        check_choice("value for hidden,", self.hidden, (False, True))
        if self.target is not None and (self.refine or self.hidden):
            option = "refine" if self.refine else "hidden"
            raise ValueError(
                f"{option}=True needs the whole graph, so it cannot be combined with target. Leave one out."
            )
        check_count("random_state", self.random_state)
        check_count("max_k", 0 if self.max_k is None else self.max_k)

    @cached_property
    def family(self) -> Family:
        return resolve_test(self.indep_test)

    def read(self, data: Any) -> Table:
        most_columns = MOST_VARIABLES if self.target is None else MOST_AROUND_TARGET
        return read_for(
            data, self.family, self.node_names, self.types, self.groups, most_columns, self.keeps_data
        )

    def problem(self, table: Table, columns: np.ndarray | None = None) -> Problem:
        problem = prepare(
            table,
            self.family,
            without_cache(self.test_options),
            columns=columns,
            alpha=self.alpha,
            types=self.types,
            seed=self.random_state,
            n_jobs=self.n_jobs,
            other_options=_NAMES,
        )
        if self.correct_gaps and problem.family.may_ignore_data and problem.searched.missing.any():
            raise ValueError(
                f"mvpc=True runs the test on completed tables, and it cannot build {problem.family.name!r} on them. "
                "Leave mvpc out, or name one of our tests or causal-learn's."
            )
        return problem

    def known(self, names: Sequence[Hashable], data: Any = None) -> Known | None:
        """Checked against a table's names. Knowledge about a column that was dropped from the `data` is expected."""
        if self.knowledge is None or isinstance(self.knowledge, Known):
            return self.knowledge
        dropped = list(data.attrs.get(DROPPED, ())) if isinstance(data, pd.DataFrame) else []
        dropped += [self.groups] if isinstance(self.groups, str) else []
        return as_knowledge(self.knowledge, names).about(names, dropped)

    def plan(self, problem: Problem, knowledge: Known | None) -> Plan:
        among_nodes = None if knowledge is None else knowledge.among(problem.nodes.names)
        return make_plan(problem, among_nodes, self.skeleton, self.alpha, self.max_k, self.hidden)

    def runner(self, problem: Problem) -> Runner:
        return Runner(problem.test, self.n_jobs, self.show_progress)


_NAMES = [
    option.name
    for option in fields(Options)
    if option.name not in ("test_options", "correct_gaps", "keeps_data")
]


def as_knowledge(knowledge: AnyKnowledge, names: Sequence[Hashable]) -> Knowledge:
    if isinstance(knowledge, Knowledge):
        return knowledge
    if isinstance(knowledge, str | os.PathLike):
        return Knowledge.from_tetrad(knowledge, names)
    if isinstance(knowledge, BackgroundKnowledge):
        return from_background_knowledge(knowledge, names)
    raise TypeError(f"knowledge takes a Knowledge, a BackgroundKnowledge or a path; got {knowledge!r}.")
