"""Refinement beside score-based peers, and resampling. Needs andrey-core, and R with bnlearn."""

import time

import numpy as np
import pandas as pd
from common import GRID, NETWORKS, andrey_graph, array, main, network, public, r_numbers, seconds, true_graph

import causal_pc_ext as cpx


def refined(data, test="auto"):
    return cpx.discover(data, 0.01, test, refine=True, show_progress=False)


def gaussian_grid():
    refined(cpx.simulate().data)
    for size in GRID:
        truths = [cpx.simulate(*size, random_state=700 + seed) for seed in range(5 if size[0] < 300 else 2)]
        row, took = {"p / n / neighbours": " / ".join(map(str, size))}, {}
        for label, learn in {
            "Andrey PC": andrey_graph,
            "XGES": lambda values: andrey_graph(values, "xges"),
            "BOSS": lambda values: andrey_graph(values, "boss"),
            "refined": refined,
        }.items():
            started = time.perf_counter()
            skip = label == "BOSS" and size[0] > 100
            row[label] = (
                "" if skip else float(np.mean([cpx.shd(learn(array(truth.data)), truth) for truth in truths]))
            )
            took[label] = (time.perf_counter() - started) / len(truths)
        yield row | {
            "refined, s": took["refined"],
            "XGES time ratio (target 5)": took["XGES"] / took["refined"],
        }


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
        plain = sum(cpx.shd(cpx.discover(truth.data, show_progress=False), truth) for truth in truths)
        ours = sum(cpx.shd(refined(truth.data), truth) for truth in truths)
        plain_target = "" if "kind" in options else 0.75 if label == "the grid" else 0.8
        yield {
            "family": label,
            "Andrey PC": peer,
            "default": plain,
            "ratio": plain / peer,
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
    for name, target in zip(NETWORKS, (3, 12, 10), strict=True):
        frame, truth = network(name)
        script = "d <- data.frame(lapply(data.frame(X), factor));"
        script += "cat(best(function() g <<- bnlearn::tabu(d), 2), bnlearn::amat(g))"
        peer, *arcs = r_numbers(script, array(frame))
        yield {
            "network": name.upper(),
            "SHD, DataFrame": cpx.shd(refined(frame), truth),
            "SHD, array": cpx.shd(refined(array(frame)), truth.to_numpy()),
            "target": target,
            "`tabu`": cpx.shd(cpx.cpdag(np.reshape(arcs, truth.shape).T).to_numpy(), truth),
            "s": seconds(lambda: refined(frame)),
            "`tabu`, s": peer,
        }


def sachs():
    frame = pd.read_csv(public("sachs.tsv"), sep="\t")
    truth = true_graph("sachs", frame.columns).to_numpy()
    for test, refine in [("normal_scores", False), ("normal_scores", True)]:
        result = cpx.discover(frame, 0.01, test, refine=refine, show_progress=False)
        found = result.adjacency.to_numpy()
        right = int(((found | found.T) & (truth | truth.T)).sum()) // 2
        yield {
            "test": f"`{result.test}`",
            "refine": refine,
            "edges": len(result.edges),
            "of the 20 true": right,
            "SHD": cpx.shd(found, truth),
        }


def resampling():
    truths, rng = [cpx.simulate(100, 1000, random_state=seed) for seed in range(3)], np.random.default_rng(0)
    values = array(truths[0].data)
    peer = seconds(lambda: [andrey_graph(values[rng.integers(1000, size=1000)]) for _ in range(200)], 0)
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
            "SHD": sum(map(cpx.shd, results, truths)),
            "SHD of one run": sum(
                cpx.shd(r.discovery, truth) for r, truth in zip(results, truths, strict=True)
            ),
        }


if __name__ == "__main__":
    main(gaussian_grid, families, large, networks, sachs, resampling)
