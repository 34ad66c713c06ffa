import copy
import inspect
import itertools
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
from causallearn.utils.PCUtils import Helper, Meek, UCSepset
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


@given(seeds, st.sampled_from(["maxp", "sepset", "majority"]), st.booleans())
def test_skeleton_then_orient_is_mpc(seed, colliders, categorical):
    rng, max_k = np.random.default_rng(seed), [None, 1][seed % 2]
    frame = (
        categorical_table(9, 400, rng) if categorical else cpx.simulate(12, 100, 4, random_state=seed).data
    )
    with quietly():
        in_steps = cpx.mpc_orient(cpx.mpc_skeleton(frame, 0.05, max_k=max_k), colliders=colliders)
        assert cpx.shd(in_steps, cpx.mpc(frame, 0.05, colliders=colliders, max_k=max_k)) == 0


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


def test_mpc_has_the_whole_signature_of_pc():
    ours, theirs = (list(inspect.signature(function).parameters.values()) for function in (cpx.mpc, pc))
    assert [(each.name, each.kind) for each in ours[:-1]] == [(each.name, each.kind) for each in theirs[:-1]]
    cg = cpx.mpc(
        CHAIN, 0.05, "fisherz", True, 0, -1, False, "MV_Crtn_Fisher_Z", None, False, False, list("xyz"), 0
    )
    assert (cg.G.get_node_names(), cg.G.get_num_edges()) == (list("xyz"), 3)
    assert cpx.mpc(CHAIN, 0.05, "fisherz", cache_path=None).G.graph.tolist() == CHAIN_ENDS
    chain = nx.DiGraph([(0, 1), (1, 2)])
    assert (
        cpx.mpc(np.zeros((100, 3)), 0.05, "d_separation", True, 0, -1, true_dag=chain).G.graph.tolist()
        == CHAIN_ENDS
    )


def test_uc_rule_picks_the_nearest_rule_and_uc_priority_changes_nothing():
    values, graphs = cpx.simulate(20, 150, 4).data.to_numpy(), set()
    for uc_rule, colliders in enumerate(["sepset", "maxp", "conservative"]):
        expected = cpx.discover(values, 0.05, "fisherz", skeleton="stable", colliders=colliders)
        graphs.add(expected.to_dot())
        assert all(
            cpx.shd(cpx.mpc(values, 0.05, "fisherz", True, uc_rule, p), expected) == 0 for p in range(-1, 5)
        )
    assert len(graphs) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"uc_rule": 3}, "uc_rule"),
        ({"uc_rule": 0, "colliders": "maxp"}, "contradicts"),
        ({"uc_priority": 7}, "uc_priority"),
        ({"correction_name": "other"}, "correction_name"),
        ({"cache_path": "p.json"}, "cache_path"),
    ],
)
def test_wrong_causal_learn_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        cpx.mpc(CHAIN, **options)


def collider_with_gaps():
    """X1 → X3 ← X2, and X1 is mostly missing where X3 is large."""
    a, b, c, chance = np.random.default_rng(0).standard_normal((4, 3000))
    return np.column_stack([np.where((a + b + c > 0) & (chance < 1.3), np.nan, a), b, a + b + c])


COLLIDER_ENDS = [[0, 0, -1], [0, 0, -1], [1, 1, 0]]


@pytest.mark.parametrize("test", ["mv_fisherz", "fisherz", "auto"])
def test_mvpc_corrects_for_gaps_in_the_stable_search_too(test):
    values = collider_with_gaps()
    assert cpx.mpc(values, 0.01, test, True).G.get_num_edges() == 3
    assert cpx.mpc(values, 0.01, test, True, 0, 4, mvpc=True).G.graph.tolist() == COLLIDER_ENDS
    skeleton = pickle.loads(pickle.dumps(cpx.mpc_skeleton(values, 0.01, test, True, mvpc=True)))
    assert cpx.mpc_orient(skeleton, colliders="conservative").G.graph.tolist() == COLLIDER_ENDS
    assert cpx.discover(
        values, 0.01, test, colliders="majority"
    ).conflicts.empty  # the corrected test has a vote


def test_mvpc_is_refused_where_it_would_not_use_the_test():
    with pytest.raises(ValueError, match="cannot build"):
        cpx.mpc(collider_with_gaps(), 0.01, lambda x, y, given: 0.0, mvpc=True)
    with pytest.raises(ValueError, match=r"causal_pc_ext\.mpc with the same arguments"):
        pc(collider_with_gaps(), 0.01, "spearman", mvpc=True)


@pytest.mark.parametrize("colliders", ["maxp", "sepset", "majority"])
def test_orient_takes_the_result_of_mvpc(colliders):
    a, b, c, d, chance = np.random.default_rng(0).standard_normal((5, 2000))
    values = np.column_stack([a, b, a + b + c, np.where((a > 0) & (chance < 0), np.nan, a + b + c + d)])
    oriented = cpx.mpc_orient(pc(values, 0.01, mvpc=True, show_progress=False), colliders=colliders)
    assert cpx.shd(oriented, np.array([[0, 0, 1, 0], [0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]])) == 0
    assert oriented.ci_test(0, 3, (2,)) > 0.01


def test_orient_gives_a_sepset_that_fits_what_the_knowledge_changed():
    knowledge = cpx.Knowledge(required=[("X1", "X3")], forbidden=[("X1", "X2"), ("X2", "X1")])
    cg = cpx.mpc_orient(cpx.mpc_skeleton(CHAIN), knowledge)
    assert (cg.sepset[0, 1], cg.sepset[0, 2]) == ([(2,)], None)


def test_mv_fisherz_gives_causal_learns_p_values():
    values = collider_with_gaps()[:200]
    ours = cpx.mpc_skeleton(values, 0.01, "mv_fisherz", max_k=0).test
    assert ours(0, 1, [2]) == pytest.approx(cit.CIT(values, "mv_fisherz")(0, 1, [2]), rel=1e-6)


def test_the_cells_of_sepset_share_no_list():
    first = cpx.mpc(cpx.simulate(8, 300).data)
    for cg in (cpx.mpc_orient(first), copy.deepcopy(first), first, cpx.mpc_orient(first)):
        apart = np.argwhere(cg.G.graph + np.eye(8) == 0).tolist()
        for a, b in apart:
            Helper.append_value(cg.sepset, a, b, (a, b))
        assert all(set(cg.sepset[a][b][1:]) == {(a, b)} for a, b in apart)
    assert all(len(first.sepset[a, b]) == 2 for a, b in apart)
    for cells in (lambda table: table.flat, np.ravel, lambda table: itertools.chain(*table.tolist())):
        lists = [
            cell for cell in cells(cpx.mpc(np.eye(9, 4), 0.01, lambda *_: 1.0).sepset) if cell is not None
        ]
        assert lists == [[()]] * len(set(map(id, lists)))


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
