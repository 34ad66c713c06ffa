"""`vine_correlation`, and the checks that keep its matrix right."""

import contextlib
import json
from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError, check_choice, listing
from ..screening.screen import screen
from ..table.cells import column_names
from ..table.intake import read_table
from ..table.matrix import Correlation
from ..table.table import Table
from .implied import implied_matrix, partial_correlation
lazy from .pairs import PairFitter
lazy from .selection import select_vine

ELLIPTICAL = ("independence", "gaussian", "student")
_FEWEST_VINE_ROWS, _MOST_VINE_VARIABLES = 20, 500
_FEWEST_VALUES, _LARGEST_TIE = 10, 1 / 3


class VineCorrelation(Correlation):
    """The `Correlation` that a vine implies.

    Attributes
    ----------
    vine : pyvinecopulib.Vinecop
        Its variable i + 1 is column i.
    truncation_level : int
        The number of trees.
    """

    def __init__(self, vine: Any, n_samples: int, names: Sequence[Hashable] | None) -> None:
        self.vine, self.truncation_level = vine, min(vine.trunc_lvl, vine.dim - 1)
        self._labels = column_names(names, vine.dim)
        for tree, row in enumerate(vine.families):
            for edge, family in enumerate(row):
                if family.name not in ("indep", "gaussian", "student"):
                    pair = [self._labels[v - 1] for v in vine.get_trees()[tree][edge]["conditioned"]]
                    raise DataError(
                        f"The pair {listing(pair)} has the family {family.name!r}, which is not elliptical and "
                        "has no correlation. Refit with family_set limited to indep, gaussian and student."
                    )
        super().__init__(implied_matrix(vine), n_samples)
        self.names = None if names is None else self._labels

    @property
    def pairs(self) -> pd.DataFrame:
        """One row per pair copula: `tree`, `first`, `second`, `given`, `family`, `rho` and, for Student's, `df`."""
        rows = []
        for number, tree in enumerate(self.vine.get_trees(), start=1):
            for edge in tree:
                copula, family = edge["pair_copula"], edge["pair_copula"].family.name
                first, second = (self._labels[v - 1] for v in sorted(edge["conditioned"]))
                given = tuple(self._labels[v - 1] for v in sorted(edge["conditioning"]))
                df = copula.parameters[1, 0] if family == "student" else np.nan
                family = "independence" if family == "indep" else family
                rows.append((number, first, second, given, family, partial_correlation(copula), df))
        return pd.DataFrame(rows, columns=["tree", "first", "second", "given", "family", "rho", "df"])

    def __repr__(self) -> str:
        families = ", ".join(
            f"{count} {family}" for family, count in self.pairs.family.value_counts().items()
        )
        return (
            f"VineCorrelation({len(self.matrix)} variables, n_samples={self.n_samples}, "
            f"truncation_level={self.truncation_level}; pairs: {families})"
        )


def vine_correlation(
    data: Any,
    structure: str = "rvine",
    truncate: bool | int = False,
    families: Sequence[Any] = ELLIPTICAL,
    *,
    pretest: float | None = 0.05,
    node_names: Sequence[Hashable] | None = None,
    n_samples: int | None = None,
    n_jobs: int | None = 1,
) -> VineCorrelation:
    """Fit a vine copula, and return the correlation matrix that it implies.

    Parameters
    ----------
    data : DataFrame, 2-D array, or a fitted pyvinecopulib.Vinecop
        Continuous columns with no missing cells.
    structure : "rvine" or "dvine"
    truncate : bool or int
        `True` adds trees until Vuong's test finds no gain. A number is the number of trees.
    families : list
        Some of "independence", "gaussian" and "student".
    pretest : float or None
        The level of Kendall's test, which a pair must pass before any copula is fitted to it.
    n_samples : int
        Only for a `Vinecop` that does not know its own.
    n_jobs : int
        Threads for the pairs of a tree, as in joblib.

    Returns
    -------
    VineCorrelation

    References
    ----------
    Vitale and Vicard. PC algorithm for Gaussian copula data.
    Dißmann, Brechmann, Czado and Kurowicka (2013). Selecting and estimating regular vine copulae.

    Examples
    --------
    >>> cpx.vine_correlation(cpx.simulate(4, 500).data, truncate=2).truncation_level
    2
    """
    if is_vinecop(data):
        return VineCorrelation(data, _rows_of(data) if n_samples is None else n_samples, node_names)
    if n_samples is not None:
        raise ValueError("n_samples goes with a Vinecop. A table has its own number of rows.")
    table = read_table(data, "numbers", node_names)
    nodes, ranks, *_ = screen(table, by_rank=True)
    if nodes.n_searched < len(table):
        faults = [f"{name!r} is constant or empty" for name in nodes.named(nodes.constants)]
        faults += [
            f"{nodes.names[j]!r} copies {nodes.names[kept]!r}" for j, kept in nodes.original_of.items()
        ]
        raise DataError(
            f"No vine fits: {'; '.join(faults[:12])}. Drop such columns. vine_pc sets them aside itself."
        )
    vine = fit_vine(ranks, nodes.column_of + 1, structure, truncate, families, pretest, n_jobs)
    return VineCorrelation(_as_fitted(vine, table.n_rows), table.n_rows, table.names if table.named else None)


