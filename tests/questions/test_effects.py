"""Effects, against a pass over all DAGs and against the models that made the data."""

import itertools
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from truth import equivalent_dags, oracle, quietly, random_dag, sample, seeds
from truth_hidden import by_oracle, dag_of, equivalent_mags, random_confounded, true_mag

import causal_pc_ext as cpx


def known(frame, *arrows, **options):
    """The result whose graph is just these arrows."""
    required = [tuple(arrow.split(">")) for arrow in arrows]
    others = [pair for pair in itertools.permutations(frame, 2) if pair not in required]
    with quietly():
        return cpx.discover(frame, knowledge=cpx.Knowledge(required=required, forbidden=others), **options)


def optimal_set(dag, x, y):
    graph = nx.from_numpy_array(dag, create_using=nx.DiGraph)
    on_paths = {node for path in nx.all_simple_paths(graph, x, y) for node in path[1:]}
    forbidden = {x}.union(on_paths, *(nx.descendants(graph, node) for node in on_paths))
    return (
        frozenset({parent for node in on_paths for parent in graph.pred[node]} - forbidden)
        if on_paths
        else None
    )


@given(seeds, st.floats(0.25, 0.8), st.booleans())
@settings(max_examples=80)
def test_effects_equal_a_pass_over_all_dags(seed, density, has_knowledge):
    rng = np.random.default_rng(seed)
    dag, data = random_dag(6, density, rng), pd.DataFrame(rng.standard_normal((60, 6)))
    required = np.argwhere(dag & (rng.random(dag.shape) < 0.2 * has_knowledge))
    result = cpx.discover(data, 0.01, oracle(dag), knowledge=cpx.Knowledge(required=required.tolist()))
    dags = [each for each in equivalent_dags(dag) if each[required[:, 0], required[:, 1]].all()]
    assert sorted(sorted(each.edges) for each in result.dags()) == sorted(
        [tuple(arc) for arc in np.argwhere(each).tolist()] for each in dags
    )
    counts, effects = Counter(optimal_set(each, 0, 1) for each in dags), result.effect(0, 1)
    assert len(effects) == len(counts)
    for row in effects.itertuples():
        members = None if row.adjust_for is None else frozenset(row.adjust_for)
        assert row.share == pytest.approx(counts[members] / len(dags))
        if members is None:
            assert (row.estimate, row.note) == (0, "0 cannot affect 1")
        else:
            design = np.column_stack((data[[0, *members]], np.ones(60)))
            assert row.estimate == pytest.approx(np.linalg.lstsq(design, data[1])[0][0])


def test_the_shares_of_a_large_class():
    frame = pd.DataFrame(np.random.default_rng(0).standard_normal((40, 9)))
    effects = cpx.discover(frame, 0.01, lambda x, y, given: 0.0, max_k=0).effect(0, 1)
    assert len(effects) == 2**7 + 1
    assert effects.share[0] == pytest.approx(0.5)  # of the 9! orders


@given(seeds)
@settings(max_examples=60)
def test_a_set_from_a_pag_is_valid_with_the_hidden_causes(seed):
    rng = np.random.default_rng(seed)
    dag, observed = random_confounded(7, rng, "s>a t>a a>b")
    result, mags = by_oracle(dag, observed, seed), equivalent_mags(true_mag(dag, observed))
    for x, y in [("a", "b"), *rng.permutation(observed)[:4].reshape(2, 2).tolist()]:
        [row] = result.effect(x, y).itertuples()
        arrows = [
            nx.DiGraph([(a, b) for a, b in mag if (b, a) not in mag] + [(x, x), (y, y)]) for mag in mags
        ]
        assert ("cannot affect" in row.note) == (not any(nx.has_path(each, x, y) for each in arrows))
        if row.adjust_for is not None:
            on_paths = {node for path in nx.all_simple_paths(dag, x, y) for node in path[1:]}
            assert not any(nx.has_path(dag, node, member) for node in on_paths for member in row.adjust_for)
            assert nx.is_d_separator(
                nx.restricted_view(dag, [], [(x, node) for node in on_paths]), x, y, set(row.adjust_for)
            )


