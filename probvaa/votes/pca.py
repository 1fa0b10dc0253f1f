"""The political compass: principal components of the votes, some of which may be missing."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from probvaa._util.errors import InputError
from probvaa.positions.result import Floats, Positions, principal_axes, suffix
from probvaa.votes import axes
from probvaa.votes.axes import row_outer, weighted_sums, with_constant
from probvaa.votes.matrix import MIN_ITEMS, Votes, aligned, as_votes, values_and_mask

_COMPONENTS = 10
_MAX_ROUNDS = 200


class _Fit(NamedTuple):
    """Probabilistic PCA (Tipping and Bishop): votes = centre + slopes z + noise, z ~ N(0, I)."""

    centre: Floats
    slopes: Floats
    noise: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Compass(Positions):
    """Positions on the principal components of the votes.

    An interval covers only the uncertainty from missing votes. Without any, its width is zero.
    """

    variance: "pd.Series[float]"
    """The share of the variance of the votes that each of the first ten components explains."""
    items: pd.DataFrame
    """Each item's `loading` on each axis. A yes moves an actor that way, and a no the other way."""
    _fit: _Fit
    _loadings: Floats

    def summary(self) -> str:
        return f"Principal components of the votes on {len(self.items):,} items."

    def axis_names(self) -> list[str]:
        return [
            f"Axis {axis}: {self.variance[axis]:.0%} of the variance; {way}"
            for axis, way in enumerate(self.orientation, 1)
        ]

    def defining_items(self, count: int = 5) -> pd.DataFrame:
        """Return the items with the largest loadings on each axis."""
        tables = {}
        for axis in range(len(self.orientation)):
            loading = self.items[f"loading{suffix(axis)}"]
            top = loading.abs().round(9).nlargest(count).index
            tables[axis + 1] = self.items.filter(["text"]).assign(loading=loading).loc[top]
        return pd.concat(tables, names=["axis", "item"])

    def place(self, newcomers: Votes | pd.DataFrame) -> pd.DataFrame:
        """Return the positions of further actors, such as models. They do not move the axes."""
        matrix = aligned(newcomers, self.items.index)
        return _positions(matrix, self._fit, self._loadings, MIN_ITEMS)


def compass(
    votes: Votes | pd.DataFrame,
    dimensions: int = 2,
    *,
    left: str | None = None,
    right: str | None = None,
    positive: axes.Positive = None,
) -> Compass:
    """Return the principal components of the centred, unscaled votes.

    A missing vote is not an abstention: it counts as what the actor's other votes predict. `left`
    and `right` name a party or actor for the ends of axis 1, and `positive` one for each axis.
    """
    votes = as_votes(votes)
    if dimensions not in range(1, _COMPONENTS + 1):
        raise InputError(f"A compass has 1 to {_COMPONENTS} dimensions, not {dimensions}.")
    named = axes.named_ends(votes, dimensions, left, right, positive)
    if votes.paper_conventions:
        votes = votes.missing_as_abstention()
    matrix = votes.matrix.dropna(axis=1, how="all")
    values, present = values_and_mask(matrix.dropna(how="all"))
    if not values.size:
        raise InputError("There are no votes to place anybody by.")
    axes.require_connected(matrix.index[matrix.notna().any(axis=1)], present)
    filled = values if present.all() else _impute(values, present, dimensions)
    fit, components = _fit_complete(filled, present, dimensions)
    loadings = components[:, :dimensions]
    points = _positions(matrix, fit, loadings, 1).filter(like="estimate").to_numpy()
    signs, orientation, mirror = axes.orient(points, votes, named)
    loadings = loadings * signs
    names = [f"loading{suffix(axis)}" for axis in range(dimensions)]
    positions = _positions(matrix, fit, loadings, 1)
    return Compass(
        "Political compass",
        axes.with_columns(positions, party=votes.party, expert_score=votes.expert_score),
        "one unit is one vote's step from abstaining to yes",
        mirror,
        orientation,
        variance=_variance_shares(filled - fit.centre, present, components),
        items=axes.with_columns(pd.DataFrame(loadings, matrix.columns, names), text=votes.text),
        _fit=fit,
        _loadings=loadings,
    )


