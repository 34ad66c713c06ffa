import numpy as np
import pandas as pd
import pytest
from causallearn.search.ConstraintBased.PC import pc
from truth import colliders_of, edge_set, is_cpdag, marks, pairs, quietly, sample

import causal_pc_ext as cpx

CONTINUOUS_TESTS = ["auto", "pearson", "fisherz", "mv_fisherz"]


def test_the_chain():
    result = cpx.discover(sample("chain"))
    assert edge_set(result) == pairs("a b", "b c")
    assert not result.edges.directed.any()


def test_reversed_columns_keep_every_arrow():
    frame = sample("order_p6")
    for alpha in (0.01, 0.05):
        assert cpx.shd(cpx.discover(frame, alpha), cpx.discover(frame.iloc[:, ::-1], alpha)) == 0


def test_no_cycle_where_the_built_in_pc_has_one():
    assert is_cpdag(marks(cpx.discover(sample("cycle_p10"), 0.05)))


@pytest.mark.parametrize("test", CONTINUOUS_TESTS)
def test_a_constant_is_isolated(test):
    with pytest.warns(cpx.DataWarning, match="Constant.*'k'"):
        result = cpx.discover(sample("constant_column"), indep_test=test)
    assert edge_set(result) == pairs("a b", "b c")
    assert "constant" in str(result.explain("a", "k"))


@pytest.mark.parametrize("test", CONTINUOUS_TESTS)
@pytest.mark.parametrize(
    "copy",
    [lambda b: b, lambda b: (b * 1.8 + 32).round(2), lambda b: (b * 1.8 + 32).round(1), np.exp, np.negative],
)
def test_a_copy_hangs_from_its_original(test, copy):
    frame = sample("chain")
    with pytest.warns(cpx.DataWarning, match="'b2' copies 'b'"):
        result = cpx.discover(frame.assign(b2=copy(frame.b)), indep_test=test)
    assert edge_set(result) == pairs("a b", "b c", "b b2")
    assert not colliders_of(marks(result))


@pytest.mark.parametrize("name", ["duplicate_column", "rounded_unit_copy", "constant_column"])
@pytest.mark.parametrize("stable", [True, False])
def test_causal_learn_keeps_the_chain_with_our_test(name, stable):
    with pytest.warns(cpx.DataWarning):
        graph = pc(sample(name).to_numpy(), 0.01, "pearson", stable, show_progress=False).G.graph
    assert graph[:3, :3].tolist() == [[0, -1, 0], [-1, 0, -1], [0, -1, 0]]
    assert graph[3].tolist() == [0, 0 if name == "constant_column" else -1, 0, 0]


