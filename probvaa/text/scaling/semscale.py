"""SemScale (Glavaš, Nanni and Ponzetto 2017): positions spread over a graph of similarities."""

import numpy as np

from probvaa.errors import InputError
from probvaa.positions.components import Floats
from probvaa.positions.orientation import oriented
from probvaa.positions.result import Positions, position_table
from probvaa.text.documents.corpus import Corpus, Documents, as_corpus
from probvaa.text.documents.counts import pooling
from probvaa.text.embedding.encoder import as_encoder
from probvaa.text.embedding.vectors import TFIDF, EncoderChoice, dense, is_tfidf, tfidf, unit_rows
from probvaa.text.scaling.axis import cosine_distances, require_actors


def semscale(
    documents: Documents,
    *,
    encoder: EncoderChoice = TFIDF,
    left: str | None = None,
    right: str | None = None,
) -> Positions:
    """Return positions from 0 to 1, and cosine distances. A multilingual encoder crosses languages.

    `left` comes out below `right`; without them, the first actor below the second.
    """
    corpus = as_corpus(documents)
    if is_tfidf(encoder):
        corpus.require_one_language()
        pooled = corpus.table[corpus.table["text"] != ""].groupby("actor", sort=False)["text"]
        texts = pooled.agg("\n".join)
        actors = list(texts.index)
        require_actors("SemScale", len(actors), 4)
        vectors = tfidf(list(texts))
    else:
        sentences = corpus.sentences()
        actors = sentences.actors
        require_actors("SemScale", len(actors), 4)
        vectors = unit_rows(_mean_embeddings(sentences, encoder))
    similarities = dense(vectors @ vectors.T)
    distances = cosine_distances(similarities, actors)
    table, axis = position_table(actors, propagate(similarities)), "position, from 0 to 1"
    result = Positions("SemScale", table, axis, mirror=0.5, distances=distances)
    return oriented(result, left, right)


def _mean_embeddings(sentences: Corpus, encoder: EncoderChoice) -> Floats:
    pool, _ = pooling(sentences.table["actor"])
    lengths = sentences.table["text"].map(len).to_numpy(dtype=float)[:, None]
    vectors = as_encoder(encoder).encode(sentences.texts)
    return np.asarray((pool @ (vectors * lengths)) / (pool @ lengths))


def propagate(similarities: Floats) -> Floats:
    """Return the harmonic function that is -1 and +1 on the least similar pair, from 0 to 1."""
    pairs = np.triu_indices(len(similarities), 1)
    values = similarities[pairs]
    weights = np.zeros_like(similarities, dtype=float)
    weights[pairs] = _to_unit_range(values)
    weights += weights.T
    pivots = [side[values.argmin()] for side in pairs]
    others = np.delete(np.arange(len(weights)), pivots)
    if not (weights[pivots][:, others].any(axis=1).all() and weights.any(axis=1).all()):
        raise InputError("An actor has nothing in common with the others. Leave it out.")
    laplacian = np.diag(weights.sum(axis=1)) - weights
    scores = np.zeros(len(weights))
    pull = weights[others][:, pivots] @ [-1.0, 1.0]
    scores[others] = np.linalg.lstsq(laplacian[others][:, others], pull)[0]
    # The pivots are placed as the others are, so that they need not stay at the ends.
    to_others = weights[pivots][:, others]
    scores[pivots] = to_others @ scores[others] / to_others.sum(axis=1)
    return _to_unit_range(scores)


def _to_unit_range(values: Floats) -> Floats:
    if np.ptp(values) < 1e-12:
        raise InputError("The actors are all equally similar, so no axis parts them. Add texts.")
    return np.asarray((values - values.min()) / np.ptp(values))
