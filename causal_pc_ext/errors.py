"""The package's errors and warnings, and the wording they share."""

import difflib
import re
import warnings
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real
from pathlib import Path
from typing import Any

_PACKAGE = str(Path(__file__).parent)
_SILENT = ContextVar("silent", default=False)


class DataError(ValueError):
    """The data cannot be analysed as given. The message names the columns and the remedy."""


class DataWarning(UserWarning):
    """The data were analysed, but something in them bears on the result."""


def warn(message: str) -> None:
    """Issue a `DataWarning` at the line that called into the package."""
    if is_silent():
        return
    warnings.warn(message, DataWarning, skip_file_prefixes=(_PACKAGE,))


def is_silent() -> bool:
    return _SILENT.get()


@contextmanager
def without_warnings() -> Iterator[None]:
    """Silence `warn` in this thread only, which `warnings.catch_warnings` cannot do."""
    with _SILENT.set(True):
        yield


def listing(items: Iterable[object], most: int = 12) -> str:
    """Quote the first few items, and count the rest."""
    quoted = [repr(item) for item in items]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def unknown(what: str, given: object, valid: Iterable[Hashable]) -> str:
    """The message for a name that is not valid, with the nearest one that is."""
    by_spelling = {str(name).casefold(): name for name in valid}
    if not by_spelling:
        return f"Unknown {what} {given!r}. There are none to choose from."
    spelling = str(given).casefold()
    close = [name for name in by_spelling if name.endswith(f"_{spelling}")]
    close = close or difflib.get_close_matches(spelling, by_spelling, n=1, cutoff=0.5)
    nearest = f" The nearest is {by_spelling[close[0]]!r}." if close else ""
    return f"Unknown {what} {given!r}.{nearest} Choose from {listing(by_spelling.values(), most=30)}."


def is_slip(name: str, other: str) -> bool:
    """In another case or order, or with a letter more or less. A changed letter makes a word of its own: sbp, dbp."""
    first, second = (Counter(re.sub(r"[\W\d_]", "", word.casefold())) for word in (name, other))
    same_numbers = re.findall(r"\d+", name) == re.findall(r"\d+", other)
    return same_numbers and (first - second).total() + (second - first).total() <= (len(other) > 2)


def check_choice(what: str, given: object, valid: Collection[Hashable]) -> None:
    """Refuse a value that is not one of `valid`."""
    if not isinstance(given, Hashable) or given not in valid:
        raise ValueError(unknown(what, given, valid))


def check_alpha(alpha: Any) -> None:
    if not isinstance(alpha, Real) or not 0 < float(alpha) < 1:
        raise DataError(f"alpha must lie strictly between 0 and 1, such as 0.01; got {alpha!r}.")


def check_count(option: str, value: object, least: int = 0) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{option} must be a whole number, {least} or more; got {value!r}.")