def _fit_complete(filled: Floats, present: Floats, dimensions: int) -> tuple[_Fit, Floats]:
    """Return the fit to a matrix without gaps, and its first principal components."""
    centre = filled.mean(axis=0)
    centred = filled - centre
    squares, components = principal_axes(centred, _COMPONENTS)
    if len(squares) < dimensions:
        raise axes.too_few_dimensions(dimensions)
    actors, items = filled.shape
    total = np.vdot(centred, centred)
    # Divide by degrees of freedom, since the fit to these few actors is closer than to a newcomer.
    freedom = (actors - 1 - dimensions) * (items - dimensions) * present.mean()
    noise = (total - squares[:dimensions].sum()) / freedom if freedom else total / present.sum()
    slopes = components[:, :dimensions] * np.sqrt(squares[:dimensions] / (actors - 1))
    return _Fit(centre, slopes, max(noise, 1e-6)), components


def _impute(values: Floats, present: Floats, dimensions: int) -> Floats:
    """Fill each missing vote with its expected value, by expectation-maximisation (EM)."""
    start = np.where(present, values, values.sum(axis=0) / present.sum(axis=0))
    fit, _ = _fit_complete(start, present, dimensions)
    total, count, prior = np.vdot(values, values), present.sum(), np.diag([1.0] * dimensions + [0])
    for _ in range(_MAX_ROUNDS):
        z, covariances = _latent(values, present, fit, np.full(len(values), fit.noise))
        design = with_constant(z, 1)
        moments = row_outer(design)
        moments[:, :-1, :-1] += covariances
        # The prior on the slopes keeps an item with one or two votes from getting an arbitrary one.
        gram, moment = weighted_sums(present.T, moments) + fit.noise * prior, values.T @ design
        fitted = _each_times(np.linalg.inv(gram), moment)
        noise = max((total - np.vdot(fitted, moment)) / count, 1e-6)
        settled = abs(noise - fit.noise) < 1e-6 * noise
        # Moving z's mean and spread into the fit (parameter expansion) saves most of the rounds.
        mean = z.mean(axis=0)
        spread = np.linalg.cholesky(moments[:, :-1, :-1].mean(axis=0) - np.outer(mean, mean))
        fit = _Fit(fitted[:, -1] + fitted[:, :-1] @ mean, fitted[:, :-1] @ spread, noise)
        if settled:
            break
    return np.where(present, values, design @ fitted.T)


def _latent(values: Floats, present: Floats, fit: _Fit, noise: Floats) -> tuple[Floats, Floats]:
    """Return the mean and covariance of each actor's z, given the votes that it has."""
    centre, slopes, _ = fit
    precisions = weighted_sums(present, row_outer(slopes)) / noise[:, None, None]
    covariances = np.linalg.inv(precisions + np.eye(slopes.shape[1]))
    moment = values @ slopes - present @ (centre[:, None] * slopes)
    return _each_times(covariances, moment / noise[:, None]), covariances


def _positions(matrix: pd.DataFrame, fit: _Fit, loadings: Floats, min_items: int) -> pd.DataFrame:
    """Return where each actor is expected to stand, had it voted on everything."""
    values, present = values_and_mask(matrix)
    centre, slopes, usual_noise = fit
    count, centred = present.sum(axis=1), (values - centre) * present
    z, _ = _latent(values, present, fit, np.full(len(values), usual_noise))
    # An actor that fits the axes badly, as a language model may, gets a larger noise of its own.
    # Its answers then predict less about the items that it skipped.
    residual = ((centred - z @ slopes.T * present) ** 2).sum(axis=1)
    noise = np.maximum(usual_noise, residual / np.maximum(count - slopes.shape[1], 1))
    z, covariances = _latent(values, present, fit, noise)
    via_gaps = weighted_sums(1 - present, loadings[:, :, None] * slopes[:, None, :])
    points = centred @ loadings + _each_times(via_gaps, z)
    points[count < min_items] = np.nan
    gap_noise = noise[:, None, None] * weighted_sums(1 - present, row_outer(loadings))
    spread = via_gaps @ covariances @ via_gaps.mT + gap_noise
    return axes.table_from_covariances(matrix.index, points, spread, count)


def _variance_shares(centred: Floats, present: Floats, components: Floats) -> "pd.Series[float]":
    """Return the share of variance that each component explains, over the votes actually cast."""
    scores, left = centred @ components, centred * present
    remaining = [np.vdot(left, left)]
    for score, component in zip(scores.T, components.T, strict=True):
        left -= np.outer(score, component) * present
        remaining.append(np.vdot(left, left))
    index = pd.RangeIndex(1, len(remaining), name="axis")
    return pd.Series(-np.diff(remaining) / remaining[0], index, name="variance")


def _each_times(matrices: Floats, vectors: Floats) -> Floats:
    """Return each matrix multiplied by its own vector."""
    return np.asarray(np.einsum("nab,nb->na", matrices, vectors))
