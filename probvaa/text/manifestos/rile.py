"""RILE, the Manifesto Project's right-left scale."""

import logging

import numpy as np
import pandas as pd

from probvaa.errors import InputError
from probvaa.positions.names import listed
from probvaa.positions.result import Positions, position_table
from probvaa.tables import number
from probvaa.text.documents import marpor
from probvaa.text.documents.corpus import RILE_FIGURES, Corpus, Documents, as_corpus
from probvaa.text.jackknife import (
    Intervals,
    block_numbers,
    error_of_ratio,
    jackknife_table,
    wants_blocks,
)

log = logging.getLogger(__name__)

AXIS = "-100 is left, +100 is right"


def rile(
    documents: Documents, *, intervals: Intervals = "blocks", correct: bool = True
) -> Positions:
    """Return 100 * (right - left) / coded sentences for each actor.

    The interval comes from leaving out blocks of sentences. `intervals="classical"` takes the
    sentences as independent (Benoit, Laver and Mikhaylov 2009). Neither covers a coder's errors.

    Codes that `label_sentences` predicted are corrected for the classifier's known errors, and the
    interval includes what is left of those. Uncorrected predictions get no interval.
    """
    by_blocks, corpus = wants_blocks(intervals), as_corpus(documents)
    sentences = _coded_sentences(corpus, correct)
    by_actor, actors = sentences.groupby("actor"), corpus.actors
    size, estimate = by_actor.size().reindex(actors), by_actor["value"].mean().reindex(actors)
    if uncoded := list(size.index[size.isna()]):
        log.warning("No coded sentences, so no position: %s", listed(uncoded))
    se = _classical_error(sentences).reindex(actors).to_numpy()
    # The classifier errs alike on all of an actor's sentences, so that part does not average out.
    unknown = sentences["error"].isna().groupby(sentences["actor"]).any()
    of_classifier = by_actor["error"].mean().mask(unknown).reindex(actors).to_numpy()
    counts, at = size.fillna(0).to_numpy(dtype=int), estimate.to_numpy()
    if by_blocks:
        # A manifesto covers every subject by plan, which blocks as long as chapters would take for
        # chance. So n sentences make the root of n blocks, each still longer than a run of a code.
        blocks = np.maximum(np.ceil(size**0.5), 2)
        block = block_numbers(sentences["actor"], sentences["actor"].map(pd.Series(blocks)))
        of_blocks = error_of_ratio(sentences["actor"], block, sentences["value"]).reindex(actors)
        se = np.hypot(np.fmax(of_blocks.to_numpy(), se), of_classifier)
        table = jackknife_table(actors, at, se, np.asarray(blocks), sentences=counts)
    else:
        table = position_table(actors, at, np.hypot(se, of_classifier), sentences=counts)
    table[["estimate", "low", "high"]] = table[["estimate", "low", "high"]].clip(-100, 100)
    if not sentences["predicted"].any():
        return Positions("RILE", table, AXIS)
    corrected = "not corrected" if unknown.any() else "corrected"
    return Positions(f"RILE of predicted codes, {corrected} for their errors", table, AXIS)


def _classical_error(sentences: pd.DataFrame) -> "pd.Series[float]":
    """Return each actor's standard error, if its sentences were independent.

    One more sentence on each side keeps a few that happen to agree from looking certain.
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
    value = 100.0 * codes.map({code: marpor.side(code) for code in codes.unique()})
    predicted = corpus.has_predicted_code()
    adjusted, error = (
        corpus.table[name].map({cell: number(cell) for cell in corpus.table[name].unique()})
        for name in RILE_FIGURES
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
