"""Targets, effects and checks."""

import time

import networkx as nx
import numpy as np
import pandas as pd
from common import in_new_process, main
from scipy import special

import causal_pc_ext as cpx
from causal_pc_ext.studies.realistic import FAMILIES

QUIET = {"show_progress": False}


def errors_at(target, edges, truth):
    """The pairs with the target that are joined otherwise than in the true CPDAG."""
    own = edges[(edges.source == target) | (edges.target == target)]
    arcs = set(zip(own.source, own.target, strict=True))
    arcs |= set(zip(own.target[~own.directed], own.source[~own.directed], strict=True))
    true = {(target, name) for name in truth.columns[truth.loc[target]]}
    true |= {(name, target) for name in truth.index[truth[target]]}
    return len(set(map(frozenset, arcs ^ true)))


def around_a_target():
    """Target: five times as fast as the whole graph, with about the same errors."""
    for kind, n_rows, test in (
        ("gaussian", 2000, "auto"),
        ("gaussian", 2000, "pearson"),
        ("gaussian", 500, "auto"),
        ("skewed", 1000, "auto"),
    ):
        small = cpx.simulate(300, n_rows, kind=kind).data
        cpx.discover(small, 0.01, test, **QUIET), cpx.discover(small, 0.01, test, target="X1", **QUIET)
        truth = cpx.simulate(
            5000, n_rows, kind=kind, random_state=800, **{"standardise": True} if kind == "gaussian" else {}
        )
        whole, targets = cpx.discover(truth.data, 0.01, test, **QUIET), truth.data.columns[:30]
        parts = [cpx.discover(truth.data, 0.01, test, target=target, **QUIET) for target in targets]
        seconds, edges = np.array([part.seconds for part in parts]), whole.edges
        yield {
            "5000 variables": f"{kind}, {n_rows} rows, `{test}`",
            "whole, seconds": whole.seconds,
            "times as fast, mean": whole.seconds / seconds.mean(),
            "slowest of 30": whole.seconds / seconds.max(),
            "errors, whole": sum(errors_at(target, edges, truth.cpdag) for target in targets),
            "errors, target": sum(errors_at(part.targets[0], part.edges, truth.cpdag) for part in parts),
        }


def growth():
    for n_variables in (5000, 50_000, 500_000):
        setup = (
            "import causal_pc_ext as cpx;"
            f"X = np.random.default_rng(0).standard_normal(({n_variables}, 500)).T;"
            "X[:, 2] += X[:, 0] + X[:, 1]; X[:, 3] += X[:, 2]; cpx.discover(X[:, :300], target='X3')"
        )
        took, peak = in_new_process(setup, f"cpx.discover(X, {50 / n_variables}, target='X3')")
        yield {"variables, with 500 rows": n_variables, "seconds": took, "peak GB": peak}


def with_its_graph(frame, dag, **options):
    required = [(a, b) for a in dag for b in dag if dag.loc[a, b]]
    forbidden = [(a, b) for a in dag for b in dag if a != b and not dag.loc[a, b]]
    return cpx.discover(
        frame, knowledge=cpx.Knowledge(required=required, forbidden=forbidden), max_k=0, **options
    )


def confounded(case, rng, n_rows):
    """A table with z → x → y and z → y, the true effect, and any clusters."""
    (z, u, v, *shifts), groups = rng.standard_normal((5, n_rows)), np.arange(n_rows) // 10
    if case == "12 clusters":
        case, groups = "clusters", np.arange(n_rows) * 12 // n_rows
    through = {"curved confounder": z**2 + z}.get(case, z)
    x = through + u + (case == "clusters") * shifts[0][groups]
    x = x > 0 if "binary" in case else x
    y, effect = 0.5 * x + through + v * (np.abs(u) if case == "unequal variances" else 1), 0.5
    if case == "clusters":
        y += 2 * shifts[1][groups]
    elif case == "binary outcome":
        y, grid = rng.random(n_rows) < special.expit(x + z), special.ndtri(np.arange(0.0005, 1, 0.001))
        effect = np.mean(special.expit(1 + grid) - special.expit(grid))
    elif case == "skewed confounder":
        z = np.exp(z)
    elif case.startswith("gaps"):
        z = np.where(rng.random(n_rows) < 0.7 * special.expit(y * ("outcome" in case)), np.nan, z)
    return pd.DataFrame({"z": z, "x": x, "y": y}), effect, groups if case == "clusters" else None


def coverage():
    """Target: 93 to 97%."""
    dag, rng = nx.to_pandas_adjacency(nx.DiGraph(["zx", "zy", "xy"])), np.random.default_rng(800)
    for case in (
        "straight",
        "unequal variances",
        "curved confounder",
        "skewed confounder",
        "binary exposure",
        "binary outcome",
        "clusters",
        "12 clusters",
        "gaps at random",
        "gaps that follow the outcome",
    ):
        row = {"case": case}
        for n_rows in (300, 2000):
            covered = []
            for _ in range(500):
                frame, effect, groups = confounded(case, rng, n_rows)
                [found] = with_its_graph(frame, dag, groups=groups).effect("x", "y").itertuples()
                covered.append(found.low < effect < found.high)
            row[f"{n_rows} rows"] = float(np.mean(covered))
        yield row


def checks():
    """Target: at most 5% of true graphs are rejected, and nearly all that lack a strong edge."""
    for kind in ("gaussian", "categorical", "mixed", *FAMILIES):
        rejected, started = np.zeros(2), time.perf_counter()
        for seed in range(800, 900):
            truth = cpx.simulate(15, 1000, kind=kind, random_state=seed)
            cut, weights = truth.dag.copy(), truth.weights.abs().stack()
            cut.loc[weights.idxmax()] = False
            rejected += [cpx.check(graph, truth.data).violated.any() for graph in (truth.dag, cut)]
        yield {
            "kind": f"`{kind}`",
            "true graph rejected": float(rejected[0] / 100),
            "heaviest edge cut": float(rejected[1] / 100),
            "seconds": (time.perf_counter() - started) / 200,
        }


if __name__ == "__main__":
    main(around_a_target, growth, coverage, checks)
