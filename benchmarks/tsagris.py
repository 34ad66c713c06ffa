"""The experiments of Tsagris (2019): `python tsagris.py [EXPERIMENT] [--full]`.

MPC is the paper's: its third heuristic with no repairs, and colliders from separating sets. Its rival, pcalg's
PC-stable, is stood in for by our stable skeleton on the same kernels and, for whole graphs, by causal-learn's PC
with pcalg's rule that a later collider overwrites an earlier one.
"""

import itertools
import sys
import time

import networkx as nx
import numpy as np
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import CIT
from causallearn.utils.PCUtils.SkeletonDiscovery import skeleton_discovery
from common import array, main, network, seconds

import causal_pc_ext as cpx
from causal_pc_ext.api.options import Options
from causal_pc_ext.api.pipeline import find_skeleton

PAPERS = {"skeleton": "exhaustive", "colliders": "sepset"}
FULL = "--full" in sys.argv
GRAPHS = 30 if FULL else 3
VARIABLES = (50, 100, 150, 200, 300, 500, 700, 1000) if FULL else (50, 200)
ROWS = (100, 200, 500, 1000, 2000, 5000) if FULL else (200, 2000)


def cells(variables, rows, **options):
    for size in itertools.product(variables, rows, (3, 5)):
        truths = (cpx.simulate(*size, random_state=seed, **options) for seed in range(GRAPHS))
        yield {"p / n / neighbours": " / ".join(map(str, size))}, truths


def skeleton_run(data, test, kind):
    """The number of tests, and the seconds of the search alone."""
    options = Options(0.01, test, kind, show_progress=False)
    problem = options.problem(options.read(data))
    plan, runner = options.plan(problem, None), options.runner(problem)
    find_skeleton(problem, plan, runner)
    return runner.n_tests, seconds(lambda: find_skeleton(problem, plan, options.runner(problem)))


def costs(ours, stable):
    (tests, took), (stable_tests, stable_took) = ours, stable
    return {
        "tests, MPC / stable": float(tests / stable_tests),
        "time, MPC / stable": float(took / stable_took),
        "time per test, MPC / stable": float(took / tests / (stable_took / stable_tests)),
    }


def skeletons():
    """Figures 4 and 5 (a, b)."""
    for row, truths in cells(VARIABLES, ROWS):
        totals = np.zeros((2, 3))
        for truth in truths:
            for total, kind in zip(totals, ("exhaustive", "stable"), strict=True):
                found = cpx.mpc_skeleton(truth.data, 0.01, "pearson", skeleton=kind, show_progress=False)
                total += cpx.shd(found, truth.dag | truth.dag.T), *skeleton_run(truth.data, "pearson", kind)
        distances = dict(zip(("distance, MPC", "distance, stable"), totals[:, 0] / GRAPHS, strict=True))
        yield row | distances | costs(*totals[:, 1:])


def insurance():
    """Figure 5 (c). Like pcalg's search on categories, causal-learn's is interpreted, and it runs its own G² here."""
    for n_rows in (1000, 5000, 20_000):
        frame = network("insurance")[0][:n_rows]
        ours, stable = (skeleton_run(frame, "g2", kind) for kind in ("exhaustive", "stable"))
        times = []
        for _ in range(2):  # the first warms up
            test, started = CIT(array(frame), "gsq"), time.perf_counter()
            skeleton_discovery(array(frame), 0.01, test, show_progress=False)
            times.append(time.perf_counter() - started)
        yield (
            {"rows": n_rows}
            | costs(ours, stable)
            | {
                "µs per test, MPC": 1e6 * ours[1] / ours[0],
                "µs per test, causal-learn": 1e6 * times[-1] / sum(";" in key for key in test.pvalue_cache),
            }
        )


def is_acyclic(cg):
    return nx.is_directed_acyclic_graph(nx.from_numpy_array((cg.G.graph == 1).T, create_using=nx.DiGraph))


def whole_graphs(sizes, test):
    for row, truths in sizes:
        results = []
        for truth in truths:
            options = (
                {"types": list(cpx.discover(truth.data, max_k=0).types.values())} if test == "mixed" else {}
            )
            theirs = pc(
                np.array(truth.data, dtype=float), 0.01, test, uc_priority=0, show_progress=False, **options
            )
            paper, default = (
                cpx.mpc(truth.data, 0.01, test, show_progress=False, **settings) for settings in (PAPERS, {})
            )
            results.append(
                [
                    *(cpx.shd(cg, truth) for cg in (theirs, paper, default)),
                    is_acyclic(theirs),
                    is_acyclic(paper),
                ]
            )
        labels = ["SHD, PC-stable", "SHD, MPC", "SHD, our default", "acyclic, PC-stable", "acyclic, MPC"]
        yield row | dict(zip(labels, np.mean(results, axis=0), strict=True))


def continuous():
    """Figures 6 and 8. causal-learn's PC takes hours beyond 200 variables."""
    return whole_graphs(cells(VARIABLES[:4] if FULL else (50,), ROWS), "pearson")


def mixed():
    """Figure 7."""
    return whole_graphs(
        cells(*(((50, 100), ROWS[:5]) if FULL else ((30,), (200, 1000))), kind="mixed"), "mixed"
    )


def table_1():
    """Both with the paper's G², on the file's order of columns and nine random ones."""
    for name in ("hailfinder", "alarm"):
        frame, truth = network(name)
        for label, learn in {
            "PC-stable": lambda data: pc(
                array(data), 0.01, "g2", uc_priority=0, show_progress=False, node_names=list(data)
            ),
            "MPC": lambda data: cpx.mpc(data, 0.01, "g2", show_progress=False, **PAPERS),
            "MPC's rules on our skeleton": lambda data: cpx.mpc(data, 0.01, "g2", colliders="sepset"),
            "our default search": lambda data: cpx.mpc(data, 0.01, "g2", show_progress=False),
        }.items():
            learn(frame)
            runs, rng = [], np.random.default_rng(0)
            for order in (frame.columns, *(rng.permutation(frame.columns) for _ in range(9))):
                shuffled, started = frame[order], time.perf_counter()
                cg = learn(shuffled)
                runs.append((time.perf_counter() - started, cpx.shd(cg, truth), is_acyclic(cg)))
            took, shd, acyclic = np.array(runs).T
            yield {
                "network": name.upper(),
                "method": label,
                "SHD, the file's order": int(shd[0]),
                "SHD, all orders": f"{shd.min():g}–{shd.max():g}",
                "s": float(np.median(took)),
                "acyclic": acyclic.mean(),
            }


if __name__ == "__main__":
    main(skeletons, insurance, continuous, mixed, table_1)
