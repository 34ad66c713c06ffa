"""Gaps that follow other columns, and columns and pairs that gaps leave untestable."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from truth import colliders_of, drawn, edge_set, everything, is_cpdag, marks, pairs, quietly, sample

import causal_pc_ext as cpx
from causal_pc_ext.search.imputation import Imputer, pooled_log_p
from causal_pc_ext.table.intake import read_table


def arrows(result):
    return {f"{a} {b}" for a, b, directed in result.edges.to_numpy()[:, :3] if directed}


@pytest.mark.parametrize(
    "test", ["auto", "pearson", "fisherz", "mv_fisherz", "kendall", "robust", "mixed", "glmm"]
)
def test_gaps_that_follow_a_common_effect_make_no_edge(test):
    frame, options = sample("gaps_follow_effect"), {"groups": np.arange(1000) // 5} if test == "glmm" else {}
    result = cpx.discover(frame, 0.01, test, **options)
    assert arrows(result) == {"a c", "b c"}
    assert result.gap_edges == [("a", "b")]
    assert "imputation" in str(result.explain("a", "b"))
    assert everything(cpx.discover(frame.iloc[:, ::-1], 0.01, test, **options)) == everything(result)
    assert pairs("a b") <= edge_set(cpx.discover(frame, 0.01, test, skeleton="stable", **options))


def test_a_required_edge_is_not_corrected_away():
    result = cpx.discover(sample("gaps_follow_effect"), knowledge=cpx.Knowledge(required=[("a", "b")]))
    assert "a b" in arrows(result)


def numbers(rng, direct):
    z, a, b, c, d = rng.standard_normal((5, 2000))
    a, b, c = a + 0.6 * z, b - 0.6 * z + direct * a, c / 2
    frame = pd.DataFrame({"a": a, "b": b, "c": a + b + c, "d": a + b + c + d / 2, "z": z})
    return np.exp(frame.assign(a=frame.a.mask((frame.d > 0) & (rng.random(2000) < 0.9))) / 2)


def labels(rng, direct):
    """The effect is an interaction, which a model of main effects would impute wrongly."""
    a, b, noise = rng.integers(3, size=(3, 2000))
    b = np.where(rng.random(2000) < -direct, a, b)
    c = np.where(rng.random(2000) < 0.8, np.where(a == b, a, np.maximum(a, b)), noise)
    frame = pd.DataFrame({"a": a, "b": b, "c": c}).map("xyz".__getitem__)
    return frame.assign(a=frame.a.mask((c == 2) & (rng.random(2000) < 0.7)))


@pytest.mark.parametrize("make", [numbers, labels])
def test_false_edges_go_and_true_ones_stay(make):
    def joined(direct, **options):
        results = (cpx.discover(make(np.random.default_rng(seed), direct), **options) for seed in range(10))
        return sum(pairs("a b") <= edge_set(result) for result in results)

    assert joined(0, skeleton="exhaustive") >= 9
    assert joined(0) <= 1
    assert joined(-0.3) == 10


def test_pooling_holds_its_level_where_one_imputation_does_not():
    """An estimate with variance 3, as two thirds of the information are missing, and proper draws around it."""
    rng = np.random.default_rng(0)
    z = 3**0.5 * rng.standard_normal((2000, 1)) + 2**0.5 * rng.standard_normal((2000, 20))
    log_p = stats.chi2.logsf(z**2, 1)
    assert np.mean(log_p[:, 0] < np.log(0.01)) > 0.2
    assert 0.003 < np.mean([pooled_log_p(row, 1.0) < np.log(0.01) for row in log_p]) < 0.04
    assert pooled_log_p(np.full(5, -7.0), 3.0) == pytest.approx(-7.0, abs=1e-3)


@pytest.mark.parametrize("test", ["auto", "pearson", "mixed"])
def test_a_nearly_empty_column_is_set_aside(test):
    with pytest.warns(cpx.DataWarning, match="nearly empty.*'lab'"):
        result = cpx.discover(sample("nearly_empty"), 0.01, test)
    assert edge_set(result) == pairs("a b", "b c")
    assert result.constants == ["lab"]


@pytest.fixture
def never_together():
    """u → a and v → b, and no row has both a and b."""
    u, v, a, b = np.random.default_rng(0).standard_normal((4, 400))
    odd = np.arange(400) % 2 == 1
    return pd.DataFrame(
        {"a": np.where(odd, a + u, np.nan), "b": np.where(odd, np.nan, b + v), "u": u, "v": v}
    )


@pytest.mark.parametrize("colliders", ["maxp", "sepset"])
def test_an_untestable_edge_makes_no_collider(never_together, colliders):
    with quietly():
        result = cpx.discover(never_together, colliders=colliders)
    assert edge_set(result) == pairs("u a", "a b", "b v")
    assert is_cpdag(marks(result))
    assert not colliders_of(marks(result))


def test_an_untestable_edge_looks_different(never_together):
    with quietly():
        consensus = cpx.bootstrap(never_together, n_resamples=6)
    for result in (consensus.discovery, consensus):
        assert "  b – v\n  a – b (untestable)" in result.summary()
        assert '"a" -> "b" [dir=none] [style=dashed]' in result.to_dot()
        assert result.to_dot().count("dashed") == 1
        assert sum(line.get_linestyle() != "-" for line in drawn(result.plot(Figure()), "edge")) == 1
    shares = consensus.edges.set_index(["source", "target"])[["frequency", "untestable"]]
    assert shares.loc["a", "b"].tolist() == [0, 1]
    assert shares.loc["a", "u"].tolist() == [1, 0]


@pytest.mark.parametrize("original", ["b", "c"])
def test_a_near_copy_does_not_bring_the_false_edge_back(original):
    false = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        a, b, c, jitter = rng.standard_normal((4, 2000))
        frame = pd.DataFrame({"a": a, "b": b, "c": a + b + c})
        frame["twin"] = frame[original] + 0.05 * jitter
        frame["a"] = frame.a.mask((frame.c > 0) & (rng.random(2000) < 0.9))
        false += bool(edge_set(cpx.discover(frame)) & pairs("a b", "a twin" if original == "b" else "a b"))
    assert false <= 1


def test_draws_that_disagree_wildly_are_no_evidence():
    assert np.isnan(pooled_log_p(np.array([-1.0, -80, -3, -150, -40]), 1.0))


@pytest.mark.parametrize(("n_cells", "test"), [(15, "auto"), (40, "auto"), (100, "auto"), (40, "mv_fisherz")])
def test_a_seldom_measured_column_separates_nothing_by_its_few_rows(n_cells, test):
    for seed in range(5):
        a, b, c, d, lab = np.random.default_rng(seed).standard_normal((5, 2000))
        c = c + (a + b) / 2
        frame = pd.DataFrame({"a": a, "b": b, "c": c, "d": c / 2 + d, "lab": c + lab / 2})
        frame.loc[n_cells:, "lab"] = np.nan
        assert arrows(cpx.discover(frame, 0.001, test)) >= {"a c", "b c", "c d"}


def test_a_seldom_measured_link_still_separates_where_its_rows_suffice():
    chain = pd.DataFrame(
        np.random.default_rng(0).standard_normal((3000, 3)).cumsum(axis=1), columns=list("abc")
    )
    chain.loc[500:, "b"] = np.nan
    assert edge_set(cpx.discover(chain)) == pairs("a b", "b c")


def test_orienting_in_a_second_step_knows_of_the_correction():
    a, b, c = np.random.default_rng(0).standard_normal((3, 3000))
    frame = pd.DataFrame({"a": a, "b": b, "c": a + b + c})
    frame["a"] = frame.a.mask(frame.c.abs() > 0.3)
    for table in (frame, sample("gaps_follow_effect")):
        assert cpx.shd(cpx.mpc_orient(cpx.mpc_skeleton(table)), cpx.discover(table)) == 0


def test_a_corrected_pair_is_strong_evidence_for_its_collider():
    a, b, c, chance = np.random.default_rng(0).standard_normal((4, 3000))
    frame = pd.DataFrame({"a": a, "b": b, "c": a + b + c})
    frame["a"] = frame.a.mask((frame.c.abs() > 1) & (chance < 1.5))
    result = cpx.discover(frame, 0.01, "pearson")
    assert arrows(result) == {"a c", "b c"}
    gap = np.log(result.explain("a", "b").p_value) - result._record.problem.ask(0, 1, [2]).log_p
    assert result._orientation.evidence == pytest.approx([gap], abs=1)


def test_a_cluster_keeps_one_value_of_its_own_variable():
    rng, groups = np.random.default_rng(0), np.arange(300) // 5
    own = rng.standard_normal(60)[groups]
    values = np.column_stack(
        [np.where((groups < 10) | (rng.random(300) < 0.2), np.nan, own), rng.standard_normal(300)]
    )
    imputer = Imputer(read_table(values, "types", groups=groups), {0: [1]}, np.zeros((2, 2), dtype=bool), 0)
    completed = imputer.completed([0]).column(0)
    assert (np.ptp(completed.reshape(60, 5), axis=1) == 0).all()
    assert np.array_equal(completed[50:], own[50:])
