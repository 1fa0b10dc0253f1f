"""Ideal points: the spatial model of voting of Clinton, Jackman and Rivers (2004).

    P(yes) = Phi(discrimination . x - difficulty)

The priors are x ~ N(0, I) for an actor's point, and N(0, 25 I) for an item's parameters. Newton
steps find the posterior's mode, and the curvature there gives the intervals (a Laplace
approximation). These arrays recur:

    sides     actors by items: +1 for yes, -1 for no, 0 for neither
    points    a row for each actor, with a column for each dimension
    items     a row for each item: its discrimination on each dimension, then its difficulty
    weights   actors by items: minus the second derivative of each vote's log-likelihood
"""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from probvaa._util.errors import InputError
from probvaa.positions.result import Floats, Positions, principal_axes, suffix
from probvaa.votes import axes
from probvaa.votes.axes import row_outer, weighted_sums, with_constant
from probvaa.votes.matrix import MIN_ITEMS, Votes, aligned, as_votes

log = logging.getLogger(__name__)

_ITEM_VARIANCE = 25.0
_TOLERANCE, _ROUGH_TOLERANCE = 1e-4, 0.02
_START_COMPONENTS = 3
_WEAKEST_START = 0.15
"""A search starts only from components with over this share of the last axis's variance."""
_MAX_ROUNDS = 500
_OVER_RELAXATION = 1.6
# Large matrices are processed in blocks of rows, to fit the CPU's cache or to save memory.
_CACHE_CELLS, _MEMORY_CELLS = 2**15, 2**22


class _Fit(NamedTuple):
    """The items on the scale of the priors, and the transform from that to the reported scale."""

    names: pd.Index
    items: Floats
    item_covariances: Floats
    origin: Floats
    transform: Floats

    def positions(
        self, actors: pd.Index, points: Floats, covariances: Floats, votes: Floats
    ) -> pd.DataFrame:
        """Return the table of positions on the reported scale."""
        spread = self.transform.T @ covariances @ self.transform
        reported = (points - self.origin) @ self.transform
        return axes.table_from_covariances(actors, reported, spread, votes)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IdealPoints(Positions):
    """Positions with mean 0 and standard deviation 1 on each axis.

    In `positions`, `items` counts an actor's yes and no votes, and `correct` is the share of them
    that the model classifies correctly. An actor without such a vote has NaN for a position.
    """

    items: pd.DataFrame
    """Each item's `discrimination`, its `difficulty`, and the share `correct` of its votes.
    An item without both a yes and a no says nothing about anybody, and has no row."""
    correct: float
    """The share of the yes and no votes on those items that the model classifies correctly."""
    majority_correct: float
    """The same share for a guess that everybody votes with the majority."""
    _fit: _Fit

    def summary(self) -> str:
        return (
            f"In standard deviations, from {len(self.items):,} contested items. "
            f"{self.correct:.1%} of the votes are classified correctly."
        )

    def axis_names(self) -> list[str]:
        return [f"Axis {axis}: {way}" for axis, way in enumerate(self.orientation, 1)]

    def place(self, newcomers: Votes | pd.DataFrame) -> pd.DataFrame:
        """Return the positions of further actors, such as models. They do not move the items."""
        fit, matrix = self._fit, aligned(newcomers, self._fit.names)
        sides = _sides(matrix)
        points = _find_points(sides, fit.items)
        weights = _vote_weights(sides, points, fit.items)
        # A vote carries less information if the item's own parameters are uncertain.
        item_variance = np.tensordot(
            row_outer(with_constant(points, -1)), fit.item_covariances, ((1, 2), (1, 2))
        )
        precisions = _precisions(weights / (1 + weights * item_variance), fit.items[:, :-1], 1.0)
        votes = abs(sides).sum(axis=1)
        points[votes < MIN_ITEMS] = np.nan
        return fit.positions(matrix.index, points, np.linalg.inv(precisions), votes)


