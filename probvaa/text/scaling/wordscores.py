"""Wordscores (Laver, Benoit and Garry 2003): texts placed by the words of reference texts."""

import logging
from collections.abc import Mapping
from itertools import compress
from typing import Literal

import numpy as np
import pandas as pd

from probvaa._util.cells import find_name, listed, parse_number
from probvaa._util.errors import InputError
from probvaa.positions.result import Floats, Positions, position_table
from probvaa.text.corpus import Documents
from probvaa.text.counts import (
    MIN_SHARED_VOCABULARY,
    Sparse,
    WordCounts,
    count_blocks,
    shared_vocabulary,
)
from probvaa.text.intervals import (
    BLOCKS,
    Intervals,
    error_from_word_blocks,
    jackknife_table,
    wants_blocks,
)

log = logging.getLogger(__name__)

Rescaling = Literal["none", "lbg", "lbg-virgin", "mv"]

_AXES = {
    "none": "mean score of the words, not rescaled",
    "lbg": "score, rescaled after Laver, Benoit and Garry over all texts",
    "lbg-virgin": "score, rescaled after Laver, Benoit and Garry over the unscored texts",
    "mv": "score, rescaled after Martin and Vanberg",
}


def wordscores(
    documents: Documents | WordCounts,
    scores: Mapping[str, float],
    *,
    rescale: Rescaling = "none",
    intervals: Intervals = "blocks",
) -> Positions:
    """Return every actor's position on the scale that `scores` gives to the reference actors.

    The column `reference` has those scores. A word's `score` is never rescaled. The intervals come
    from leaving out blocks of text, the references' too, so counts get none.
    `intervals="classical"` gives the published ones, which take words as independent.
    """
    if rescale not in _AXES:
        raise InputError(f"There is no rescaling {rescale!r}. Choose from {', '.join(_AXES)}.")
    by_blocks = wants_blocks(intervals)
    counts, blocks = count_blocks(documents, BLOCKS if by_blocks else 1)
    rows, given = reference_rows(counts, scores)

    def place(matrix: Sparse) -> tuple[Floats, Floats]:
        raw, se = _mean_scores(matrix, score_words(matrix[rows], given))
        slope, shift = _rescaling(rescale, raw, rows, given)
        return slope * raw + shift, slope * se

    estimate, se = place(counts.matrix)
    references = counts.matrix[rows]
    shared = shared_vocabulary(counts.matrix, references.sum(axis=0))
    if unrelated := list(compress(counts.actors, shared < MIN_SHARED_VOCABULARY)):
        log.warning(
            "Too few of the words of %s occur in the references for a position to mean much. "
            "Use longer references, in the same language and on the same subjects.",
            listed(unrelated),
        )
    if by_blocks:
        se = error_from_word_blocks(lambda matrix: place(matrix)[0], blocks, se)
        table = jackknife_table(counts.actors, estimate, se, shared_vocabulary=shared)
    else:
        table = position_table(counts.actors, estimate, se, shared_vocabulary=shared)
    table["reference"] = pd.Series(given, table.index[rows])
    scored = score_words(references, given)
    words = pd.DataFrame(
        {"score": scored, "count": counts.matrix.sum(axis=0)}, pd.Index(counts.words, name="word")
    )
    return Positions("Wordscores", table, _AXES[rescale], words=words[np.isfinite(scored)])


def reference_rows(counts: WordCounts, scores: Mapping[str, float]) -> tuple[list[int], Floats]:
    """Return the rows of the actors that have a score, and those scores."""
    actors = list(map(str, counts.actors))
    given = {name: score for name, score in dict(scores).items() if not pd.isna(score)}
    rows = [actors.index(find_name(str(name), actors)) for name in given]
    values = np.array([parse_number(str(score)) for score in given.values()])
    if len(set(rows)) < len(rows):
        raise InputError("One actor has two reference scores. Give each actor one.")
    if len(set(values)) < 2 or not np.isfinite(values).all():
        raise InputError(
            "Wordscores needs two reference actors with different, finite scores. "
            "Give them as in --score Labour=-1 --score Conservative=1."
        )
    totals = counts.matrix.sum(axis=1)
    if empty := [actors[row] for row in rows if not totals[row]]:
        raise InputError(f"The reference {listed(empty)} has no words. Choose another.")
    return rows, values


def score_words(references: Sparse, scores: Floats) -> Floats:
    """Return sum_r P(r|w) score_r for each word, or NaN if no reference uses it."""
    per_word = 1 / np.maximum(references.sum(axis=1), 1e-300)
    with np.errstate(invalid="ignore"):
        return np.asarray((references.T @ (per_word * scores)) / (references.T @ per_word))


def _mean_scores(counts: Sparse, scored: Floats) -> tuple[Floats, Floats]:
    """Return the mean score of each row's scored words, and its classical standard error."""
    known = np.isfinite(scored)
    centre = scored[known].mean()  # scores such as years would lose precision when squared
    values, tokens = np.where(known, scored - centre, 0), counts @ known.astype(float)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = counts @ values / tokens
        variance = counts @ values**2 / tokens - mean**2
        return centre + mean, np.sqrt(np.maximum(variance, 0) / tokens)


def martin_vanberg(raw: Floats, scores: Floats) -> tuple[float, float]:
    """Return the slope and shift that put the lowest and highest references on their scores."""
    low, high = (raw[scores == end].mean() for end in (scores.min(), scores.max()))
    if not high - low > 1e-12 * np.ptp(scores):
        raise InputError(
            "The words do not tell the lowest reference from the highest. Choose references "
            "that differ more, or longer ones."
        )
    slope = np.ptp(scores) / (high - low)
    return float(slope), float(scores.min() - slope * low)


def _rescaling(how: Rescaling, raw: Floats, rows: list[int], scores: Floats) -> tuple[float, float]:
    if how == "none":
        return 1.0, 0.0
    if how == "mv":
        return martin_vanberg(raw[rows], scores)
    basis = raw if how == "lbg" else np.delete(raw, rows)
    basis = basis[np.isfinite(basis)]
    if len(set(basis)) < 2:
        texts = "texts" if how == "lbg" else "unscored texts"
        raise InputError(f"The rescaling {how} needs two {texts} that differ. Use --rescale mv.")
    slope = scores.std(ddof=1) / basis.std(ddof=1)
    return float(slope), float((1 - slope) * basis.mean())