def test_a_relabelled_category_is_a_copy_and_a_coarser_one_is_not():
    codes = np.random.default_rng(0).integers(0, 4, 200)
    frame = pd.DataFrame({"a": codes, "label": np.array(list("qzab"))[codes], "half": codes // 2})
    with pytest.warns(cpx.DataWarning, match="'label' copies 'a'"):
        assert cpx.discover(frame).copies == {"label": "a"}


def test_strong_dependence_and_one_wild_row_are_not_copies():
    frame = sample("chain")
    close = frame.assign(d=frame.b + 0.01 * np.random.default_rng(0).standard_normal(200))
    wild = pd.concat([frame, pd.DataFrame(1e9, [200], frame.columns)])
    assert (
        cpx.discover(close, indep_test="pearson").copies
        == cpx.discover(wild, indep_test="pearson").copies
        == {}
    )


@pytest.mark.parametrize("test", CONTINUOUS_TESTS)
@pytest.mark.parametrize("decimals", [15, 1])
def test_a_total_does_not_separate_its_parts(test, decimals):
    with pytest.warns(cpx.DataWarning, match="relation holds among 'a', 'b', 'c', 'tot'"):
        result = cpx.discover(sample("sum_column").round({"tot": decimals}), indep_test=test)
    assert pairs("a b", "b c") <= edge_set(result)


@pytest.mark.parametrize("test", CONTINUOUS_TESTS)
def test_a_determined_variable_keeps_its_edge_to_an_outsider(test):
    frame = sample("chain")
    with pytest.warns(cpx.DataWarning, match="relation holds among 'a', 'b', 'tot'"):
        result = cpx.discover(frame.assign(tot=frame.a + frame.b), indep_test=test)
    assert result.explain("b", "c").separating_set is None


def test_shares_that_sum_to_one_are_found_among_other_columns():
    rng = np.random.default_rng(1)
    values = np.column_stack([rng.dirichlet(np.ones(4) * 3, 300).round(3), rng.standard_normal((300, 5))])
    with pytest.warns(cpx.DataWarning, match="among 'X1', 'X2', 'X3', 'X4'[.]"):
        cpx.discover(values)


@pytest.mark.parametrize(
    ("scale", "offset"), [(1e-170, 0), (1e160, 0), (1, 1e9), (1e-3, -1e7), (1e307 / 50, 0)]
)
def test_extreme_scales(scale, offset):
    frame = cpx.simulate(12, 300).data
    for changed in (frame * scale + offset, frame.assign(X3=frame.X3 * scale + offset)):
        assert cpx.discover(changed).adjacency.equals(cpx.discover(frame).adjacency)


def test_more_columns_than_rows():
    truth = cpx.simulate(150, 60, 1)
    found = marks(cpx.discover(truth.data))
    strong = np.abs(truth.weights.to_numpy()) > 0.7
    assert (found | found.T)[strong].mean() > 0.7


def test_one_column_and_only_constants():
    assert cpx.discover(sample("chain")[["a"]]).edges.empty
    with quietly():
        for test in ("auto", "pearson", "g2"):
            assert cpx.discover(np.ones((9, 3)), indep_test=test).constants == ["X1", "X2", "X3"]


@pytest.mark.parametrize("test", ["pearson", "spearman"])
def test_a_rounded_total_is_found_when_hardly_any_row_is_complete(test):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((1000, 30))
    values[:, 2] = values[:, 0] + values[:, 1]
    values[:, 3] += values[:, 2]
    values = np.where(rng.random(values.shape) < 0.1, np.nan, values.round(2))
    with pytest.warns(cpx.DataWarning, match="among 'X1', 'X2', 'X3'[.]"):
        assert frozenset(("X3", "X4")) in edge_set(cpx.discover(values, 0.01, test))


@pytest.mark.parametrize("labels", ["abcdef", "dafbec"])
def test_bands_are_no_copy_and_a_label_for_each_value_is(labels):
    frame = sample("chain_2000")
    band = pd.qcut(frame.b, 6, list(labels))
    for cells in (band.astype(str), band.cat.codes * 2.5):
        result = cpx.discover(frame.assign(band=cells))
        assert not result.copies
        assert edge_set(result) == pairs("a b", "b c", "b band")
    with pytest.warns(cpx.DataWarning, match="'b' copies 'band'"):
        cpx.discover(frame.assign(band=band.astype(str), b=band.cat.codes * 2.5))


@pytest.mark.parametrize("test", ["categorical", "g2", "gsq", "mixed"])
def test_a_follow_up_question_cannot_be_tested_against_its_filter(test):
    frame = pd.DataFrame({"smoker": ["yes", "no"] * 60, "brand": ["x", None, "y", None, "z", None] * 20})
    with pytest.warns(cpx.DataWarning, match="Untestable"):
        assert cpx.discover(frame, 0.01, test).untestable == [("smoker", "brand")]


@pytest.mark.parametrize("test", ["auto", "robust"])
def test_a_sentinel_of_any_size_loses_no_edge(test):
    frame = sample("chain")
    assert edge_set(cpx.discover(frame.assign(a=[1e300, *frame.a[1:]]), 0.01, test)) == pairs("a b", "b c")


@pytest.mark.parametrize("value", [999, -99, 30])
def test_one_wild_row_does_not_mislead_the_default(value):
    frame = sample("chain_2000")[:400].copy()
    frame.iloc[0] = value
    result = cpx.discover(frame)
    assert result.test != "pearson"
    assert edge_set(result) == pairs("a b", "b c")


def test_one_wild_cell_in_a_mixed_table_loses_no_edge():
    frame = sample("string_column")
    frame = frame.assign(a=[9999, *frame.a[1:]])
    assert edge_set(cpx.discover(frame)) == pairs("a b", "b c", "c g")
    with pytest.warns(cpx.DataWarning, match="variance of 'a'"):
        assert edge_set(cpx.discover(frame, 0.01, "mixed")) == pairs("a b", "b c", "c g")


def test_a_full_set_of_dummies_is_a_relation_and_stays_connected():
    frame = sample("chain")
    with pytest.warns(cpx.DataWarning, match="among 'a_l', 'a_m', 'a_h'"):
        result = cpx.discover(pd.get_dummies(frame.assign(a=pd.qcut(frame.a, 3, list("lmh")))))
    assert edge_set(result) & pairs("b a_l", "b a_h")
