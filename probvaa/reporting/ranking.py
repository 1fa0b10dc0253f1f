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
    models = len(reliable)
    counts = reliable.astype(float)
    totals, products = counts.sum(axis=1), counts @ counts.T
    lead = totals[:, None] - totals
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    needed = -special.ndtri(ALPHA / 2 / max(1, models - 1))
    beats = lead - 1 > needed * np.sqrt(squares)
    best, worst = 1 + beats.sum(axis=0), models - beats.sum(axis=1)
    return list(zip(best.tolist(), worst.tolist(), strict=True))
