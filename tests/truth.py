"""Slow, plain references, and the data that several test files share."""

import itertools
import os
import warnings
from contextlib import contextmanager
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

import causal_pc_ext as cpx

INPUTS = Path(__file__).parent / "inputs"
seeds = st.integers(0, 2**31)


def sample(name):
    return pd.read_csv(INPUTS / f"{name}.csv")


def public(name):
    if "CAUSAL_PC_DATA" not in os.environ:
        pytest.skip("needs the public data sets: set CAUSAL_PC_DATA to their folder")
    return Path(os.environ["CAUSAL_PC_DATA"]) / name


def network(name):
    frame = pd.read_csv(public(f"{name}.csv.gz"), keep_default_na=False)
    dag = nx.DiGraph(pd.read_csv(public(f"{name}.edges.csv")).to_numpy().tolist())
    return frame, cpx.cpdag(dag)


@contextmanager
def quietly():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cpx.DataWarning)
        yield


def random_dag(size, density, rng):
    order = rng.permutation(size)
    return np.triu(rng.random((size, size)) < density, 1)[np.ix_(order, order)]


def oracle(dag):
    """Whether x and y are apart in the moral graph of their ancestors. networkx's own takes ten times as long."""
    parents = [set(np.flatnonzero(column).tolist()) for column in np.transpose(dag)]

    def test(x, y, given):
        ancestors = [x, y, *given]
        for node in ancestors:
            ancestors += parents[node].difference(ancestors)
        families, reached = [(parents[node] | {node}).difference(given) for node in ancestors], {x}
        while touching := [family for family in families if family & reached and family - reached]:
            reached = reached.union(*touching)
        return float(y not in reached)

    return test


def noise(size, rng):
    return rng.standard_normal((30, size))


def categorical_table(size, n_rows, rng):
    """Columns of two to four levels, each of which follows up to two earlier ones."""
    columns = []
    for _ in range(size):
        parents = [columns[j] for j in rng.permutation(len(columns))[: rng.integers(0, 3)]]
        stratum = sum((parent * 4**i for i, parent in enumerate(parents)), np.zeros(n_rows, int))
        chances = rng.dirichlet(np.ones(rng.integers(2, 5)), 16).cumsum(axis=1)
        columns.append((rng.random((n_rows, 1)) > chances[stratum, :-1]).sum(axis=1))
    return pd.DataFrame(np.array(columns).T, columns=[f"v{j}" for j in range(size)])


def colliders_of(marks):
    arrows, adjacent = marks & ~marks.T, marks | marks.T
    return {
        (x, z, y)
        for z in range(len(marks))
        for x, y in itertools.combinations(np.flatnonzero(arrows[:, z]), 2)
        if not adjacent[x, y]
    }


def is_acyclic(marks):
    return nx.is_directed_acyclic_graph(nx.from_numpy_array(marks & ~marks.T, create_using=nx.DiGraph))


def equivalent_dags(dag):
    """The whole Markov class, by reversing covered edges (Chickering 1995)."""
    found, queue = {dag.tobytes(): dag}, [dag]
    for current in queue:
        for a, b in np.argwhere(current):
            if set(np.flatnonzero(current[:, b])) == set(np.flatnonzero(current[:, a])) | {a}:
                turned = current.copy()
                turned[a, b], turned[b, a] = False, True
                if found.setdefault(turned.tobytes(), turned) is turned:
                    queue.append(turned)
    return list(found.values())


def true_cpdag(dag):
    return np.logical_or.reduce(equivalent_dags(dag))


def some_extension(marks):
    """A DAG with the arrows and the colliders of `marks`, or None."""
    dag, left = marks.copy(), set(range(len(marks)))
    adjacent = marks | marks.T
    while left:
        for node in left:
            around = [other for other in left if adjacent[node, other]]
            loose = [other for other in around if marks[node, other]]
            if all(marks[other, node] for other in around) and all(
                adjacent[a, b] for a in loose for b in around if a != b
            ):
                dag[node, around] = False
                left.remove(node)
                break
        else:
            return None
    return dag


def is_cpdag(marks):
    dag = some_extension(marks)
    return dag is not None and np.array_equal(true_cpdag(dag), marks)


def marks(result):
    return result.adjacency.to_numpy()


def edge_set(result):
    return {frozenset(pair) for pair in zip(result.edges.source, result.edges.target, strict=True)}


def pairs(*texts):
    return {frozenset(text.split()) for text in texts}


def everything(result):
    """All that a result says about its graph, by name."""
    return {
        (a, b): (explanation.edge, set(explanation.separating_set or ()))
        for a, b in itertools.combinations(sorted(result.names), 2)
        for explanation in [result.explain(a, b)]
    }


def drawn(ax, role):
    return [patch for patch in ax.patches if patch.get_label() == f"_{role}"]
