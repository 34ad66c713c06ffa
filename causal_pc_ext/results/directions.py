"""Why an edge has its marks, and what they mean, in plain words."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from ..graph.marks import ARROW, CIRCLE, TAIL
from ..graph.pag import is_visible
from ..graph.triples import are_colliders
from ..graph.zhang import COLLIDER, KNOWLEDGE, Draft
from ..orient.guards import Orientation
from .record import Record

_MEEK_RULES = {
    1: "the other way would make a new collider (Meek's rule 1)",
    2: "the other way would close a cycle (Meek's rule 2)",
    3: "the other way would force a cycle or a new collider (Meek's rule 3)",
    4: "the other way would force a cycle or a new collider (Meek's rule 4)",
}
# Of a → b, a o→ b, a ↔ b and a o–o b.
_MEANINGS = {
    (TAIL, ARROW): "{a} is a cause of {b}, directly or through other variables",
    (
        CIRCLE,
        ARROW,
    ): "The circle leaves it open whether {a} is a cause of {b}, or they share a hidden cause, or both",
    (ARROW, ARROW): "Neither is a cause of the other, so they share a hidden cause",
    (
        CIRCLE,
        CIRCLE,
    ): "The circles leave open if {a} causes {b}, or the reverse, or neither. A hidden cause may be at work as well",
}
# Why `node` is no cause of `other`, or is one. The numbered fields are the rule's witnesses.
_WHY_ARROWHEAD = {
    KNOWLEDGE: "the knowledge rules that out",
    COLLIDER: "it is a collider between {other} and {0}",
    2: "otherwise {node} would cause {0}, or {0} would cause {other}, against an arrowhead (Zhang's rule 2)",
    3: "{other} is a cause of {0} or of {1}, and {node} is a cause of neither (Zhang's rule 3)",
    4: "in this graph, {1} is a collider on the path from {0} to {2} (Zhang's rule 4)",
}
_WHY_TAIL = {
    KNOWLEDGE: "the knowledge requires it",
    1: "{node} is no cause of {0}, and no collider between {0} and {other} (Zhang's rule 1)",
    4: "in this graph, {node} is no collider on the path from {0} to {other} (Zhang's rule 4)",
    8: "{node} is a cause of {0}, which is a cause of {other} (Zhang's rule 8)",
    9: "otherwise the path through {0} would make {node} a cause of {other} after all (Zhang's rule 9)",
    10: "{node} is a cause of {0} or of {1}, and either leads to {other} (Zhang's rule 10)",
}


def why_directed(record: Record, orientation: Orientation, tail: int, head: int) -> Iterator[str]:
    if orientation.arcs[head, tail]:
        yield "Nothing decides its direction"
        return
    if record.plan.constraints is not None and record.plan.constraints.forbidden[head, tail]:
        return
    triples, edges = orientation.triples, orientation.graph.edges
    around = np.flatnonzero((triples[:, 2] == head) & (triples[:, :2] == tail).any(axis=1))
    colliders = around[are_colliders(orientation.graph.arcs, triples[around])]
    if len(colliders):
        x, y, z = (
            record.nodes.names[v] for v in triples[colliders[orientation.evidence[colliders].argmax()]]
        )
        forced = "" if orientation.evidence[colliders].max() > 0 else ", which other arrows force"
        yield f"Directed as part of the collider {x} → {z} ← {y}{forced}"
        return
    edge = np.flatnonzero((edges == sorted((tail, head))).all(axis=1))[0]
    rule = orientation.final[edge, int(tail > head)]
    if rule > 0:
        yield f"Directed because {_MEEK_RULES[rule]}"
    else:
        yield "Directed by Rule 0, for a collider whose other arrow was later removed"


def why_marked(pag: Draft, names: Sequence[Hashable], a: int, b: int) -> Iterator[str]:
    """An edge with one arrowhead must have it at b."""
    yield _MEANINGS[pag.at[a][b], pag.at[b][a]].format(a=names[a], b=names[b])
    if pag.is_parent(a, b):
        yield f"The tail is there because {_why(_WHY_TAIL, pag, names, a, b)}"
        yield (
            "No hidden cause lies behind the edge"
            if is_visible(pag, a, b)
            else "They may share a hidden cause as well"
        )
        return
    for node, other in ((a, b), (b, a)):
        if pag.at[node][other] == ARROW:
            yield f"{names[node]} is no cause of {names[other]}: {_why(_WHY_ARROWHEAD, pag, names, node, other)}"


def _why(texts: dict[int, str], pag: Draft, names: Sequence[Hashable], node: int, other: int) -> str:
    rule, witnesses = pag.reasons[node, other]
    return texts[rule].format(*(names[each] for each in witnesses), node=names[node], other=names[other])