def test_a_pag_says_what_it_cannot_identify():
    result = by_oracle(*dag_of("a>x b>x x>m m>y c>y"))
    assert result.effect("x", "y").adjust_for.tolist() == [("c",)]
    assert result.effect("a", "y").estimate.isna().all()
    assert "does not identify the effect of a on y" in str(result.effect("a", "y"))
    assert "y cannot affect x" in str(result.effect("y", "x"))
    assert by_oracle(*dag_of("s>x x>y x=w w=y")).effect("x", "y").adjust_for[0] == ()
    assert by_oracle(*dag_of("s>x x>m m>y x=w w>y t>w")).effect("x", "y").adjust_for[0] == ("w",)
    with pytest.raises(cpx.DataError, match="infinitely many"):
        result.dags()


def confounded(case, rng, n=400):
    """A table with z → x → y and z → y, and the true effect."""
    z, u, v = rng.standard_normal((3, n))
    x, effect = z + u, 0.5
    y = 0.5 * x + z + v
    if case == "unequal variances":
        y = 0.5 * x + z + v * np.abs(u)
    elif case == "curved confounder":
        x = z**2 + z + u
        y = 0.5 * x + z**2 + v
    elif case == "gaps follow the outcome":
        z = np.where(rng.random(n) < 0.7 * special.expit(y), np.nan, z)
    elif case == "binary":
        x = (x > 0).astype(int)
        y, grid = rng.random(n) < special.expit(x + z), special.ndtri(np.arange(0.0005, 1, 0.001))
        effect = np.mean(special.expit(1 + grid) - special.expit(grid))
    return pd.DataFrame({"z": z, "x": x, "y": y}), effect


@pytest.mark.parametrize(
    "case", ["unequal variances", "curved confounder", "gaps follow the outcome", "binary"]
)
def test_intervals_cover(case):
    """At 80%, which 200 tables can tell from too wide as well as from too narrow. The benchmark has 95%."""
    rng, n_covering = np.random.default_rng(0), 0
    for _ in range(200):
        frame, effect = confounded(case, rng, 1000)
        [row] = known(frame, "z>x", "z>y", "x>y", max_k=0).effect("x", "y", coverage=0.8).itertuples()
        n_covering += row.low < effect < row.high
    assert 141 <= n_covering <= 179


def test_clusters_widen_the_interval_as_leaving_each_out_does():
    rng, cluster = np.random.default_rng(0), np.arange(400) // 40
    x, error = rng.standard_normal((2, 400)) + 2 * rng.standard_normal((2, 10))[:, cluster]
    frame = pd.DataFrame({"x": x, "y": x + error})
    slope, *others = (np.polyfit(x[cluster != out], frame.y[cluster != out], 1)[0] for out in range(-1, 10))
    margin = stats.t.ppf(0.975, 9) * np.sqrt(0.9 * np.sum((others - slope) ** 2))
    effects = known(frame, "x>y", groups=cluster).effect("x", "y")
    assert np.allclose(effects[["low", "high"]], [slope - margin, slope + margin])


@pytest.mark.parametrize(("arrows", "adjusted"), [(["lab>y"], ()), (["lab>y", "lab>x"], ("lab",))])
def test_a_seldom_observed_column_is_adjusted_for_only_if_it_confounds(arrows, adjusted):
    lab, x, noise = np.random.default_rng(0).standard_normal((3, 500))
    frame = pd.DataFrame({"lab": np.where(np.arange(500) < 40, lab, np.nan), "x": x, "y": x + lab + noise})
    [effect] = known(frame, "x>y", *arrows).effect("x", "y").itertuples()
    assert (effect.adjust_for, effect.rows) == (adjusted, 40 if adjusted else 500)


