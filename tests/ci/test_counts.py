import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from causallearn.utils.cit import CIT
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from truth import quietly, seeds

import causal_pc_ext as cpx


def our_p(data, name, k):
    with quietly():
        return cpx.mpc_skeleton(data, 0.5, name, max_k=0).test(0, 1, range(2, 2 + k))


# These reach every way of counting: bitsets, rows, and sorted strata.
tables = st.tuples(seeds, st.sampled_from([2, 3, 7, 18]), st.integers(0, 5))


def draw(seed, levels, k, n_rows=400):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, rng.integers(2, levels + 1, k + 2), (n_rows, k + 2))
    values[:, 1] = np.where(rng.random(n_rows) < 0.1, values[:, 0] % 2, values[:, 1])
    return values


def strata(values):
    frame = pd.DataFrame(values).dropna().assign(everyone=0)
    return [
        stats.contingency.crosstab(part[0], part[1]).count
        for _, part in frame.groupby(list(frame.columns[2:]))
    ]


@given(tables, st.sampled_from(["gsq", "chisq"]))
def test_causal_learn_tests_give_its_p_values(table, name):
    values, k = draw(*table), table[2]
    assert our_p(values, name, k) == pytest.approx(CIT(values, name)(0, 1, range(2, 2 + k)), 1e-7)


@given(tables, st.booleans())
def test_g2_has_the_degrees_of_freedom_of_the_full_table(table, with_gaps):
    values = draw(*table).astype(float)
    if with_gaps:
        values[np.random.default_rng(0).random(values.shape) < 0.05] = np.nan
    levels = pd.DataFrame(values).nunique().to_numpy()
    statistic = sum(stats.chi2_contingency(t, False, "log-likelihood").statistic for t in strata(values))
    df = (levels[0] - 1) * (levels[1] - 1) * levels[2:].prod()
    assert our_p(values, "g2", table[2]) == pytest.approx(stats.chi2.sf(statistic, df), 1e-6)


@given(seeds)
def test_categorical_uses_the_moments_over_all_permutations(seed):
    rng = np.random.default_rng(seed)
    sizes = [2, 3, 3, 4, 5, 5]
    values = np.column_stack([*rng.integers(0, 3, (2, sum(sizes))), np.repeat(np.arange(6), sizes)])

    def x2(x, y):
        table = np.zeros((3, 3))
        np.add.at(table, (x, list(y)), 1)
        expected = np.outer(table.sum(1), table.sum(0)) / len(x)
        return ((table - expected) ** 2 / np.where(expected > 0, expected, 1)).sum()

    observed = mean = variance = 0
    for stratum in range(6):
        x, y, _ = values[values[:, 2] == stratum].T
        every = [x2(x, shuffled) for shuffled in itertools.permutations(y)]
        observed, mean, variance = observed + x2(x, y), mean + np.mean(every), variance + np.var(every)
    expected = stats.chi2.sf(2 * mean * observed / variance, 2 * mean**2 / variance) if variance > 1e-9 else 1
    assert our_p(values, "categorical", 1) == pytest.approx(expected, 1e-6)


def test_memory_follows_the_rows_and_not_the_levels():
    """The full table would have 200⁴ cells, and the rows take 64 kB."""
    values = np.random.default_rng(0).integers(0, 200, (2000, 4))
    our_p(values, "g2", 2)  # so that compiling is not measured
    tracemalloc.start()
    p_value, peak = our_p(values, "g2", 2), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert p_value == 1
    assert peak < 2_000_000
