"""The choice of a test from the data."""

from typing import NamedTuple

from ..table.table import Table
from .additive.treatment import Treated, treat
from .treatment import Treatment


class Chosen(NamedTuple):
    test: str
    reason: str
    treated: Treated | None = None  # for `additive`, which would otherwise work it out again


def choose_test(table: Table) -> Chosen:
    """`additive`, unless it would send every question to one of the two simpler tests that it contains."""
    if table.groups is not None:
        return Chosen("glmm", "the rows come in groups")
    if table.source is None or len(table) == 0:
        return Chosen("pearson", "all columns are continuous")
    labels_only = Treatment.plain(table).is_nominal.all() and not table.maybe_ordered.any()
    if labels_only or (treated := treat(table)).treatment.is_nominal.all():
        return Chosen("categorical", "all columns are categories with no order")
    treatment = treated.treatment
    findings = {
        "columns of several types": (table.levels > 0).any() and len(set(treatment.types)) > 1,
        "grades": (treatment.types == "ordinal").any(),
        "margins that are not normal": (table.levels[treated.unusual] == 0).any(),
        "curves": treatment.curved.any(),
        "wild cells": bool(treatment.wild_cells) or len(treatment.wild_rows) > 0,
    }
    if not any(findings.values()):
        return Chosen("pearson", "all columns are continuous, and related along straight lines")
    return Chosen("additive", ", ".join(finding for finding, found in findings.items() if found), treated)
