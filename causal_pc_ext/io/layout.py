"""The separator and the header of delimited text, from its first lines."""

import csv
import re
from collections import Counter
from itertools import pairwise, zip_longest
from typing import NamedTuple

from ..errors import DataError, listing
from .spelling import is_number, tidy

SPACES = "spaces"
_MOST_TITLE_ROWS = 8
Rows = list[list[str]]


class Layout(NamedTuple):
    separator: str
    top: int  # the number of rows above the table
    names: list[str]  # "" where the header has none
    sample: Rows  # by column, the first cells that are not missing
    is_padded: bool  # the header lacks cells


def find_layout(lines: list[str], separator: str | None, header: bool | None, absent: set[str]) -> Layout:
    separator = separator or _separator(lines)
    spaced = [" ".join(line.split()) if separator == SPACES else line for line in lines]
    delimiter = separator.replace(SPACES, " ")
    split = csv.reader(
        (f"{line}\n" for line in spaced), delimiter=delimiter, skipinitialspace=separator != " "
    )
    rows = [list(map(str.strip, row)) for row in split]
    used = [number for number, row in enumerate(rows) if any(row)]
    if max(map(len, rows), default=0) < 2 or not used:
        raise DataError(f"It has fewer than two columns, with the separator {separator!r}.")
    top = used[0] if header is False else _header_row(rows, used, absent)
    body, sample = (
        [rows[number] for number in used if number > top],
        _columns([row for row in rows[top:] if row != rows[top]], absent),
    )
    names = (
        [f"X{n + 1}" for n in range(max(map(len, rows)))] if header is False else list(map(tidy, rows[top]))
    )
    if (
        body
        and any(row[-1] for row in body)
        and all(len(row) > len(names) for row in body[:-1] or body)
        and _has_row_labels(body, lines, separator)
    ):
        names.insert(0, "")
    for number in (n for n in used if n > top and any(rows[n][len(names) :])):
        raise too_many_cells(number + 1, len(rows[number]), len(names))
    if (
        header is None
        and not _has_words_over_numbers(names, sample, absent)
        and _could_be_data(names, sample)
    ):
        raise DataError(
            f"It starts with the values {listing(names, most=5)}, so it may have no header. Say whether these are "
            "names, with header=True or header=False."
        )
    names += [""] * (len(sample) - len(names))
    return Layout(separator, top, names, sample, len(names) > len(rows[top]))


def too_many_cells(line: int | str, found: int | str, expected: int | str) -> DataError:
    return DataError(
        f"Line {line} has {found} cells, and {expected} are expected. Quote text that holds the separator."
    )


def _separator(lines: list[str]) -> str:
    """The one that splits the most lines, and the most evenly. Spaces come last."""
    unquoted = [re.sub(r'"[^"]*"', "x", line) for line in lines if line]
    # Spaces beside another separator do not count, and a run of them counts once.
    bare = [
        re.sub(r" +(?=[\t;|,])|(?<=[\t;|,]) +| +(?= )", "", line.strip(" ")) if " " in line else line
        for line in unquoted
    ]

    def score(separator: str) -> int:
        counts = Counter(count for line in bare if (count := line.count(separator)))
        return counts.total() + max(counts.values(), default=0)

    scores = {each: score(each) for each in "\t;|,"}
    best = [each for each in scores if scores[each] == max(scores.values())]
    # Aligned lines with equally many spaces are equally long. Otherwise two spaces enclose an empty cell.
    n_spaces, is_even = {line.count(" ") for line in unquoted}, scores[best[0]] == 2 * len(bare)
    if (
        len(n_spaces) == 1
        and not is_even
        and len(set(map(len, unquoted))) > 1
        and any("  " in line for line in unquoted)
    ):
        return " "
    if score(" ") > scores[best[0]] or scores[best[0]] == 0:
        return SPACES
    if len(best) > 1:
        raise DataError(f"Its separator could be any of {listing(best)}. Name it with the separator option.")
    return best[0]


def _header_row(rows: Rows, used: list[int], absent: set[str]) -> int:
    """A lone cell on the left is a title. Other rows are so only if set apart from a sure header."""
    filled = [[position for position, cell in enumerate(row) if cell] for row in rows]
    left = min(filled[number][0] for number in used[len(used) // 2 :])
    first = next((number for number in used if filled[number][-1] > left), used[0])

    def is_sure(number: int) -> bool:
        return _has_words_over_numbers(rows[number], _columns(rows[number + 1 :], absent), absent)

    for number in [] if is_sure(first) else used[used.index(first) + 1 :][:_MOST_TITLE_ROWS]:
        above = [cell for row in rows[:number] for cell in row]
        is_narrower = max(map(len, filled[:number])) < len(filled[number])
        set_apart = is_narrower or not (filled[number - 1] or any(map(is_number, above)))
        if set_apart and not any(map(is_number, rows[number])) and is_sure(number):
            return number
    return first


def _columns(rows: Rows, absent: set[str]) -> Rows:
    return [
        [cell for cell in cells if cell.casefold() not in absent]
        for cells in zip_longest(*rows, fillvalue="")
    ]


def _has_words_over_numbers(names: list[str], columns: Rows, absent: set[str]) -> bool:
    return any(
        name.casefold() not in absent and name[0].isalpha() and cells and all(map(is_number, cells))
        for name, cells in zip(names, columns, strict=False)
    )


def _has_row_labels(body: Rows, lines: list[str], separator: str) -> bool:
    """R gives them no name. They are quoted, unless it was told otherwise."""
    labels = [row[0] for row in body]
    rising = all(map(str.isdecimal, labels)) and all(int(a) < int(b) for a, b in pairwise(labels))
    return lines[len(lines) // 2].startswith('"') or (
        separator != "," and (rising or not any(map(is_number, labels)))
    )


def _could_be_data(names: list[str], columns: Rows) -> bool:
    """Whether the names are like the cells below them. Numbers that count up, as years do, are names."""
    numbers = [name for name in names if is_number(name)]
    steps = {int(b) - int(a) for a, b in pairwise(numbers)} if all(map(str.isdecimal, numbers)) else set()
    recurring = sum(name in cells for name, cells in zip(names, columns, strict=False))
    return 2 * recurring >= len(names) or (bool(numbers) and steps != {1})