def ideal_points(
    votes: Votes | pd.DataFrame,
    dimensions: int = 1,
    *,
    left: str | None = None,
    right: str | None = None,
    positive: axes.Positive = None,
) -> IdealPoints:
    """Return the actors' ideal points, from a matrix of +1 (yes), -1 (no) and NaN or 0 (neither).

    `left` and `right` name a party or actor for the ends of axis 1. `positive` names one for the
    high end of each axis. The estimate is the posterior's mode, so the same votes always give the
    same result.
    """
    votes = as_votes(votes)
    if dimensions not in (1, 2):
        raise InputError(f"Ideal points have 1 or 2 dimensions, not {dimensions}.")
    matrix, named = votes.matrix, axes.named_ends(votes, dimensions, left, right, positive)
    contested = (matrix.max() > 0) & (matrix.min() < 0)
    if not contested.any():
        raise InputError("No item has both a yes and a no. Check that yes is 1 and no is -1.")
    sides = _sides(matrix.loc[:, contested])
    voted = np.flatnonzero(sides.any(axis=1))
    actors, names, sides = matrix.index[voted], matrix.columns[contested], sides[voted]
    axes.require_connected(actors, abs(sides))
    points, items, converged = _find_mode(sides, dimensions)
    if not converged:
        log.warning("The ideal points did not converge fully: an axis is only weakly defined.")

    origin, transform = _standardise(points, items[:, :-1])
    placed = pd.DataFrame((points - origin) @ transform, actors).reindex(matrix.index)
    signs, orientation, mirror = axes.orient(placed.to_numpy(), votes, named)
    weights = _vote_weights(sides, points, items)
    item_precisions = _precisions(weights.T, with_constant(points, -1), _ITEM_VARIANCE)
    fit = _Fit(names, items, np.linalg.inv(item_precisions), origin, transform * signs)
    is_correct = sides * (with_constant(points, -1) @ items.T) > 0
    by_actor, by_item = abs(sides).sum(axis=1), abs(sides).sum(axis=0)
    positions = fit.positions(actors, points, _joint_covariances(weights, points, items), by_actor)
    positions = positions.assign(correct=is_correct.sum(axis=1) / by_actor).reindex(matrix.index)
    positions["items"] = positions["items"].fillna(0).astype(int)
    item_table = _item_table(fit).assign(correct=is_correct.sum(axis=0) / by_item)
    return IdealPoints(
        "Ideal points",
        axes.with_columns(positions, party=votes.party, expert_score=votes.expert_score),
        "position, in standard deviations",
        mirror,
        orientation,
        items=axes.with_columns(item_table, text=votes.text),
        correct=float(is_correct.sum() / by_item.sum()),
        majority_correct=float((by_item + abs(sides.sum(axis=0))).sum() / 2 / by_item.sum()),
        _fit=fit,
    )


def _sides(matrix: pd.DataFrame) -> Floats:
    return np.ascontiguousarray(np.sign(np.nan_to_num(matrix.to_numpy())))


def _standardise(points: Floats, slopes: Floats) -> tuple[Floats, Floats]:
    """Return the origin and matrix that give uncorrelated unit axes, the strongest first."""
    origin = points.mean(axis=0)
    unit, strengths, _ = _product_svd(points - origin, slopes)
    if strengths[-1] < 1e-2:
        raise axes.too_few_dimensions(len(origin))
    return origin, np.linalg.lstsq(points - origin, unit * np.sqrt(len(points) - 1))[0]


def _item_table(fit: _Fit) -> pd.DataFrame:
    slopes, difficulty = fit.items[:, :-1], fit.items[:, -1]
    names = [f"discrimination{suffix(axis)}" for axis in range(len(fit.origin))]
    table = pd.DataFrame(np.linalg.solve(fit.transform, slopes.T).T, fit.names, names)
    return table.assign(difficulty=difficulty - slopes @ fit.origin)


def _find_mode(sides: Floats, dimensions: int) -> tuple[Floats, Floats, bool]:
    """Return the points and items at the posterior's mode, and whether the search converged.

    The posterior has several peaks if several parties vote as blocs. So a rough search starts from
    each combination of the first principal components, and the highest peak is then refined.
    """
    centred = (sides - sides.sum(axis=0) / abs(sides).sum(axis=0)) * abs(sides)
    squares, components = principal_axes(centred, _START_COMPONENTS)
    if len(squares) < dimensions:
        raise axes.too_few_dimensions(dimensions)
    scores = centred @ components * np.sqrt(len(sides) / squares)
    strong = np.flatnonzero(squares > _WEAKEST_START * squares[dimensions - 1])
    by_item, blank = np.ascontiguousarray(sides.T), np.zeros((sides.shape[1], dimensions + 1))
    climbs = [
        _climb(sides, by_item, scores[:, chosen], blank, _ROUGH_TOLERANCE)[:2]
        for chosen in combinations(strong, dimensions)
    ]
    # Rounded, so that mirror-image peaks are not told apart by the last digit.
    points, items = max(climbs, key=lambda peak: round(_log_posterior(sides, *peak), 3))
    return _climb(sides, by_item, points, items, _TOLERANCE)


