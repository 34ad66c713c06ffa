"""Small least-squares problems. A predictor that the earlier ones determine is passed over."""

import math

import numpy as np

from ..jit import numeric_kernel

_DEPENDENT = 1e-11


@numeric_kernel
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for row in range(len(a)):
        total += a[row] * b[row]
    return total


@numeric_kernel
def factor_in_place(gram: np.ndarray) -> None:
    """Cholesky's lower factor from the lower triangle, with a zero column for a dependent predictor."""
    for i in range(len(gram)):
        for j in range(i):
            left = gram[i, j] - dot(gram[i, :j], gram[j, :j])
            gram[i, j] = left / gram[j, j] if gram[j, j] > 0 else 0.0
        left = gram[i, i] - dot(gram[i, :i], gram[i, :i])
        gram[i, i] = math.sqrt(left) if left > _DEPENDENT * gram[i, i] else 0.0


@numeric_kernel
def solve_in_place(gram: np.ndarray, target: np.ndarray) -> None:
    """Overwrite `target` with the solution, and the lower triangle `gram` with its factor."""
    factor_in_place(gram)
    for i in range(len(gram)):
        target[i] = (target[i] - dot(gram[i, :i], target[:i])) / gram[i, i] if gram[i, i] > 0 else 0.0
    for i in range(len(gram) - 1, -1, -1):
        target[i] = target[i] / gram[i, i] if gram[i, i] > 0 else 0.0
        for j in range(i):
            target[j] -= gram[i, j] * target[i]


@numeric_kernel
def inverse_factor(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of the lower Cholesky factor, and which predictors are not dependent. Overwrites `gram`."""
    factor_in_place(gram)
    inverse, kept = np.zeros(gram.shape), np.zeros(len(gram), dtype=np.bool_)
    for i in range(len(gram)):
        kept[i] = gram[i, i] > 0
        if kept[i]:
            inverse[i, i] = 1.0 / gram[i, i]
            for j in range(i):
                share = gram[i, j] / gram[i, i]
                for column in range(j + 1):
                    inverse[i, column] -= share * inverse[j, column]
    return inverse, kept


@numeric_kernel
def weighted_gram(design: np.ndarray, weights: np.ndarray, gram: np.ndarray) -> None:
    """design · diag(weights) · designᵀ, for a design of (predictors, rows). Four entries share each pass."""
    last = len(design) - 1
    for i in range(0, last + 1, 2):
        for j in range(0, i + 1, 2):
            below, right = min(i + 1, last), min(j + 1, last)
            a, b, c, d = design[i], design[below], design[j], design[right]
            ac = ad = bc = bd = 0.0
            for row in range(len(weights)):
                first, second = a[row] * weights[row], b[row] * weights[row]
                ac, ad = ac + first * c[row], ad + first * d[row]
                bc, bd = bc + second * c[row], bd + second * d[row]
            gram[i, j] = gram[j, i] = ac
            gram[i, right] = gram[right, i] = ad
            gram[below, j] = gram[j, below] = bc
            gram[below, right] = gram[right, below] = bd


@numeric_kernel
def predict(design: np.ndarray, coefficients: np.ndarray, fitted: np.ndarray) -> None:
    for row in range(len(fitted)):
        fitted[row] = 0.0
    for i in range(len(design)):
        predictor, coefficient = design[i], coefficients[i]
        for row in range(len(fitted)):
            fitted[row] += coefficient * predictor[row]


def with_intercept(predictors: np.ndarray) -> np.ndarray:
    design = np.empty((len(predictors) + 1, predictors.shape[1]))
    design[0], design[1:] = 1.0, predictors
    return design


def orthonormal(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gram–Schmidt on (columns, rows), leaving out those that earlier ones determine. Also says which stay."""
    transform, kept = inverse_factor(columns @ columns.T)
    return transform[kept] @ columns, kept


def project_out(basis: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """What an orthonormal basis leaves of some columns."""
    return columns - (columns @ basis.T) @ basis


def residuals(responses: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    return project_out(orthonormal(with_intercept(predictors))[0], responses)
