"""How uncertain ideal points are, from the posterior's curvature at its mode."""

import numpy as np

from probvaa.positions.components import Floats
from probvaa.votes.algebra import blocks, outer, weighted_sums, with_constant
from probvaa.votes.probit import ITEM_VARIANCE

_CELLS_IN_BLOCK = 2**22


def covariances(weights: Floats, points: Floats, items: Floats) -> Floats:
    """Return each actor's posterior covariance, with the items and other actors uncertain too.

    That is a block of the inverse of the joint Gauss-Newton Hessian. The parameters of the longer
    side are eliminated first, so that only a matrix of the shorter side is inverted.
    """
    slopes, design = items[:, :-1], with_constant(points, -1)
    of_actors = precisions(weights, slopes, 1.0)
    of_items = precisions(weights.T, design, ITEM_VARIANCE)
    if points.size <= items.size:
        joint = _eliminate(weights, of_actors, slopes, of_items, design)
        return np.asarray(np.einsum("iaib->iab", joint.reshape(points.shape * 2)))
    joint = _eliminate(weights.T, of_items, design, of_actors, slopes)
    result = np.linalg.inv(of_actors)
    for rows in blocks(len(points), items.size * points.shape[1], _CELLS_IN_BLOCK):
        pull = result[rows] @ _coupling(weights[rows], slopes, design[rows])
        result[rows] += np.tensordot(pull, joint, axes=1) @ pull.mT
    return result


def precisions(weights: Floats, design: Floats, variance: float) -> Floats:
    """Return the precision of each row's parameters, if the columns' are known."""
    return weighted_sums(weights, outer(design)) + np.eye(design.shape[1]) / variance


def _eliminate(
    weights: Floats, of_rows: Floats, row_design: Floats, of_columns: Floats, column_design: Floats
) -> Floats:
    """Return the joint covariance of the rows' parameters: the inverse Schur complement."""
    count, width, _ = of_rows.shape
    schur = np.zeros((count * width,) * 2)
    np.einsum("iaib->iab", schur.reshape((count, width) * 2))[:] = of_rows
    whiten = np.linalg.inv(np.linalg.cholesky(of_columns))
    for part in blocks(len(of_columns), len(schur) * column_design.shape[1], _CELLS_IN_BLOCK):
        coupling = _coupling(weights.T[part], column_design, row_design[part])
        whitened = (whiten[part] @ coupling).reshape(-1, len(schur))
        schur -= whitened.T @ whitened
    return np.linalg.inv(schur)


def _coupling(weights: Floats, row_design: Floats, column_design: Floats) -> Floats:
    """Return the Hessian between each row's parameters and those of all the columns."""
    by_column = weights[:, None, :] * row_design.T
    cross = by_column[..., None] * column_design[:, None, None, :]
    return cross.reshape(*by_column.shape[:2], -1)
