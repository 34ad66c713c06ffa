import numpy as np
import pytest
from truth import colliders_of, marks

import causal_pc_ext as cpx


def scripted(size, separations, **options):
    """Run on a test that gives the listed p-values, and 0 for everything else."""
    table = {(frozenset(pair), frozenset(given)): p for (*pair, given), p in separations.items()}
    return cpx.discover(
        np.zeros((9, size)), 0.01, lambda x, y, s: table.get((frozenset((x, y)), frozenset(s)), 0), **options
    )


@pytest.mark.parametrize("colliders", ["sepset", "maxp"])
@pytest.mark.parametrize(("left", "right", "winner"), [(0.9, 0.2, (0, 1, 2)), (0.2, 0.9, (1, 2, 3))])
def test_the_stronger_of_two_opposed_colliders_wins(colliders, left, right, winner):
    result = scripted(4, {(0, 2, ()): left, (1, 3, ()): right, (0, 3, ()): 0.5}, colliders=colliders)
    assert colliders_of(marks(result)) == {winner}
    assert result.conflicts.detail.str.contains("would overwrite an arrow").sum() == 1


def test_an_unfaithful_collider_loses_both_arrows():
    result = scripted(4, {(0, 2, ()): 0.5, (1, 2, ()): 0.5, (0, 1, (3,)): 0.5}, colliders="sepset")
    assert "unfaithful collider" in set(result.conflicts.kind)
    assert not result.adjacency.loc["X4", "X3"]
    assert (0, 3, 1) not in colliders_of(marks(result))


def test_maxp_overrules_a_thin_separating_set():
    separations = {(0, 2, ()): 0.02, (0, 2, (1,)): 0.9}
    assert colliders_of(marks(scripted(3, separations, colliders="sepset"))) == {(0, 1, 2)}
    assert not colliders_of(marks(scripted(3, separations)))


def test_a_tie_is_no_collider():
    assert not colliders_of(marks(scripted(3, {(0, 2, ()): 0.5, (0, 2, (1,)): 0.5})))


def test_a_chordless_cycle_gets_the_collider_with_least_against_it():
    result = scripted(4, {(0, 2, (1, 3)): 0.9, (1, 3, (0, 2)): 0.9, (1, 3, (0,)): 0.005})
    assert colliders_of(marks(result)) == {(1, 2, 3)}
    assert "forced by other arrows, against the tests" in str(result.explain("X2", "X3"))


def test_trees_with_hubs_stay_mostly_undirected():
    """Some two of a hub's children often look like its parents by chance, and that directs the whole tree."""
    trees = [cpx.simulate(50, 1000, 2, graph="hubs", random_state=seed) for seed in range(40)]
    assert np.mean([cpx.shd(cpx.discover(tree.data, 0.01, "pearson"), tree) for tree in trees]) < 49 / 2.5
