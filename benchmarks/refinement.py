"""Refinement beside score-based peers, and resampling. Needs andrey-core, flopsearch, and R with bnlearn.

FLOP_PYTHON names the interpreter that has flopsearch, if this one has not.
"""

import math
import os
import pickle
import subprocess
import sys
import time

import numpy as np
import pandas as pd
from common import GRID, NETWORKS, andrey_graph, array, for_andrey, main, network, r_numbers, seconds

import causal_pc_ext as cpx
from causal_pc_ext.studies.realistic import FAMILIES


def refined(data, test="auto"):
    return cpx.discover(data, 0.01, test, refine=True, show_progress=False)


GAUSSIAN = {
    "50 / 3 / 1000": ((50, 1000, 3), {}),
    "50 / 5 / 1000": ((50, 1000, 5), {}),
    "50 / 8 / 1500, standardised": ((50, 1500, 8), {"standardise": True}),
    "100 / 3 / 500": ((100, 500, 3), {}),
    "30 / 12 / 2000": ((30, 2000, 12), {}),
    "hubs, 80 / 2 / 2000": ((80, 2000, 2), {"graph": "hubs"}),
    "hubs, 80 / 3 / 2000": ((80, 2000, 3), {"graph": "hubs"}),
    "20 / 3 / 200": ((20, 200, 3), {}),
}
SEEDS = range(900, 912)


def gaussian_truths(family):
    size, options = GAUSSIAN[family]
    return [cpx.simulate(*size, random_state=seed, **options) for seed in SEEDS]


def plain(data):
    return cpx.discover(data, show_progress=False)


FLOP = """
import pickle, sys, time, flopsearch
tables = pickle.load(sys.stdin.buffer)
flopsearch.flop(tables[0], 2.0, restarts=20)
started = time.perf_counter()
graphs = [flopsearch.flop(table, 2.0, restarts=20) > 0 for table in tables]
pickle.dump((graphs, (time.perf_counter() - started) / len(tables)), sys.stdout.buffer)
"""


def flop_errors_and_seconds(truths):
    tables = [array((truth.data - truth.data.mean()) / truth.data.std()) for truth in truths]
    command = [os.environ.get("FLOP_PYTHON", sys.executable), "-c", FLOP]
    graphs, took = pickle.loads(subprocess.check_output(command, input=pickle.dumps(tables)))
    return sum(map(cpx.shd, graphs, truths, strict=True)), took


def with_our_penalty(method, n_variables, n_rows, neighbours):
    """An edge costs us log n, and twice the log of its odds against in the graph. The peer is told the true odds."""
    penalty = 1 + 2 * math.log((n_variables - 1) / neighbours - 1) / math.log(n_rows)
    return lambda frame: andrey_graph(array(frame), method, lambda_value=penalty)


def errors_and_seconds(learn, truths):
    learn(truths[0].data)
    started = time.perf_counter()
    graphs = [learn(truth.data) for truth in truths]
    took = (time.perf_counter() - started) / len(truths)
    return sum(map(cpx.shd, graphs, truths, strict=True)), took


def score_searches():
    """Targets, in total: 0.85 of FLOP's errors, and twice its speed."""
    refined(cpx.simulate(kind="clinic").data)  # a Gaussian table can look curved by chance
    totals = dict.fromkeys(("ours", "FLOP", "XGES", "BOSS"), np.zeros(2))

    def row(label, results):
        errors = {f"SHD, {method}": int(shd) for method, (shd, _) in results.items()}
        return (
            {"p / neighbours / n": label}
            | errors
            | {f"s, {method}": float(s) for method, (_, s) in results.items()}
        )

    for family, (size, _) in GAUSSIAN.items():
        truths = gaussian_truths(family)
        results = {"ours": errors_and_seconds(refined, truths), "FLOP": flop_errors_and_seconds(truths)}
        for method in ("XGES", "BOSS"):
            results[method] = errors_and_seconds(with_our_penalty(method.lower(), *size), truths)
        totals = {method: total + results[method] for method, total in totals.items()}
        yield row(family, results)
    yield row("all", totals)


def realistic():
    """Targets: a mean ratio of 0.3 to Andrey, and at most 1.2 to our plain search."""

    def andrey(frame):
        values, options = for_andrey(frame)
        return andrey_graph(values, max_depth=4, **options)

    for kind in FAMILIES:
        row, totals = {"family": f"`{kind}`"}, np.zeros(2)
        for n_rows in (1000, 10_000):
            truths = [cpx.simulate(20, n_rows, kind=kind, random_state=seed) for seed in SEEDS]
            peer, before, after = (errors_and_seconds(learn, truths)[0] for learn in (andrey, plain, refined))
            row |= {f"plain, n = {n_rows:,}": before, f"refined, n = {n_rows:,}": after}
            totals += after, peer
        yield row | {"refined over Andrey's PC": float(totals[0] / totals[1])}


def gaps():
    """Target: half of the errors of the plain search."""
    for family in GAUSSIAN:
        rng = np.random.default_rng(0)
        truths = [
            cpx.Simulation(truth.data.mask(rng.random(truth.data.shape) < 0.1), truth.weights)
            for truth in gaussian_truths(family)
        ]
        (before, _), (after, took) = (errors_and_seconds(learn, truths) for learn in (plain, refined))
        yield {
            "p / neighbours / n": family,
            "plain": before,
            "refined": after,
            "ratio": after / before,
            "seconds": took,
        }


