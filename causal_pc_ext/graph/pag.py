"""Partial ancestral graphs (PAGs): the marks that all equivalent MAGs share, and circles where they differ."""

from itertools import combinations

import numpy as np

from .ancestral import Mag, is_mag, mag_of
from .extension import dag_within
from .marks import ARROW, CIRCLE, NO_EDGE, TAIL
from .pdag import is_dag, true_pairs
from .zhang import COLLIDER, KNOWLEDGE, Draft, Reason, Unsure, apply_rules, collider_path_start


def pag_of(mag: Mag, knowledge: tuple[np.ndarray, np.ndarray] | None = None, unsure: Unsure = ()) -> Draft:
    """Of a MAG's class, with the marks that follow from the required and forbidden arrows, which it must obey."""
    graph = Draft(len(mag.parents), mag.marked().edges)
    for node, (parents, spouses) in enumerate(zip(*mag, strict=True)):
        for a, b in combinations(sorted(parents | spouses), 2):
            if b not in graph.at[a] and (a, b, node) not in unsure:
                graph.put(node, a, ARROW, Reason(COLLIDER, (b,)))
                graph.put(node, b, ARROW, Reason(COLLIDER, (a,)))

    def discriminate(paths: np.ndarray) -> np.ndarray:
        return np.array([1 if mag.has_head(middle, end) else -1 for middle, end in paths[:, 2:].tolist()])

    if knowledge is not None:
        # It comes first, so that the reasons fit the marks. It can hide a discriminating path, so the class's follow.
        put_knowledge(graph, *knowledge)
        apply_rules(graph, discriminate, unsure)
        of_class = pag_of(mag, None, unsure)
        for (node, other), reason in of_class.reasons.items():
            graph.put(node, other, of_class.at[node][other], reason)
    apply_rules(graph, discriminate, unsure)
    return graph


def pag_of_dag(
    dag: np.ndarray, observed: np.ndarray, knowledge: tuple[np.ndarray, np.ndarray] | None = None
) -> np.ndarray:
    """The marks among some of its nodes, with as much of the knowledge about those as is true."""
    mag = mag_of(dag, observed)
    if knowledge is not None:
        (required, forbidden), marks = knowledge, mag.marked().marks()
        knowledge = required & (marks == TAIL), forbidden & (marks == ARROW)
    return pag_of(mag, knowledge).marked().marks()


def put_knowledge(graph: Draft, required: np.ndarray, forbidden: np.ndarray) -> None:
    """A variable that may not cause its neighbour gets an arrowhead. That does not make the neighbour its cause."""
    ends = np.concatenate((graph.edges, graph.edges[:, ::-1]))
    for mark, known in ((TAIL, required), (ARROW, forbidden)):
        graph.put_all(ends[known[ends[:, 0], ends[:, 1]]], mark, Reason(KNOWLEDGE))


def is_visible(graph: Draft, a: int, b: int) -> bool:
    """Whether a → b, and no hidden cause of both can lie behind that edge (Zhang 2008)."""
    return graph.is_parent(a, b) and collider_path_start(graph, a, b, avoid=b) is not None


def may_be_indirect(graph: Draft, possible_ancestors: list[int], a: int, b: int) -> bool:
    """Whether a → b may also work through another neighbour of b."""
    others = (node for node in graph.at[b] if node != a and graph.at[node][b] != ARROW)
    return any(possible_ancestors[node] >> a & 1 for node in others)


def mag_within(marks: np.ndarray) -> Mag | None:
    """By Zhang's construction: a o→ b is a → b, and the other circles make no collider. None for a cycle."""
    arcs = np.ascontiguousarray((marks != NO_EDGE) & (marks != ARROW))
    if not is_dag(arcs & ~arcs.T):
        return None
    return Mag.of(
        len(marks), np.argwhere(dag_within(arcs)), true_pairs((marks == ARROW) & (marks.T == ARROW))
    )


def is_pag(marks: np.ndarray, has_knowledge: bool = False) -> bool:
    """Whether that construction gives a MAG, whose PAG has these marks. Knowledge may add others."""
    if (mag := mag_within(marks)) is None or not is_mag(mag):
        return False
    own = pag_of(mag).marked().marks()
    is_added = has_knowledge & (own == CIRCLE) & (marks == mag.marked().marks())
    return bool(((own == marks) | is_added).all())
