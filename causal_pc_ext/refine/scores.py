"""Which tables refinement can score."""

from typing import Any

import numpy as np

from ..ci.problem import Problem
from ..errors import DataError, listing


def score_of(problem: Problem, alpha: float) -> Any:
    """The score of the test's family. An edge must be significant at about alpha / p to pay for itself."""
    table, nodes = problem.searched, problem.nodes
    score = problem.test.score(alpha / max(len(table), 1))
    if score is None:
        raise ValueError(
            "refine=True needs an additive, correlation, categorical or mixed test. "
            f"{problem.family.name!r} has no score"
            f"{f' (chosen because {problem.reason})' if problem.reason else ''}. Leave refine out, or name "
            "another test, such as 'additive'."
        )
    if table.missing.any():
        raise DataError(
            "refine=True compares scores on the same rows, and there are missing cells in "
            f"{listing(nodes.named(np.flatnonzero(table.missing)))}. Drop those rows or columns, or leave refine out."
        )
    for members in problem.relations:
        raise DataError(
            f"refine=True cannot score the exact linear relation among {listing(nodes.named(members))}. "
            "Drop one of them, or leave refine out."
        )
    return score
