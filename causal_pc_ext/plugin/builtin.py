"""causal-learn's own PC, for comparisons."""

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
