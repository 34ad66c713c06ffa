"""Runs a function under a time limit."""

from collections.abc import Callable
from typing import Any

lazy from joblib.externals.loky import ProcessPoolExecutor

from ..plugin.registry import register_tests, users_tests


class Worker:
    """A process that can be stopped, since a peer's search cannot be asked to. With no limit, there is none."""

    def __init__(self, time_limit: float | None) -> None:
        self.time_limit = time_limit
        self._pool: Any = None

    def call(self, function: Callable[..., Any], *arguments: Any, grace: float = 0.0) -> Any:
        """The function's result. Raises `TimeoutError` past the limit."""
        if self.time_limit is None:
            return function(*arguments)
        if self._pool is None:
            self._pool = ProcessPoolExecutor(max_workers=1)
            # It must know the user's tests. Its start and its imports are not on the clock.
            self._pool.submit(register_tests, users_tests()).result()
        try:
            return self._pool.submit(function, *arguments).result(self.time_limit + grace)
        except TimeoutError:
            self.close()
            raise

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None
