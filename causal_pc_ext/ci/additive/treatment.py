"""How each column is read. One principle decides: take the cautious form, unless its partners speak against it.

The cautious form of a number leaves out its far cells, is on the scale of normal scores, and is straight.
That of whole-number codes has no order. A column that looks normal has one form only, but may be curved.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...graph.blocks import components
from ...numerics.ranks import normal_scores, normal_scores_by_place
from ...numerics.sums import N_CODES
from ...table.table import Table
from ..treatment import Treatment, has_no_order
from .fences import Fences, fences_of
from .partners import CONVINCING, shares_of_columns, support
from .scaled import MISSING, Scaled
from .shapes import Shapes, shapes_of
from .wild import remove_wild_cells, wild_rows

NOT_NORMAL = 20.0  # Jarque and Bera's statistic; a normal sample exceeds it a few times in 1000
_CLEARLY_CURVED, _LIKELY_CURVED = 1e-5, 0.1  # p-values
_HARMLESS_CURVE = 0.25  # standard errors: ignoring a curve shifts a test by about its χ² / √n of them
_MOST_DISORDER = 0.15  # what the curves of graded columns may add to the χ² of their lines


class Treated(NamedTuple):
    treatment: Treatment
    scaled: Scaled  # without the wild rows
    changed: np.ndarray  # the columns for which the table's own correlations do not hold
    approximate: np.ndarray  # the discrete and the curved columns, for which no linear model is exact
    unusual: np.ndarray  # the positions of the columns that do not look normal, and of grades


class _Draft(NamedTuple):
    """Some rows of a table, before any choice is made."""

    table: Table
    rows: np.ndarray | slice
    scaled: Scaled
    unusual: np.ndarray  # the columns that have more than one form

    def cells(self, column: int) -> np.ndarray:
        return self.table.column(column)[self.rows]

    def fences(self) -> dict[int, Fences]:
        """Declared grades have none, since their values are no distances."""
        return {
            c: fences_of(self.cells(c)) for c in self.unusual.tolist() if self.table.types[c] != "ordinal"
        }


def treat(table: Table) -> Treated:
    """Choose the wild rows, and each column's wild cells, scale, order and curvature."""
    draft, sound = _draft(table, slice(None)), np.arange(table.n_rows)
    fences, is_category = draft.fences(), (table.levels == 2) | (draft.scaled.n_labels > 0)
    with_far_cells = [column for column in fences if len(fences[column].far)]
    spoilt = wild_rows(fences, draft.scaled, draft.cells, is_category)
    if len(spoilt):
        del draft  # it is as large as the table
        sound = np.delete(sound, spoilt)
        draft = _draft(table, sound)
        fences = draft.fences()
    wild = {
        column: sound[rows] for column, rows in remove_wild_cells(fences, draft.scaled, draft.cells).items()
    }
    by_scores = _choose_scales(draft)

    changed = by_scores | (table.levels > 0) | (table.missing > 0) | (len(spoilt) > 0)
    changed[list(wild)] = True
    linear_shares = partial(shares_of_columns, scaled=draft.scaled, table=table, changed=changed)
    shapes = shapes_of(draft.scaled, np.flatnonzero(~is_category), linear_shares)
    graded = _graded(table, shapes, with_far_cells) if table.maybe_ordered.any() else table.maybe_ordered
    if (graded != table.maybe_ordered).any():
        del draft, linear_shares
        return treat(table.with_maybe_ordered(graded))  # no choice may rest on an order that is not there

    types, curved = np.where(graded, "ordinal", table.types), _curved(shapes, *draft.scaled.values.shape)
    treatment = Treatment(types, has_no_order(table, types), by_scores, curved, wild, spoilt)
    approximate = curved | (table.levels > 0)
    approximate[[column for column in fences if fences[column].pile is not None]] = True
    return Treated(treatment, draft.scaled, changed, approximate, draft.unusual)


