"""The posterior of Clinton, Jackman and Rivers (2004): its mode, and its curvature there.

P(yes) = Phi(discrimination . x - difficulty), with x ~ N(0, I) and item parameters ~ N(0, 25 I).
`sides` is actors by items: +1, -1, or 0 for no vote. `items` has the difficulty last.
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

from probvaa.votes.algebra import (
    Floats,
    each_times,
    outer,
    principal_axes,
    weighted_sums,
    with_constant,
)
from probvaa.votes.axes import too_few_dimensions

ITEM_VARIANCE = 25.0
_TOLERANCE = 1e-4
_MAX_ROUNDS = 500
_LONG_STRIDE = 1.6
_CELLS_IN_CACHE = 2**15
_CELLS_IN_BLOCK = 2**22


def find_mode(sides: Floats, dimensions: int) -> tuple[Floats, Floats, bool]:
    """Return the points and items of highest posterior density, and whether the search settled."""
    centred = (sides - sides.sum(axis=0) / abs(sides).sum(axis=0)) * abs(sides)
    squares, components = principal_axes(centred, dimensions)
    if len(squares) < dimensions:
        raise too_few_dimensions(dimensions)
    points = centred @ components * np.sqrt(len(sides) / squares)
    items: Floats = np.zeros((sides.shape[1], dimensions + 1))
    by_item = np.ascontiguousarray(sides.T)
    stride, last = 1.0, np.inf
    for _ in range(_MAX_ROUNDS):
        item_step = _newton(by_item, items, with_constant(points, -1), 0.0, ITEM_VARIANCE)
        items = items + stride * item_step
        step = _newton(sides, points, items[:, :-1], -items[:, -1], 1.0)
        points, items = _rebalance(points + stride * step, items)
        size = max(abs(step).max(), abs(item_step).max() / 10)
        if size < _TOLERANCE:
            break
        # Steps that are small and shrink slowly are creeping down a valley: over-relax them.
        creeping = stride > 1 or size > 0.75 * last
        stride, last = _LONG_STRIDE if creeping and size < 0.03 else 1.0, size
    return points, items, bool(size < _TOLERANCE)


def find_points(sides: Floats, items: Floats) -> Floats:
    """Return the points of highest posterior density, given the items."""
    points = np.zeros((len(sides), items.shape[1] - 1))
    for done in range(_MAX_ROUNDS):
        step = _newton(sides, points, items[:, :-1], -items[:, -1], 1.0)
        # Full steps can leap to and fro over a sharp item's cutting point. Shorter ones cannot.
        points += step / (1 + done // 10)
        if abs(step).max(initial=0) < _TOLERANCE:
            break
    return points


def curvature(sides: Floats, points: Floats, items: Floats) -> Floats:
    """Return how sharply each vote's log-likelihood bends: the information that it carries."""
    design, weights = with_constant(points, -1), np.empty(sides.shape)
    for rows in _blocks(len(sides), sides.shape[1], _CELLS_IN_CACHE):
        weights[rows] = _derivatives(sides[rows], design[rows] @ items.T)[1]
    return weights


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
    for rows in _blocks(len(points), items.size * points.shape[1], _CELLS_IN_BLOCK):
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
    for part in _blocks(len(of_columns), len(schur) * column_design.shape[1], _CELLS_IN_BLOCK):
        coupling = _coupling(weights.T[part], column_design, row_design[part])
        whitened = (whiten[part] @ coupling).reshape(-1, len(schur))
        schur -= whitened.T @ whitened
    return np.linalg.inv(schur)


def _coupling(weights: Floats, row_design: Floats, column_design: Floats) -> Floats:
    """Return the Hessian between each row's parameters and those of all the columns."""
    by_column = weights[:, None, :] * row_design.T
    cross = by_column[..., None] * column_design[:, None, None, :]
    return cross.reshape(*by_column.shape[:2], -1)


def _newton(
    sides: Floats, rows: Floats, design: Floats, offset: Floats | float, variance: float
) -> Floats:
    """Return one Newton step of each row's probit regression on the design."""
    gradient, hessian = -rows / variance, np.empty((*rows.shape, rows.shape[1]))
    squares = outer(design)
    for part in _blocks(len(sides), sides.shape[1], _CELLS_IN_CACHE):
        slope, weights = _derivatives(sides[part], rows[part] @ design.T + offset)
        gradient[part] += slope @ design
        hessian[part] = weighted_sums(weights, squares)
    step = each_times(np.linalg.inv(hessian + np.eye(rows.shape[1]) / variance), gradient)
    # Where the votes are all but certain the surface is flat, and a full step would overshoot.
    return np.asarray(step / np.maximum(1, abs(step).max(axis=1, keepdims=True) / variance**0.5))


def _derivatives(sides: Floats, utility: Floats) -> tuple[Floats, Floats]:
    """Return the first derivative of log Phi(side * utility), and minus the second."""
    z = sides * utility
    mills = np.sqrt(2 / np.pi) / special.erfcx(z * -np.sqrt(0.5))  # exact far into both tails
    slope = sides * mills
    return slope, slope * (slope + utility)


def _rebalance(points: Floats, items: Floats) -> tuple[Floats, Floats]:
    """Return the origin, units and rotation that suit the priors best. No probability changes.

    Alternating steps would creep along these directions for thousands of rounds.
    """
    slopes, difficulty = items[:, :-1], items[:, -1]
    gram = len(points) * np.eye(points.shape[1]) + slopes.T @ slopes / ITEM_VARIANCE
    shift = np.linalg.solve(gram, points.sum(axis=0) + slopes.T @ difficulty / ITEM_VARIANCE)
    left, strengths, right = principal_factors(points - shift, slopes)
    root, ratio = np.sqrt(strengths), ITEM_VARIANCE**0.25
    return left * root / ratio, np.column_stack([right * root * ratio, difficulty - slopes @ shift])


def principal_factors(points: Floats, slopes: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the singular value decomposition of `points @ slopes.T`, without forming it."""
    (left, a), (right, b) = np.linalg.qr(points), np.linalg.qr(slopes)
    u, strengths, vt = np.linalg.svd(a @ b.T)
    return left @ u, strengths, right @ vt.T


def _blocks(rows: int, width: int, cells: int) -> Iterator[slice]:
    step = max(1, cells // width)
    return (slice(start, start + step) for start in range(0, rows, step))
