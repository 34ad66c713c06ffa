import hashlib
import os
import signal
import tempfile
from importlib.util import find_spec
from pathlib import Path

from hypothesis import HealthCheck, settings

# numba notices edits only to a kernel's own file, so give each state of the kernels a cache of its own.
_sources = [
    path.read_bytes() for path in sorted(Path(find_spec("causal_pc_ext").origin).parent.rglob("*.py"))
]
# CI also checks every index in compiled code, which otherwise goes unchecked.
_sources.append(b"jit import" + os.environ.get("NUMBA_BOUNDSCHECK", "").encode())
_digest = hashlib.sha256(b"".join(source for source in _sources if b"jit import" in source)).hexdigest()[:16]
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(tempfile.gettempdir()) / f"causal-pc-tests-{_digest}"))
# Two processes run the tests. numba does not lock its cache, and each has one core.
os.environ["NUMBA_CACHE_DIR"] += os.environ.get("PYTEST_XDIST_WORKER", "")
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