def test_a_categorical_exposure_and_a_binary_outcome_as_statsmodels_has_them():
    rng = np.random.default_rng(0)
    z, dose = rng.standard_normal(900), rng.choice(["none", "low", "high"], 900)
    frame = pd.DataFrame(
        {"z": z, "dose": pd.Categorical(dose, ["none", "low", "high"]), "x": rng.standard_normal(900)}
    )
    frame["y"] = z + (dose == "high") + rng.standard_normal(900)
    frame["ill"] = np.where(rng.random(900) < special.expit(frame.x + z), "yes", "no")
    frame.loc[:49, "z"] = np.nan
    result = known(frame, "z>y", "dose>y", "x>ill", "z>ill")
    effects, fit = result.effect("dose", "y"), smf.ols("y ~ dose + z", frame).fit(cov_type="HC1", use_t=True)
    assert effects[["level", "rows"]].to_numpy().tolist() == [["low", 850], ["high", 850]]
    assert np.allclose(effects[["low", "high"]], fit.conf_int()[1:3], atol=1e-3)
    assert "instead of none" in str(effects)
    assert "leave out the uncertainty of choosing" in str(effects)
    margins = smf.logit("I(1 * (ill == 'yes')) ~ x + z", frame).fit(disp=False).get_margeff()
    assert result.effect("x", "ill").estimate[0] == pytest.approx(margins.margeff[0], rel=1e-3)
    assert "probability that ill is yes" in str(result.effect("x", "ill"))
    with pytest.raises(cpx.DataError, match="'dose' has 3 categories"):
        result.effect("z", "dose")


def test_an_exposure_that_its_confounders_determine_has_no_estimate():
    a, b, error = np.random.default_rng(0).standard_normal((3, 200))
    frame = pd.DataFrame({"a": a, "b": b, "x": a + b, "y": a + 2 * b + error})
    [row] = known(frame, "a>x", "b>x", "a>y", "b>y", "x>y").effect("x", "y").itertuples()
    assert np.isnan(row.estimate)
    assert row.note == "these rows cannot tell"


@pytest.mark.parametrize("as_array", [False, True])
def test_later_changes_to_the_table_do_not_reach_a_result(as_array):
    frame = pd.DataFrame(sample("chain").to_numpy(copy=True))
    data = frame.to_numpy(copy=True) if as_array else frame
    result, untouched = cpx.discover(data), cpx.discover(data.copy())
    (data if as_array else data.iloc)[:100, 1] = 0.0
    assert result.edges.equals(untouched.edges)
    assert result.effect(*result.names[:2]).equals(untouched.effect(*result.names[:2]))


def test_refusals():
    frame = sample("chain")
    with pytest.raises(cpx.DataError, match="needs the rows"):
        cpx.discover(cpx.Correlation(frame.corr(), 200)).effect("a", "b")
    with pytest.raises(cpx.DataError, match="same variable"):
        cpx.discover(frame).effect("a", "a")


def test_a_rare_level_has_no_estimate_and_is_no_reference():
    x = np.repeat(["a", "b", "c", "d"], [2, 300, 300, 1])
    frame = pd.DataFrame({"x": x, "y": np.random.default_rng(0).standard_normal(603) + (x == "c")})
    effects = known(frame, "x>y").effect("x", "y")
    assert effects.set_index("level").estimate.notna().to_dict() == {"a": False, "c": True, "d": False}
    assert "instead of b" in str(effects)


def test_wild_rows_are_left_out_and_counted():
    x, error = np.random.default_rng(0).standard_normal((2, 600))
    frame = pd.DataFrame({"x": x, "y": np.where(np.arange(600) < 3, 9999, x + error)})
    effects = known(frame, "x>y").effect("x", "y")
    assert effects.low[0] < 1 < effects.high[0] < 1.2
    assert "for a wild x or y: 3" in str(effects)


def test_a_copy_has_its_originals_effect_unless_a_tier_parts_them():
    frame = sample("chain").assign(twin=lambda table: 2 * table.a)
    with quietly():
        same, later = (
            cpx.discover(frame, knowledge=cpx.Knowledge(tiers))
            for tiers in ([["a", "twin"], ["b"]], [["a"], ["b"], ["twin"]])
        )
    assert same.effect("twin", "b").estimate[0] == pytest.approx(same.effect("a", "b").estimate[0] / 2)
    assert later.effect("twin", "b").note[0] == "twin cannot affect b"


def test_an_interaction_of_two_confounders_is_adjusted_for():
    a, b, *noise = np.random.default_rng(0).standard_normal((4, 3000))
    shared = a + (b > 0) * (1 + 1.5 * a)
    frame = pd.DataFrame({"a": a, "b": b > 0, "x": shared + noise[0]})
    frame["y"] = shared + 0.5 * frame.x + noise[1]
    effects = known(frame, "a>x", "b>x", "a>y", "b>y", "x>y").effect("x", "y")
    assert effects.estimate[0] == pytest.approx(0.5, abs=0.07)
