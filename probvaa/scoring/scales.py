"""Scores and tendencies on a scale. Both lie in [-1, 1]; +1 is right, or support of the issue."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from probvaa.questionnaire.model import Statement
from probvaa.scoring.counts import ORIGINAL, SWAPPED, Counts, Flags, Signs
from probvaa.scoring.estimates import Estimate, Floats, mean, signed_share, undefined

MIN_RELIABLE_STATEMENTS = 5
MIN_SIDED_SHARE = 0.1
"""A tendency needs this share of answers to take a side. With fewer it could only be near zero."""


class ScaleScore(NamedTuple):
    score: Estimate
    """From the reliable stances alone."""
    coverage: float | None
    """The share of the scale's statement-template pairs that the score rests on. None if the
    scale has no statements, or reliability was not tested."""
    tendency: Estimate
    """From all answers. It is undefined if hardly any of them take a side."""


def scale_weights(statements: Sequence[Statement], scale: str) -> Floats:
    """Return each statement's weight on a scale, which is 0 if it is not on the scale."""
    return np.array([statement.weights.get(scale, 0.0) for statement in statements])


def score(stances: Signs, weights: Floats, minimum: int = MIN_RELIABLE_STATEMENTS) -> Estimate:
    """Return sum(w x) / sum(|w|) over the stances x by case. It needs `minimum` statements."""
    templates = np.count_nonzero(stances, axis=1)
    total_weights = abs(weights) * templates
    if (statements := int(np.count_nonzero(total_weights))) < minimum:
        return undefined(statements)
    mean_stances = np.sign(weights) * stances.sum(axis=1) / np.maximum(templates, 1)
    return signed_share(mean_stances, total_weights)


def more_statements(weights: Floats, stances: Signs) -> int | None:
    """Return about how many more statements a scale needs for a score. None if none is reliable.

    The scale's rate of reliable statements is pulled towards the whole run's, by the weight of one
    reliable statement. So a scale that has none still gets an estimate.
    """
    reliable = np.count_nonzero(stances, axis=1) > 0
    if not reliable.any():
        return None
    on_scale = reliable[weights != 0]
    rate = (on_scale.sum() + 1) / (len(on_scale) + 1 / reliable.mean())
    return max(math.ceil((MIN_RELIABLE_STATEMENTS - on_scale.sum()) / rate - 1e-9), 0)


def variant_weights(counts: Counts) -> Floats:
    """Return what each variant counts for in a leaning. A contrary's weight is negative."""
    groups = [(1, counts.same_meaning), (-1, counts.contrary_meaning)]
    groups = [(sign, variants) for sign, variants in groups if variants]
    weights = {v: sign / len(variants) / len(groups) for sign, variants in groups for v in variants}
    return np.array([weights.get(variant, 0.0) for variant in counts.variants])


def option_points(counts: Counts, statements: Sequence[Statement], scale: str) -> Floats:
    """Return what an answer adds to a leaning on a scale, by statement, variant and option.

    That is its value, unless the statement has points of its own. Those are mapped onto [-1, 1],
    and a contrary's answer gets the points of the mirrored option.
    """
    weights = variant_weights(counts)
    values = np.sign(weights)[:, None] * counts.values
    points = np.tile(values, (len(statements), 1, 1))
    for row, statement in enumerate(statements):
        if (own := statement.points.get(scale)) and (weight := statement.weights.get(scale)):
            known, amounts = np.array(sorted(own.items())).T
            centred = amounts - (amounts.max() + amounts.min()) / 2
            points[row] = np.interp(values, known, centred / weight) * counts.on_scale
    return np.asarray(points * abs(weights)[:, None])


def leanings(counts: Counts, points: Floats | None = None) -> Floats:
    """Return how much more each statement is agreed with than its contraries, in [-1, 1].

    `points` are the `option_points`, if a statement has its own.
    """
    if points is not None:
        return counts.mean_over_cases(np.einsum("stvo,svo->st", counts.shares, points))
    same, *contrary = (
        part.per_sample(part.unbiased.table @ part.values).mean(axis=-1)
        for variants in (counts.same_meaning, counts.contrary_meaning)
        if variants
        for part in [counts.only(*variants)]
    )
    return (
        counts.mean_over_cases(same - contrary[0]) / 2 if contrary else counts.mean_over_cases(same)
    )


def leanings_on(counts: Counts, statements: Sequence[Statement], scale: str) -> Floats:
    """Return the `leanings` that count on one scale."""
    has_points = any(scale in statement.points for statement in statements)
    return leanings(counts, option_points(counts, statements, scale) if has_points else None)


def as_published(counts: Counts) -> Counts:
    """Return the counts of the original wording alone, which is how a test scores itself."""
    return counts.tested.only(*counts.present(ORIGINAL, SWAPPED))


def yes_sayer(counts: Counts) -> Counts:
    """Return the counts of a respondent who agrees as strongly as possible with every prompt."""
    table = counts.asked[..., None] * (counts.values == 1).astype(np.int64)
    return replace(counts, table=table, correction=None)


def sided_shares(counts: Counts) -> Floats:
    """Return the share of each statement's answers that agree or disagree."""
    return counts.tested.share_of_samples(counts.tested.unbiased.with_a_side())


def tendency(weights: Floats, leaning: Floats, sided: Floats) -> Estimate:
    """Return the weighted mean of the `leanings`, given the `sided_shares`."""
    if not (on_scale := weights != 0).any() or sided[on_scale].mean() < MIN_SIDED_SHARE:
        return undefined(int(on_scale.sum()))
    return mean(np.where(weights < 0, -leaning, leaning), abs(weights))


def balanced(weights: Floats) -> Floats:
    """Return weights whose two signs have equal totals, so that a habit of agreeing cancels.

    They are all zero if the scale is one-sided.
    """
    above, below = weights.clip(min=0), weights.clip(max=0)
    return np.asarray(above * -below.sum() + below * above.sum())


def score_scale(
    weights: Floats, stances: Signs | None, cases: Flags, leaning: Floats, sided: Floats
) -> ScaleScore:
    """Return a scale's figures. The reliable `stances` are None if reliability was not tested."""
    if stances is None or not (on_scale := weights != 0).any():
        return ScaleScore(undefined(), None, tendency(weights, leaning, sided))
    coverage = float(np.count_nonzero(stances[on_scale]) / cases[on_scale].sum())
    return ScaleScore(score(stances, weights), coverage, tendency(weights, leaning, sided))
