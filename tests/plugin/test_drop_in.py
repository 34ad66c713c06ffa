import copy
import pickle

import networkx as nx
import numpy as np
import pytest
from causallearn.graph.GraphClass import CausalGraph
from causallearn.graph.SHD import SHD
from causallearn.search.ConstraintBased.CDNOD import cdnod
from causallearn.search.ConstraintBased.FCI import fci
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils import cit
from causallearn.utils.PCUtils import Meek, UCSepset
from causallearn.utils.PCUtils.SkeletonDiscovery import skeleton_discovery
from hypothesis import given, settings
from hypothesis import strategies as st
from truth import (
    categorical_table,
    edge_set,
    is_cpdag,
    oracle,
    pairs,
    quietly,
    random_dag,
    sample,
    seeds,
    true_cpdag,
)

import causal_pc_ext as cpx

CHAIN = sample("chain").to_numpy()
CHAIN_ENDS = [[0, -1, 0], [-1, 0, -1], [0, -1, 0]]


def test_causal_learns_own_names_are_not_taken():
    assert type(cit.CIT(CHAIN, "fisherz")) is cit.FisherZ
    assert not {"fisherz", "gsq", "chisq"} & set(cit._custom_ci_tests)


@given(seeds, st.integers(0, 6))
def test_fisherz_gives_causal_learns_p_values(seed, k):
    values = cpx.simulate(8, 100, random_state=seed).data.to_numpy()
    ours = cpx.mpc_skeleton(values, 0.01, "fisherz", max_k=0).test
    given = range(2, 2 + k)
    assert ours(0, 1, given) == pytest.approx(cit.CIT(values, "fisherz")(0, 1, given), rel=1e-8, abs=1e-14)


@pytest.mark.parametrize("test", ["pearson", "g2", "auto"])
def test_our_tests_run_in_pc_fci_and_cdnod(test):
    rng = np.random.default_rng(1)
    values = CHAIN
    if test != "pearson":
        values = np.cumsum(rng.random((2000, 3)) < [0.5, 0.2, 0.2], axis=1) % 2
    context = rng.integers(0, 2, (len(values), 1))
    assert pc(values, 0.01, test, show_progress=False).G.graph.tolist() == CHAIN_ENDS
    assert np.array_equal(
        fci(values, test, 0.01, show_progress=False)[0].graph != 0, np.array(CHAIN_ENDS) != 0
    )
    assert cdnod(values, context, 0.01, test, show_progress=False).G.graph[:3, :3].tolist() == CHAIN_ENDS


def test_options_inside_causal_learn_are_checked():
    with pytest.raises(cpx.DataError, match="list of 3"):
        pc(CHAIN, 0.01, "mixed", types=["continuous"] * 2)
    with pytest.raises(ValueError, match="cache_path"):
        pc(CHAIN, 0.01, "pearson", cache_path="p.json")
    with pytest.raises(ValueError, match="nearest is 'types'"):
        pc(CHAIN, 0.01, "pearson", type=["continuous"] * 3)


@pytest.mark.parametrize("test", ["kci", "rcit", "mv_fisherz", cit.CIT(CHAIN, "fisherz")])
def test_causal_learns_tests_run_in_our_search(test):
    assert edge_set(cpx.discover(sample("chain"), 0.01, test)) == pairs("a b", "b c")


def test_a_registered_test_gets_its_options_and_the_callers_columns():
    class Scripted(cit.CIT_Base):
        def __init__(self, data, apart):
            super().__init__(data)
            self.apart = apart

        def __call__(self, X, Y, condition_set=None):
            return float({X, Y} == self.apart)

    cit.register_ci_test("scripted", Scripted)
    assert edge_set(cpx.discover(sample("chain"), 0.01, "scripted", apart={0, 1})) == pairs("a c", "b c")


