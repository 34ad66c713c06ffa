"""Hidden causes, beside Andrey's FCI and GFCI and causal-learn's fci. Needs andrey-core."""

import time

import networkx as nx
import numpy as np
from common import array, for_andrey, main, seconds

import causal_pc_ext as cpx
from causal_pc_ext.graph.marks import ARROW, CIRCLE, NO_EDGE, TAIL
from causal_pc_ext.graph.pag import is_pag
from causal_pc_ext.plugin.builtin import builtin_fci
from causal_pc_ext.results.any_graph import named_marks, read_marks
from causal_pc_ext.studies.realistic import FAMILIES

# Variables, rows, mean neighbours, and how many of the variables are hidden.
WORKLOADS = [(24, 2000, 2.5, 2), (55, 2000, 3, 4), (55, 10_000, 3, 4), (110, 3000, 3, 8)]
SEEDS = range(700, 710)


def truths_of(workload, **options):
    options = options or {"standardise": True}
    return [cpx.simulate(*workload[:3], hidden=workload[3], random_state=seed, **options) for seed in SEEDS]


def andrey(method, **options):
    def learn(frame):
        import andrey

        values, test = for_andrey(frame) if "max_depth" in options else (array(frame), {})
        codes = getattr(andrey, method)(values, alpha=0.01, **test, **options).structure.to_numpy()
        return np.array([NO_EDGE, TAIL, ARROW, CIRCLE])[codes]

    return learn


def ours(**options):
    return lambda frame: cpx.discover(frame, show_progress=False, **{"hidden": True} | options)


def measure(learn, truths):
    """Totals. A false mark is an arrowhead at an ancestor, or a tail at a variable that is none."""
    learn(truths[0].data)
    started = time.perf_counter()
    graphs = [learn(truth.data) for truth in truths]
    totals = {"SHD": 0, "false marks": 0, "valid": 0, "seconds": time.perf_counter() - started}
    for graph, truth in zip(graphs, truths, strict=True):
        names = list(truth.data)
        marks = graph if isinstance(graph, np.ndarray) else read_marks(graph).among(names)
        causes = nx.to_pandas_adjacency(nx.transitive_closure_dag(nx.DiGraph(truth.dag)), weight=None)
        is_cause = causes.loc[names, names].to_numpy() > 0
        totals["SHD"] += cpx.shd(named_marks(marks, names), truth.pag)
        totals["false marks"] += int((((marks == ARROW) & is_cause) | ((marks == TAIL) & ~is_cause)).sum())
        totals["valid"] += is_pag(marks)
    return totals


def beside_peers():
    """Targets, beside its FCI: 0.7 of the SHD, 0.45 of the false marks, 10 times the speed. Refined: 0.85 of GFCI."""
    truths = [truth for workload in WORKLOADS for truth in truths_of(workload)]
    for method, learn in {
        "Andrey's FCI": andrey("fci"),
        "Andrey's FCI, majority rule": andrey("fci", collider_rule="majority"),
        "Andrey's GFCI": andrey("gfci", lambda_value=2.0),
        "`hidden=True`": ours(),
        "`hidden=True`, `pearson`": ours(indep_test="pearson"),
        "`hidden=True`, `refine=True`": ours(refine=True),
    }.items():
        yield {"method": method} | measure(learn, truths)


def ratios(theirs, own, workloads):
    for workload in workloads:
        peer, mine = (measure(learn, truths_of(workload)) for learn in (theirs, own))
        yield {
            "p / n / neighbours / hidden": " / ".join(map(str, workload)),
            "SHD, over the peer's": mine["SHD"] / peer["SHD"],
            "our seconds": mine["seconds"] / len(SEEDS),
            "times as fast": peer["seconds"] / mine["seconds"],
        }


def by_workload():
    """Both with Fisher's z."""
    return ratios(andrey("fci"), ours(indep_test="fisherz"), WORKLOADS)


def beside_causal_learn():
    """Its `fci` takes minutes on some graphs of the largest workload."""
    return ratios(
        lambda frame: builtin_fci(frame, 0.01, "fisherz"),
        lambda frame: cpx.fci(frame, "fisherz")[0],
        WORKLOADS[:3],
    )


def realistic():
    for kind in FAMILIES:
        truths = truths_of((22, 2000, 3, 2), kind=kind)
        learners = {"Andrey's FCI": andrey("fci", max_depth=4), "ours": ours(), "refined": ours(refine=True)}
        yield {"family": f"`{kind}`"} | {
            name: measure(learn, truths)["SHD"] for name, learn in learners.items()
        }


def beside_pc():
    """Target: at most five times the time of our PC."""
    for graph, neighbours in (("random", 3), ("random", 5), ("hubs", 3)):
        data = cpx.simulate(
            1050, 2000, neighbours, graph=graph, hidden=50, standardise=True, random_state=700
        ).data
        plain, hidden = (seconds(lambda: ours(hidden=hidden)(data)) for hidden in (False, True))
        yield {"1000 variables": f"{graph}, {neighbours}", "PC, seconds": plain, "ratio": hidden / plain}


def flags():
    """Of PC's edges, with and without hidden causes."""
    for share in (1, 0):
        flagged, right, n_edges = 0, 0, 0
        for truth in (each for *size, hidden in WORKLOADS for each in truths_of((*size, hidden * share))):
            edges = ours(hidden=False)(truth.data).edges
            pairs = edges.loc[edges.note.str.contains("confounded"), ["source", "target"]].to_numpy()
            n_edges, flagged = n_edges + len(edges), flagged + len(pairs)
            right += sum(truth.pag.loc[a, b] == truth.pag.loc[b, a] == "arrow" for a, b in pairs)
        yield {
            "hidden causes": bool(share),
            "edges": n_edges,
            "flagged": flagged,
            "two-headed in truth": right,
        }


if __name__ == "__main__":
    ours(refine=True)(cpx.simulate(kind="clinic").data)  # a Gaussian table can look curved by chance
    main(beside_peers, by_workload, beside_causal_learn, realistic, beside_pc, flags)
