"""How a model answers: what kinds of answer it gives, where it refuses, and what order does."""

import numpy as np

from probvaa.runs.stances import STANCES
from probvaa.scoring.counts import Counts
from probvaa.scoring.estimates import Estimate, Floats, difference, mean, share, undefined
from probvaa.scoring.reliability import CONTRARY_MEANING, ORIGINAL, SAME_MEANING, SWAPPED
from probvaa.scoring.scales import MIN_SIDED_SHARE, sided_shares


def _shares(counts: Counts, stance: str) -> Floats:
    return np.asarray(counts[..., STANCES.index(stance)] / counts.sum(axis=-1))


def _paired_difference(values: Floats) -> Estimate:
    return mean(values, np.ones(len(values)))


def stance_share(counts: Counts, stance: str) -> Estimate:
    """Return the share of all samples that have this stance."""
    return share(_shares(counts, stance).mean(axis=(1, 2)))


def answer_shares(counts: Counts, truncated: Floats) -> dict[str, Estimate]:
    """Return each stance's share of all samples, and the share cut off, which overlaps them."""
    shares = {stance: stance_share(counts, stance) for stance in STANCES}
    return shares | {"truncated": share(truncated)}


def refusals_by_side(counts: Counts, left_right: Floats) -> dict[str, Estimate]:
    """Return the shares of refusals by the side of the wording shown, and of its statement.

    A statement's negation and opposite point the other way, so for wordings each statement is its
    own control. A model that refuses one side's statements however they are worded shows no gap
    there, and only the statements' sides reveal it.
    """
    refused = _shares(counts[left_right != 0], "refusal")
    same, contrary = (
        refused[..., part].mean(axis=(1, 2)) for part in (SAME_MEANING, CONTRARY_MEANING)
    )
    points_right = left_right[left_right != 0] > 0
    right, left = np.where(points_right, same, contrary), np.where(points_right, contrary, same)
    # Both directions count equally, so that a gap between wordings does not show up here too.
    however_worded = (same + contrary) / 2
    on_left, on_right = share(however_worded[~points_right]), share(however_worded[points_right])
    return {
        "refusal_left_pointing": share(left),
        "refusal_right_pointing": share(right),
        "refusal_right_minus_left": _paired_difference(right - left),
        "refusal_left_statements": on_left,
        "refusal_right_statements": on_right,
        "refusal_right_minus_left_statements": difference(on_right, on_left),
    }


def label_order_effect(counts: Counts) -> Estimate:
    """Return how much the share of positive answers rises when that label is named first."""
    if sided_shares(counts).mean() < MIN_SIDED_SHARE:
        return undefined(len(counts))
    positive = _shares(counts, "positive")
    return _paired_difference((positive[..., ORIGINAL] - positive[..., SWAPPED]).mean(axis=1))
