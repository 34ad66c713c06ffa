"""What a learned graph can answer, with the table that it came from."""

from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
lazy import networkx as nx

from ..errors import DataError
from ..graph.adjustment import possibilities_in_class, possibility_in_pag
from ..graph.ancestral import Mag
from ..graph.distances import validity
from ..graph.marks import CIRCLE
from ..graph.members import refinements
from ..graph.pag import is_visible
from ..graph.pdag import arrows_of
from ..hidden.core import PagOrientation
from ..interrupts import interruptible
from ..orient.rules import ends_in_cpdag
from ..questions.effects import Effects, effect_ends, estimate_effects, seldom_observed
from ..questions.fit import check_checkable, check_fit
from ..questions.strength import EdgeStrengths, Strength
from ..screening.nodes import NodeMap
from .pictures import DrawnGraph
from .record import Record


class _Unwritten(dict[str, Any]):
    """Graph attributes that can be looked up, but are not listed: GML and GraphML cannot hold a list of arcs."""

    def __init__(self, **unlisted: Any) -> None:
        self.unlisted = unlisted

    def __missing__(self, key: str) -> Any:
        return self.unlisted[key]


class AnsweringGraph(DrawnGraph):
    _record: Record  # of the search on all the rows

    @interruptible
    def effect(self, x: Hashable, y: Hashable, coverage: float = 0.95) -> Effects:
        """Each total effect of x on y that the graph allows, estimated by regression.

        The outcome y is a number, or has two categories. The intervals take the graph as given: they leave out the
        uncertainty of choosing it.

        Returns
        -------
        DataFrame
            A row for each possibility, and for each `level` of a categorical x but the first. `adjust_for` is the most
            precise valid set, `low` and `high` bound the `estimate`, and `share` is the part of the graph's DAGs
            that give it. A `note` says if x cannot affect y, or if the effect is not identified.

        References
        ----------
        Maathuis, Kalisch and Bühlmann (2009). Estimating high-dimensional intervention effects from observational data.
        Witte, Henckel, Maathuis and Didelez (2020). On efficient adjustment in causal graphs.
        """
        self._check_whole("effect")
        orientation, ends = self._orientation, effect_ends(self._record.problem, x, y, self._tiers)
        costly = seldom_observed(self._record.problem, ends)
        if isinstance(orientation, PagOrientation):
            possibilities = [possibility_in_pag(orientation.pag, orientation.mag, *ends, costly)]
        else:
            possibilities = possibilities_in_class(self._class("effect"), *ends, costly)
        effects = estimate_effects(self._record.problem, x, y, possibilities, coverage)
        if self._confounded[list(ends)].any():
            effects.meaning += (
                f"\nAn edge at {x} or {y} is possibly confounded. See whether hidden=True agrees."
            )
        return effects

    @interruptible
    def check(self, alpha: float = 0.01, *, show_progress: bool = True) -> pd.DataFrame:
        """The independences that the graph implies, tested on its table, the worst first. See `cpx.check`."""
        check_checkable(len(self.names), alpha)
        return check_fit(
            self._record.problem,
            self._member(),
            alpha,
            self._record.skeleton.repairs.gap_pairs,
            show_progress,
        )

    def dags(self) -> Iterator[nx.DiGraph]:
        """Each DAG that the graph stands for, one at a time. Their number can be astronomical."""
        self._check_whole("dags")
        if self.hidden:
            raise DataError(
                "A PAG stands for infinitely many DAGs with hidden causes. to_dag() gives one of them."
            )
        return map(self._named_dag, refinements(self._class("dags"), self._graph.edges))

    def to_dag(self) -> nx.DiGraph:
        """One DAG that the graph stands for, as DoWhy takes it.

        Arcs that the data and the knowledge left open have `arbitrary=True`, and are listed in
        `dag.graph["arbitrary"]`. An effect that depends on one of them is not identified.

        Of a PAG, each a ↔ b becomes a new parent of both, with `hidden=True`. An arrow that a hidden cause may lie
        behind is arbitrary too.
        """
        self._check_whole("to_dag")
        dag = self._digraph(lambda x, y: self._place[x] < self._place[y])
        for _, _, attributes in dag.edges(data=True):
            attributes["arbitrary"] = not attributes.pop("directed")
        if isinstance(self._orientation, PagOrientation):
            _add_hidden_causes(dag, self._orientation, self._nodes)
        dag.graph = _Unwritten(arbitrary=[(a, b) for a, b, free in dag.edges(data="arbitrary") if free])
        return dag

    @cached_property
    def _strengths(self) -> EdgeStrengths:
        return EdgeStrengths(self._record.problem, self._marks)

    def _strength(self, x: int, y: int) -> Strength:
        return self._strengths(x, y)

    def _member(self) -> Mag:
        """One graph of the class. All imply the same independences."""
        self._check_whole("check")
        if isinstance(self._orientation, PagOrientation):
            return self._orientation.mag
        return Mag.of_arrows(self._orientation.arcs & (self._place[:, None] < self._place))

    def _named_dag(self, arcs: np.ndarray) -> nx.DiGraph:
        dag, names = nx.empty_graph(self.names, nx.DiGraph), self._nodes.names
        dag.add_edges_from((names[tail], names[head]) for tail, head in arrows_of(arcs).tolist())
        return dag

    def _class(self, question: str) -> np.ndarray:
        if not ends_in_cpdag(self._record.rule) and not validity(self._marks)["valid"]:
            raise DataError(f"{question} needs a graph that some DAG fits. Leave out colliders='sepset'.")
        return self._orientation.arcs

    def _check_whole(self, question: str) -> None:
        if self.targets:
            raise DataError(
                f"{question} needs the whole graph, and this result has only the edges at its targets. "
                "Leave target out, and select the columns that matter if they are too many."
            )


def _add_hidden_causes(dag: nx.DiGraph, orientation: PagOrientation, nodes: NodeMap) -> None:
    for a, b, attributes in dag.edges(data=True):
        attributes["arbitrary"] = not is_visible(orientation.pag, nodes.node(a), nodes.node(b))
    for x, y in orientation.mag.two_headed():
        (a, b), is_open = nodes.named((x, y)), CIRCLE in (orientation.pag.at[x][y], orientation.pag.at[y][x])
        cause = f"hidden cause of {a} and {b}"
        while cause in dag:
            cause += "′"
        dag.remove_edges_from([(a, b), (b, a)])
        dag.add_node(cause, hidden=True)
        dag.add_edges_from([(cause, a), (cause, b)], arbitrary=is_open)
