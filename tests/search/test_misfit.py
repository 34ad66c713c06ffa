"""Edges that the additive model's own error would make. In each table, x and y share only the other columns."""

import numpy as np
import pandas as pd
import pytest
from truth import edge_set

import causal_pc_ext as cpx


def table(kind, seed, n_rows=3000):
    rng = np.random.default_rng(seed)
    a, b, *noise = rng.standard_normal((4, n_rows))
    flag, region, age = rng.random(n_rows) < 0.2, rng.integers(4, size=n_rows), rng.integers(40, 90, n_rows)
    causes, mean, spread = {
        "product": ({"a": a, "b": b}, a + b + a * b, 1),
        "slope by flag": ({"a": a, "flag": flag}, a + flag + 2 * a * flag, 1),
        "slope by label": ({"a": a, "region": np.array(list("pqrs"))[region]}, (a + 1) * (1 + region) / 2, 1),
        "step": ({"a": a}, 4 * (a > 0), 1),
        "spread": ({"flag": flag, "age": age}, 4 * flag, 1 + 2 * flag),
    }[kind]
    return pd.DataFrame(causes | {"x": mean + spread * noise[0], "y": mean + spread * noise[1]})


def has_edge(frame, **options):
    return frozenset("xy") in edge_set(cpx.discover(frame, **options))


@pytest.mark.parametrize("kind", ["product", "slope by flag", "slope by label", "step"])
def test_a_shared_effect_that_the_model_lacks_makes_no_edge_and_hides_none(kind):
    frames = [table(kind, seed) for seed in range(8)]
    assert all(has_edge(frame, skeleton="exhaustive") for frame in frames)
    assert sum(map(has_edge, frames)) <= 2
    assert all(has_edge(frame.assign(y=frame.y + 0.4 * frame.x)) for frame in frames)


def test_spreads_that_rise_together_keep_the_level():
    frames = [table("spread", seed, 600) for seed in range(150)]
    plain, default = (
        sum(has_edge(frame, alpha=0.05, skeleton=kind) for frame in frames)
        for kind in ("exhaustive", "ordered")
    )
    assert default <= 14 < plain  # 7.5 are expected, with an SD of 2.7


def test_a_product_that_acts_through_x_leaves_its_edge():
    a, b, *noise = np.random.default_rng(0).standard_normal((4, 3000))
    x = a + b + a * b + 0.05 * noise[0]
    frame = pd.DataFrame({"a": a, "b": b, "x": x, "y": a + b + 0.3 * x + noise[1]})
    assert has_edge(frame)


def test_it_is_explained_and_passes_the_check_in_any_column_order():
    frame = table("product", 0)
    result = cpx.discover(frame)
    assert "once interactions" in str(result.explain("x", "y"))
    assert not result.check().violated.any()
    assert cpx.shd(result, cpx.discover(frame.iloc[:, ::-1])) == len(result.gap_edges) == 0


def test_a_dependence_that_is_too_slight_to_keep_is_not_called_none():
    rng = np.random.default_rng(0)
    flag, (x, noise) = rng.random(50_000) < 0.5, rng.standard_normal((2, 50_000))
    frame = pd.DataFrame({"flag": flag, "x": 2 * flag + x, "y": 2 * flag + 0.04 * x + noise})
    explanation = cpx.discover(frame).explain("x", "y")
    assert explanation.edge is None
    assert "Some dependence remains" in str(explanation)


def test_refinement_does_not_bring_the_edge_back():
    frame = table("slope by label", 0)
    assert has_edge(frame, refine=True, skeleton="exhaustive")
    assert not has_edge(frame, refine=True)
