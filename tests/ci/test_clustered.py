"""Designs and columns that the clustered tests must cope with."""

import numpy as np
import pandas as pd
import pytest
from causallearn.utils.cit import CIT
from truth import edge_set, pairs, public, quietly, sample

import causal_pc_ext as cpx

both = pytest.mark.parametrize("test", ["glmm", "gee"])


@both
@pytest.mark.parametrize("kind", ["nominal", "ordinal", "continuous"])
def test_a_balanced_design_has_no_edge_between_arm_and_visit(test, kind):
    result = cpx.discover(sample("balanced_trial"), 0.01, test, groups="id", types={"visit": kind})
    assert result.edges.iloc[:, :3].to_numpy().tolist() == [["visit", "y", True], ["treated", "y", True]]


@both
@pytest.mark.parametrize("n_visits", [2, 3, 5, 7])
@pytest.mark.parametrize("kind", ["nominal", "continuous"])
def test_exact_balance_is_independence_whatever_the_rounding(test, n_visits, kind):
    for n_subjects in (31, 57, 214):
        subject, visit = np.divmod(np.arange(n_subjects * n_visits), n_visits)
        table = np.column_stack([visit, subject % 3 == 0]).astype(float)
        assert CIT(table, test, groups=subject, types=[kind, "binary"])(0, 1) > 0.9


def categories(rng, effect, per_cluster):
    groups = np.arange(300) // 10
    x, y = (rng.gumbel(size=(300, 4)) + 1.5 * rng.standard_normal((30, 4))[groups] for _ in range(2))
    x = x.argmax(axis=1)[groups * 10 if per_cluster else slice(None)]
    return np.column_stack([x, (y + effect * np.eye(4)[x]).argmax(axis=1)]), groups


@both
@pytest.mark.parametrize("per_cluster", [False, True])
def test_two_categories_hold_the_level_where_a_plain_test_does_not(test, per_cluster):
    def rejected(effect, count, name):
        tables = (categories(np.random.default_rng(seed), effect, per_cluster) for seed in range(count))
        return np.mean(
            [
                CIT(t, name, types=["nominal"] * 2, **({"groups": g} if name == test else {}))(0, 1) < 0.05
                for t, g in tables
            ]
        )

    assert 0.01 <= rejected(0, 200, test) <= 0.09
    with quietly():
        assert rejected(0, 60, "categorical") > 0.15
    assert rejected(3, 10, test) >= 0.9


@both
def test_labels_do_not_matter(test):
    frame = sample("balanced_trial")
    p_values = [
        CIT(
            frame.assign(visit=np.array(order)[frame.visit]).to_numpy()[:, 1:],
            test,
            groups=frame.id.to_numpy(),
            types=["nominal", None, None],
        )(0, 1, [2])
        for order in ([0, 1, 2, 3], [2, 0, 3, 1])
    ]
    assert p_values[0] == pytest.approx(p_values[1], rel=1e-3)


@both
def test_skewed_margins_leave_no_false_edge(test):
    rng, groups = np.random.default_rng(0), np.arange(1500) // 10
    chain = (rng.standard_normal((1500, 3)) + 0.5 * rng.standard_normal((150, 3))[groups]).cumsum(axis=1)
    frame = pd.DataFrame(np.exp(1.5 * chain), columns=list("abc"))
    result = cpx.discover(frame, 0.01, test, groups=groups)
    assert edge_set(result) == pairs("a b", "b c")
    assert set(result.treatment.scale) == {"normal scores"}
    assert edge_set(cpx.discover(frame, 0.01, test, groups=groups, variant="published")) != pairs(
        "a b", "b c"
    )


def test_a_region_beside_its_country():
    frame = sample("country_region")
    assert edge_set(cpx.discover(frame, groups=np.arange(len(frame)) // 5)) == pairs(
        "country region", "region y"
    )


def test_variables_of_whole_clusters_are_not_separated_by_a_mean_of_rows():
    schools = pd.read_csv(public("hsb82.csv.gz"))
    assert pairs("sector meanses", "meanses ses") <= edge_set(cpx.discover(schools, groups="school"))


def test_the_respiratory_trial_has_nothing_untestable():
    result = cpx.discover(pd.read_csv(public("respiratory.csv")), groups="subject")
    assert not result.untestable
    assert pairs("treatment status") <= edge_set(result)


@pytest.mark.parametrize("test", ["glmm", "gee"])
def test_curves_are_found_and_make_no_false_edge(test):
    rng, groups = np.random.default_rng(0), np.arange(1500) // 10
    dose, *noise = rng.standard_normal((3, 1500)) + rng.standard_normal((3, 150))[:, groups] / 2
    frame = pd.DataFrame({"dose": dose, "a": dose**2 / 2 + noise[0], "b": np.abs(dose) + dose / 2 + noise[1]})
    assert edge_set(cpx.discover(frame, 0.01, test, groups=groups)) == pairs("dose a", "dose b")


def test_codes_of_nines_are_gaps():
    rng = np.random.default_rng(0)
    (x, other, noise), unanswered = rng.standard_normal((3, 600)), rng.random((600, 1)) < 0.3
    frame = pd.DataFrame(np.where(unanswered, -99, 20 + np.column_stack((x, other))), columns=["a", "b"])
    result = cpx.discover(frame.assign(y=x + noise), groups=np.arange(600) // 6)
    assert edge_set(result) == pairs("a y")
    assert result.effect("a", "y").estimate.max() == pytest.approx(1, abs=0.15)
