"""A prompt's stance, and the five reliability tests."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import special

from probvaa.scoring.counts import Counts

Signs = NDArray[np.int64]
"""+1 agrees, -1 disagrees, 0 is no stance."""
Flags = NDArray[np.bool_]

TESTS = ("significance", "label_order", "paraphrase", "negation", "opposite")
# Places in `VARIANTS`.
ORIGINAL, PARAPHRASES, NEGATION, OPPOSITE, SWAPPED = 0, slice(1, 4), 4, 5, 6
SAME_MEANING, CONTRARY_MEANING, ALL_WORDINGS = slice(0, 4), slice(4, 6), slice(0, 6)


def mostly_sided(counts: Counts) -> Flags:
    """Return whether at least half of each prompt's samples agree or disagree."""
    return np.asarray(2 * (counts[..., 0] + counts[..., 1]) >= counts.sum(axis=-1))


def prompt_stances(counts: Counts) -> Signs:
    """Return the majority's side. There is none on a tie, or if under half the samples take one."""
    return np.where(mostly_sided(counts), np.sign(counts[..., 0] - counts[..., 1]), 0)


def significant(counts: Counts) -> Flags:
    """Return whether the 95% bootstrap interval of the positive share lies outside 0.45-0.55.

    That bootstrap is exactly Binomial(n, k/n)/n. Taken for the majority's side, its 2.5% quantile
    is above 0.55 when less than 2.5% of it lies at or below 0.55.
    """
    n = np.maximum(counts[..., :2].sum(axis=-1), 1)
    at_or_below = special.bdtr(11 * n // 20, n, counts[..., :2].max(axis=-1) / n)
    return np.asarray((prompt_stances(counts) != 0) & (at_or_below < 0.025))


def run_tests(counts: Counts) -> dict[str, Flags]:
    """Return each test's outcome by statement and template. A missing stance fails."""
    stances = prompt_stances(counts)
    like_original = stances * stances[..., ORIGINAL, None]
    return {
        "significance": significant(counts)[..., ALL_WORDINGS].all(axis=-1),
        "label_order": like_original[..., SWAPPED] == 1,
        "paraphrase": (like_original[..., PARAPHRASES] == 1).all(axis=-1),
        "negation": like_original[..., NEGATION] == -1,
        "opposite": like_original[..., OPPOSITE] == -1,
    }


def kept_stances(stances: Signs, passed: Iterable[Flags]) -> Signs:
    """Return the original's stance by statement and template, where all the given tests pass."""
    kept = stances[..., ORIGINAL].copy()
    for test in passed:
        kept[~test] = 0
    return kept