def _as_fitted(vine: Any, n_rows: int) -> Any:
    """A vine that was assembled from fitted pairs learns its rows and likelihood only through its JSON."""
    stored = json.loads(vine.to_json())
    pairs = [pair for tree in stored["pair copulas"].values() for pair in tree.values()]
    for pair in pairs:
        pair["nobs"] = n_rows
    return vine.from_json(json.dumps(stored | {"nobs_": n_rows, "loglik": sum(pair["ll"] for pair in pairs)}))


def _rows_of(vine: Any) -> int:
    # A vine assembled from fitted pairs has no count of its own, but its pairs have.
    for fitted in (vine, *(copula for tree in vine.pair_copulas for copula in tree)):
        with contextlib.suppress(RuntimeError):
            if fitted.nobs:
                return int(fitted.nobs)
    raise DataError("This Vinecop was not fitted to data. Pass the number of rows as n_samples.")


def is_vinecop(data: Any) -> bool:
    return type(data).__name__ == "Vinecop"


def fit_vine(
    ranks: Table,
    labels: np.ndarray,
    structure: str,
    truncate: bool | int,
    families: Sequence[Any],
    pretest: float | None,
    n_jobs: int | None,
) -> Any:
    """`ranks` is in canonical order, which settles the many ties among pairs taken as independent."""
    check_choice("structure", structure, ("rvine", "dvine"))
    if not (isinstance(truncate, bool) or (isinstance(truncate, Integral) and truncate >= 1)):
        raise ValueError(f"truncate is False, True or a number of trees, 1 or more; got {truncate!r}.")
    _check(ranks)

    uniforms = np.ascontiguousarray(ranks.numbers().T) / (ranks.n_rows + 1)
    return select_vine(
        uniforms, labels, structure == "dvine", truncate, PairFitter(families, pretest, ranks.n_rows), n_jobs
    )


def _check(ranks: Table) -> None:
    def names(chosen: Any) -> str:
        return listing(sorted((ranks.names[j] for j in np.flatnonzero(chosen)), key=str))

    if ranks.n_rows < _FEWEST_VINE_ROWS or not 2 <= len(ranks) <= _MOST_VINE_VARIABLES:
        raise DataError(
            f"A vine needs at least {_FEWEST_VINE_ROWS} rows and 2 to {_MOST_VINE_VARIABLES} variables, and there are "
            f"{ranks.n_rows:,} and {len(ranks):,}. Use the test 'normal_scores'."
        )
    if ranks.missing.any():
        raise DataError(
            f"A vine needs complete rows, and there are missing cells in {names(ranks.missing)}. Drop those "
            "rows, or use the test 'normal_scores', which drops them test by test."
        )
    ties = [np.unique(column, return_counts=True)[1] for column in ranks.numbers().T]
    coarse = [len(counts) < _FEWEST_VALUES or counts.max() > _LARGEST_TIE * ranks.n_rows for counts in ties]
    if any(coarse):
        raise DataError(
            f"Too many ties for a copula in {names(coarse)}: a vine needs {_FEWEST_VALUES} distinct values, "
            "none in over a third of the rows. Drop such columns, or use the test 'mixed'."
        )
