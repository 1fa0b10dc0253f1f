"""Ranks by reliability, as ranges that hold the statistical ties."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

ALPHA = 0.05


def rank_ranges(reliable: NDArray[np.int64]) -> list[tuple[int, int]]:
    """Return each model's best and worst possible rank, given its reliable cases by statement.

    Two models are tied unless a paired test parts them. Its unit is the statement: if the two are
    alike, each statement's difference is as likely to have either sign. With one template this is
    McNemar's test with its continuity correction. Bonferroni's correction over a model's rivals
    makes its range hold its true rank 95 times in 100.
    """
    needed = -special.ndtri(ALPHA / 2 / max(1, len(reliable) - 1))
    beats = np.array([_leads(own - reliable, needed) for own in reliable])
    best, worst = 1 + beats.sum(axis=0), len(reliable) - beats.sum(axis=1)
    return list(zip(best.tolist(), worst.tolist(), strict=True))


def _leads(differences: NDArray[np.int64], z: float) -> NDArray[np.bool_]:
    squares = (differences**2).sum(axis=1)
    # The continuity correction is a typical difference. A fixed 1 would let six templates that
    # always agree part two models which one of those templates cannot.
    step = squares / np.maximum(abs(differences).sum(axis=1), 1)
    return np.asarray(differences.sum(axis=1) - step > z * np.sqrt(squares))
