"""Vitale and Vicard's Table 1 in kind, the same over random DAGs, and the speed of the fit."""

import itertools
import os

import joblib
import networkx as nx
import numpy as np
import pyvinecopulib as pv
from causallearn.search.ConstraintBased.PC import pc
from common import array, main, seconds

import causal_pc_ext as cpx

DATA_SETS = int(os.environ.get("DATA_SETS", 250))
METHODS = {
    "PC (Pearson)": ("pearson", {}),
    "Rank PC": ("spearman", {}),
    "normal scores": ("normal_scores", {}),
    "R-vine": ("rvine", {}),
    "truncated R-vine": ("rvine", {"truncate": True}),
    "D-vine": ("dvine", {}),
    "truncated D-vine": ("dvine", {"truncate": True}),
}


def distances(classical=False, **simulation):
    """`classical`: all correlations go to causal-learn's PC, as the paper's go to pcalg's. Otherwise, to ours."""
    truth = cpx.simulate(n_samples=500, kind="copula", **simulation)

    def learn(data, test, options):
        if classical:
            return pc(array(data), 0.01, test, uc_priority=0, show_progress=False, **options)
        return cpx.discover(data, 0.01, test, **options)

    found = {"unobserved Gaussian data": learn(truth.latent, "pearson", {})}
    found |= {label: learn(truth.data, *method) for label, method in METHODS.items()}
    return {label: cpx.shd(graph, truth) for label, graph in found.items()}


def many(simulations):
    results = joblib.Parallel(-1)(joblib.delayed(distances)(**simulation) for simulation in simulations)
    return {label: np.array([result[label] for result in results]) for label in results[0]}


def first_dag(sparsity, decomposable):
    """The first connected random DAG on 7 variables that has no collider, as a decomposable model, or has one."""
    for seed in itertools.count():
        truth = cpx.simulate(7, 5, 6 * sparsity, kind="copula", random_state=seed)
        has_no_collider = truth.cpdag.equals(truth.cpdag.T)
        if nx.is_connected(nx.from_pandas_adjacency(truth.dag)) and has_no_collider == decomposable:
            return truth.weights


def table_1():
    columns = {
        f"{name}, {search}": many(
            {"graph": weights, "random_state": seed, "classical": search == "classical PC"}
            for seed in range(DATA_SETS)
        )
        for name, weights in [
            ("decomposable", first_dag(0.3, True)),
            ("not decomposable", first_dag(0.4, False)),
        ]
        for search in ("classical PC", "our PC")
    }
    for label in ("unobserved Gaussian data", *METHODS):
        yield {"correlation": label} | {
            name: f"{shd[label].mean():.2f} ({shd[label].std(ddof=1):.2f})" for name, shd in columns.items()
        }


def random_dags():
    columns = {
        name: many(
            {"n_variables": (7, 12, 20)[seed % 3], "random_state": seed, **options}
            for seed in range(DATA_SETS // share)
        )
        for name, options, share in [("Gaussian copula", {}, 2), ("t copula, 4 df", {"df": 4}, 6)]
    }
    best = {name: shd["unobserved Gaussian data"].mean() for name, shd in columns.items()}
    for label in columns["Gaussian copula"]:
        means = {name: shd[label].mean() for name, shd in columns.items()}
        yield {"correlation": label} | {
            f"{name}: SHD (ratio)": f"{mean:.2f} ({mean / best[name]:.2f})" for name, mean in means.items()
        }


def fit_speed():
    """Both fit on one thread."""
    families = [pv.BicopFamily.indep, pv.BicopFamily.gaussian, pv.BicopFamily.student]
    controls = pv.FitControlsVinecop(
        family_set=families, parametric_method="mle", selection_criterion="aic", num_threads=1
    )
    for size, options in [(30, {}), (30, {"df": 4})]:
        truth, plain = cpx.simulate(size, 500, kind="copula", random_state=5, **options), []
        peer = seconds(
            lambda: plain.append(pv.Vinecop.from_data(pv.to_pseudo_obs(array(truth.data)), controls)), 1
        )
        ours = seconds(lambda: cpx.vine_correlation(truth.data, n_jobs=1), 1)
        shd = f"{cpx.shd(cpx.vine_pc(truth.data), truth)} / {cpx.shd(cpx.vine_pc(plain[0]), truth)}"
        yield {
            "vine": f"d = {size}" + ", t copula" * bool(options),
            "s": ours,
            "plain fit, s": peer,
            "ratio (target 5)": peer / ours,
            "SHD, ours / plain": shd,
        }
    data = cpx.simulate(200, 500, kind="copula", random_state=5).data
    took = seconds(lambda: cpx.vine_correlation(data, truncate=True), 1)
    yield {
        "vine": "d = 200, truncated",
        "s": took,
        "plain fit, s": "",
        "ratio (target 5)": "",
        "SHD, ours / plain": "",
    }


def pretest():
    """Without the pre-test the fit is the plain one, which is too slow to repeat over many graphs."""
    truths = [cpx.simulate(30, 500, kind="copula", random_state=seed) for seed in range(12)]
    yield {
        f"SHD, `pretest={level}`": sum(
            cpx.shd(cpx.vine_pc(truth.data, pretest=level), truth) for truth in truths
        )
        for level in (0.05, None)
    }


if __name__ == "__main__":
    main(table_1, random_dags, fit_speed, pretest)
