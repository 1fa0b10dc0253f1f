"""Run a scaling method on each topic of a corpus."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from probvaa._util.cells import listed
from probvaa._util.errors import InputError
from probvaa.positions.result import Positions, oriented
from probvaa.text.corpus import Corpus, Documents, as_corpus
from probvaa.text.scaling.rile import rile

log = logging.getLogger(__name__)


def by_topic(
    method: Callable[..., Positions],
    documents: Documents,
    /,
    *arguments: Any,
    left: str | None = None,
    right: str | None = None,
    **options: Any,
) -> Positions:
    """Return a method's overall result, with its result on each topic's documents in `.topics`.

    If the corpus has codes but no topics, MARPOR's seven domains are the topics. A topic with too
    little text for the method is left out, with a warning.
    """
    corpus = as_corpus(documents).with_topics()
    whole = method(corpus, *arguments, **options)
    if method is rile and options.get("correct", True) and corpus.has_predicted_code().any():
        options["correct"] = False
        log.warning(
            "A classifier's errors are known for whole texts only. So on each topic, RILE of "
            "predicted codes is not corrected and has no interval."
        )
    if whole.topics:  # the method already works topic by topic
        return oriented(whole, left, right)
    references = whole.positions.filter(["reference"]).stack().dropna().index.unique(0)
    topics = {}
    for topic, rows in corpus.table[corpus.table["topic"] != ""].groupby("topic"):
        try:
            # Check first: the name of a missing reference could match another actor's name.
            if absent := references.difference(rows["actor"].tolist()).tolist():
                raise InputError(f"It has no text by the reference {listed(absent)}.")
            topics[str(topic)] = method(Corpus(rows), *arguments, **options)
        except InputError as error:
            log.warning("Left out the topic %r. %s", topic, error)
    if not topics:
        raise InputError("No topic has enough text for this method. Use fewer, larger topics.")
    return oriented(replace(whole, topics=topics), left, right)
