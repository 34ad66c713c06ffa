"""causal-learn's own PC, for comparisons."""

import math
from typing import Any

import numpy as np
import pandas as pd

from .graphs import CausalGraph


def builtin_pc(frame: pd.DataFrame, alpha: float, indep_test: str = "fisherz", **options: Any) -> CausalGraph:
    from causallearn.search.ConstraintBased.PC import pc

    names = [str(name) for name in frame.columns]
    return pc(
        np.array(frame, dtype=float), alpha, indep_test, show_progress=False, node_names=names, **options
    )


def tests_run(graph: Any) -> float:
    """The distinct tests behind a `CausalGraph`, from its test's cache; NaN for any other graph."""
    cache = getattr(getattr(graph, "test", None), "pvalue_cache", {})
    return sum(not isinstance(key, str) or ";" in key for key in cache) or math.nan
