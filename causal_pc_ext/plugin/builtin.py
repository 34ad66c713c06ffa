"""causal-learn's own PC and FCI, for comparisons."""

import contextlib
import inspect
import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
lazy from causallearn.search.ConstraintBased.FCI import fci
lazy from causallearn.search.ConstraintBased.PC import pc

from ..ci.catalog import OUR_FAMILIES
from .foreign import resolve_test
lazy from .graphs import CausalGraph


def builtin_pc(frame: pd.DataFrame, alpha: float, indep_test: str = "fisherz", **options: Any) -> CausalGraph:
    options = {"show_progress": False, "node_names": [str(name) for name in frame.columns]} | options
    return pc(np.array(frame, dtype=float), alpha, indep_test, **options)


def builtin_fci(
    frame: pd.DataFrame, alpha: float, indep_test: str, max_k: int | None = None, **options: Any
) -> Any:
    names, depth = [str(name) for name in frame.columns], -1 if max_k is None else int(max_k)
    options = {"show_progress": False, "node_names": names, "depth": depth} | options
    with contextlib.redirect_stdout(io.StringIO()):  # it prints edges whatever it is told
        return fci(np.array(frame, dtype=float), indep_test, alpha, **options)[0]


def check_builtin_options(indep_test: Any, options: Mapping[str, Any], also: Sequence[str]) -> None:
    """`pc` and `fci` hand what they do not know to the test, and causal-learn's own tests swallow it."""
    if not isinstance(indep_test, str):
        raise ValueError(f"causal-learn's pc takes a test by its registered name; got {indep_test!r}.")
    parameters = list(inspect.signature(fci if options.get("hidden") else pc).parameters)[:-1]
    family, known = resolve_test(indep_test), [*parameters, "indep_test", "max_k", *also]
    if family not in OUR_FAMILIES:
        family.check_options([option for option in options if option not in known], known)


def tests_run(graph: Any) -> float:
    """The distinct tests behind a `CausalGraph`, from its test's cache; NaN for any other graph."""
    cache = getattr(getattr(graph, "test", None), "pvalue_cache", {})
    return sum(not isinstance(key, str) or ";" in key for key in cache) or math.nan
