"""What the benchmarks share: timing, the public data, the peers and the output format."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import causal_pc_ext as cpx

warnings.simplefilter("ignore")

NETWORKS = ["alarm", "hailfinder", "insurance"]
TABLES = {
    file.split(".")[0]: file
    for file in (
        "auto-mpg.tsv",
        "credit-approval.tsv",
        "galton.tsv",
        "hitters.tsv",
        "hsb82.csv.gz",
        "respiratory.csv",
        "sachs.tsv",
        "seoul-bike.tsv.gz",
        "adult.tsv.gz",
        "bfi.csv.gz",
        "myocardial.tsv.gz",
    )
}
# Variables, rows, mean neighbours.
GRID = [
    (50, 200, 3),
    (50, 1000, 3),
    (50, 1000, 5),
    (100, 500, 3),
    (100, 5000, 3),
    (100, 5000, 5),
    (300, 2000, 3),
]


def seconds(call, repeats=3):
    """The best of a few runs, after one that warms up."""
    call()
    times = []
    while len(times) < repeats and min(times, default=0) < 2:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


def in_new_process(setup, work, **environment):
    """The seconds that `work` takes, and the process's peak memory in GB."""
    code = (
        f"import re, time, numpy as np; {setup}\nstarted = time.perf_counter(); {work};"
        # Unlike getrusage, this does not count what the parent process once held.
        "print(time.perf_counter() - started,"
        "int(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1]) / 1e6)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | environment, text=True)
    return map(float, printed.split())


def public(name):
    return Path(os.environ["CAUSAL_PC_DATA"]) / name


def true_graph(name, columns):
    dag = nx.DiGraph(pd.read_csv(public(f"{name}.edges.csv")).to_numpy().tolist())
    return cpx.cpdag(dag).loc[columns, columns]


def network(name):
    """The table as integer codes, and the true CPDAG."""
    frame = pd.read_csv(public(f"{name}.csv.gz"), keep_default_na=False)
    return frame.apply(lambda column: pd.factorize(column, sort=True)[0]), true_graph(name, frame.columns)


def array(frame):
    return np.ascontiguousarray(frame.to_numpy())


def andrey_graph(values, method="pc", **options):
    import andrey

    if method == "pc":
        options["alpha"] = 0.01
    return getattr(andrey, method)(values, **options).structure.to_numpy() == 1


def for_andrey(frame):
    """A table's complete rows as numbers, and the options of Andrey's best test for them."""
    frame = frame.dropna()
    coded = [
        j for j, (_, cells) in enumerate(frame.items()) if cells.dtype.kind == "O" or cells.nunique() <= 10
    ]
    columns = [pd.factorize(c, sort=True)[0] if j in coded else c for j, (_, c) in enumerate(frame.items())]
    values = np.column_stack(columns).astype(float)
    if 0 < len(coded) < frame.shape[1]:
        return values, {"indep_test": "degen_gauss", "categorical": coded}
    return values, {"indep_test": "gsq" if coded else "fisherz"}


def public_table(name):
    """One of `TABLES`, without its identifiers."""
    frame = pd.read_csv(public(TABLES[name]), sep="\t" if ".tsv" in TABLES[name] else ",", na_values="*")
    return frame.drop(
        columns={"myocardial": "C1", "galton": "family", "hsb82": "school", "respiratory": "subject"}.get(
            name, []
        )
    )


def r_numbers(script, values):
    """Run R code on the matrix X, and return the numbers that it prints. `best(f)` times a warm function."""
    with tempfile.NamedTemporaryFile(suffix=".txt") as file:
        np.savetxt(file.name, values, fmt="%.17g")
        preamble = (
            f'X <- as.matrix(read.table("{file.name}")); storage.mode(X) <- "double";'
            "best <- function(f, n = 3) {f(); min(replicate(n, system.time(f())[[3]]))};"
        )
        printed = subprocess.run(
            ["Rscript", "-e", preamble + script], check=True, capture_output=True, text=True
        )
    return [float(word) for word in printed.stdout.split()]


def show(rows):
    """Print dicts as a Markdown table, each as soon as it is ready."""
    for number, row in enumerate(rows):
        if number == 0:
            print("\n| " + " | ".join(row) + " |\n|" + "---|" * len(row))
        cells = [
            f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else str(cell) for cell in row.values()
        ]
        print("| " + " | ".join(cells) + " |", flush=True)


def main(*tables):
    """Show the tables named on the command line, or all of them."""
    named = [word for word in sys.argv[1:] if not word.startswith("-")]
    by_name = {table.__name__: table for table in tables}
    if not set(named) <= set(by_name):
        sys.exit(f"Choose from: {', '.join(by_name)}")
    for name in named or by_name:
        print(f"\n{name}")
        show(by_name[name]())
