import hashlib
import os
import signal
import tempfile
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock
from hypothesis import HealthCheck, settings

# numba notices edits only to a kernel's own file, so give each state of the kernels a cache of its own.
_sources = [
    path.read_bytes() for path in sorted(Path(find_spec("causal_pc_ext").origin).parent.rglob("*.py"))
]
# CI also checks every index in compiled code, which otherwise goes unchecked.
_sources.append(b"jit import" + os.environ.get("NUMBA_BOUNDSCHECK", "").encode())
_digest = hashlib.sha256(b"".join(source for source in _sources if b"jit import" in source)).hexdigest()[:16]
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(tempfile.gettempdir()) / f"causal-pc-tests-{_digest}"))
# Two processes run the tests, and each has one core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")
# A background job ignores Ctrl-C, and the tests that press it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure():
    """The processes share what they compile. numba does not lock its cache, so they take turns to write."""
    from numba.core.caching import Cache  # only now, since numba reads the environment on import

    save, lock = Cache.save_overload, FileLock(os.environ["NUMBA_CACHE_DIR"] + ".lock")

    def save_in_turn(*arguments):
        with lock:
            save(*arguments)

    Cache.save_overload = save_in_turn
