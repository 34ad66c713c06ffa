"""Seeds NumPy's global generator for code that is not ours, and puts it back."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

# NumPy has one global generator, and causal-learn's tests keep their state between calls.
_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    with _ONE_AT_A_TIME:
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed(seed % 2**32)  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(state)  # noqa: NPY002
