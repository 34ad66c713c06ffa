"""Tetrad's knowledge files."""

import fnmatch
import itertools
from collections.abc import Hashable
from pathlib import Path

from ..errors import DataError

Arrow = tuple[Hashable, Hashable]


def read_tetrad(path: Path, names: list[str]) -> tuple[list[list[str]], list[Arrow], list[Arrow]]:
    """The tiers, the required arrows and the forbidden ones. Wildcards are matched against `names`."""

    def expand(word: str) -> list[str]:
        return ([name for name in names if fnmatch.fnmatchcase(name, word)] if "*" in word else []) or [word]

    tiers: dict[int, list[str]] = {}
    arrows: dict[str, list[Arrow]] = {"requiredirect": [], "forbiddirect": []}
    only_next, section = [], None
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), start=1):
        first, *rest = line.split() or ["//"]
        if first.startswith("//") or first.lower() == "/knowledge":
            continue
        if not rest and first.lower() in ("addtemporal", *arrows):
            section = first.lower()
        elif section == "addtemporal" and first.rstrip("*-").isdigit():
            tier, members = int(first.rstrip("*-")), [name for word in rest for name in expand(word)]
            tiers.setdefault(tier, []).extend(members)
            if "*" in first:
                arrows["forbiddirect"] += itertools.permutations(members, 2)
            if "-" in first:
                only_next.append(tier)
        elif section in arrows and len(rest) == 1:
            arrows[section] += [(a, b) for a in expand(first) for b in expand(rest[0]) if a != b]
        else:
            raise DataError(
                f"{path.name}, line {number}: cannot read {line.strip()!r}. Expected 'addtemporal' and then a "
                "tier number with names, or 'forbiddirect' or 'requiredirect' and then two names a line."
            )
    for tier, later in itertools.product(only_next, tiers):
        if later > tier + 1:
            arrows["forbiddirect"] += itertools.product(tiers[tier], tiers[later])
    return [tiers[tier] for tier in sorted(tiers)], arrows["requiredirect"], arrows["forbiddirect"]
