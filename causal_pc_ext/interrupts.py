"""Makes Ctrl-C end a run with `KeyboardInterrupt`, wherever it lands.

numba runs Python code while it compiles and calls a kernel. An exception that a signal raises there is
dropped, or comes out as a `SystemError`, or crashes the process.
"""

import functools
import signal
import threading
import traceback
from collections.abc import Callable
from contextvars import ContextVar
from types import FrameType

_RAISED: ContextVar[list[BaseException] | None] = ContextVar("raised", default=None)


def interruptible[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """While the function runs, note what the handler of Ctrl-C raises, and see that it arrives."""

    @functools.wraps(function)
    def guarded(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        handler, running = signal.getsignal(signal.SIGINT), False
        if not callable(handler) or threading.current_thread() is not threading.main_thread():
            return function(*arguments, **options)
        raised: list[BaseException] = []

        def noting(number: int, frame: FrameType | None) -> None:
            try:
                handler(number, frame)
            except BaseException as interrupt:
                raised.append(interrupt)
                if running and not _is_handing_back(frame):
                    raise

        signal.signal(signal.SIGINT, noting)
        token = _RAISED.set(raised)
        try:
            running = True
            return function(*arguments, **options)
        finally:
            running = False
            _RAISED.reset(token)
            signal.signal(signal.SIGINT, handler)
            if raised:
                raise raised[0] from None

    return guarded


def _is_handing_back(frame: FrameType | None) -> bool:
    """Whether numba is turning a kernel's result into Python objects, which it does by unpickling their types."""
    return any(
        caller.f_globals.get("__name__") == "numba.core.serialize"
        for caller, _ in traceback.walk_stack(frame)
    )


def check_interrupt() -> None:
    """For long loops: raise a dropped or delayed interrupt now."""
    if raised := _RAISED.get():
        raise raised[0]
