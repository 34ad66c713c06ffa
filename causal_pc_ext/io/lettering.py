"""Labels: their lines, their font and their size, in points."""

import re
from functools import cache
from typing import NamedTuple

lazy from matplotlib import font_manager, ft2font
lazy from matplotlib.font_manager import FontProperties
lazy from matplotlib.textpath import text_to_path

FONT_SIZE, LINE_SPACING = 10.0, 1.2
_LINE_LENGTH = 16  # characters


class Label(NamedTuple):
    text: str
    font: FontProperties
    width: float
    height: float


def label_of(text: str, is_bold: bool) -> Label:
    lines, font = [line for part in text.split("\n") for line in _wrapped(part)], _font_for(text, is_bold)
    width = max(
        text_to_path.get_text_width_height_descent(line or " ", font, ismath=False)[0] for line in lines
    )
    return Label("\n".join(lines), font, width, LINE_SPACING * FONT_SIZE * len(lines))


def _wrapped(text: str) -> list[str]:
    """Broken only after a space, an underscore or a hyphen."""
    lines = [""]
    for word in re.findall(r"[^ _-]+[ _-]*|[ _-]+", text):
        if len(lines[-1]) > 3 and len(lines[-1] + word.rstrip()) > _LINE_LENGTH:
            lines.append("")
        lines[-1] += word
    return [line.rstrip() for line in lines]


def _font_for(text: str, is_bold: bool) -> FontProperties:
    """matplotlib's own choice, or else the installed font that has most of the characters."""
    usual = FontProperties(size=FONT_SIZE, weight="bold" if is_bold else "normal")
    wanted = {ord(character) for character in text if character.isprintable()}
    n_drawn = len(wanted & _characters(font_manager.findfont(usual)))
    if n_drawn == len(wanted):
        return usual

    def merit(path: str) -> tuple[int, bool, bool]:
        return len(wanted & _characters(path)), "sans" in path.lower(), ("bold" in path.lower()) == is_bold

    best = max(_installed_fonts(), key=merit, default=None)
    return usual if best is None or merit(best)[0] <= n_drawn else FontProperties(fname=best, size=FONT_SIZE)


@cache
def _installed_fonts() -> list[str]:
    """matplotlib's own list misses those that were installed after it."""
    return sorted(font_manager.findSystemFonts())


@cache
def _characters(path: str) -> frozenset[int]:
    try:
        font = ft2font.FT2Font(path)
    except RuntimeError, OSError:  # a file that FreeType cannot read
        return frozenset()
    return frozenset(font.get_charmap() if font.scalable else ())
