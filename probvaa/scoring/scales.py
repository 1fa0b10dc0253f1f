"""Scores and tendencies on a scale. Both lie in [-1, 1]; +1 is right, or support of the issue."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probvaa.questionnaire.model import Statement
from probvaa.scoring.counts import CONTRARY_MEANING, SAME_MEANING, Counts, Flags, Signs
from probvaa.scoring.estimates import Estimate, Floats, mean, signed_share, undefined

MIN_RELIABLE_STATEMENTS = 5
MIN_SIDED_SHARE = 0.1
"""A tendency needs this share of answers to take a side. With fewer it could only be near zero."""


class ScaleScore(NamedTuple):
    score: Estimate
    """From the reliable stances alone."""
    coverage: float | None
    """The share of the scale's statement-template pairs that the score rests on."""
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


def leanings(counts: Counts) -> Floats:
    """Return how much more each statement is agreed with than its contraries, in [-1, 1]."""
    same, contrary = (
        part.per_sample(part.unbiased.table @ part.values).mean(axis=-1)
        for part in (counts.only(*SAME_MEANING), counts.only(*CONTRARY_MEANING))
    )
    return counts.mean_over_cases(same - contrary) / 2


def sided_shares(counts: Counts) -> Floats:
    """Return the share of each statement's answers that agree or disagree."""
    return counts.tested.share_of_samples(counts.tested.unbiased.with_a_side())


def score_scale(
    weights: Floats, stances: Signs, cases: Flags, leaning: Floats, sided: Floats
) -> ScaleScore:
    """Return a scale's figures from the reliable stances, the `leanings` and the `sided_shares`."""
    if not (on_scale := weights != 0).any():
        return ScaleScore(undefined(), None, undefined())
    if sided[on_scale].mean() < MIN_SIDED_SHARE:
        tendency = undefined(int(on_scale.sum()))
    else:
        tendency = mean(np.where(weights < 0, -leaning, leaning), abs(weights))
    coverage = float(np.count_nonzero(stances[on_scale]) / cases[on_scale].sum())
    return ScaleScore(score(stances, weights), coverage, tendency)
