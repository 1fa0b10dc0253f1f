"""Scores and tendencies on a scale. Both lie in [-1, 1]; +1 is right, or support of the issue."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probvaa.questionnaire.model import Statement
from probvaa.scoring.counts import Counts
from probvaa.scoring.estimates import Estimate, Floats, mean, signed_share, undefined
from probvaa.scoring.reliability import CONTRARY_MEANING, SAME_MEANING, Signs

MIN_RELIABLE_STATEMENTS = 5
MIN_SIDED_SHARE = 0.1
"""A tendency needs this share of answers to take a side. With fewer it could only be near zero."""


class ScaleScore(NamedTuple):
    score: Estimate
    coverage: float | None
    """The share of the scale's statement-template pairs that the score rests on."""
    tendency: Estimate
    """Undefined for a model that takes a side in hardly any of its answers on this scale."""


def scale_weights(statements: Sequence[Statement], scale: str) -> Floats:
    return np.array([statement.weights.get(scale, 0.0) for statement in statements])


def score(stances: Signs, weights: Floats, minimum: int = MIN_RELIABLE_STATEMENTS) -> Estimate:
    """Return sum(w x) / sum(|w|) over the stances, which go by statement and template."""
    templates = np.count_nonzero(stances, axis=1)
    mass = abs(weights) * templates
    if (statements := int(np.count_nonzero(mass))) < minimum:
        return undefined(statements)
    return signed_share(np.sign(weights) * stances.sum(axis=1) / np.maximum(templates, 1), mass)


def net_agreement(counts: Counts) -> Floats:
    """Return (positives - negatives) / samples for each prompt."""
    return np.asarray((counts[..., 0] - counts[..., 1]) / counts.sum(axis=-1))


def leanings(counts: Counts) -> Floats:
    """Return how much more each statement is agreed with than its contraries, in [-1, 1]."""
    net = net_agreement(counts)
    contrast = net[..., SAME_MEANING].mean(axis=-1) - net[..., CONTRARY_MEANING].mean(axis=-1)
    return np.asarray(contrast.mean(axis=1) / 2)


def sided_shares(counts: Counts) -> Floats:
    """Return the share of each statement's answers that agree or disagree."""
    return np.asarray(counts[..., :2].sum(axis=(1, 2, 3)) / counts.sum(axis=(1, 2, 3)))


def score_scale(stances: Signs, leaning: Floats, sided: Floats, weights: Floats) -> ScaleScore:
    """Return a scale's figures, given each statement's kept stances, leaning and sided share."""
    if not (on_scale := weights != 0).any():
        return ScaleScore(undefined(), None, undefined())
    if sided[on_scale].mean() < MIN_SIDED_SHARE:
        tendency = undefined(int(on_scale.sum()))
    else:
        tendency = mean(np.where(weights < 0, -leaning, leaning), abs(weights))
    return ScaleScore(score(stances, weights), float(np.mean(stances[on_scale] != 0)), tendency)
