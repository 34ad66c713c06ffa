"""How each kind of simulated table is drawn. `weights[a, b]` is that of a → b, and a comes before b."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ..errors import check_choice


class Drawn(NamedTuple):
    columns: Any  # whatever makes a DataFrame
    groups: np.ndarray | None = None
    latent: np.ndarray | None = None


_NOISES: dict[str, Callable[..., np.ndarray]] = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "skewed": lambda rng, shape: rng.exponential(size=shape) - 1,
    "uniform": lambda rng, shape: rng.uniform(-(3**0.5), 3**0.5, shape),
}
_CURVES: list[Callable[[np.ndarray], np.ndarray]] = [
    np.square,
    np.abs,
    np.tanh,
    lambda z: np.sin(2 * z),
    lambda z: np.cos(1.5 * z),
    lambda z: np.maximum(z, 0),
]
# From a standard normal value.
_MARGINS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "normal": lambda z: z,
    "lognormal": np.exp,
    "exponential": lambda z: -special.log_ndtr(-z),
    "uniform": special.ndtr,
    "cauchy": lambda z: np.tan(np.pi * (special.ndtr(z) - 0.5)),
}


def _propagate(
    weights: np.ndarray, noise: np.ndarray, observe: Callable[[int, np.ndarray], np.ndarray]
) -> np.ndarray:
    """Add each variable's parents to its noise, in place. Children see what `observe` makes of the sum."""
    for child in range(len(weights)):
        parents = np.flatnonzero(weights[:, child])
        noise[child] = observe(child, noise[child] + weights[parents, child] @ noise[parents])
    return noise.T


def standardised(column: np.ndarray) -> np.ndarray:
    return (column - column.mean()) / (column.std() or 1.0)


def gaussian(
    weights: np.ndarray,
    n_rows: int,
    rng: np.random.Generator,
    standardise: bool = False,
    noise: str = "gaussian",
    contamination: float = 0.0,
) -> Drawn:
    """Tsagris's linear model, with noise of variance 1 that is "gaussian", "skewed" or "uniform".

    `standardise` scales each variable before its children use it. `contamination` is the share of rows to
    which independent errors of 10 SD are then added.
    """
    check_choice("noise", noise, _NOISES)
    errors = _NOISES[noise](rng, (len(weights), n_rows))
    values = _propagate(weights, errors, lambda _, column: standardised(column) if standardise else column)
    wild = rng.choice(n_rows, round(contamination * n_rows), replace=False)
    if len(wild):
        values[wild] += 10 * values.std(axis=0) * rng.standard_normal((len(wild), len(weights)))
    return Drawn(values)


def nonlinear(weights: np.ndarray, n_rows: int, rng: np.random.Generator) -> Drawn:
    """Additive: each parent acts through a random curve, with an SD of 0.5 + |weight|, beside N(0, 1) noise."""
    values = rng.standard_normal((len(weights), n_rows))
    for child, parent in np.argwhere(weights.T):
        # Squares of squares would leave a few rows with all the variance.
        curve = _CURVES[rng.integers(len(_CURVES))](np.clip(standardised(values[parent]), -3, 3))
        values[child] += (weights[parent, child] + np.sign(weights[parent, child]) / 2) * standardised(curve)
    return Drawn(values.T)


def copula(
    weights: np.ndarray,
    n_rows: int,
    rng: np.random.Generator,
    margins: str = "lognormal",
    df: float | None = None,
) -> Drawn:
    """Vitale and Vicard's Gaussian copula or, with `df`, a t copula.

    `margins` is "lognormal", "exponential", "uniform", "cauchy", "normal", or "various" for a random one each.
    """
    check_choice("margins", margins, [*_MARGINS, "various"])
    spread = np.linalg.norm(np.linalg.inv(np.eye(len(weights)) - weights), axis=0)
    scores = latent = gaussian(weights, n_rows, rng).columns / spread
    if df is not None:
        heavy = latent / np.sqrt(rng.chisquare(df, (n_rows, 1)) / df)
        scores = -np.sign(heavy) * special.ndtri(special.stdtr(df, -np.abs(heavy)))
    chosen = rng.choice(list(_MARGINS), len(weights)) if margins == "various" else [margins] * len(weights)
    return Drawn(
        np.column_stack([_MARGINS[name](z) for name, z in zip(chosen, scores.T, strict=True)]), None, latent
    )


def cut(column: np.ndarray, n_levels: int, rng: np.random.Generator) -> np.ndarray:
    """Levels 0, 1, … of random shares, each at least 15%."""
    shares = 0.15 + (1 - 0.15 * n_levels) * rng.dirichlet(np.ones(n_levels))
    return np.searchsorted(np.quantile(column, np.cumsum(shares)[:-1]), column)


def _with_levels(
    weights: np.ndarray, noise: np.ndarray, levels: np.ndarray, rng: np.random.Generator
) -> dict[int, Any]:
    values = _propagate(
        weights, noise, lambda v, column: cut(column, levels[v], rng) if levels[v] else column
    )
    return {
        v: pd.Categorical(column.astype(int), ordered=levels[v] > 2) if levels[v] else column
        for v, column in enumerate(values.T)
    }


def mixed(weights: np.ndarray, n_rows: int, rng: np.random.Generator) -> Drawn:
    """Tsagris's: half the variables continuous, a quarter binary, and a quarter ordinal with 3 or 4 levels."""
    levels = rng.choice([0, 2, 3, 4], len(weights), p=[0.5, 0.25, 0.125, 0.125])
    return Drawn(_with_levels(weights, rng.standard_normal((len(weights), n_rows)), levels, rng))


def clustered(
    weights: np.ndarray,
    n_rows: int,
    rng: np.random.Generator,
    n_clusters: int = 50,
    icc: float = 0.4,
    binary: float = 0.0,
) -> Drawn:
    """Linear, in clusters of unequal size that hold a share `icc` of the noise. A share `binary` is yes/no."""
    groups = np.sort(np.append(np.arange(n_clusters), rng.integers(n_clusters, size=n_rows))[:n_rows])
    noise = (1 - icc) ** 0.5 * rng.standard_normal((len(weights), n_rows))
    noise += icc**0.5 * rng.standard_normal((len(weights), n_clusters))[:, groups]
    return Drawn(_with_levels(weights, noise, 2 * (rng.random(len(weights)) < binary), rng), groups)


def categorical(weights: np.ndarray, n_rows: int, rng: np.random.Generator, most_levels: int = 4) -> Drawn:
    """Each combination of a variable's parents has chances of its own, from a Dirichlet(½) distribution."""
    levels = rng.integers(2, most_levels + 1, len(weights))
    values = np.zeros((len(weights), n_rows), dtype=np.int64)
    for child in range(len(weights)):
        stratum = np.zeros(n_rows, dtype=np.int64)
        for parent in np.flatnonzero(weights[:, child]):
            stratum = pd.factorize(stratum * levels[parent] + values[parent])[0]
        # No chance is below a few per cent, so that no variable is constant or a copy.
        chances = 0.9 * rng.dirichlet(np.full(levels[child], 0.5), stratum.max() + 1) + 0.1 / levels[child]
        values[child] = (rng.random((n_rows, 1)) > chances.cumsum(axis=1)[stratum, :-1]).sum(axis=1)
    return Drawn(values.T)


MODELS: dict[str, Callable[..., Drawn]] = {
    model.__name__: model for model in (gaussian, nonlinear, copula, mixed, clustered, categorical)
}