def _draft(table: Table, rows: np.ndarray | slice) -> _Draft:
    n_labels = np.where((table.types == "nominal") & ~table.maybe_ordered, table.levels, 0)
    scaled = Scaled.blank(n_labels, table.n_rows if isinstance(rows, slice) else len(rows))
    distances = np.zeros(len(table))
    for column in np.argsort(table.columns).tolist():  # in the order of memory
        if n_labels[column]:
            scaled.put_labels(column, table.codes[column, rows])
        else:
            distances[column] = scaled.put(column, table.column(column)[rows])
    unusual = np.where(table.levels > 0, (table.levels > 2) & (n_labels == 0), ~(distances <= NOT_NORMAL))
    return _Draft(table, rows, scaled, np.flatnonzero(unusual))


def _choose_scales(draft: _Draft) -> np.ndarray:
    """Turn the unusual columns into normal scores, but for those whose partners prefer their values."""
    table, rows, scaled, unusual = draft
    by_scores = np.zeros(len(table), dtype=bool)
    by_scores[unusual] = True
    measured = unusual[table.levels[unusual] == 0]
    values, codes = scaled.values[measured], scaled.codes[measured]
    on_values = support(values, measured, scaled)
    for column in unusual.tolist():
        observed = scaled.codes[column] != MISSING
        if table.levels[column]:
            scaled.put(column, normal_scores_by_place(table.codes[column, rows], observed))
        else:
            scaled.put(column, normal_scores(np.where(observed, draft.cells(column), np.nan)))
    # The heavier a column's tails, the more a few of its cells can sway a correlation.
    kurtosis = np.array([np.square(np.square(column)).mean() for column in values])
    keep = on_values > support(scaled.values[measured], measured, scaled) + CONVINCING * kurtosis / 3
    for position in np.flatnonzero(keep):
        scaled.values[measured[position]], scaled.codes[measured[position]] = (
            values[position],
            codes[position],
        )
    by_scores[measured[keep]] = False
    return by_scores


def _graded(table: Table, shapes: Shapes, with_far_cells: list[int]) -> np.ndarray:
    """The columns of codes whose order carries nearly all their relations.

    One column's few levels often line up by chance, so related columns with as many levels, such as the items
    of a questionnaire, are judged together. In a network of nothing but categories, so are all its codes.
    Where nothing speaks either way, a far value such as 99 does: it is "no answer" on a scale.
    """
    related = shapes.line + shapes.curve > CONVINCING
    columns, partners = shapes.columns[np.nonzero(related)[0]], shapes.partners[related]
    network = components(len(table), np.column_stack((columns, partners)))
    disorder = np.bincount(columns, (shapes.curve - _MOST_DISORDER * shapes.line)[related], len(table))
    disorder = disorder - np.isin(np.arange(len(table)), with_far_cells)

    def in_order(group: np.ndarray) -> np.ndarray:
        return np.bincount(group, disorder * table.maybe_ordered)[group] < 0

    has_numbers = np.isin(network, network[table.levels == 0])
    return (
        table.maybe_ordered & in_order(network * N_CODES + table.levels) & (has_numbers | in_order(network))
    )


def _curved(shapes: Shapes, n_columns: int, n_rows: int) -> np.ndarray:
    """Curves come together: where a column shows one clearly, those among its partners need less evidence."""
    p_straight = np.where(shapes.curve > _HARMLESS_CURVE * np.sqrt(n_rows), shapes.p_straight, 1.0)
    follows_curves, curved = np.zeros((2, n_columns), dtype=bool)
    is_clear = p_straight.min(axis=1, keepdims=True) < _CLEARLY_CURVED
    follows_curves[shapes.partners[is_clear & (shapes.line + shapes.curve > 0)]] = True
    curved[shapes.columns] = (follows_curves[shapes.partners] & (p_straight < _LIKELY_CURVED)).any(axis=1)
    return curved
