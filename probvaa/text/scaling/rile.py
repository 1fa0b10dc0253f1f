"""RILE, the Manifesto Project's right-left scale, and its correction for a classifier's errors."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from probvaa._util.cells import listed, parse_number
from probvaa._util.errors import InputError
from probvaa.positions.result import Floats, Positions, position_table
from probvaa.text.corpus import RILE_COLUMNS, Corpus, Documents, as_corpus, rile_side
from probvaa.text.intervals import (
    Intervals,
    block_numbers,
    error_of_ratio,
    jackknife_table,
    wants_blocks,
)

log = logging.getLogger(__name__)

AXIS = "-100 is left, +100 is right"

_FOLDS = 3
_PASSAGE = 20  # sentences held out together, because the classifier reads a sentence's neighbours
_MIN_ACTORS = 3
# A few short or similar manifestos say little about how far the correction overshoots. So a prior
# pulls the estimate towards no overshoot. It weighs as much as 5,000 sentences, 10 points from
# the mean.
_WEIGHT_OF_NO_OVERSHOOT = 5_000 * 10.0**2


def rile(
    documents: Documents, *, intervals: Intervals = "blocks", correct: bool = True
) -> Positions:
    """Return 100 * (right - left) / coded sentences for each actor.

    The interval comes from leaving out blocks of sentences. `intervals="classical"` takes the
    sentences as independent (Benoit, Laver and Mikhaylov 2009). Neither covers a coder's errors.

    Codes that `label_sentences` predicted are corrected for the classifier's known errors, and the
    interval includes the remaining error. Uncorrected predictions get no interval.
    """
    by_blocks, corpus = wants_blocks(intervals), as_corpus(documents)
    sentences = _coded_sentences(corpus, correct)
    by_actor, actors = sentences.groupby("actor"), corpus.actors
    size, estimate = by_actor.size().reindex(actors), by_actor["value"].mean().reindex(actors)
    if uncoded := list(size.index[size.isna()]):
        log.warning(
            "These actors have no coded sentences, so they get no position: %s", listed(uncoded)
        )
    se = _classical_error(sentences).reindex(actors).to_numpy()
    # The classifier errs alike on all of an actor's sentences, so that part does not average out.
    unknown = sentences["error"].isna().groupby(sentences["actor"]).any()
    of_classifier = by_actor["error"].mean().mask(unknown).reindex(actors).to_numpy()
    counts, points = size.fillna(0).to_numpy(dtype=int), estimate.to_numpy()
    if by_blocks:
        # A manifesto covers every subject on purpose. Blocks as long as chapters would count that
        # as noise. So n sentences get sqrt(n) blocks, each still longer than a run of one code.
        blocks = np.maximum(np.ceil(size**0.5), 2)
        block = block_numbers(sentences["actor"], sentences["actor"].map(pd.Series(blocks)))
        of_blocks = error_of_ratio(sentences["actor"], block, sentences["value"]).reindex(actors)
        se = np.hypot(np.fmax(of_blocks.to_numpy(), se), of_classifier)
        table = jackknife_table(actors, points, se, np.asarray(blocks), sentences=counts)
    else:
        table = position_table(actors, points, np.hypot(se, of_classifier), sentences=counts)
    table[["estimate", "low", "high"]] = table[["estimate", "low", "high"]].clip(-100, 100)
    if not sentences["predicted"].any():
        return Positions("RILE", table, AXIS)
    corrected = "not corrected" if unknown.any() else "corrected"
    return Positions(f"RILE of predicted codes, {corrected} for their errors", table, AXIS)


def _classical_error(sentences: pd.DataFrame) -> "pd.Series[float]":
    """Return each actor's standard error, if its sentences were independent.

    One left and one right sentence are added, so that a few that agree do not look certain.
    """
    values, actor = sentences["value"], sentences["actor"]
    size = values.groupby(actor).size() + 2
    mean = values.groupby(actor).sum() / size
    mean_square = ((values**2).groupby(actor).sum() + 2 * 100**2) / size
    return ((mean_square - mean**2) / size) ** 0.5


def _coded_sentences(corpus: Corpus, correct: bool) -> pd.DataFrame:
    """Return each sentence's `value` in RILE, and the `error` that a classifier adds to its actor.

    The error is 0 for a coder's code, and NaN for a prediction that is not corrected.
    """
    codes = corpus.codes()
    if not codes.any():
        raise InputError(
            "No sentence has a MARPOR code. Add a code column, or give a classifier that was "
            "trained on coded sentences (--classifier)."
        )
    value = 100.0 * codes.map({code: rile_side(code) for code in codes.unique()})
    predicted = corpus.has_predicted_code()
    adjusted, error = (
        corpus.table[name].map({cell: parse_number(cell) for cell in corpus.table[name].unique()})
        for name in RILE_COLUMNS
    )
    known = predicted & adjusted.notna() & error.notna() & correct
    if correct and (predicted & ~known).any():
        log.warning(
            "The classifier that predicted these codes has no record of its errors. So RILE is not "
            "corrected for them and has no interval; it can be off by 10 points or more. "
            "Train the classifier again with `probvaa text train --target code`."
        )
    columns = {
        "actor": corpus.table["actor"],
        "value": adjusted.where(known, value),
        "error": error.where(known).where(predicted, 0.0),
        "predicted": predicted,
    }
    return pd.DataFrame(columns)[codes != ""]


def fit_correction(
    actors: "pd.Series[str]", sides: Any, held_out_sides: Callable[[Any], Any]
) -> tuple[Floats, float]:
    """Return the `values` and the `error` of a classifier's `RileCorrection`.

    A classifier gives a doubtful sentence a common code, and most common codes are left. So a plain
    count lies too far left, and too near the middle. Adjusted classify-and-count corrects that:
    held-out sentences show how often one side is mistaken for another. Each predicted side gets
    the value at which the truly left sentences average -100, the right ones 100 and the others 0.

    `sides` are the training sentences' true sides: -1, 0 or 1. `held_out_sides` takes each
    sentence's fold, and predicts its side with a classifier trained on the other folds.
    """
    groups = pd.factorize(actors)[0]
    if groups.max() + 1 < _MIN_ACTORS:  # treat parts of their texts as separate actors
        groups = groups * _FOLDS + block_numbers(groups, _FOLDS)
    passage = min(_PASSAGE, max(1, len(sides) // (2 * _FOLDS)))
    predicted = held_out_sides(np.arange(len(sides)) // passage % _FOLDS)
    truth = 100.0 * sides
    values = _unbiased_values(sides, predicted)
    overshoot = _overshoot(groups, truth, values[predicted + 1])
    values = truth.mean() + (values - truth.mean()) / overshoot
    # The errors are larger on a party of which the classifier has seen nothing.
    errors = values[held_out_sides(groups % _FOLDS) + 1] - truth
    return values, _error_of_an_actor(groups, errors)


def _unbiased_values(sides: Any, predicted: Any) -> Floats:
    """Return the values nearest to -100, 0 and 100 that give every true side its correct mean."""
    from sklearn.metrics import confusion_matrix

    plain, present = np.array([-100.0, 0.0, 100.0]), np.unique(sides)
    confusion = confusion_matrix(sides, predicted, labels=[-1, 0, 1], normalize="true")[present + 1]
    return np.asarray(plain + np.linalg.lstsq(confusion, 100 * present - confusion @ plain)[0])


def _overshoot(groups: Any, truth: Floats, corrected: Floats) -> float:
    """Return by what factor corrected positions lie further apart than true ones.

    A right party's style also pulls its other sentences towards right codes. So whole manifestos
    need less correction than the errors on single sentences suggest.
    """
    sizes = np.bincount(groups)
    true, found = (
        np.bincount(groups, x - truth.mean()) / np.maximum(sizes, 1) for x in (truth, corrected)
    )
    prior = _WEIGHT_OF_NO_OVERSHOOT
    return max(1.0, float((sizes @ (true * found) + prior) / (sizes @ true**2 + prior)))


def _error_of_an_actor(groups: Any, errors: Floats) -> float:
    """Return the spread of the actors' mean errors, combined with the correction's own error.

    The sampling noise of single sentences is subtracted, as the jackknife on a new text covers it.
    """
    by_actor = pd.Series(errors).groupby(groups)
    sizes, noise = by_actor.size(), errors.var()
    between = np.average(by_actor.mean() ** 2 - noise / sizes, weights=sizes)
    return float(np.sqrt(max(between, 0) + noise / len(errors)))
