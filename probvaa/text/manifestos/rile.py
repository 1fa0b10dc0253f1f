"""RILE, the Manifesto Project's right-left scale."""

import logging

import numpy as np

from probvaa.errors import InputError
from probvaa.positions.names import listed
from probvaa.positions.result import Positions, position_table
from probvaa.text.documents import marpor
from probvaa.text.documents.corpus import Documents, as_corpus

log = logging.getLogger(__name__)

AXIS = "-100 is left, +100 is right"


def rile(documents: Documents) -> Positions:
    """Return 100 * (right - left) / coded sentences for each actor.

    The interval treats the sentences as a sample (Benoit, Laver and Mikhaylov 2009). It does not
    cover the errors of coders, or of a classifier. `label_sentences` codes uncoded text.
    """
    corpus = as_corpus(documents)
    codes = corpus.codes()
    coded = codes[codes != ""]
    if coded.empty:
        raise InputError(
            "No sentence has a MARPOR code. Add a code column, or give a classifier that was "
            "trained on coded sentences (--classifier)."
        )
    sides, actors = coded.map(marpor.side), corpus.table["actor"][coded.index]
    net, taking_sides, size = (
        values.groupby(actors).sum().reindex(corpus.actors)
        for values in (sides, sides.abs(), sides * 0 + 1)
    )
    if uncoded := list(size.index[size.isna()]):
        log.warning("No coded sentences, so no position: %s", listed(uncoded))
    # One more sentence on each side keeps a few that happen to agree from looking certain.
    se = np.sqrt(((taking_sides + 2) / (size + 2) - (net / (size + 2)) ** 2) / (size + 2))
    sentences = size.fillna(0).to_numpy(dtype=int)
    table = position_table(
        corpus.actors, (100 * net / size).to_numpy(), 100 * np.asarray(se), sentences=sentences
    )
    table[["low", "high"]] = table[["low", "high"]].clip(-100, 100)
    return Positions("RILE", table, AXIS)
