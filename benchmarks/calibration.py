"""Level and power of every test, in per cent. REPLICATES sets the number of data sets in a cell."""

import itertools
import os

import joblib
import numpy as np
from causallearn.utils.cit import CIT
from common import main
from scenarios import CONTINUOUS, typed

REPLICATES = int(os.environ.get("REPLICATES", 400))
SIZES = [
    (100, 0),
    (100, 2),
    (200, 1),
    (200, 5),
    (1000, 1),
    (1000, 3),
    (5000, 2),
]  # rows, conditioning columns
KINDS = ["continuous", "binary", "ordinal", "nominal", "count"]


def p_values(tables, name, options):
    return [CIT(table, name, **options)(0, 1, range(2, table.shape[1])) for table in tables]


def rates(make, sizes, tests, effect, replicates=REPLICATES):
    """For each test: the pooled level at 0.05 (the worst size's) / the level at 0.01 / the power at 0.05."""
    null, alternative = {label: [] for label in tests}, {label: [] for label in tests}
    for seed, size in enumerate(sizes):
        rng = np.random.default_rng(seed)
        for results, strength, count in ((null, 0, replicates), (alternative, effect, replicates // 8)):
            tables = [make(rng, *size, strength / np.sqrt(size[0])) for _ in range(count)]
            for label, (name, options) in tests.items():
                results[label].append(p_values(tables, name, options(size) if callable(options) else options))
    cells = {}
    for label in tests:
        p, power = (
            100 * (np.array(null[label]) <= [[[0.05]], [[0.01]]]),
            100 * (np.array(alternative[label]) <= 0.05),
        )
        cells[label] = (
            f"{p[0].mean():.1f} ({p[0].mean(axis=1).max():.0f}) / {p[1].mean():.1f} / {power.mean():.0f}"
        )
    return cells


def in_parallel(row, cases):
    return joblib.Parallel(-1, return_as="generator")(joblib.delayed(row)(case) for case in cases)


def named(*names, **options):
    return {f"`{name}`": (name, options) for name in names}


def quiet():
    import common  # noqa: F401  (registers the tests and silences warnings in a worker)


def continuous():
    def row(scenario):
        quiet()
        tests = named("additive", "pearson", "spearman", "kendall", "normal_scores", "robust", "distance")
        return {"scenario": scenario} | rates(CONTINUOUS[scenario], SIZES, tests, 3)

    return in_parallel(row, CONTINUOUS)


def published_and_permuted():
    def row(scenario):
        quiet()
        tests = {
            f"`{name}`, published": (name, {"variant": "published"})
            for name in ("spearman", "robust", "distance")
        }
        tests |= {
            f"`{name}`, permuted": (name, {"permutations": 999}) for name in ("pearson", "spearman", "robust")
        }
        return {"scenario": scenario} | rates(
            CONTINUOUS[scenario], [(100, 1), (200, 3)], tests, 3, REPLICATES // 2
        )

    return in_parallel(row, ["Gaussian", "log-normal margins", "10 SD outliers in x, y"])


def categorical():
    def row(case):
        quiet()
        n, k, levels = case
        tests = named("g2", "gsq", "categorical") | {"`g2`, permuted": ("g2", {"permutations": 999})}

        def make(rng, n, effect):
            return typed(["nominal"] * (k + 2), rng, n, effect, levels)

        return {"n / k / levels": f"{n} / {k} / {levels}"} | rates(make, [(n,)], tests, 7, 2 * REPLICATES)

    return in_parallel(row, [(100, 0, 3), (200, 2, 3), (200, 3, 5), (1000, 2, 3), (1000, 4, 3)])


def mixed():
    def row(pair):
        quiet()
        sizes = [
            (100, (), 3),
            (200, ("nominal",) * 3, 5),
            (500, ("continuous", "ordinal"), 4),
            (2000, ("binary",), 3),
        ]
        tests = {
            f"`{name}`": (name, lambda size: {"types": [*pair, *size[1]]})
            for name in ("additive", "mixed", "mixed_fast", "mixed_linear")
        }

        def make(rng, n, given, levels, effect):
            return typed([*pair, *given], rng, n, effect, levels)

        return {"pair": ", ".join(pair)} | rates(make, sizes, tests, 6)

    return in_parallel(row, itertools.combinations_with_replacement(KINDS, 2))


def additive():
    """Cases that only this test is meant for."""

    def gappy(rng, n, k, effect):
        table = CONTINUOUS["log-normal margins"](rng, n, k, effect)
        return np.where(rng.random(table.shape) < 0.08, np.nan, table)

    def sentinels(rng, n, k, effect):
        table = CONTINUOUS["Gaussian"](rng, n, k, effect)
        return np.where(rng.random(table.shape) < 0.03, -99, table)

    def graded(rng, n, k, effect):
        return typed(["ordinal"] * (k + 2), rng, n, 1.5 * effect, 5)

    def half_zero(rng, n, k, effect):
        table = CONTINUOUS["Gaussian"](rng, n, k, effect)
        table[:, :2] = np.exp(table[:, :2]) * (table[:, :2] > 0)
        return table

    cases = {
        "log-normal, 8% missing": gappy,
        "3% of cells are −99": sentinels,
        "undeclared grades 1–5": graded,
        "x and y are half zeros": half_zero,
    }

    def row(label):
        quiet()
        return {"scenario": label} | rates(cases[label], SIZES, named("additive"), 3)

    return in_parallel(row, cases)


def clustered():
    def row(case):
        quiet()
        *pair, between = case
        unequal = np.repeat(np.arange(30), np.resize([1, 2, 4, 7, 16], 30))
        sizes = [(len(g), g) for g in (np.repeat(np.arange(20), 10), unequal, np.repeat(np.arange(100), 3))]
        kinds = [kind.replace("skewed", "continuous") for kind in (*pair, "continuous")]
        tests = {
            f"`{name}`": (name, lambda size: {"types": kinds, "groups": size[1]}) for name in ("gee", "glmm")
        }

        def make(rng, n, groups, effect):
            table = typed(
                kinds, rng, n, effect, 4 if len(set(pair) & several) == len(set(pair)) else 3, groups, between
            )
            return np.exp(0.7 * table) if "skewed" in pair else table

        return {"pair": ", ".join(pair) + " (x per cluster)" * between} | rates(make, sizes, tests, 6)

    responses, several = ["continuous", "binary", "count"], {"ordinal", "nominal"}
    pairs = [
        *itertools.combinations_with_replacement(responses, 2),
        *itertools.product(["nominal"], responses),
        *itertools.combinations_with_replacement(sorted(several), 2),
        ("skewed", "skewed"),
    ]
    per_cluster = [
        *itertools.product(["continuous"], responses),
        *itertools.product(["binary", "nominal"], sorted(several)),
    ]
    return in_parallel(row, [(*pair, False) for pair in pairs] + [(*pair, True) for pair in per_cluster])


if __name__ == "__main__":
    main(continuous, published_and_permuted, categorical, mixed, additive, clustered)
