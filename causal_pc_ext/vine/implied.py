"""The correlation matrix that a vine implies, when each pair's ρ is read as a partial correlation."""

from typing import Any

import numpy as np


def partial_correlation(copula: Any) -> float:
    return 0.0 if copula.family.name == "indep" else float(copula.parameters[0, 0])


def implied_matrix(vine: Any) -> np.ndarray:
    """Add the variables in reverse vine order. Each is a regression on its partners in the trees."""
    size, structure, order = vine.dim, vine.structure, np.array(vine.order) - 1
    copulas, matrix = vine.pair_copulas, np.eye(size)
    for edge in range(size - 2, -1, -1):
        rhos = np.array([partial_correlation(tree[edge]) for tree in copulas[: size - 1 - edge]])
        rhos = np.trim_zeros(rhos, "b")
        if len(rhos) == 0:
            continue
        partners = [structure.struct_array(tree, edge, False) - 1 for tree in range(len(rhos))]
        # The loadings on the partners' successive residuals: each takes its share of what is left.
        loadings = rhos * np.sqrt(np.cumprod(np.append(1.0, 1 - rhos[:-1] ** 2)))
        slopes = np.linalg.solve(np.linalg.cholesky(matrix[np.ix_(partners, partners)]).T, loadings)
        new, placed = order[edge], order[edge + 1 :]
        matrix[new, placed] = matrix[placed, new] = slopes @ matrix[np.ix_(partners, placed)]
    return matrix
