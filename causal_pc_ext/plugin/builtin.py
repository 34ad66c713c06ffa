"""causal-learn's own PC, for comparisons."""

import inspect
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..ci.catalog import OUR_FAMILIES
from .foreign import resolve_test
from .graphs import CausalGraph


def builtin_pc(frame: pd.DataFrame, alpha: float, indep_test: str = "fisherz", **options: Any) -> CausalGraph:
    from causallearn.search.ConstraintBased.PC import pc

    options = {"show_progress": False, "node_names": [str(name) for name in frame.columns]} | options
    return pc(np.array(frame, dtype=float), alpha, indep_test, **options)


def check_builtin_options(indep_test: Any, options: Iterable[str], also: Sequence[str]) -> None:
    """`pc` hands what it does not know to the test, and causal-learn's own tests swallow it."""
    from causallearn.search.ConstraintBased.PC import pc

    if not isinstance(indep_test, str):
        raise ValueError(f"causal-learn's pc takes a test by its registered name; got {indep_test!r}.")
    family, known = resolve_test(indep_test), [*list(inspect.signature(pc).parameters)[:-1], *also]
    if family not in OUR_FAMILIES:
        family.check_options([option for option in options if option not in known], known)


def tests_run(graph: Any) -> float:
    """The distinct tests behind a `CausalGraph`, from its test's cache; NaN for any other graph."""
    cache = getattr(getattr(graph, "test", None), "pvalue_cache", {})
    return sum(not isinstance(key, str) or ";" in key for key in cache) or math.nan
