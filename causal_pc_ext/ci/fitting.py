"""The base of the tests that fit models to the rows: test-wise deletion, and bounded caches."""

import functools
import weakref
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from ..errors import check_choice
from ..table.limits import FEWEST_SHARED_ROWS
from ..table.table import Table
from .base import UNTESTABLE, IndependenceTest, Outcome

CACHE_BYTES = 2**26  # for each cached method


class FittingTest(IndependenceTest):
    """`gaps` are a question's columns that have missing cells. They determine its rows."""

    releases_gil = True

    def __init__(self, table: Table) -> None:
        self.values, self.n_rows = table.standardised(), table.n_rows
        self._gappy = frozenset(np.flatnonzero(table.missing).tolist())
        self._caches: dict[str, Any] = {}

    def __call__(self, x: int, y: int, given: tuple[int, ...]) -> Outcome:
        if (gaps := self.gaps_in(x, y, given)) is None:
            return UNTESTABLE
        outcome = self.test_on(x, y, given, gaps)
        return UNTESTABLE if outcome.log_p != outcome.log_p else outcome

    @abstractmethod
    def test_on(self, x: int, y: int, given: tuple[int, ...], gaps: tuple[int, ...]) -> Outcome: ...

    def gaps_in(self, x: int, y: int, given: tuple[int, ...]) -> tuple[int, ...] | None:
        """None if they leave too few rows."""
        gaps = tuple(sorted(self._gappy.intersection((x, y, *given)))) if self._gappy else ()
        return None if gaps and np.count_nonzero(self.rows(gaps)) < FEWEST_SHARED_ROWS else gaps

    def rows(self, gaps: tuple[int, ...]) -> Any:
        """An index of the shared rows."""
        return ~np.isnan(self.values[list(gaps)]).any(axis=0) if gaps else slice(None)

    def cells(self, columns: Sequence[int], gaps: tuple[int, ...]) -> np.ndarray:
        """The standardised (columns, shared rows)."""
        chosen = self.values.take(columns, axis=0)
        return chosen.compress(self.rows(gaps), axis=1) if gaps else chosen

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_caches": {}}


def cached[Method: Callable[..., Any]](floats_per_row: float) -> Callable[[Method], Method]:
    """Keep a `FittingTest` method's latest results, which are about this large, within `CACHE_BYTES`."""

    def decorate(method: Method) -> Method:
        @functools.wraps(method)
        def lookup(self: FittingTest, *key: Any) -> Any:
            if method.__name__ not in self._caches:
                size = max(2, int(CACHE_BYTES / (8 * floats_per_row * self.n_rows + 1000)))
                # A weak reference, so that the cache goes with the test and not at some later collection.
                bound = functools.partial(method, weakref.proxy(self))
                self._caches[method.__name__] = functools.lru_cache(size)(bound)
            return self._caches[method.__name__](*key)

        return cast(Method, lookup)

    return decorate


def is_published(variant: str) -> bool:
    check_choice("variant", variant, ("calibrated", "published"))
    return variant == "published"
