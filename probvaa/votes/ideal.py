"""Ideal points: the spatial model of voting of Clinton, Jackman and Rivers (2004)."""

import logging
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from probvaa.errors import InputError
from probvaa.positions.components import Floats
from probvaa.positions.result import Positions, suffix
from probvaa.votes import axes, laplace, probit
from probvaa.votes.algebra import outer, principal_factors, with_constant
from probvaa.votes.matrix import MIN_ITEMS, Votes, aligned, as_votes

log = logging.getLogger(__name__)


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
        points = probit.find_points(sides, fit.items)
        weights = probit.curvature(sides, points, fit.items)
        # A vote says less where the item's own cutting point is uncertain.
        doubt = np.tensordot(
            outer(with_constant(points, -1)), fit.item_covariances, ((1, 2), (1, 2))
        )
        precisions = laplace.precisions(weights / (1 + weights * doubt), fit.items[:, :-1], 1.0)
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
    points, items, settled = probit.find_mode(sides, dimensions)
    if not settled:
        log.warning("The ideal points had not quite settled: the votes define an axis only weakly.")

    origin, transform = _standardise(points, items[:, :-1])
    placed = pd.DataFrame((points - origin) @ transform, actors).reindex(matrix.index)
    signs, orientation, mirror = axes.orient(placed.to_numpy(), votes, named)
    weights = probit.curvature(sides, points, items)
    of_items = laplace.precisions(weights.T, with_constant(points, -1), probit.ITEM_VARIANCE)
    fit = _Fit(names, items, np.linalg.inv(of_items), origin, transform * signs)
    hits = sides * (with_constant(points, -1) @ items.T) > 0
    by_actor, by_item = abs(sides).sum(axis=1), abs(sides).sum(axis=0)
    positions = fit.positions(actors, points, laplace.covariances(weights, points, items), by_actor)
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