def _log_posterior(sides: Floats, points: Floats, items: Floats) -> float:
    """Return the log density, up to a constant. A cell with no vote adds log(1/2) to that."""
    design, total = with_constant(points, -1), 0.0
    for rows in _row_blocks(len(sides), len(items), _CACHE_CELLS):
        total += log_ndtr(sides[rows] * (design[rows] @ items.T)).sum()
    return float(total - (np.vdot(points, points) + np.vdot(items, items) / _ITEM_VARIANCE) / 2)


def _climb(
    sides: Floats, by_item: Floats, points: Floats, items: Floats, tolerance: float
) -> tuple[Floats, Floats, bool]:
    """Return a peak and whether it was reached. Newton steps alternate between items and actors."""
    factor, last = 1.0, np.inf
    for _ in range(_MAX_ROUNDS):
        item_step = _newton_step(by_item, items, with_constant(points, -1), 0.0, _ITEM_VARIANCE)
        items = items + factor * item_step
        step = _newton_step(sides, points, items[:, :-1], -items[:, -1], 1.0)
        points, items = _rebalance(points + factor * step, items)
        size = max(abs(step).max(), abs(item_step).max() / 10)
        if size < tolerance:
            break
        # Small steps that hardly shrink mean slow progress along a ridge, so lengthen them.
        slow = factor > 1 or size > 0.75 * last
        factor, last = _OVER_RELAXATION if slow and size < 0.03 else 1.0, size
    return points, items, bool(size < tolerance)


