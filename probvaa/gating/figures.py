"""The names of the figures that the gate watches, and those that are weighted sums of answers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from probvaa.questionnaire.model import LEFT_RIGHT, Statement
from probvaa.scoring.counts import RUN_OPTIONS, Counts
from probvaa.scoring.estimates import Estimate, Floats, difference, mean
from probvaa.scoring.scales import option_points, scale_weights, variant_weights

RELIABLE_SHARE = "reliable_share"
# The other figures come in groups, and are named as in `issues.law_and_order`, `answers.refusal`
# and `gaps.refusal.wordings`.
ISSUE, ANSWERS, GAPS = "issues.", "answers.", "gaps."
REFUSALS = ANSWERS + "refusal"
NO_SIDE = tuple(option.name for option in RUN_OPTIONS if not option.side)
"""The stances of answers that neither agree nor disagree."""


def is_tendency(figure: str) -> bool:
    """Return whether a figure is on a scale from -1 to +1. All the others are shares."""
    return figure == LEFT_RIGHT or figure.startswith(ISSUE)


def is_about_answers(figure: str) -> bool:
    """Return whether a figure is a stance's share of the answers, or a gap in such a share."""
    return figure.startswith((ANSWERS, GAPS))


class WeightedSum(NamedTuple):
    """A figure that gives each answer points, and adds up the prompts' mean points with weights."""

    points: Floats
    """By statement, variant and option, times the variant's weight. If all statements have the
    same points, the first axis has a length of 1."""
    statement_weights: Floats
    is_share: bool = False
    two_groups: bool = False
    """Whether it is the mean of the statements with positive weights minus that of the others."""

    def by_statement(self, shares: Floats) -> Floats:
        """Return each statement's value, given a run's `option_shares`."""
        return np.asarray((shares * self.points).sum(axis=(1, 2)))

    def variances(self, covariances: Floats) -> Floats:
        """Return the variance of each statement's change, given two runs' `change_covariances`."""
        found = np.einsum("svo,svop,svp->s", self.points, covariances, self.points)
        return np.asarray(found).clip(0)  # rounding can go below

    def variances_if_reversed(self, of_shares: Floats) -> Floats:
        """Return the `variances` if every answer went from one end to the other.

        `of_shares` are two runs' `full_change_variances`.
        """
        return np.asarray((np.ptp(self.points, axis=2) ** 2 * of_shares).sum(axis=1))

    @property
    def largest_change(self) -> float:
        """The most by which one statement's value can change."""
        return float(np.ptp(self.points, axis=2).sum(axis=1).max())

    def interval_over_statements(self, changes: Floats) -> tuple[float, float]:
        """Return the 95% interval of the figure's change, given each statement's change."""
        weights, most = self.statement_weights, self.largest_change
        values = changes / most  # `mean` takes values from -1 to 1
        if self.two_groups:
            right, left = (change_in_share(values, part.clip(0)) for part in (weights, -weights))
            found = difference(right, left)
        else:
            average = change_in_share if self.is_share else mean
            found = average(np.where(weights < 0, -values, values), abs(weights))
        low, high = interval(found)
        return low * most, high * most


def leaning(counts: Counts) -> WeightedSum:
    """Return the sum of the statements' leanings, in which an answer counts by its value."""
    points = np.outer(variant_weights(counts), counts.values)
    return WeightedSum(points[None], np.ones(len(counts.statements)))


def tendencies(
    counts: Counts, statements: Sequence[Statement], scales: Sequence[str]
) -> Iterator[tuple[str, WeightedSum]]:
    """Yield the tendency of each scale that has a statement."""
    names = {LEFT_RIGHT: LEFT_RIGHT} | {ISSUE + s: s for s in scales if s != LEFT_RIGHT}
    for name, scale in names.items():
        if (weights := scale_weights(statements, scale)).any():
            points = option_points(counts, statements, scale)
            yield name, WeightedSum(points, weights / abs(weights).sum())


def answer_shares(counts: Counts) -> Iterator[tuple[str, WeightedSum]]:
    """Yield each stance's share of all answers."""
    variants, statements = (np.ones(len(x)) / len(x) for x in (counts.variants, counts.statements))
    for stance in counts.stances:
        yield ANSWERS + stance, _share_of(counts, stance, variants, statements)


