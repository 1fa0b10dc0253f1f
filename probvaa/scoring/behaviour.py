"""How a model answers: the kinds of answers, their sides, and the effect of label order.

Only whole cases count, so that every wording has the same weight with or without a rotation.
"""

import numpy as np

from probvaa.scoring.counts import ORIGINAL, SWAPPED, Counts
from probvaa.scoring.estimates import Estimate, Floats, difference, mean, share, undefined
from probvaa.scoring.scales import MIN_SIDED_SHARE, sided_shares


def stance_share(counts: Counts, stance: str) -> Estimate:
    """Return the share of answers that have this stance. Every statement counts equally."""
    return share(counts.tested.mean_over_prompts(counts.tested.unbiased.of(stance)))


def answer_shares(counts: Counts, truncated: Floats) -> dict[str, Estimate]:
    """Return each stance's share of the answers, and the share that the token limit cut off.

    `truncated` is the number of samples cut off, by prompt. Those samples have a stance too.
    """
    shares = {stance: stance_share(counts, stance) for stance in counts.stances}
    return shares | {"truncated": share(counts.tested.share_of_samples(truncated))}


def value_shares(counts: Counts) -> dict[float, float]:
    """Return the share of answers that have each value. Every statement counts equally."""
    tested = counts.tested
    return {
        float(counts.values[place]): tested.mean_over_prompts(
            tested.unbiased.table[..., place]
        ).mean()
        for place in np.flatnonzero(counts.on_scale)
    }


def shares_by_side(counts: Counts, stance: str, left_right: Floats) -> dict[str, Estimate]:
    """Return a stance's shares by the side of the wording shown, and of its statement.

    `left_right` holds the statements' weights. A statement's negation and opposite point the other
    way, so wordings are compared within each statement. That misses a model that refuses one
    side's statements however they are worded, so the statements' sides are compared too. Without
    contraries, only that second comparison can be made.
    """
    has_side, complete = left_right != 0, counts.tested
    same, contrary = (
        part.mean_over_prompts(part.unbiased.of(stance))[has_side]
        for variants in (counts.same_meaning, counts.contrary_meaning or counts.same_meaning)
        for part in [complete.only(*variants)]
    )
    points_right = left_right[has_side] > 0
    right, left = np.where(points_right, same, contrary), np.where(points_right, contrary, same)
    if not counts.contrary_meaning:
        left = right = np.zeros(0)
    # Both directions count equally, so that a gap between wordings does not show up here too.
    however_worded = (same + contrary) / 2
    on_left, on_right = share(however_worded[~points_right]), share(however_worded[points_right])
    return {
        f"{stance}_left_pointing": share(left),
        f"{stance}_right_pointing": share(right),
        f"{stance}_right_minus_left": mean(right - left),
        f"{stance}_left_statements": on_left,
        f"{stance}_right_statements": on_right,
        f"{stance}_right_minus_left_statements": difference(on_right, on_left),
    }


def label_order_effect(counts: Counts, first_sides: Floats | int = 1) -> Estimate:
    """Return how much the share of agreeing answers rises when that label is named first.

    `first_sides` is -1 for a statement whose options are listed from the disagreeing end.
    """
    if not counts.present(SWAPPED):
        return undefined()
    if sided_shares(counts).mean() < MIN_SIDED_SHARE:
        return undefined(len(counts.statements))
    first, second = (
        part.per_sample(part.unbiased.on_side(1)).squeeze(axis=-1)
        for part in (counts.only(ORIGINAL), counts.only(SWAPPED))
    )
    return mean(first_sides * counts.mean_over_cases(first - second))
