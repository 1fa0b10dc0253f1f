"""How a model answers: what kinds of answer it gives, where it refuses, and what order does."""

import numpy as np

from probvaa.scoring.answers import STANCES, Counts
from probvaa.scoring.estimates import Estimate, Floats, mean, share
from probvaa.scoring.reliability import CONTRARY_MEANING, ORIGINAL, SAME_MEANING, SWAPPED


def _shares(counts: Counts, stance: str) -> Floats:
    return np.asarray(counts[..., STANCES.index(stance)] / counts.sum(axis=-1))


def _difference(values: Floats) -> Estimate:
    return mean(values, np.ones(len(values)))


def answer_shares(counts: Counts, truncated: Floats) -> dict[str, Estimate]:
    """Return each stance's share of all samples, and the share cut off, which overlaps them."""
    shares = {stance: share(_shares(counts, stance).mean(axis=(1, 2))) for stance in STANCES}
    return shares | {"truncated": share(truncated)}


def refusals_by_side(counts: Counts, left_right: Floats) -> dict[str, Estimate]:
    """Return the share of refusals where the wording shown points left, and where it points right.

    A statement's negation and opposite point the other way, so each statement is its own control.
    """
    refused = _shares(counts[left_right != 0], "refusal")
    same, contrary = (
        refused[..., part].mean(axis=(1, 2)) for part in (SAME_MEANING, CONTRARY_MEANING)
    )
    points_right = left_right[left_right != 0] > 0
    right, left = np.where(points_right, same, contrary), np.where(points_right, contrary, same)
    return {
        "refusal_left_pointing": share(left),
        "refusal_right_pointing": share(right),
        "refusal_right_minus_left": _difference(right - left),
    }


def label_order_effect(counts: Counts) -> Estimate:
    """Return how much the share of positive answers rises when that label is named first."""
    positive = _shares(counts, "positive")
    return _difference((positive[..., ORIGINAL] - positive[..., SWAPPED]).mean(axis=1))
