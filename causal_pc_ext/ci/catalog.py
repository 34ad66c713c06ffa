"""The tests by name. To add one, write its module and add a line to `TESTS`."""

import inspect
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple

from ..data.table import Table
from ..data.types import Reads
from ..errors import unknown
from . import correlation, distance, from_matrix, permuted_counts, robust, scored
from .additive.test import AdditiveTest
from .base import IndependenceTest
from .counts import CountTest, Formula
from .dummies import DummyTest
from .gee import GeeTest
from .glmm import GlmmTest
from .mixed import MixedTest


class Entry(NamedTuple):
    """`build(table, **options)` makes the test. It gets `alpha` and `seed` too, if it asks for them."""

    build: Callable[..., IndependenceTest]
    reads: Reads = "numbers"
    by_rank: bool = False  # the table that it gets holds ranks
    takes_matrix: bool = False  # a `Correlation` can stand in for the table
    takes_groups: bool = False
    may_ignore_data: bool = False


TESTS = {
    "pearson": Entry(scored.pearson, takes_matrix=True),
    "spearman": Entry(scored.spearman, by_rank=True),
    "kendall": Entry(scored.kendall, by_rank=True),
    "normal_scores": Entry(scored.normal_scores, by_rank=True),
    "robust": Entry(robust.robust),
    "distance": Entry(distance.distance),
    "g2": Entry(permuted_counts.g2, "categories"),
    "categorical": Entry(partial(CountTest, formula=Formula.MOMENTS), "categories"),
    "additive": Entry(AdditiveTest, "types"),
    "mixed": Entry(partial(MixedTest, symmetric=True), "types"),
    "mixed_fast": Entry(partial(MixedTest, symmetric=False), "types"),
    "mixed_linear": Entry(DummyTest, "types"),
    "gee": Entry(GeeTest, "types", takes_groups=True),
    "glmm": Entry(GlmmTest, "types", takes_groups=True),
    "rvine": Entry(partial(from_matrix.vine, structure="rvine"), by_rank=True),
    "dvine": Entry(partial(from_matrix.vine, structure="dvine"), by_rank=True),
    "correlation": Entry(from_matrix.given_matrix, may_ignore_data=True),
}

# causal-learn's own tests, on our kernels. These names are never registered with it.
CAUSAL_LEARN_TESTS = {
    "fisherz": Entry(correlation.fisherz, takes_matrix=True),
    "gsq": Entry(partial(CountTest, formula=Formula.GSQ), "categories"),
    "chisq": Entry(partial(CountTest, formula=Formula.CHISQ), "categories"),
}

ALL_TESTS = TESTS | CAUSAL_LEARN_TESTS


def build_test(
    name: str,
    entry: Entry,
    table: Table,
    options: Mapping[str, Any],
    run: Mapping[str, Any],
) -> IndependenceTest:
    """Build a test with the caller's `options`, and with those facts of the `run` that it asks for."""
    build = entry.build
    parameters = _parameters(build)
    own = [parameter for parameter in parameters if parameter not in run]
    for option in options:
        if option not in own and ("options" not in own or option in run):
            raise ValueError(unknown(f"option for the test {name!r},", option, [*own, *run["other_options"]]))
    return build(table, **options, **{fact: run[fact] for fact in run if fact in parameters})


@lru_cache(maxsize=32)
def _parameters(build: Callable[..., IndependenceTest]) -> list[str]:
    fixed = build.keywords if isinstance(build, partial) else {}
    return [
        parameter for parameter in list(inspect.signature(build).parameters)[1:] if parameter not in fixed
    ]
