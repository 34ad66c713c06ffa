"""Numbers and labels as people spell them."""

import re
import unicodedata

import pandas as pd

from ..errors import DataError, listing

_GROUPED = (
    r"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{0} ']\d{{3}})+|\d+)(?:[{1}]\d*)?|[{1}]\d+)(?:[eE][+-]?\d+)?|[+-]?inf"
)
_NUMBER = {".": re.compile(_GROUPED.format(",", ".")), ",": re.compile(_GROUPED.format(".", ","))}
_NEGATIVE = re.compile(r"^(?:−(.+)|\((.+)\)|(.+)-)$")  # as spreadsheets write it
_PLACEHOLDERS = (".", "-", "–", "—")  # missing among numbers, but labels elsewhere, as in + and -
_NO_CASE = re.compile(r"no|.{3,}")  # in shorter labels, such as the genotypes Aa and aa, case can matter

Marks = dict[str, tuple[str, str]]  # for "." and "," and for ".," (either), a column and a cell that show it


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def _readings(cell: str) -> str:
    """The decimal marks with which it is a number."""
    signed = _NEGATIVE.sub(r"-\1\2\3", cell)
    return "".join(mark for mark in ".," if _NUMBER[mark].fullmatch(signed))


def is_number(cell: str) -> bool:
    return bool(_readings(cell))


def marks_shown(name: str, cells: list[str], separator: str) -> Marks:
    marked = [(_readings(cell), cell) for cell in cells if "." in cell or "," in cell]
    if 2 * sum(bool(marks) for marks, _ in marked) < len(marked):
        return {}
    # Between commas, 1.200 is a thousand only if a smaller number, such as 950, has no point.
    plain = separator == "," and not any(map(str.isdecimal, cells))
    return {
        "." if plain and "," not in cell and marks == ".," else marks: (name, cell)
        for marks, cell in marked
        if marks
    }


def decimal_mark(shown: Marks) -> str:
    if "." in shown and "," in shown:
        raise DataError(
            "It mixes decimal points ({1!r} in {0!r}) and decimal commas ({3!r} in {2!r}). "
            "Use one of them throughout.".format(*shown["."], *shown[","])
        )
    if list(shown) == [".,"]:
        raise DataError(
            "In column {!r}, the mark in {!r} may be for decimals or thousands. "
            "Set the decimal option to ',' or '.'.".format(*shown[".,"])
        )
    return "," if "," in shown else "."


def parse(name: str, labels: pd.Series, mark: str) -> pd.Series:
    """A column's distinct cells as numbers, or else as labels with one spelling each."""
    signed = labels.str.replace(_NEGATIVE, r"-\1\2\3", regex=True)
    numeric = signed.str.fullmatch(_NUMBER[mark], na=False).astype(bool)
    plain = signed.str.replace(rf"[^\d{mark}eEinf+-]", "", regex=True).str.replace(",", ".")
    if numeric.any() and (numeric | labels.isna() | labels.isin(_PLACEHOLDERS)).all():
        return pd.to_numeric(plain.where(numeric))
    if numeric.mean() > 0.5:  # the table's checks then name the few cells that are text
        labels = labels.mask(numeric, plain)
    spellings = labels.groupby(labels.str.casefold())
    for folded, variants in spellings.unique().items() if spellings.ngroups < labels.nunique() else ():
        if len(variants) > 1 and not _NO_CASE.fullmatch(str(folded)):
            raise DataError(
                f"Column {name!r} has the labels {listing(variants)}, which differ only in case. "
                "Spell them alike if they mean the same, and rename one if not."
            )
    return spellings.transform("first")
