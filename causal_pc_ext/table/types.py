"""The type of each column: declared, inferred and checked."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import special

from ..errors import DataError, check_choice, listing, unknown
from ..numerics.sums import explained_shares
from .coding import LevelCodes
from .limits import MOST_LEVELS
from .table import CATEGORICAL, TYPES

# How a test reads a numeric column: as a number, as level codes, or by its inferred type.
Reads = Literal["numbers", "categories", "types"]
Types = Mapping[Hashable, str] | Sequence[str | None] | str | None

_FEW_VALUES = 10  # whole numbers with no more values than this are codes
_MOST_CODES = 20  # and so are those with up to this many, if no continuous column bears on them
_ENOUGH_ROWS = 2000
_CHANCE = 1e-6  # a p-value


def declared_types(types: Types, names: tuple[Hashable, ...]) -> np.ndarray:
    """One type per column, and "" where none is declared."""
    declared = np.full(len(names), "", dtype="U10")
    if types is None:
        return declared
    if isinstance(types, str):
        check_choice("type", types, TYPES)
        return np.full(len(names), types, dtype="U10")
    if not isinstance(types, Mapping | pd.Series):
        if len(types) != len(names):
            raise DataError(
                f"types needs one type, a dict by name, or a list of {len(names)}: one for each column."
            )
        types = dict(zip(names, list[Any](types), strict=True))
    positions = {name: position for position, name in enumerate(names)}
    for name, kind in types.items():
        if name not in positions:
            raise DataError(unknown("column in types,", name, names))
        if kind is not None:
            check_choice(f"type for column {name!r},", kind, TYPES)
            declared[positions[name]] = kind
    return declared


def columns_to_code(values: np.ndarray, kinds: np.ndarray, reads: Reads) -> np.ndarray:
    categorical = np.isin(kinds, CATEGORICAL)
    if reads == "types":
        head = np.sort(values[:32], axis=0)
        return categorical | ((kinds == "") & ((head[1:] > head[:-1]).sum(axis=0) < _MOST_CODES))
    return categorical | (reads == "categories")


def infer_types(
    kinds: np.ndarray, coding: LevelCodes, reads: Reads, values: np.ndarray, varies: np.ndarray
) -> np.ndarray:
    """Codes are taken as nominal: that holds its level whether or not they have an order."""
    levels, open_ = coding.levels, kinds == ""
    if reads == "types":
        like_codes = coding.whole & (levels <= len(values) / 2) & _values_recur(coding, open_)
        categorical = np.isin(kinds, CATEGORICAL) | (levels == 2) | (like_codes & (levels <= _FEW_VALUES))
        widened = categorical | (like_codes & (levels <= _MOST_CODES))
        if categorical.any() and (widened != categorical).any():
            categorical |= _among_categories(values, coding, categorical, widened | ~varies)
    else:
        categorical = levels > 0
    kinds = np.where(open_, np.where(categorical, "nominal", "continuous"), kinds)
    return np.where((kinds == "nominal") & (levels == 2), "binary", kinds)


def _among_categories(
    values: np.ndarray, coding: LevelCodes, categorical: np.ndarray, coded: np.ndarray
) -> np.ndarray:
    """The coded columns that are linked to a category, and to nothing continuous, by chains of relations."""
    rows = slice(None, None, -(-len(values) // _ENOUGH_ROWS))
    sample = np.array(values[rows].T, dtype=float, order="C")
    with np.errstate(all="ignore"):
        sample -= (np.nansum(sample, axis=1) / (sample == sample).sum(axis=1))[:, None]
        sample /= np.sqrt(np.nansum(sample**2, axis=1) / sample.shape[1])[:, None]
    sample[~np.isfinite(sample)] = 0.0

    @cache
    def related_to(column: int) -> list[int]:
        chi2 = sample.shape[1] * explained_shares(coding.codes[column, rows], coding.levels[column], sample)
        return np.flatnonzero(chi2 > special.chdtri(coding.levels[column] - 1, _CHANCE)).tolist()

    def is_among_categories(start: int) -> bool:
        network = [start]
        for column in network:
            if not coded[related_to(column)].all():
                return False
            network += [other for other in related_to(column) if other not in network]
            if coded.all() and categorical[network].any():
                break
        # A column that is related to nothing has no edge either way, and goes with the table.
        return bool(categorical[network].any() if len(network) > 1 else coded.all())

    found = np.zeros(len(coded), dtype=bool)
    for start in np.flatnonzero(coded & ~categorical & (coding.levels > 0)).tolist():
        found[start] = is_among_categories(start)
    return found


def _values_recur(coding: LevelCodes, chosen: np.ndarray) -> np.ndarray:
    """False for amounts that are mostly zero, whose few other values hardly repeat."""
    recur = np.ones(len(chosen), dtype=bool)
    for column in np.flatnonzero(chosen & (coding.levels > 2) & (coding.levels <= _MOST_CODES)):
        counts = np.bincount(coding.codes[column])[: coding.levels[column]]
        recur[column] = counts.sum() - counts.max() >= 2 * (len(counts) - 1)
    return recur


def check_types(
    names: tuple[Hashable, ...],
    kinds: np.ndarray,
    implied: np.ndarray,
    coding: LevelCodes,
    values: np.ndarray,
    reads: Reads,
) -> None:
    def refuse(wrong: np.ndarray, message: str) -> None:
        if wrong.any():
            raise DataError(message.replace("{}", listing(names[j] for j in np.flatnonzero(wrong)), 1))

    levels, numeric = coding.levels, ~np.isin(kinds, CATEGORICAL)
    refuse(
        ~numeric & (levels > min(MOST_LEVELS, max(_MOST_CODES, len(values) / 2))),
        f"Too many levels for a category in {{}}: up to {levels.max():,} in {len(values):,} rows, and the "
        f"limit is {MOST_LEVELS} and half the rows. Use a test for continuous data, or bin the values.",
    )
    refuse((kinds == "binary") & (levels > 2), "More than two values in {}, declared binary. Use 'nominal'.")
    refuse(numeric & (implied == "nominal"), "Labels in {}, declared as numbers. Use the type 'nominal'.")
    refuse(
        (kinds == "ordinal") & (implied == "nominal") & (levels > 2),
        "The labels of {} have no order. Give one with pd.Categorical(column, categories, ordered=True).",
    )
    counts = values[:, kinds == "count"]
    not_counts = np.zeros(len(names), dtype=bool)
    not_counts[kinds == "count"] = ((counts < 0) | (counts % 1 > 0)).any(axis=0)
    refuse(not_counts, "Negative or fractional values in {}, declared as counts. Use the type 'continuous'.")
    if reads == "numbers":
        refuse(
            (kinds == "nominal") & (levels > 2),
            "This test needs numbers, and the values of {} are unordered categories. Use indep_test='mixed'.",
        )
    if reads == "categories":
        refuse(numeric & (levels > 0), "This test needs categories, unlike {}. Use indep_test='mixed'.")
