"""The separator and the header of delimited text, from its first lines."""

import csv
from collections import Counter
from itertools import pairwise, zip_longest
from statistics import multimode
from typing import NamedTuple

from ..errors import DataError, listing
from .spelling import is_number, tidy

SPACES = "spaces"
_SEPARATORS = "\t;|,"


class Layout(NamedTuple):
    separator: str
    n_above: int  # rows above the data
    names: list[str]  # "" where the header has none
    sample: list[list[str]]  # by column, the first cells that are not missing


def find_layout(lines: list[str], separator: str | None, header: bool | None, absent: set[str]) -> Layout:
    separator = separator or _separator(lines)
    rows = [list(map(str.strip, row)) for row in _split(lines, separator)]
    width = max(multimode(len(row) for row in rows if any(row)), default=0)
    if width < 2:
        raise DataError("It has fewer than two columns. Separate them with commas, semicolons or tabs.")

    def columns_below(top: int) -> list[list[str]]:
        columns = zip_longest(*(row for row in rows[top:] if row != rows[top]), fillvalue="")
        return [[cell for cell in cells if cell.casefold() not in absent] for cells in columns]

    used = [number for number, row in enumerate(rows) if any(row)]
    fullest = max(sum(map(bool, row)) for row in rows if len(row) <= width)
    for top, below in zip_longest(used, used[1:], fillvalue=len(rows)):
        is_sparse = (
            len(rows[top]) == 1 if header is False else sum(map(bool, rows[top])) <= max(1, fullest / 2)
        )
        is_ragged = header is not False and len(rows[top]) != width and below < len(rows)
        if not (
            is_sparse or (is_ragged and _has_words_over_numbers(rows[below], columns_below(below), absent))
        ):
            break
    n_above = top + (header is not False)
    names, sample = (
        [f"X{n + 1}" for n in range(width)] if header is False else rows[top],
        columns_below(top),
    )
    if len(names) == width - 1 and any(row[-1] for row in rows[n_above:] if len(row) == width):
        names = ["", *names]  # R gives its row labels no name
    for number in (n for n in used if n >= n_above and any(rows[n][len(names) :])):
        raise too_many_cells(number + 1, len(rows[number]), len(names))
    if header is None and _could_be_data(names, sample, absent):
        raise DataError(
            f"It starts with the values {listing(names, most=5)}, so it may have no header. Say whether these are "
            "names, with header=True or header=False."
        )
    return Layout(
        separator, n_above, [*map(tidy, names)] + [""] * (max(map(len, rows[top:])) - len(names)), sample
    )


def too_many_cells(line: int | str, found: int | str, expected: int | str) -> DataError:
    return DataError(
        f"Line {line} has {found} cells, and {expected} are expected. Put quotes around text that holds the separator."
    )


def _split(lines: list[str], separator: str) -> list[list[str]]:
    if separator == SPACES:
        return list(csv.reader((" ".join(line.split()) for line in lines), delimiter=" "))
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=separator != " "))


def _separator(lines: list[str]) -> str:
    """The one that splits the most lines, and the most evenly."""

    def score(separator: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in _split(lines, separator) if len(row) > 1)
        return widths.total(), max(widths.values(), default=0)

    scores = {each: score(each) for each in _SEPARATORS if any(each in line for line in lines)}
    best = [each for each in scores if sum(scores[each]) == max(map(sum, scores.values()))]
    if not best or score(SPACES)[1] > scores[best[0]][0]:
        return SPACES
    if len(best) > 1:
        raise DataError(f"Its separator could be any of {listing(best)}. Name it with the separator option.")
    return best[0]


def _has_words_over_numbers(names: list[str], columns: list[list[str]], absent: set[str]) -> bool:
    return any(
        name.casefold() not in absent
        and not is_number(name)
        and any(map(str.isalpha, name))
        and cells
        and all(map(is_number, cells))
        for name, cells in zip(names, columns, strict=False)
    )


def _could_be_data(names: list[str], columns: list[list[str]], absent: set[str]) -> bool:
    """Whether the names are like the cells below them. Numbers that count up, as years do, are names."""
    if _has_words_over_numbers(names, columns, absent):
        return False
    numbers = [name for name in names if is_number(name)]
    steps = {int(b) - int(a) for a, b in pairwise(numbers)} if all(map(str.isdecimal, numbers)) else set()
    recurring = sum(name in cells for name, cells in zip(names, columns, strict=False))
    return 2 * recurring >= len(names) or (bool(numbers) and steps != {1})
