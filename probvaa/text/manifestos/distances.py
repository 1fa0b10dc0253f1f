"""Distances between parties, from their sentences (Ceron and others, 2022 and 2023)."""

import logging
from typing import Any, Literal

import numpy as np
import pandas as pd

from probvaa.errors import InputError
from probvaa.positions.names import listed
from probvaa.positions.orientation import oriented
from probvaa.positions.result import Positions, position_table
from probvaa.text.documents.corpus import Corpus, Documents, as_corpus
from probvaa.text.documents.counts import pooling
from probvaa.text.embedding.encoder import MULTILINGUAL
from probvaa.text.embedding.vectors import EncoderChoice, dense, sentence_vectors, unit_rows
from probvaa.text.manifestos.twins import twin_distances
from probvaa.text.scaling.axis import cosine_distances, first_component, require_actors

log = logging.getLogger(__name__)

Method = Literal["twin", "centroid", "pairwise"]

_TIE = 0.1  # of the range of the components' sizes
_TITLES = {
    "twin": "Twin matching",
    "centroid": "Distances between centroids, by issue",
    "pairwise": "Distances between sentences, by issue",
}


def distances(
    documents: Documents,
    *,
    method: Method = "twin",
    encoder: EncoderChoice = MULTILINGUAL,
    whiten: bool = True,
    left: str | None = None,
    right: str | None = None,
) -> Positions:
    """Return the actors' `.distances`, and as positions their first principal component.

    `twin` needs only text. The other two average over topics, each of which is in `.topics`:
    `centroid` is the cosine distance of two actors' mean vectors, and `pairwise` the mean cosine
    distance of their sentences. `encoder` may be "tfidf".
    """
    if method not in _TITLES:
        raise InputError(f"There is no method {method!r}. Choose from {', '.join(_TITLES)}.")
    corpus = as_corpus(documents)
    sentences = (corpus if method == "twin" else corpus.with_topics()).sentences()
    require_actors(_TITLES[method], len(sentences.actors), 2)
    if method == "twin":
        return oriented(_placed(method, _twins(sentences, encoder, whiten), {}), left, right)

    vectors, table = sentence_vectors(sentences, encoder, whiten), sentences.table
    by_topic = {}
    for topic in sorted(set(table["topic"]) - {""}):
        rows = np.flatnonzero(table["topic"] == topic)
        if table["actor"].iloc[rows].nunique() > 1:
            by_topic[topic] = _in_topic(vectors[rows], table["actor"].iloc[rows], method)
    actors = sentences.actors
    aligned = [part.reindex(index=actors, columns=actors) for part in by_topic.values()]
    overall = pd.concat(aligned).groupby(level=0, sort=False).mean() if aligned else None
    if overall is None or overall.isna().any(axis=None):
        lonely = actors if overall is None else overall.index[overall.isna().any()]
        raise InputError(
            f"Some of {listed(lonely)} share no topic. Label their sentences with a classifier, "
            "use broader topics, or use twin matching."
        )
    topics = {topic: _placed(method, part, None) for topic, part in by_topic.items()}
    return oriented(_placed(method, overall, topics), left, right)


def _twins(sentences: Corpus, encoder: EncoderChoice, whiten: bool) -> pd.DataFrame:
    number, actors = pd.factorize(sentences.table["actor"])
    sizes = np.bincount(number)
    if (sizes < 2).any():
        raise InputError(f"{listed(actors[sizes < 2])} has only one sentence. Leave it out.")
    if sizes.max() > 10 * sizes.min():
        log.warning(
            "%r has over ten times the sentences of %r. More sentences give closer twins, so "
            "these distances partly measure length; the method pairwise does not.",
            actors[int(sizes.argmax())],
            actors[int(sizes.argmin())],
        )
    matrix = twin_distances(unit_rows(sentence_vectors(sentences, encoder, whiten)), number)
    if not np.isfinite(matrix).all():
        raise InputError("An actor's sentences have nothing in common. Give more text.")
    return pd.DataFrame(matrix, actors, actors)


def _in_topic(vectors: Any, speakers: "pd.Series[str]", method: Method) -> pd.DataFrame:
    pool, actors = pooling(speakers)
    if method == "centroid":
        centres = unit_rows(pool @ vectors)
    else:  # the mean of all the pairs' cosines is the product of the mean unit vectors
        centres = (pool / pool.sum(axis=1)[:, None]) @ unit_rows(vectors)
    return cosine_distances(dense(centres @ centres.T).astype(float), actors)


def _placed(method: Method, matrix: pd.DataFrame, topics: dict[str, Positions] | None) -> Positions:
    """Return the positions on one topic or, if `topics` are given, overall."""
    estimate, _, sizes = first_component(matrix.to_numpy())
    tied = len(sizes) > 2 and sizes[0] - sizes[1] < _TIE * (sizes[0] - sizes[-1])
    if tied and topics is not None:
        log.warning(
            "A second axis explains these distances almost as well as the first, so the "
            "positions could easily have been others. Rely on the distances."
        )
    table, axis = (
        position_table(list(matrix.index), estimate),
        "first principal component of the distances",
    )
    return Positions(_TITLES[method], table, axis, 0.0, distances=matrix, topics=topics or {})
