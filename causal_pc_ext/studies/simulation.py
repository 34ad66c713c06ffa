"""Random networks, and data drawn from them."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import check_choice
from ..results.scoring import cpdag


@dataclass(frozen=True, repr=False)
class Simulation:
    """A table and the network that made it. In `weights` and `dag`, `.loc[a, b]` is about a → b."""

    data: pd.DataFrame
    weights: pd.DataFrame

    @property
    def dag(self) -> pd.DataFrame:
        return self.weights != 0

    @cached_property
    def cpdag(self) -> pd.DataFrame:
        """The best that any method can recover from the data alone."""
        return cpdag(self.dag)

    def __repr__(self) -> str:
        n_rows, n_columns = self.data.shape
        return f"Simulation({n_rows:,} rows, {n_columns} variables, {self.dag.to_numpy().sum()} edges)"


def simulate(
    n_variables: int = 20,
    n_samples: int = 1000,
    neighbours: float = 3.0,
    *,
    kind: str = "gaussian",
    graph: str = "random",
    random_state: int = 0,
    **options: Any,
) -> Simulation:
    """Draw a random DAG and a table from it, with the columns in random order.

    Parameters
    ----------
    neighbours : float
        The mean number of neighbours of a variable.
    kind : str
        "gaussian": Tsagris's linear model, with weights uniform on ±[0.1, 1] and N(0, 1) noise. Its option
        `standardise=True` scales each variable to variance 1 before its children use it.
    graph : "random" or "hubs"
        Every forward pair is equally likely, or well-connected variables attract more children.
    """
    check_choice("kind", kind, _KINDS)
    check_choice("graph", graph, _GRAPHS)
    for option in options:
        check_choice(
            f"option for {kind!r} data,", option, list(inspect.signature(_KINDS[kind]).parameters)[3:]
        )
    if n_variables < 2 or n_samples < 1 or neighbours < 0:
        raise ValueError("simulate needs at least 2 variables and 1 row, and neighbours of 0 or more.")
    rng = np.random.default_rng(random_state)
    dag = _GRAPHS[graph](n_variables, neighbours, rng)
    weights = dag * rng.uniform(0.1, 1.0, dag.shape) * rng.choice([-1.0, 1.0], dag.shape)
    table = pd.DataFrame(_KINDS[kind](weights, n_samples, rng, **options))
    order = rng.permutation(n_variables)
    names = [f"X{number}" for number in range(1, n_variables + 1)]
    return Simulation(
        table.iloc[:, order].set_axis(names, axis=1),
        pd.DataFrame(weights[np.ix_(order, order)], names, names),
    )


def _random_dag(size: int, neighbours: float, rng: np.random.Generator) -> np.ndarray:
    return np.triu(rng.random((size, size)) < neighbours / (size - 1), 1)


def _dag_with_hubs(size: int, neighbours: float, rng: np.random.Generator) -> np.ndarray:
    """Preferential attachment: a new variable picks its parents in proportion to their degree."""
    dag, pull = np.zeros((size, size), dtype=bool), np.ones(size)
    for child in range(1, size):
        count = min(child, int(neighbours / 2 + rng.random()))
        parents = rng.choice(child, count, replace=False, p=pull[:child] / pull[:child].sum())
        dag[parents, child] = True
        pull[parents] += 1
        pull[child] += max(count - 1, 0)
    return dag


def _gaussian(weights: np.ndarray, n_rows: int, rng: np.random.Generator, standardise: bool = False) -> Any:
    values = rng.standard_normal((len(weights), n_rows))
    for child, column in enumerate(values):
        parents = np.flatnonzero(weights[:, child])
        column += weights[parents, child] @ values[parents]
        if standardise:
            column /= column.std()
    return values.T


_GRAPHS = {"random": _random_dag, "hubs": _dag_with_hubs}
_KINDS: dict[str, Callable[..., Any]] = {"gaussian": _gaussian}
