"""MAGs and PAGs by their definitions, with none of Zhang's rules. A MAG is a set of (a, b), for an arrowhead at b."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
from hypothesis import reject
from truth import oracle

import causal_pc_ext as cpx


def dag_of(text):
    """From "a>b b=c", where b=c stands for a hidden cause of both. Also returns the observed names."""
    dag = nx.DiGraph()
    for edge in text.split():
        dag.add_edges_from([(edge, end) for end in edge.split("=")] if "=" in edge else [edge.split(">")])
    return dag, sorted(node for node in dag if "=" not in node)


def true_mag(dag, observed):
    mag = set()
    for a, b in itertools.combinations(observed, 2):
        if nx.find_minimal_d_separator(dag, a, b, restricted=set(observed) - {a, b}) is None:
            mag |= {(x, y) for x, y in ((a, b), (b, a)) if not nx.has_path(dag, y, x)}
    return frozenset(mag)


def equivalent_mags(mag):
    """The whole Markov class, by changing one mark at a time (Zhang and Spirtes 2005)."""
    found, queue = {mag}, [mag]
    for current in queue:
        if len(queue) > 1500:
            reject()  # too many to list
        for a, b in current:
            other = current ^ {(b, a)}
            if other not in found and _may_gain_head(current - {(b, a)}, a, b):
                found.add(other)
                queue.append(other)
    return queue


def _may_gain_head(mag, a, b):
    """Whether a → b and a ↔ b give equivalent MAGs."""
    arrows = {(x, y) for x, y in mag if (y, x) not in mag}
    if any((c, b) not in (arrows if (c, a) in arrows else mag) for c, end in mag if end == a):
        return False
    others = nx.DiGraph(arrows - {(a, b)})
    if a in others and b in others and nx.has_path(others, a, b):
        return False
    colliders = [a]
    for node in colliders:
        for c in [c for c, end in mag if end == node and c != b and c not in colliders]:
            if (c, b) not in mag and (b, c) not in mag:
                return False
            if (c, b) in arrows and (node, c) in mag:
                colliders.append(c)
    return True


def shared_marks(mags, observed):
    marks = np.full((len(observed),) * 2, "", dtype=object)
    for (i, a), (j, b) in itertools.permutations(enumerate(observed), 2):
        if (a, b) in mags[0] or (b, a) in mags[0]:
            heads = {(a, b) in mag for mag in mags}
            marks[i, j] = "circle" if len(heads) == 2 else "arrow" if True in heads else "tail"
    return pd.DataFrame(marks, observed, observed, dtype=object)


def true_pag(dag, observed):
    return shared_marks(equivalent_mags(true_mag(dag, observed)), observed)


def is_pag(result):
    """`to_dag` only supplies the witness."""
    return result.marks.equals(true_pag(result.to_dag(), result.names))


def oracle_of(dag, observed):
    return oracle(nx.to_numpy_array(dag, [*observed, *(node for node in dag if node not in observed)]))


def by_oracle(dag, observed, seed=0, **options):
    """Noise gives the columns a random canonical order."""
    noise = pd.DataFrame(np.random.default_rng(seed).standard_normal((30, len(observed))), columns=observed)
    return cpx.discover(
        noise, 0.01, oracle_of(dag, observed), **{"hidden": True, "show_progress": False} | options
    )


def random_confounded(size, rng, start=""):
    """A sparse DAG with some hidden causes, which may grow from a given one."""
    dag, observed = dag_of(start)
    order = [node for node in nx.topological_sort(dag) if node in observed]
    for number in range(size - len(order)):
        order.insert(rng.integers(len(order) + 1), f"v{number}")
    dag.add_nodes_from(order)
    for a, b in itertools.combinations(order, 2):
        draw = rng.random() * (size - 1) * (6 if {a, b} <= set(observed) else 1)
        if draw < 1.7:
            dag.add_edge(a, b)
        elif draw < 2.5:
            dag.add_edges_from([(f"{a}={b}", a), (f"{a}={b}", b)])
    return dag, sorted(order)
