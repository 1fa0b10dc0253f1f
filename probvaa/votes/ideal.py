"""Ideal points: the spatial model of voting of Clinton, Jackman and Rivers (2004)."""

import logging
import math
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from probvaa._util.errors import InputError
from probvaa.positions.result import Floats, Positions, principal_axes, suffix
from probvaa.votes import axes
from probvaa.votes.axes import too_few_dimensions
from probvaa.votes.matrix import (
    MIN_ITEMS,
    Votes,
    aligned,
    as_votes,
    blocks,
    outer,
    principal_factors,
    weighted_sums,
    with_constant,
)

log = logging.getLogger(__name__)

# log Phi and its two derivatives, from a table.
#
# Fitting ideal points is mostly these. Looking them up takes a third of the time of computing them.
# The first derivative, phi / Phi, is taken as straight between the nodes, which is right to 1e-6.


# Below the first node phi / Phi is straight, and above the last it is 0.
_FIRST, _LAST, _NODES_A_UNIT = -37, 9, 256

_nodes = np.arange(_FIRST * _NODES_A_UNIT, _LAST * _NODES_A_UNIT + 1) / _NODES_A_UNIT
_log_cdf = np.log([math.erfc(-z / math.sqrt(2)) / 2 for z in _nodes.tolist()])
_ratio = np.exp(-(_nodes**2) / 2 - _log_cdf) / math.sqrt(2 * math.pi)
_BEND = -np.diff(_ratio) * _NODES_A_UNIT
_SLOPE = _ratio[:-1] + _BEND * _nodes[:-1]
_LEVEL = _log_cdf[:-1] - _nodes[:-1] * (_SLOPE - _BEND * _nodes[:-1] / 2)


def log_cdf(z: Floats) -> Floats:
    at = _segments(z)
    level, slope, bend = (table.take(at, mode="clip") for table in (_LEVEL, _SLOPE, _BEND))
    return np.asarray(level + z * (slope - bend * z / 2))


def derivatives(z: Floats) -> tuple[Floats, Floats]:
    """Return the first derivative of log Phi, and minus the second."""
    at = _segments(z)
    first, bend = _SLOPE.take(at, mode="clip"), _BEND.take(at, mode="clip")
    first -= bend * z
    return first, bend


def _segments(z: Floats) -> NDArray[np.intp]:
    scaled = z - _FIRST
    scaled *= _NODES_A_UNIT
    return scaled.astype(np.intp)


# The posterior of Clinton, Jackman and Rivers (2004): its mode, and its slopes.
#
# P(yes) = Phi(discrimination . x - difficulty), with x ~ N(0, I) and item parameters ~ N(0, 25 I).
# `sides` is actors by items: +1, -1, or 0 for no vote. `items` has the difficulty last.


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
        total += log_cdf(sides[rows] * (design[rows] @ items.T)).sum()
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
    slope, weights = derivatives(sides * utility)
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


# How uncertain ideal points are, from the posterior's curvature at its mode.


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


class _Fit(NamedTuple):
    """The items on the priors' own scale, and the way from there to the reported one."""

    names: pd.Index
    items: Floats
    item_covariances: Floats
    origin: Floats
    transform: Floats

    def positions(
        self, actors: pd.Index, points: Floats, covariances: Floats, votes: Floats
    ) -> pd.DataFrame:
        spread = self.transform.T @ covariances @ self.transform
        return axes.positions_table(actors, (points - self.origin) @ self.transform, spread, votes)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IdealPoints(Positions):
    """Positions with mean 0 and standard deviation 1 on each axis.

    `positions` also has the `items` that an actor voted yes or no on, and the share of those
    classified `correct`ly. Without such a vote an actor has NaN.
    """

    items: pd.DataFrame
    """By item: P(yes) = Phi(`discrimination` . x - `difficulty`), and the share `correct`. An item
    that nobody opposed, or nobody backed, says nothing about anybody and has no row."""
    correct: float
    """The share of the yes and no votes on those items that the model puts on the right side."""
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
        points = find_points(sides, fit.items)
        weights = curvature(sides, points, fit.items)
        # A vote says less where the item's own cutting point is uncertain.
        doubt = np.tensordot(
            outer(with_constant(points, -1)), fit.item_covariances, ((1, 2), (1, 2))
        )
        of_actors = precisions(weights / (1 + weights * doubt), fit.items[:, :-1], 1.0)
        votes = abs(sides).sum(axis=1)
        points[votes < MIN_ITEMS] = np.nan
        return fit.positions(matrix.index, points, np.linalg.inv(of_actors), votes)


def ideal_points(
    votes: Votes | pd.DataFrame,
    dimensions: int = 1,
    *,
    left: str | None = None,
    right: str | None = None,
    positive: axes.Positive = None,
) -> IdealPoints:
    """Return the actors' ideal points, from a matrix of +1 (yes), -1 (no) and NaN or 0 (neither).

    `left` and `right` name a party or actor for the ends of axis 1, and `positive` one for each.
    The estimate is the posterior's mode, so the same votes always give the same result.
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
    axes.require_one_body(actors, abs(sides))
    points, items, settled = find_mode(sides, dimensions)
    if not settled:
        log.warning("The ideal points had not quite settled: the votes define an axis only weakly.")

    origin, transform = _standardise(points, items[:, :-1])
    placed = pd.DataFrame((points - origin) @ transform, actors).reindex(matrix.index)
    signs, orientation, mirror = axes.orient(placed.to_numpy(), votes, named)
    weights = curvature(sides, points, items)
    of_items = precisions(weights.T, with_constant(points, -1), ITEM_VARIANCE)
    fit = _Fit(names, items, np.linalg.inv(of_items), origin, transform * signs)
    hits = sides * (with_constant(points, -1) @ items.T) > 0
    by_actor, by_item = abs(sides).sum(axis=1), abs(sides).sum(axis=0)
    positions = fit.positions(actors, points, covariances(weights, points, items), by_actor)
    positions = positions.assign(correct=hits.sum(axis=1) / by_actor).reindex(matrix.index)
    positions["items"] = positions["items"].fillna(0).astype(int)
    item_table = _item_table(fit).assign(correct=hits.sum(axis=0) / by_item)
    return IdealPoints(
        "Ideal points",
        axes.described(positions, party=votes.party, expert_score=votes.expert_score),
        "position, in standard deviations",
        mirror,
        orientation,
        items=axes.described(item_table, text=votes.text),
        correct=float(hits.sum() / by_item.sum()),
        majority_correct=float((by_item + abs(sides.sum(axis=0))).sum() / 2 / by_item.sum()),
        _fit=fit,
    )


def _sides(matrix: pd.DataFrame) -> Floats:
    return np.ascontiguousarray(np.sign(np.nan_to_num(matrix.to_numpy())))


def _standardise(points: Floats, slopes: Floats) -> tuple[Floats, Floats]:
    """Return the origin and matrix that give uncorrelated unit axes, the strongest first."""
    origin = points.mean(axis=0)
    unit, strengths, _ = principal_factors(points - origin, slopes)
    if strengths[-1] < 1e-2:
        raise axes.too_few_dimensions(len(origin))
    return origin, np.linalg.lstsq(points - origin, unit * np.sqrt(len(points) - 1))[0]


def _item_table(fit: _Fit) -> pd.DataFrame:
    slopes, difficulty = fit.items[:, :-1], fit.items[:, -1]
    names = [f"discrimination{suffix(axis)}" for axis in range(len(fit.origin))]
    table = pd.DataFrame(np.linalg.solve(fit.transform, slopes.T).T, fit.names, names)
    return table.assign(difficulty=difficulty - slopes @ fit.origin)
