"""RILE, the Manifesto Project's right-left scale."""

import logging

import numpy as np
import pandas as pd

from probvaa.errors import InputError
from probvaa.positions.names import listed
from probvaa.positions.result import Positions, position_table
from probvaa.tables import number
from probvaa.text.documents import marpor
from probvaa.text.documents.corpus import Corpus, Documents, as_corpus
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
    # One more sentence on each side keeps a few that happen to agree from looking certain.
    squares = (sentences["value"] ** 2).groupby(sentences["actor"]).sum().reindex(actors)
    variance = (squares + 2 * 100**2) / (size + 2) - (estimate * size / (size + 2)) ** 2
    se = np.sqrt((variance / (size + 2)).to_numpy())
    # The classifier errs alike on all of an actor's sentences, so that part does not average out.
    unknown = sentences["error"].isna().groupby(sentences["actor"]).any()
    of_classifier = by_actor["error"].mean().mask(unknown).reindex(actors).to_numpy()
    counts, at = size.fillna(0).to_numpy(dtype=int), estimate.to_numpy()
    if by_blocks:
        # Blocks as long as chapters would take a manifesto's plan, which covers every subject, for
        # chance. With as many blocks as each has sentences, they still hold a run of one code.
        blocks = np.maximum(np.ceil(size**0.5), 2)
        block = block_numbers(sentences["actor"], sentences["actor"].map(blocks))
        of_blocks = error_of_ratio(sentences["actor"], block, sentences["value"]).reindex(actors)
        se = np.hypot(np.fmax(of_blocks.to_numpy(), se), of_classifier)
        table = jackknife_table(actors, at, se, np.asarray(blocks), sentences=counts)
    else:
        table = position_table(actors, at, np.hypot(se, of_classifier), sentences=counts)
    table[["estimate", "low", "high"]] = table[["estimate", "low", "high"]].clip(-100, 100)
    method = "RILE"
    if sentences["predicted"].any():
        uncorrected = sentences["error"].isna().any()
        method += f" of predicted codes, {'not ' * int(uncorrected)}corrected for their errors"
    return Positions(method, table, AXIS)


def _coded_sentences(corpus: Corpus, correct: bool) -> pd.DataFrame:
    """Return what each counts, and the classifier's error: 0 for a coder's code, NaN if unknown."""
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
        for name in ("rile_value", "rile_error")
    )
    known = predicted & adjusted.notna() & error.notna() & correct
    if correct and (predicted & ~known).any():
        log.warning(
            "The classifier that predicted these codes has no record of its errors. So RILE is not "
            "corrected for them and has no interval; it can be 10 points too far left, or more. "
            "Train the classifier again with `probvaa text train --target code`."
        )
    columns = {
        "actor": corpus.table["actor"],
        "value": adjusted.where(known, value),
        "error": error.where(known).where(predicted, 0.0),
        "predicted": predicted,
    }
    return pd.DataFrame(columns)[codes != ""]
