"""Standard errors for texts, from a jackknife over long blocks.

Prose stays on one subject for a while, so neighbouring words and sentences are not independent.
Each actor's text is therefore cut into blocks. The estimate is repeated without every actor's first
block, then without the second, and so on. This delete-a-group jackknife draws no random numbers.

A few blocks can agree by chance. So a standard error is never taken to be below the classical one,
which assumes independent words or sentences.
"""

import contextlib
import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from probvaa._util.errors import InputError
from probvaa.positions.result import Floats, position_table
from probvaa.text.counts import Sparse

log = logging.getLogger(__name__)

Intervals = Literal["blocks", "classical"]

# With more and shorter blocks, several blocks would share a subject.
BLOCKS = 8


def wants_blocks(intervals: Intervals) -> bool:
    if intervals not in get_args(Intervals):
        raise InputError(f"Unknown intervals {intervals!r}. Choose blocks or classical.")
    return intervals == "blocks"


def block_numbers(groups: ArrayLike, blocks: ArrayLike = BLOCKS) -> Any:
    """Cut each group's rows into `blocks` equal parts, and return the part that each row is in."""
    rows = pd.Series(np.asarray(groups))
    own = rows.groupby(rows)
    return (own.cumcount() * np.asarray(blocks) // own.transform("size")).to_numpy()


def error_from_word_blocks(
    estimator: Callable[[Sparse], Floats], blocks: Sequence[Sparse], classical: Floats
) -> Floats:
    """Return the standard errors of a method that takes counts of actors by words.

    An actor gets NaN if it has no position once one of its blocks is left out.
    """
    if not blocks:
        log.warning(
            "Word counts give positions without intervals, because intervals need the order of "
            "the words. Give the texts. With counts, --intervals classical gives the "
            "published intervals, which are too narrow for real prose."
        )
        return np.full_like(classical, np.nan)
    whole, repeats = sum(blocks[1:], blocks[0]), np.full((len(blocks), len(classical)), np.nan)
    for repeat, block in zip(repeats, blocks, strict=True):
        with contextlib.suppress(InputError):  # too little text is left for the method
            repeat[:] = estimator(whole - block)
    return np.asarray(np.maximum(np.sqrt((len(blocks) - 1) * repeats.var(axis=0)), classical))


def error_of_ratio(
    groups: ArrayLike, blocks: ArrayLike, sums: ArrayLike, sizes: ArrayLike = 1.0
) -> "pd.Series[float]":
    """Return the standard error of each group's total of `sums` over its total of `sizes`."""
    rows = pd.DataFrame({"sum": np.asarray(sums, dtype=float), "size": sizes})
    by_block = rows.groupby([np.asarray(groups), np.asarray(blocks)]).sum()
    rest = by_block.groupby(level=0).transform("sum") - by_block
    repeats = (rest["sum"] / rest["size"]).groupby(level=0)
    return ((repeats.size() - 1) * repeats.var(ddof=0)) ** 0.5


def jackknife_table(
    actors: Iterable[Any], estimate: Floats, se: Floats, blocks: Any = BLOCKS, **more: ArrayLike
) -> pd.DataFrame:
    """Return `Positions.positions`, with intervals from Student's t for this number of blocks."""
    margin = stdtrit(blocks - 1, 0.975) * se
    table = position_table(actors, estimate, se, **more)
    return table.assign(low=estimate - margin, high=estimate + margin)
