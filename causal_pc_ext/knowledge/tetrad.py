"""Tetrad's knowledge files."""

import itertools
import re
import unicodedata
from collections.abc import Hashable, Iterator
from pathlib import Path

from ..errors import DataError

Arrow = tuple[Hashable, Hashable]

_SECTIONS = ("addtemporal", "forbiddirect", "requiredirect", "forbiddengroup", "requiredgroup")


def read_tetrad(path: Path, names: list[str]) -> tuple[list[list[str]], list[Arrow], list[Arrow]]:
    """The tiers, the required arrows and the forbidden ones. Wildcards are matched against `names`."""

    def expand(*words: str) -> list[str]:
        return [name for word in words for name in _matches(word, names) or [word]]

    tiers: dict[int, list[str]] = {}
    required: list[Arrow] = []
    forbidden: list[Arrow] = []
    only_next, closed, section, lines = set(), set(), "", _lines(path)
    for number, (first, *rest) in lines:
        arrows = required if section.startswith("require") else forbidden
        if not rest and first.lower() in _SECTIONS:
            section = first.lower()
        elif section == "addtemporal" and first.rstrip("*-").isdecimal():
            tier = int(first.rstrip("*-"))
            tiers.setdefault(tier, []).extend(expand(*rest))
            closed |= {tier} if "*" in first else set()
            only_next |= {tier} if "-" in first else set()
        elif section.endswith("direct") and len(rest) == 1:
            arrows += _arrows(expand(first), expand(*rest))
        elif (
            section.endswith("group")
            and (effects := next(lines, (0, []))[1])
            and effects[0].lower() not in _SECTIONS
        ):
            arrows += _arrows(expand(first, *rest), expand(*effects))
        else:
            raise DataError(
                f"{path.name}, line {number}: cannot read {' '.join([first, *rest])!r}. After 'addtemporal' come tier "
                "numbers with names; after 'forbiddirect' or 'requiredirect', two names a line; and after "
                "'forbiddengroup' or 'requiredgroup', a line of causes and a line of effects. Quote names with spaces."
            )
    for tier, other in itertools.product(tiers, repeat=2):
        if (tier in closed and other == tier) or (tier in only_next and other > tier + 1):
            forbidden += _arrows(tiers[tier], tiers[other])
    return [tiers[tier] for tier in sorted(tiers)], required, forbidden


def _matches(word: str, names: list[str]) -> list[str]:
    """Only * is a wildcard."""
    if "*" not in word or word in names:
        return []
    return list(filter(re.compile(re.escape(word).replace(r"\*", ".*")).fullmatch, names))


def _arrows(causes: list[str], effects: list[str]) -> list[Arrow]:
    return [(cause, effect) for cause in causes for effect in effects if cause != effect]


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The number and the words of each line that is no comment."""
    try:
        text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except UnicodeError:
        raise DataError(f"{path.name} is not UTF-8 text. Save it as such.") from None
    for number, line in enumerate(text.splitlines(), start=1):
        found = re.findall(r'"([^"]+)"|(//.*)|(\S+)', line)
        words = [quoted or plain for quoted, comment, plain in found if not comment]
        if words and words[0].lower() != "/knowledge":
            yield number, words
