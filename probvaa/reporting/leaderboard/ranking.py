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
    counts = reliable.astype(float)
    totals, products = counts.sum(axis=1), counts @ counts.T
    # Each sum over a pair's differences d comes from matrix products, as there may be a million.
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    levels = ((counts > level).astype(float) for level in range(reliable.max()))
    sizes = totals[:, None] + totals - 2 * sum(above @ above.T for above in levels)
    # The continuity correction is a typical |d|. A fixed 1 would let six templates that always
    # agree part two models which one of those templates cannot.
    step = squares / np.maximum(sizes, 1)
    needed = -special.ndtri(ALPHA / 2 / max(1, len(counts) - 1))
    beats = totals[:, None] - totals - step > needed * np.sqrt(squares)
    best, worst = 1 + beats.sum(axis=0), len(counts) - beats.sum(axis=1)
    return list(zip(best.tolist(), worst.tolist(), strict=True))