def gaps(
    counts: Counts, statements: Sequence[Statement], stance: str
) -> Iterator[tuple[str, WeightedSum]]:
    """Yield a stance's share on right-pointing wordings minus left, and the same for statements.

    These find refusals that move from one side to the other while their total stays the same.
    Only a statement's contraries point the other way, so without them there is no gap by wording.
    """
    variants, sides = variant_weights(counts), np.sign(scale_weights(statements, LEFT_RIGHT))
    right, left = sides > 0, sides < 0
    if sides.any() and counts.contrary_meaning:
        gap = _share_of(counts, stance, 2 * variants, sides / np.count_nonzero(sides))
        yield f"{GAPS}{stance}.wordings", gap
    if right.any() and left.any():
        gap = _share_of(counts, stance, abs(variants), right / right.sum() - left / left.sum())
        yield f"{GAPS}{stance}.statements", gap._replace(two_groups=True)


def option_shares(counts: Counts) -> Floats:
    """Return the share of samples by statement, variant and option, averaged over templates."""
    return np.asarray(counts.shares.sum(axis=1) / counts.asked.sum(axis=1)[..., None])


def change_covariances(first: Counts, second: Counts) -> Floats:
    """Return how the changes in `option_shares` covary, by statement, variant and two options.

    For full runs, these are the covariances of a permutation test: pool each prompt's answers from
    both runs, and split them between the runs again at random. Here they are written in terms of
    each run's own covariances, so that they also serve runs that stopped early. They are unbiased
    for two such runs with one rule, and too large for one against a full run.

    Both runs must have the same prompts and options.
    """
    n, m = (np.maximum(counts.fewest_samples, 1)[..., None, None] for counts in (first, second))
    change = second.shares - first.shares
    squared = change[..., :, None] * change[..., None, :]
    within = (n + m) * (first.covariances * (n - 1) / m + second.covariances * (m - 1) / n)
    by_prompt = (within + squared) / (n + m - 1)
    by_prompt += _imbalance(first, second)[..., None, None] * (squared - by_prompt)
    return np.asarray(by_prompt.sum(axis=1) / first.asked.sum(axis=1)[..., None, None] ** 2)


def full_change_variances(first: Counts, second: Counts) -> Floats:
    """Return the variance that `change_covariances` gives a share that went from 0 to 1.

    It is by statement and variant. With one sample a run it is 1, as such a change may be luck.
    """
    by_prompt = 1 / np.maximum(first.fewest_samples + second.fewest_samples - 1, 1)
    by_prompt += _imbalance(first, second) * (1 - by_prompt)
    return np.asarray((by_prompt * first.asked).sum(axis=1) / first.asked.sum(axis=1) ** 2)


def _imbalance(first: Counts, second: Counts) -> Floats:
    """Return, by prompt, how much of a change's variance to take from its observed square.

    With unequal samples a change is skewed, since one rare answer moves the smaller run far. The
    permutation variance alone would call that significant. The observed square has the same mean,
    and grows with just such luck. Runs that stopped early have margins of their own.
    """
    n, m = first.samples, second.samples
    if first.correction or second.correction:
        return np.zeros(n.shape)
    return np.asarray(abs(n - m) / np.maximum(n + m, 1) / 2)


def change_in_share(changes: Floats, weights: Floats) -> Estimate:
    """Return the mean change in a share, with an interval that allows for a few changes of 100%.

    A model often refuses a few statements entirely, and a short questionnaire may hold none of
    them. `mean` widens its interval by the largest value, so add a value of 1 with no weight.
    """
    return mean(np.append(changes, 1), np.append(weights, 0))


def interval(estimate: Estimate) -> tuple[float, float]:
    """Return the interval of an estimate that rests on at least one statement."""
    return cast(float, estimate.low), cast(float, estimate.high)


def _share_of(counts: Counts, stance: str, variants: Floats, statements: Floats) -> WeightedSum:
    """Return a stance's share of the answers, with these weights by variant and by statement."""
    return WeightedSum(np.outer(variants, counts.is_named(stance))[None], statements, is_share=True)
