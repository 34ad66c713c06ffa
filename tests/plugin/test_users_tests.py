import time

import joblib
import numpy as np
import pytest
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils import cit
from truth import edge_set, pairs, sample

import causal_pc_ext as cpx


@pytest.fixture
def scripted(monkeypatch):
    """Registers a test that separates the first column from the one that its option `seed` names."""

    class Scripted(cit.CIT_Base):
        method = "scripted"

        def __init__(self, data, seed=1, type=None, random_state=0, groups=None):
            super().__init__(data)
            self.apart = {0, seed + random_state + (groups is not None)}

        def __call__(self, X, Y, condition_set=None):
            return float({X, Y} == self.apart)

    return lambda name: monkeypatch.setitem(cit._custom_ci_tests, name, Scripted)


@pytest.mark.parametrize("name", ["mine", "spearman", "fisherz", "auto"])
@pytest.mark.parametrize(
    "options", [{}, {"seed": 2}, {"type": "x"}, {"random_state": 1}, {"groups": np.arange(200) // 4}]
)
def test_it_means_the_same_in_pc_and_mpc(scripted, name, options):
    scripted(name)
    values = np.random.default_rng(0).standard_normal((200, 3))
    ours, theirs = (search(values, 0.01, name, show_progress=False, **options) for search in (cpx.mpc, pc))
    assert np.array_equal(ours.G.graph != 0, theirs.G.graph != 0)
    assert ours.G.graph[0, 1 if options.keys() <= {"type"} else 2] == 0 < ours.G.get_num_edges()


def test_our_own_choices_stay_ours(scripted):
    scripted("pearson")
    chain = sample("chain")
    assert (
        edge_set(cpx.discover(chain)) == edge_set(cpx.bootstrap(chain, n_resamples=5)) == pairs("a b", "b c")
    )
    assert cpx.shd(cpx.vine_pc(cpx.vine_correlation(chain)), cpx.discover(chain)) == 0


def test_it_reaches_other_processes(scripted):
    scripted("spearman")
    assert edge_set(cpx.bootstrap(sample("chain"), 0.01, "spearman", n_resamples=6, n_jobs=2)) == pairs(
        "a c", "b c"
    )
    table = cpx.compare(sample("chain"), ["spearman", "pearson"], n_orders=0)
    assert table.differences.spearman.tolist()[0] == ""


def test_threads_do_not_race_on_the_global_generator():
    def slow_and_random(x, y, given):
        first = np.random.random()  # noqa: NPY002
        time.sleep(1e-4)
        return first * np.random.random()  # noqa: NPY002

    def p_values(n_jobs):
        with joblib.parallel_config("threading"):
            return cpx.discover(np.zeros((9, 12)), 0.3, slow_and_random, n_jobs=n_jobs).p_values

    assert p_values(4).equals(p_values(1))


def test_fastkci_is_seeded_although_it_has_workers_of_its_own():
    first, second = (
        cpx.discover(sample("chain")[["a", "c"]][:80], 0.01, "fastkci", J=2).p_values for _ in range(2)
    )
    assert first.equals(second)
