"""The default call on tables as people bring them: accuracy, speed and memory. Needs andrey-core."""

import numpy as np
import pandas as pd
from common import TABLES, andrey_graph, for_andrey, in_new_process, main, public_table, seconds, true_graph

import causal_pc_ext as cpx
from causal_pc_ext.studies.realistic import FAMILIES

SEEDS = range(700, 712)


def default(data):
    return cpx.discover(data, show_progress=False)


def accuracy():
    ratios = []
    for kind in FAMILIES:
        row, ours, theirs = {"family": f"`{kind}`"}, 0, 0
        for n_rows in (1000, 8000):
            totals = np.zeros(2, dtype=int)
            for truth in (cpx.simulate(20, n_rows, kind=kind, random_state=seed) for seed in SEEDS):
                values, options = for_andrey(truth.data)
                graphs = default(truth.data), andrey_graph(values, max_depth=4, **options)
                totals += [cpx.shd(graph, truth) for graph in graphs]
            row |= {f"ours, n = {n_rows}": totals[0], f"Andrey, n = {n_rows}": totals[1]}
            ours, theirs = ours + totals[0], theirs + totals[1]
        ratios.append(ours / theirs)
        yield row | {"ratio (at most 0.9)": float(ratios[-1])}
    yield dict.fromkeys(row, "") | {"family": "mean (at most 0.5)", "ratio": float(np.mean(ratios))}


def false_edges():
    def count(truth):
        found, dag = default(truth.data).adjacency.to_numpy(), truth.dag.to_numpy()
        return int(np.triu((found | found.T) & ~(dag | dag.T)).sum())

    for kind in FAMILIES:
        yield {"family": f"`{kind}`"} | {
            f"n = {n_rows:,}": sum(
                count(cpx.simulate(20, n_rows, kind=kind, random_state=seed)) for seed in SEEDS
            )
            for n_rows in (1000, 10_000, 100_000)
        }


def shared_misfit():
    """False edges between x and y, which share only the other columns, in 30 tables each."""

    def table(kind, rng, n_rows):
        (a, b, *noise), flag = rng.standard_normal((4, n_rows)), rng.random(n_rows) < 0.4
        causes, mean = {
            "a product of two numbers": ({"a": a, "b": b}, a + b + a * b),
            "a slope that differs by group": ({"a": a, "flag": flag}, a / 2 + flag + a * flag),
            "a step of four SDs": ({"a": a}, 4 * (a > 0.5)),
        }[kind]
        return pd.DataFrame(causes | {"x": mean + noise[0], "y": mean + noise[1]})

    for kind in ("a product of two numbers", "a slope that differs by group", "a step of four SDs"):
        row = {"both have": kind}
        for n_rows in (300, 2000, 20_000):
            frames = [table(kind, np.random.default_rng(700 + seed), n_rows) for seed in range(30)]
            counts = (
                sum(
                    cpx.discover(frame, skeleton=search).explain("x", "y").edge is not None
                    for frame in frames
                )
                for search in ("ordered", "exhaustive")
            )
            row[f"n = {n_rows:,}"] = "{} ({})".format(*counts)
        yield row


def public_tables():
    for name in TABLES:
        frame = public_table(name)
        result, ours = default(frame), seconds(lambda: default(frame), 7)
        row = {
            "table": f"`{name}`",
            "rows × columns": "{:,} × {}".format(*frame.shape),
            "edges": len(result.edges),
        }
        peer = ratio = ""
        if len(frame.dropna()):
            values, options = for_andrey(frame)
            peer = seconds(lambda: andrey_graph(values, **options))
            ratio = peer / ours
        yield row | {"`discover`, s": ours, "Andrey, s": peer, "ratio": ratio}


def sachs():
    frame = public_table("sachs")
    truth, refined = true_graph("sachs", frame.columns), cpx.discover(frame, refine=True)
    yield {
        "SHD (at most 24)": cpx.shd(default(frame), truth),
        "refined": cpx.shd(refined, truth),
        "Andrey": cpx.shd(andrey_graph(for_andrey(frame)[0]), truth),
    }


def one_binary_column():
    data = cpx.simulate(2000, 1000, random_state=700).data
    with_binary = data.assign(flag=data.X1 + np.random.default_rng(0).standard_normal(1000) > 0)
    without, with_ = seconds(lambda: default(data)), seconds(lambda: default(with_binary))
    yield {
        "2000 continuous columns, s": without,
        "and one binary, s": with_,
        "ratio (at most 2)": with_ / without,
    }


def memory():
    clinic = "X = cpx.simulate(50, 10**6, kind='clinic').data"
    many_levels = (
        "import pandas as pd; rng = np.random.default_rng(0); z = rng.standard_normal(500_000);"
        "X = pd.DataFrame({j: pd.Categorical((rng.integers(90, size=len(z)) + 10 * (j < 5) * (z > 0)))"
        " for j in range(20)}).assign(z=z)"
    )
    for label, setup in [
        ("`clinic`, 1,000,000 × 50", clinic),
        (
            "the same, with 2% missing in ten columns",
            clinic
            + "\nfor j in range(10): X.isetitem(j, X.iloc[:, j].mask(np.random.default_rng(j).random(10**6) < 0.02))",
        ),
        ("500,000 × 21, up to 100 levels", many_levels),
    ]:
        took, peak = in_new_process(
            f"import causal_pc_ext as cpx; {setup}", "cpx.discover(X, show_progress=False)"
        )
        yield {"table": label, "s": took, "peak of the process, GB": peak}


def one_factor():
    for n_columns, n_rows in [(40, 2000), (40, 100_000), (400, 2000), (400, 100_000)]:
        rng = np.random.default_rng(700)
        values = rng.standard_normal((n_rows, 1)) + rng.standard_normal((n_rows, n_columns))
        result = default(values)
        yield {
            "columns / rows": f"{n_columns} / {n_rows:,}",
            "s": result.seconds,
            "tests": f"{result.n_tests:,}",
            "edges": len(result.edges),
            "abridged": len(result.abridged),
        }


if __name__ == "__main__":
    main(accuracy, false_edges, shared_misfit, public_tables, sachs, one_binary_column, memory, one_factor)