def test_the_graph_is_a_plain_causal_graph():
    frame = cpx.simulate(12, 500).data
    result, cg = cpx.discover(frame), cpx.mpc(frame)
    assert type(cg) is CausalGraph
    assert vars(cg).keys() == vars(CausalGraph(2)).keys()
    assert cpx.shd(cg, result) == 0
    assert len(cg.G.get_graph_edges()) == len(result.edges)
    arrows = nx.DiGraph(result.edges.query("directed")[["source", "target"]].to_numpy().tolist())
    for a in arrows:
        for b in arrows:
            assert cg.G.is_ancestor_of(cg.G.get_node(a), cg.G.get_node(b)) == nx.has_path(arrows, a, b)
    for clone in (copy.deepcopy(cg), pickle.loads(pickle.dumps(cg))):
        assert clone.ci_test(0, 1, [2]) == cg.ci_test(0, 1, [2])


@given(seeds)
@settings(max_examples=15)
def test_shd_is_causal_learns(seed):
    frame = cpx.simulate(8, 100, random_state=seed).data
    ours, theirs = cpx.mpc(frame.iloc[:, ::-1]), pc(frame.to_numpy(), 0.2, uc_priority=1, show_progress=False)
    assert cpx.shd(ours, theirs) == SHD(ours.G, theirs.G).get_shd()


@given(seeds, st.sampled_from(["maxp", "sepset"]), st.booleans())
def test_skeleton_then_orient_is_mpc(seed, colliders, categorical):
    rng = np.random.default_rng(seed)
    frame = (
        categorical_table(9, 400, rng) if categorical else cpx.simulate(12, 100, 4, random_state=seed).data
    )
    with quietly():
        in_steps = cpx.mpc_orient(cpx.mpc_skeleton(frame, 0.05), colliders=colliders)
        assert cpx.shd(in_steps, cpx.mpc(frame, 0.05, colliders=colliders)) == 0


@given(seeds, st.booleans(), st.sampled_from(["maxp", "sepset"]))
@settings(max_examples=25)
def test_skeletons_cross_over_exactly_with_an_oracle(seed, stable, colliders):
    dag, placeholder = random_dag(7, 0.35, np.random.default_rng(seed)), np.zeros((9, 7))
    test = type("Oracle", (cit.CIT_Base,), {"method": "oracle", "__call__": staticmethod(oracle(dag))})(
        placeholder
    )
    theirs = skeleton_discovery(placeholder, 0.05, test, stable, show_progress=False)
    assert cpx.shd(cpx.mpc_orient(theirs, colliders=colliders), true_cpdag(dag)) == 0
    ours = cpx.mpc_skeleton(placeholder, 0.05, test, stable=stable)
    assert cpx.shd(Meek.meek(UCSepset.uc_sepset(ours, 2)), true_cpdag(dag)) == 0


def test_orient_repairs_the_cycle_of_the_built_in_pc():
    cyclic = pc(sample("cycle_p10").to_numpy(), 0.05, show_progress=False)
    repaired = cpx.mpc_orient(cyclic).G.graph
    assert not is_cpdag(cyclic.G.graph == -1)
    assert is_cpdag(repaired == -1)
    assert np.array_equal(repaired != 0, cyclic.G.graph != 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"uc_rule": 1}, "colliders="), ({"uc_priority": 2}, "colliders="), ({"mvpc": True}, "NaN cells")],
)
def test_causal_learn_options_are_answered(options, message):
    with pytest.raises(ValueError, match=message):
        cpx.mpc(CHAIN, **options)


def test_stable_and_verbose(capsys):
    def stable_separates_more(x, y, given):
        # X1 and X2 are separated only by X3, whose own, weaker edges the ordered search has removed by then.
        if not given:
            return 1e-3 if 2 in (x, y) else 1e-9
        return float(given == (2,) if {x, y} == {0, 1} else 2 in (x, y) and given == (3,))

    ordered, stable = (
        cpx.mpc(np.zeros((9, 4)), 0.01, stable_separates_more, flag, verbose=True) for flag in (None, True)
    )
    assert (ordered.G.graph[0, 1] != 0, stable.G.graph[0, 1] != 0) == (True, False)
    assert "4 variables" in capsys.readouterr().out
