"""The robust and distance tests, and "auto": whole graphs and speed. Needs R with MASS and energy."""

import itertools
import time

import numpy as np
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import CIT
from common import array, main, r_numbers

import causal_pc_ext as cpx


def total_shd(truths, test, change=lambda data: data):
    if test == "built-in":
        return sum(cpx.shd(pc(array(truth.data), show_progress=False), truth) for truth in truths)
    return sum(
        cpx.shd(cpx.discover(change(truth.data), 0.01, test, show_progress=False), truth) for truth in truths
    )


def whole_graphs():
    for label, options, test in [
        ("5% of rows contaminated", {"contamination": 0.05}, "robust"),
        ("nonlinear", {"kind": "nonlinear"}, "distance"),
    ]:
        truths = [
            cpx.simulate(p, 1000, 2.5, random_state=70 + seed, **options)
            for p in (20, 35, 50)
            for seed in range(2)
        ]
        peer, ours = total_shd(truths, "built-in"), total_shd(truths, test)
        row = {
            "data": label,
            "test": f"`{test}`",
            "SHD": ours,
            "causal-learn's default": peer,
            "ratio (target 0.5)": ours / peer,
        }
        small = truths[:2]
        yield row | {
            "at p = 20, ours / `rcit`": f"{total_shd(small, test)} / {total_shd(small, 'rcit')}"
            if test == "distance"
            else ""
        }


def per_test(name, values, k, count, **options):
    """Seconds per test. No two share a conditioning set, so that fits cannot be reused."""
    test, size = CIT(values, name, **options), values.shape[1]
    rng = np.random.default_rng(k)
    questions = [rng.permutation(size)[: k + 2].tolist() for _ in range(count + 1)]
    if k == 1:
        questions = [[(z + 1) % size, (z + 7) % size, z] for z in range(min(count + 1, size))]
    test(questions[0][0], questions[0][1], questions[0][2:])
    started = time.perf_counter()
    for x, y, *given in questions[1:]:
        test(x, y, given)
    return (time.perf_counter() - started) / (len(questions) - 1)


def test_speed():
    values = array(cpx.simulate(30, 1000, random_state=3).data)
    for k in range(4):
        distance, robust = per_test("distance", values, k, 200), per_test("robust", values, k, 200)
        formula = f"X[, i] ~ X[, c(3 - i{''.join(f', {z + 3}' for z in range(k))})]"
        [rlm] = r_numbers(
            f"cat(best(function() for (r in 1:3) for (i in 1:2) MASS::rlm({formula}, method = 'MM')) / 3)",
            values,
        )
        yield {
            "k": k,
            "`distance`, ms": 1e3 * distance,
            "`rcit` ratio (target 10)": per_test("rcit", values, k, 20) / distance,
            "`kci` ratio (target 300)": per_test("kci", values, k, 2) / distance,
            "`robust`, ms": 1e3 * robust,
            "two `rlm` ratio (target 20)": rlm / robust,
        }


def published_speed():
    values = array(cpx.simulate(5, 1000, random_state=3).data)
    for k, call in [
        (0, "dcor.test(X[, 1], X[, 2], R = 999)"),
        (2, "pdcor.test(X[, 1], X[, 2], X[, 3:4], R = 999)"),
    ]:
        ours = per_test("distance", values, k, 2, variant="published")
        [peer] = r_numbers(f"cat(best(function() energy::{call}, 1))", values)
        yield {"k": k, "published `distance`, s": ours, "energy, s": peer, "ratio (target 5)": peer / ours}


def growth():
    for n in (1000, 10_000, 100_000):
        values = array(cpx.simulate(8, n, random_state=3).data)
        yield {"n": n} | {
            f"`{name}`, k = 2, ms": 1e3 * per_test(name, values, 2, 12) for name in ("robust", "distance")
        }


def one_wild_cell(data):
    return data.assign(X1=np.append(1e4, data.X1[1:]))


def automatic_choice():
    tests = ["pearson", "spearman", "normal_scores", "robust"]
    for label, options, change in [
        ("linear Gaussian", {}, None),
        ("the same, one wild cell", {}, one_wild_cell),
        ("the same, log-normal margins", {}, lambda data: np.exp(data / data.std())),
        ("skewed noise", {"noise": "skewed"}, None),
        ("uniform noise", {"noise": "uniform"}, None),
        ("Gaussian copula, various margins", {"kind": "copula", "margins": "various"}, None),
        ("5% of rows contaminated", {"contamination": 0.05}, None),
        (
            "5% of rows shifted by 6 SD",
            {},
            lambda data: data + 6 * np.outer(np.arange(len(data)) % 20 == 0, data.std()),
        ),
    ]:
        sizes = itertools.product([(15, 300), (30, 1000), (50, 500)], range(5))
        truths, change = (
            [cpx.simulate(*size, random_state=90 + seed, **options) for size, seed in sizes],
            change or (lambda data: data),
        )
        named, auto = (
            {test: total_shd(truths, test, change) for test in tests},
            total_shd(truths, "auto", change),
        )
        yield {
            "data": label,
            **{f"`{test}`": shd for test, shd in named.items()},
            "`auto`": auto,
            "to the best (target 1.15)": auto / min(named.values()),
        }


if __name__ == "__main__":
    main(whole_graphs, test_speed, published_speed, growth, automatic_choice)
