"""A first look: a simulated network, learned by this package and by causal-learn's PC."""

import time
from collections.abc import Iterator

from ..api.pipeline import discover
from ..plugin.builtin import builtin_pc
from ..results.distances import shd
from .simulation import simulate


def demo(n_variables: int, n_samples: int, seed: int) -> Iterator[str]:
    """The lines of the report, each as soon as it is known."""
    truth = simulate(n_variables, n_samples, random_state=seed)
    yield f"{truth}. The first run ever also compiles the search, which takes some seconds.\n"
    discover(truth.data, show_progress=False)
    result = discover(truth.data)
    yield f"{result}\n"
    started = time.perf_counter()
    theirs = builtin_pc(truth.data, result.alpha)
    seconds = time.perf_counter() - started
    yield f"{'':<18}{'SHD':>5}{'seconds':>10}"
    yield f"{'causal_pc_ext':<18}{shd(result, truth):>5}{result.seconds:>10.4f}"
    yield f"{'causal-learn PC':<18}{shd(theirs, truth):>5}{seconds:>10.4f}"
    yield "\nSHD is the number of pairs joined otherwise than in the true graph's class: lower is better."
