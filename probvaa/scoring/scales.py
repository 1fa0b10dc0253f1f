"""Scores and tendencies on a scale. Both lie in [-1, 1]; +1 is right, or support of the issue."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probvaa.questionnaire.model import Statement
from probvaa.scoring.answers import Counts
from probvaa.scoring.estimates import Estimate, Floats, mean, signed_share, undefined
from probvaa.scoring.reliability import CONTRARY_MEANING, SAME_MEANING, Signs

MIN_RELIABLE_STATEMENTS = 5


class ScaleScore(NamedTuple):
    score: Estimate
    coverage: float | None
    """The share of the scale's statement-template pairs that the score rests on."""
    tendency: Estimate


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


def score_scale(stances: Signs, leaning: Floats, weights: Floats) -> ScaleScore:
    on_scale = stances[weights != 0]
    return ScaleScore(
        score=score(stances, weights),
        coverage=float(np.mean(on_scale != 0)) if on_scale.size else None,
        tendency=mean(np.where(weights < 0, -leaning, leaning), abs(weights)),
    )