def calibration():
    realistic_truths = [
        cpx.simulate(20, n_rows, kind=kind, random_state=seed)
        for kind in FAMILIES
        for n_rows in (300, 1000, 10_000)
        for seed in SEEDS
    ]
    groups = {
        "Gaussian": [truth for family in GAUSSIAN for truth in gaussian_truths(family)],
        "realistic": realistic_truths,
    }
    tables = {}
    for label, truths in groups.items():
        parts = [
            np.array([refined(truth.data).confidence, truth.dag | truth.dag.T])[
                :, *np.triu_indices(len(truth.dag), 1)
            ]
            for truth in truths
        ]
        stated, true = np.concatenate(parts, axis=1)
        tables[label] = pd.Series(true).groupby(
            pd.cut(stated, [0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1], include_lowest=True)
        )
    for band in tables["Gaussian"].size().index:
        row = {"stated probability": f"{max(band.left, 0):g} to {band.right:g}"}
        for label, pairs in tables.items():
            row |= {
                f"{label}: pairs": int(pairs.size()[band]),
                f"{label}: true edges": f"{pairs.mean()[band]:.1%}",
            }
        yield row


def families():
    small = [(50, 200), (50, 1000), (100, 500)]
    for label, sizes, options, peer_options, target in [
        ("the grid", GRID, {}, {}, 0.25),
        ("standardised", GRID[:6], {"standardise": True}, {}, 0.3),
        ("hubs, 2 neighbours", [(*size, 2) for size in small], {"graph": "hubs"}, {"max_depth": 6}, 0.3),
        ("hubs, 3 neighbours", small, {"graph": "hubs"}, {"max_depth": 6}, 0.3),
        (
            "random categorical",
            [(20, 5000), (40, 2000), (40, 10_000)],
            {"kind": "categorical"},
            {"indep_test": "gsq"},
            0.65,
        ),
    ]:
        truths = [
            cpx.simulate(*size, random_state=500 + seed, **options) for size in sizes for seed in range(5)
        ]
        peer = sum(cpx.shd(andrey_graph(array(truth.data), **peer_options), truth) for truth in truths)
        default = sum(cpx.shd(plain(truth.data), truth) for truth in truths)
        ours = sum(cpx.shd(refined(truth.data), truth) for truth in truths)
        plain_target = "" if "kind" in options else 0.75 if label == "the grid" else 0.8
        yield {
            "family": label,
            "Andrey PC": peer,
            "default": default,
            "ratio": default / peer,
            "target": plain_target,
            "refined": ours,
            "its ratio": ours / peer,
            "its target": target,
        }


def large():
    truth = cpx.simulate(1000, 5000, random_state=7)
    values = array(truth.data)
    peer, ours = seconds(lambda: andrey_graph(values), 1), seconds(lambda: refined(values), 1)
    shd = f"{cpx.shd(refined(values), truth)} / {cpx.shd(andrey_graph(values), truth)}"
    yield {
        "p": 1000,
        "refined, s": ours,
        "Andrey PC, s": peer,
        "ratio (at most 2)": ours / peer,
        "SHD, refined / Andrey": shd,
    }


def networks():
    for name, target in zip(NETWORKS, (3, "", 10), strict=True):
        frame, truth = network(name)
        script = "d <- data.frame(lapply(data.frame(X), factor));"
        script += "cat(best(function() g <<- bnlearn::tabu(d), 2), bnlearn::amat(g))"
        peer, *arcs = r_numbers(script, array(frame))
        yield {
            "network": name.upper(),
            "SHD": cpx.shd(refined(frame), truth),
            "target": target,
            "`tabu`": cpx.shd(cpx.cpdag(np.reshape(arcs, truth.shape).T).to_numpy(), truth),
            "s": seconds(lambda: refined(frame)),
            "`tabu`, s": peer,
        }


def resampling():
    truths, rng = [cpx.simulate(100, 1000, random_state=seed) for seed in range(3)], np.random.default_rng(0)
    values = array(truths[0].data)
    peer = seconds(lambda: [andrey_graph(values[rng.integers(1000, size=1000)]) for _ in range(200)], 1)
    for method in ("subsample", "bootstrap"):
        results = [cpx.bootstrap(truth.data, method=method, show_progress=False) for truth in truths]
        ours = seconds(lambda: cpx.bootstrap(values, method=method, show_progress=False), 1)
        true = [(truth.dag | truth.dag.T).to_numpy() for truth in truths]
        yield {
            "method": method,
            "200 resamples, s": ours,
            "ratio to an Andrey loop (target 5)": peer / ours,
            "false edges": sum(
                int(((r.confidence.to_numpy() > 0.5) & ~t).sum()) // 2
                for r, t in zip(results, true, strict=True)
            ),
            "missed edges": sum(
                int(((r.confidence.to_numpy() <= 0.5) & t).sum()) // 2
                for r, t in zip(results, true, strict=True)
            ),
            "SHD": sum(map(cpx.shd, results, truths, strict=True)),
            "SHD of one run": sum(
                cpx.shd(r.discovery, truth) for r, truth in zip(results, truths, strict=True)
            ),
        }


if __name__ == "__main__":
    main(score_searches, realistic, gaps, calibration, families, large, networks, resampling)
