"""Logistic regression of many classes on embeddings.

It has scikit-learn's objective. But embeddings' dimensions are correlated and most codes are rare,
so that solver takes hundreds of steps. Scaled by a guess at the curvature, L-BFGS takes about 60.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from probvaa.positions.components import Floats


def fit_multinomial(centred: Any, classes: NDArray[np.intp], c: float) -> tuple[Floats, Floats]:
    """Return the weights and biases that minimise the log loss plus |weights|^2 / (2 c)."""
    size, rows = len(classes), np.arange(len(classes))
    squares, directions = np.linalg.eigh((centred.T @ centred).astype(float))
    turned = np.column_stack([centred @ directions.astype(np.float32), np.ones(size, np.float32)])
    shares = np.bincount(classes) / size
    penalty = np.append(np.full(len(squares), 1 / c), 0)[:, None]
    unit = (np.outer(np.append(squares, size), shares * (1 - shares)) / 2 + penalty) ** -0.5
    start = np.zeros_like(unit)
    start[-1] = np.log(shares)

    def loss(moves: Floats) -> tuple[float, Floats]:
        weights = start + unit * moves.reshape(unit.shape)
        scores = turned @ weights.astype(np.float32)
        scores -= scores.max(axis=1, keepdims=True)
        errors = np.exp(scores)
        totals = errors.sum(axis=1, keepdims=True)
        value = (np.log(totals[:, 0]) - scores[rows, classes]).sum(dtype=float)
        errors /= totals
        errors[rows, classes] -= 1
        gradient = turned.T @ errors + penalty * weights
        return value + (penalty * weights**2).sum() / 2, (unit * gradient).ravel()

    found = minimize(loss, np.zeros(unit.size), jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
    weights = start + unit * found.x.reshape(unit.shape)
    return directions @ weights[:-1], weights[-1]