def _find_points(sides: Floats, items: Floats) -> Floats:
    """Return the points of highest posterior density, given the items."""
    points = np.zeros((len(sides), items.shape[1] - 1))
    for done in range(_MAX_ROUNDS):
        step = _newton_step(sides, points, items[:, :-1], -items[:, -1], 1.0)
        # Shorten the steps over time: full ones can oscillate around a steep item's midpoint.
        points += step / (1 + done // 10)
        if abs(step).max(initial=0) < _TOLERANCE:
            break
    return points


def _vote_weights(sides: Floats, points: Floats, items: Floats) -> Floats:
    """Return the `weights`, which say how much information each vote carries."""
    design, weights = with_constant(points, -1), np.empty(sides.shape)
    for rows in _row_blocks(len(sides), sides.shape[1], _CACHE_CELLS):
        weights[rows] = _derivatives(sides[rows], design[rows] @ items.T)[1]
    return weights


def _newton_step(
    sides: Floats, rows: Floats, design: Floats, offset: Floats | float, variance: float
) -> Floats:
    """Return one Newton step of each row's probit regression on the design."""
    width = rows.shape[1]
    gradient, hessian = -rows / variance, np.empty((len(rows), width**2))
    squares = row_outer(design).reshape(len(design), -1)
    for part in _row_blocks(len(sides), sides.shape[1], _CACHE_CELLS):
        slope, weights = _derivatives(sides[part], rows[part] @ design.T + offset)
        gradient[part] += slope @ design
        hessian[part] = weights @ squares
    curvatures = hessian.reshape(-1, width, width) + np.eye(width) / variance
    step = np.linalg.solve(curvatures, gradient[..., None])[..., 0]
    # Where the votes are all but certain the surface is flat, and a full step would overshoot.
    return np.asarray(step / np.maximum(1, abs(step).max(axis=1, keepdims=True) / variance**0.5))


def _derivatives(sides: Floats, utility: Floats) -> tuple[Floats, Floats]:
    """Return the first derivative of log Phi(side * utility) in the utility, and minus the second.

    Both are 0 where there is no vote.
    """
    z = sides * utility
    # phi(z) / Phi(z), by logarithms because both underflow to 0 far below the mean.
    ratio = np.exp(-z * z / 2 - log_ndtr(z)) / math.sqrt(2 * math.pi)
    return sides * ratio, abs(sides) * ratio * (ratio + z)


def _rebalance(points: Floats, items: Floats) -> tuple[Floats, Floats]:
    """Shift, scale and rotate the solution to fit the priors best. No vote's probability changes.

    Alternating Newton steps would need thousands of rounds to do the same.
    """
    slopes, difficulty = items[:, :-1], items[:, -1]
    gram = len(points) * np.eye(points.shape[1]) + slopes.T @ slopes / _ITEM_VARIANCE
    shift = np.linalg.solve(gram, points.sum(axis=0) + slopes.T @ difficulty / _ITEM_VARIANCE)
    left, strengths, right = _product_svd(points - shift, slopes)
    root, ratio = np.sqrt(strengths), _ITEM_VARIANCE**0.25
    return left * root / ratio, np.column_stack([right * root * ratio, difficulty - slopes @ shift])


def _joint_covariances(weights: Floats, points: Floats, items: Floats) -> Floats:
    """Return each actor's posterior covariance, allowing for uncertain items and other actors.

    That is a block of the inverse of the joint Gauss-Newton Hessian. The parameters of the longer
    side are eliminated first, so that only a matrix of the shorter side is inverted.
    """
    slopes, design = items[:, :-1], with_constant(points, -1)
    actor_precisions = _precisions(weights, slopes, 1.0)
    item_precisions = _precisions(weights.T, design, _ITEM_VARIANCE)
    if points.size <= items.size:
        joint = _eliminate(weights, actor_precisions, slopes, item_precisions, design)
        return np.asarray(np.einsum("iaib->iab", joint.reshape(points.shape * 2)))
    joint = _eliminate(weights.T, item_precisions, design, actor_precisions, slopes)
    result = np.linalg.inv(actor_precisions)
    for rows in _row_blocks(len(points), items.size * points.shape[1], _MEMORY_CELLS):
        sensitivity = result[rows] @ _cross_hessian(weights[rows], slopes, design[rows])
        result[rows] += np.tensordot(sensitivity, joint, axes=1) @ sensitivity.mT
    return result


def _precisions(weights: Floats, design: Floats, variance: float) -> Floats:
    """Return the precision matrix of each row's parameters, taking the columns' as known."""
    return weighted_sums(weights, row_outer(design)) + np.eye(design.shape[1]) / variance


def _eliminate(
    weights: Floats,
    row_precisions: Floats,
    row_design: Floats,
    column_precisions: Floats,
    column_design: Floats,
) -> Floats:
    """Return the joint covariance of the rows' parameters: the inverse Schur complement."""
    count, width, _ = row_precisions.shape
    schur = np.zeros((count * width,) * 2)
    np.einsum("iaib->iab", schur.reshape((count, width) * 2))[:] = row_precisions
    whiten = np.linalg.inv(np.linalg.cholesky(column_precisions))
    for part in _row_blocks(len(whiten), len(schur) * column_design.shape[1], _MEMORY_CELLS):
        cross = _cross_hessian(weights.T[part], column_design, row_design[part])
        whitened = (whiten[part] @ cross).reshape(-1, len(schur))
        schur -= whitened.T @ whitened
    return np.linalg.inv(schur)


def _cross_hessian(weights: Floats, row_design: Floats, column_design: Floats) -> Floats:
    """Return the Hessian between each row's parameters and those of all the columns."""
    by_column = weights[:, None, :] * row_design.T
    cross = by_column[..., None] * column_design[:, None, None, :]
    return cross.reshape(*by_column.shape[:2], -1)


def _product_svd(points: Floats, slopes: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the singular value decomposition of `points @ slopes.T`, without forming it."""
    (left, a), (right, b) = np.linalg.qr(points), np.linalg.qr(slopes)
    u, strengths, vt = np.linalg.svd(a @ b.T)
    return left @ u, strengths, right @ vt.T


def _row_blocks(rows: int, width: int, cells: int) -> Iterator[slice]:
    """Return slices of rows that each hold about `cells` values."""
    step = max(1, cells // width)
    return (slice(start, start + step) for start in range(0, rows, step))
