"""Seconds through each interface on awkward inputs, beside the peer or the floor. Needs andrey-core."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from causallearn.search.ConstraintBased.PC import pc
from common import andrey_graph, array, in_new_process, main, seconds

import causal_pc_ext as cpx


def with_gaps(data):
    return data.mask(np.random.default_rng(0).random(data.shape) < 0.1)


def table(*size, **options):
    return cpx.simulate(*size, random_state=123, **options).data


def awkward_inputs():
    cases = [
        ("hubs, p = 100", table(100, 1000, 3, graph="hubs"), "pearson", {"max_depth": 6}),
        ("dense, p = 60, 8 neighbours", table(60, 5000, 8), "pearson", {}),
        ("p = 2000, n = 100", table(2000, 100, 2), "pearson", {}),
        ("a million rows, p = 20", table(20, 10**6), "pearson", {}),
        ("a million rows, p = 20", table(20, 10**6), "normal_scores", None),
        (
            "a million rows, categorical",
            table(20, 10**6, kind="categorical"),
            "categorical",
            {"indep_test": "gsq"},
        ),
        (
            "up to 30 levels",
            table(20, 20_000, 2, kind="categorical", most_levels=30),
            "categorical",
            {"indep_test": "gsq"},
        ),
        (
            "up to 12 levels, as mixed",
            table(12, 2000, 2, kind="categorical", most_levels=12).assign(z=table(2, 2000).X1),
            "mixed",
            None,
        ),
        *(
            ("p = 100, n = 1000", table(100, 1000), test, None)
            for test in ("pearson", "spearman", "kendall", "normal_scores", "robust", "distance")
        ),
        *(
            ("the same, 10% missing", with_gaps(table(100, 1000)), test, None)
            for test in ("pearson", "spearman", "kendall", "normal_scores")
        ),
        ("`clinic`, p = 20, n = 10,000", table(20, 10_000, kind="clinic"), "mixed", None),
        ("categorical, 10% missing", with_gaps(table(50, 5000, kind="categorical")), "categorical", None),
        *(
            ("mixed, 10% missing", with_gaps(table(50, 1000, kind="mixed")), test, None)
            for test in ("mixed_linear", "mixed")
        ),
    ]
    for label, data, test, peer in cases:
        ours = seconds(lambda: cpx.discover(data, 0.01, test, show_progress=False), 1)
        theirs = "" if peer is None else seconds(lambda: andrey_graph(array(data), **peer), 1)
        yield {"table": label, "test": f"`{test}`", "`discover`, s": ours, "Andrey, s": theirs}


def costly_options():
    clustered = cpx.simulate(20, 5000, kind="clustered", binary=0.5, random_state=123)
    clinic = table(30, 5000, kind="clinic")
    for label, call in {
        "the default, on `clinic` with p = 30, n = 5000": lambda: cpx.discover(clinic),
        "`refine=True`": lambda: cpx.discover(clinic, refine=True),
        "`hidden=True`": lambda: cpx.discover(clinic, hidden=True),
        "`bootstrap`, 200 resamples": lambda: cpx.bootstrap(clinic, show_progress=False),
        "`check`, with the search": lambda: cpx.discover(clinic).check(),
        "`groups`, half yes/no, p = 20, n = 5000": lambda: cpx.discover(
            clustered.data, groups=clustered.groups, show_progress=False
        ),
        "999 permutations, p = 30, n = 1000": lambda: cpx.discover(
            table(30, 1000), 0.01, "pearson", permutations=999, show_progress=False
        ),
    }.items():
        yield {"run": label, "s": seconds(call, 1)}


def each_interface():
    for size in [(10, 500), (60, 5000)]:
        data = table(*size)
        values = array(data)
        with tempfile.NamedTemporaryFile(suffix=".csv") as file:
            data.to_csv(file.name, index=False)
            command = [sys.executable, "-m", "causal_pc_ext", "discover", file.name]
            calls = {
                "`discover`": lambda: cpx.discover(data),
                "`mpc`": lambda: cpx.mpc(values),
                "`pc`, `pearson`": lambda: pc(values, 0.01, "pearson", show_progress=False),
                "`pc`, its `fisherz`": lambda: pc(values, 0.01, show_progress=False),
                "`read_file`": lambda: cpx.read_file(file.name),
                "command line": lambda: subprocess.run(command, check=True, capture_output=True),
                "`--help`": lambda: subprocess.run([*command[:3], "--help"], check=True, capture_output=True),
                "importing causal-learn": lambda: subprocess.run(
                    [sys.executable, "-c", "import causallearn.search.ConstraintBased.PC"], check=True
                ),
            }
            yield {"p / n": f"{size[0]} / {size[1]}"} | {
                label: seconds(call, 1) for label, call in calls.items()
            }


def large_files():
    """`read_file` beside `pandas.read_csv` on clean files of about 100 MB. Ratios are ours over theirs: at most 2."""
    tables = {
        "numbers": lambda: cpx.simulate(60, 90_000).data,
        "mixed": lambda: cpx.simulate(20, 600_000, kind="clinic").data,
        "whole numbers": lambda: cpx.simulate(50, 1_000_000, kind="survey").data,
        "an identifier": lambda: cpx.simulate(4, 1_000_000).data.assign(
            id=[f"case {n}" for n in range(1_000_000)]
        ),
        "wide": lambda: cpx.simulate(5000, 1000).data,
    }
    for label, make in tables.items():
        with tempfile.NamedTemporaryFile(suffix=".csv") as file:
            make().to_csv(file.name, index=False)
            setup = "import pandas as pd, causal_pc_ext as cpx; cpx.read_file"
            _, idle = in_new_process(setup, "0")
            (ours, our_peak), (theirs, their_peak) = (
                min(tuple(in_new_process(setup, f"{reader}({file.name!r})")) for _ in range(4))
                for reader in ("cpx.read_file", "pd.read_csv")
            )
            yield {
                "columns": label,
                "MB": round(Path(file.name).stat().st_size / 1e6),
                "`read_file`, s": ours,
                "time ratio": ours / theirs,
                "memory ratio": (our_peak - idle) / (their_peak - idle),
            }


if __name__ == "__main__":
    main(large_files, awkward_inputs, costly_options, each_interface)
