"""Any method, topic by topic."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from probvaa.errors import InputError
from probvaa.text.corpus import Corpus, Documents, as_corpus
from probvaa.text.positions import Positions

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

    A corpus with codes and no topics goes by MARPOR's seven domains. A topic with too little text
    for the method is left out, with a warning.
    """
    corpus = as_corpus(documents).with_topics()
    whole = method(corpus, *arguments, **options)
    topics = dict(whole.topics)
    for topic, rows in () if topics else corpus.table[corpus.table["topic"] != ""].groupby("topic"):
        try:
            topics[str(topic)] = method(Corpus(rows), *arguments, **options)
        except InputError as error:
            log.warning("Left out the topic %r. %s", topic, error)
    if not topics:
        raise InputError("No topic has enough text for this method. Use fewer, larger topics.")
    return replace(whole, topics=topics).oriented(left, right)
