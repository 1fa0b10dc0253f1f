"""The posterior of Clinton, Jackman and Rivers (2004): its mode, and its slopes.

P(yes) = Phi(discrimination . x - difficulty), with x ~ N(0, I) and item parameters ~ N(0, 25 I).
`sides` is actors by items: +1, -1, or 0 for no vote. `items` has the difficulty last.
"""

from itertools import combinations

import numpy as np

from probvaa.positions.components import Floats, principal_axes
from probvaa.votes import normal
from probvaa.votes.algebra import (
    blocks,
    outer,
    principal_factors,
    with_constant,
)
from probvaa.votes.axes import too_few_dimensions

ITEM_VARIANCE = 25.0
_TOLERANCE, _ROUGH_TOLERANCE = 1e-4, 0.02
_STARTS, _WEAKEST_START = 3, 0.15
_MAX_ROUNDS = 500
_LONG_STRIDE = 1.6
_CELLS_IN_CACHE = 2**15


def find_mode(sides: Floats, dimensions: int) -> tuple[Floats, Floats, bool]:
    """Return the points and items of highest posterior density, and whether the search settled.

    Where several parties vote as blocs there are several peaks. The search starts from each choice
    of the first principal components, and finishes the climb that looks best.
    """
    centred = (sides - sides.sum(axis=0) / abs(sides).sum(axis=0)) * abs(sides)
    squares, components = principal_axes(centred, _STARTS)
    if len(squares) < dimensions:
        raise too_few_dimensions(dimensions)
    scores = centred @ components * np.sqrt(len(sides) / squares)
    rivals = np.flatnonzero(squares > _WEAKEST_START * squares[dimensions - 1])
    by_item, blank = np.ascontiguousarray(sides.T), np.zeros((sides.shape[1], dimensions + 1))
    climbs = [
        _climb(sides, by_item, scores[:, chosen], blank, _ROUGH_TOLERANCE)[:2]
        for chosen in combinations(rivals, dimensions)
    ]
    # Rounded, so that mirror-image peaks are not told apart by the last digit.
    points, items = max(climbs, key=lambda peak: round(log_posterior(sides, *peak), 3))
    return _climb(sides, by_item, points, items, _TOLERANCE)


def log_posterior(sides: Floats, points: Floats, items: Floats) -> float:
    """Return the log density, up to a constant. A cell with no vote adds log(1/2) to that."""
    design, total = with_constant(points, -1), 0.0
    for rows in blocks(len(sides), len(items), _CELLS_IN_CACHE):
        total += normal.log_cdf(sides[rows] * (design[rows] @ items.T)).sum()
    return float(total - (np.vdot(points, points) + np.vdot(items, items) / ITEM_VARIANCE) / 2)


def _climb(
    sides: Floats, by_item: Floats, points: Floats, items: Floats, tolerance: float
) -> tuple[Floats, Floats, bool]:
    """Return the peak that Newton steps reach, taken by turns for the items and the actors."""
    stride, last = 1.0, np.inf
    for _ in range(_MAX_ROUNDS):
        item_step = _newton(by_item, items, with_constant(points, -1), 0.0, ITEM_VARIANCE)
        items = items + stride * item_step
        step = _newton(sides, points, items[:, :-1], -items[:, -1], 1.0)
        points, items = _rebalance(points + stride * step, items)
        size = max(abs(step).max(), abs(item_step).max() / 10)
        if size < tolerance:
            break
        # Steps that are small and shrink slowly are creeping down a valley: over-relax them.
        creeping = stride > 1 or size > 0.75 * last
        stride, last = _LONG_STRIDE if creeping and size < 0.03 else 1.0, size
    return points, items, bool(size < tolerance)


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
    for rows in blocks(len(sides), sides.shape[1], _CELLS_IN_CACHE):
        weights[rows] = _derivatives(sides[rows], design[rows] @ items.T)[1]
    return weights


def _newton(
    sides: Floats, rows: Floats, design: Floats, offset: Floats | float, variance: float
) -> Floats:
    """Return one Newton step of each row's probit regression on the design."""
    width = rows.shape[1]
    gradient, hessian = -rows / variance, np.empty((len(rows), width**2))
    squares = outer(design).reshape(len(design), -1)
    for part in blocks(len(sides), sides.shape[1], _CELLS_IN_CACHE):
        slope, weights = _derivatives(sides[part], rows[part] @ design.T + offset)
        gradient[part] += slope @ design
        hessian[part] = weights @ squares
    curvatures = hessian.reshape(-1, width, width) + np.eye(width) / variance
    step = np.linalg.solve(curvatures, gradient[..., None])[..., 0]
    # Where the votes are all but certain the surface is flat, and a full step would overshoot.
    return np.asarray(step / np.maximum(1, abs(step).max(axis=1, keepdims=True) / variance**0.5))


def _derivatives(sides: Floats, utility: Floats) -> tuple[Floats, Floats]:
    """Return the first derivative of log Phi(side * utility), and minus the second."""
    slope, weights = normal.derivatives(sides * utility)
    slope *= sides
    weights *= abs(sides)
    return slope, weights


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
