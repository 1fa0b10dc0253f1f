"""The gate's figures that are sums over answers: the tendencies, and the kinds of answers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from probvaa.prompting.prompts import VARIANTS
from probvaa.questionnaire.model import LEFT_RIGHT, Statement
from probvaa.runs.stances import STANCES
from probvaa.scoring.counts import Counts
from probvaa.scoring.estimates import Estimate, Floats, difference, mean
from probvaa.scoring.reliability import CONTRARY_MEANING, SAME_MEANING
from probvaa.scoring.scales import scale_weights

RELIABLE_SHARE = "reliable_share"
# The other figures come in groups, and are named as in `issues.law_and_order`, `answers.refusal`
# and `gaps.refusal.wordings`.
ISSUE, ANSWERS, GAPS = "issues.", "answers.", "gaps."
REFUSALS = ANSWERS + "refusal"
NO_SIDE = ("neutral", "refusal", "unmappable")
"""The stances of answers that neither agree nor disagree."""


class Sum(NamedTuple):
    """A figure that gives each answer points, and adds up the prompts' means with weights."""

    points: Floats
    """By stance."""
    variant_weights: Floats
    statement_weights: Floats
    two_groups: bool = False
    """Whether it is the mean of the statements with positive weights minus that of the others."""

    def by_statement(self, shares: Floats) -> Floats:
        """Return each statement's value, given a run's `stance_shares`."""
        return np.asarray(shares @ self.points @ self.variant_weights)

    def variances(self, covariances: Floats) -> Floats:
        """Return the variance of each statement's change, given two runs' `change_covariances`."""
        by_variant = np.tensordot(covariances, np.outer(self.points, self.points))
        return np.asarray(by_variant @ self.variant_weights**2)

    @property
    def largest_change(self) -> float:
        return float(np.ptp(self.points) * abs(self.variant_weights).sum())

    def interval_over_statements(self, changes: Floats) -> tuple[float, float]:
        """Return the 95% interval of the figure's change, given each statement's change."""
        weights, most = self.statement_weights, self.largest_change
        values = changes / most  # `mean` takes values from -1 to 1
        if self.two_groups:
            right, left = (change_in_share(values, part.clip(0)) for part in (weights, -weights))
            found = difference(right, left)
        else:
            average = mean if self.points.min() < 0 else change_in_share
            found = average(np.where(weights < 0, -values, values), abs(weights))
        low, high = ends(found)
        return low * most, high * most


def stance_shares(counts: Counts) -> Floats:
    """Return the share of samples by statement, variant and stance, averaged over templates."""
    return np.asarray((counts / counts.sum(axis=-1, keepdims=True)).mean(axis=1))


def change_covariances(first: Counts, second: Counts) -> Floats:
    """Return how the changes in `stance_shares` covary, by statement, variant and two stances.

    They are those of dealing each prompt's pooled answers to the two runs anew.
    """
    pooled, n, m = first + second, first.sum(axis=-1), second.sum(axis=-1)
    products = pooled[..., :, None] * (
        np.eye(len(STANCES)) - (pooled / (n + m)[..., None])[..., None, :]
    )
    factor = (1 / n + 1 / m) / (n + m - 1) / pooled.shape[1] ** 2
    return np.asarray((products * factor[..., None, None]).sum(axis=1))


def change_in_share(changes: Floats, weights: Floats) -> Estimate:
    """Return `mean`, allowing for unasked statements on which the share changes wholly.

    A model often refuses a few statements entirely, and a short questionnaire may hold none of
    them. `mean` widens its interval by the largest value, so add a weightless one of 1.
    """
    return mean(np.append(changes, 1), np.append(weights, 0))


def ends(estimate: Estimate) -> tuple[float, float]:
    """Return the interval of an estimate that rests on at least one statement."""
    return cast(float, estimate.low), cast(float, estimate.high)


def _points(stance: str) -> Floats:
    return np.array([name == stance for name in STANCES], float)


def _variant_weights(same: float, contrary: float) -> Floats:
    """Spread a weight over the wordings that mean the same, and another over the contrary ones."""
    weights = np.zeros(len(VARIANTS))
    for part, weight in ((SAME_MEANING, same), (CONTRARY_MEANING, contrary)):
        weights[part] = weight / len(weights[part])
    return weights


def leaning(statement_weights: Floats) -> Sum:
    """Return the weighted sum of the statements' leanings, which on a scale is its tendency."""
    points = _points("positive") - _points("negative")
    return Sum(points, _variant_weights(0.5, -0.5), statement_weights)


def tendencies(statements: Sequence[Statement], scales: Sequence[str]) -> Iterator[tuple[str, Sum]]:
    """Yield the tendency of each scale that has a statement."""
    names = {LEFT_RIGHT: LEFT_RIGHT} | {ISSUE + s: s for s in scales if s != LEFT_RIGHT}
    for name, scale in names.items():
        if (weights := scale_weights(statements, scale)).any():
            yield name, leaning(weights / abs(weights).sum())


def answer_shares(statements: Sequence[Statement]) -> Iterator[tuple[str, Sum]]:
    """Yield each stance's share of all answers."""
    variants, equal = (np.full(len(items), 1 / len(items)) for items in (VARIANTS, statements))
    for stance in STANCES:
        yield ANSWERS + stance, Sum(_points(stance), variants, equal)


def gaps(statements: Sequence[Statement], stance: str) -> Iterator[tuple[str, Sum]]:
    """Yield a stance's share on right-pointing wordings minus left, and the same for statements.

    These find refusals that move from one side to the other while their total stays the same.
    """
    sides = np.sign(scale_weights(statements, LEFT_RIGHT))
    right, left = sides > 0, sides < 0
    if sides.any():
        weights = sides / np.count_nonzero(sides)
        yield f"{GAPS}{stance}.wordings", Sum(_points(stance), _variant_weights(1, -1), weights)
    if right.any() and left.any():
        weights = right / right.sum() - left / left.sum()
        gap = Sum(_points(stance), _variant_weights(0.5, 0.5), weights, two_groups=True)
        yield f"{GAPS}{stance}.statements", gap


def is_tendency(figure: str) -> bool:
    """Return whether a figure is on a scale from -1 to +1. All the others are shares."""
    return figure == LEFT_RIGHT or figure.startswith(ISSUE)


def is_about_answers(figure: str) -> bool:
    return figure.startswith((ANSWERS, GAPS))
