"""Quick checks of level and power, on the cases that each test exists for. benchmarks/calibration.py has the rest."""

import numpy as np
import pytest
from causallearn.utils.cit import CIT
from truth import quietly

REPLICATES = 1000
FEWEST, MOST = 30, 73  # a test with a level of 5% stays within these with probability 0.999


def pair(rng, effect, n=200):
    z, first, second = rng.standard_normal((3, n))
    return np.column_stack([z + first, z + second + effect * first, z])


def shared_outliers(rng, effect, size=10):
    return pair(rng, effect) + np.outer(np.arange(200) < 20, [size, size, 0])


def curved(rng, effect):
    z, first, second = rng.standard_normal((3, 200))
    return np.column_stack([z**2 + first, np.cos(2 * z) + second + 2 * effect * first**2, z])


def sparse_table(rng, effect):
    values = rng.integers(0, 4, (300, 5))
    values[:, 1] = np.where(rng.random(300) < 1.5 * effect, values[:, 0], values[:, 1])
    return values


def few_rows_for_labels(rng, effect):
    values = rng.integers(0, 4, (100, 4))
    values[:, 1] = np.where(rng.random(100) < 1.5 * effect, values[:, 0], values[:, 1])
    return values


def overdispersed(rng, effect):
    z, first, second = rng.standard_normal((3, 200))
    return np.column_stack(
        [rng.poisson(np.exp(2 + (z + np.array([first, second + 1.5 * effect * first])) / 2)).T, z]
    )


def clustered(rng, effect):
    return pair(rng, effect) + 2 * rng.standard_normal((20, 3)).repeat(10, axis=0) * [1, 1, 0]


GROUPS = {"groups": np.arange(200) // 10}


@pytest.mark.parametrize(
    ("name", "options", "scenario", "naive"),
    [
        ("spearman", {}, lambda rng, effect: np.exp(pair(rng, effect)), "pearson"),
        ("kendall", {}, lambda rng, effect: np.exp(pair(rng, effect)).round(1), "pearson"),
        ("normal_scores", {}, lambda rng, effect: np.exp(pair(rng, effect)), "pearson"),
        ("robust", {}, shared_outliers, "pearson"),
        ("robust", {}, lambda rng, effect: shared_outliers(rng, effect, 4), "spearman"),
        ("distance", {}, curved, "pearson"),
        ("additive", {}, lambda rng, effect: np.exp(1.2 * pair(rng, effect)), "pearson"),
        ("additive", {}, shared_outliers, "pearson"),
        ("additive", {}, curved, "pearson"),
        ("additive", {}, overdispersed, None),
        ("categorical", {}, sparse_table, "gsq"),
        ("mixed", {"types": ["count", "count", "continuous"]}, overdispersed, None),
        ("mixed", {"types": "nominal"}, few_rows_for_labels, None),
        ("gee", GROUPS, clustered, "pearson"),
        ("glmm", GROUPS, clustered, "pearson"),
    ],
)
def test_level_and_power(name, options, scenario, naive):
    rng = np.random.default_rng(0)

    def rejections(effect, count, name, **options):
        tables = (scenario(rng, effect) for _ in range(count))
        return sum(CIT(table, name, **options)(0, 1, range(2, table.shape[1])) <= 0.05 for table in tables)

    assert FEWEST <= rejections(0, REPLICATES, name, **options) <= MOST
    assert rejections(0.4, 20, name, **options) >= 15
    with quietly():
        assert naive is None or rejections(0, 60, naive) > 12
