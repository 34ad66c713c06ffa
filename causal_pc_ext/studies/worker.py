"""Runs a function under a time limit."""

import threading
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from tqdm.auto import tqdm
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
            self._pool = ProcessPoolExecutor(max_workers=1, initializer=_start, initargs=(users_tests(),))
            self._pool.submit(int).result()  # its start is not on the clock
        try:
            return self._pool.submit(function, *arguments).result(self.time_limit + grace)
        except TimeoutError:
            self.close()
            raise

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None


def _start(tests: Mapping[str, type]) -> None:
    """The pool takes a process that grows after its first call for one that leaks, so the imports come first."""
    for module in ("causal_pc_ext.api.pipeline", "causal_pc_ext.plugin.test"):
        import_module(module)
    register_tests(tests)
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a stopped process would leave behind
