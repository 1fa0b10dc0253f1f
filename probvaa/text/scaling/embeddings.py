"""Two methods that scale texts by their embeddings: SemScale and Party2Vec."""

import random

import numpy as np
import pandas as pd

from probvaa._util.errors import InputError
from probvaa._util.extras import prepare_extra
from probvaa.positions.result import (
    Floats,
    Positions,
    cosine_distances,
    oriented,
    position_table,
    principal_axes,
    require_actors,
)
from probvaa.text.corpus import Corpus, Documents, as_corpus
from probvaa.text.counts import group_matrix
from probvaa.text.encoder import TFIDF, EncoderChoice, as_encoder, dense, is_tfidf, tfidf, unit_rows
from probvaa.text.words import words_of

_PASSAGE = 100  # words; passages are shuffled, so that no actor is always trained on last
_WORDS_TO_SEE = 5_000_000  # sets the default number of epochs
_MIN_COUNT, _MIN_VOCABULARY = 5, 20


def semscale(
    documents: Documents,
    *,
    encoder: EncoderChoice = TFIDF,
    left: str | None = None,
    right: str | None = None,
) -> Positions:
    """Return positions from 0 to 1, and cosine distances. This is SemScale (Glavaš et al. 2017).

    Positions spread over a graph of similarities. A multilingual encoder can compare languages.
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
    groups, _ = group_matrix(sentences.table["actor"])
    lengths = sentences.table["text"].map(len).to_numpy(dtype=float)[:, None]
    vectors = as_encoder(encoder).encode(sentences.texts)
    return np.asarray((groups @ (vectors * lengths)) / (groups @ lengths))


def propagate(similarities: Floats) -> Floats:
    """Return positions from 0 to 1, by label propagation.

    The least similar pair, the pivots, is fixed at -1 and +1. Every other actor is at the mean of
    its neighbours, weighted by their similarity.
    """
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
        raise InputError(
            "The actors are all equally similar, so no axis separates them. Add texts."
        )
    return np.asarray((values - values.min()) / np.ptp(values))


def party2vec(
    documents: Documents,
    *,
    left: str | None = None,
    right: str | None = None,
    dimensions: int = 100,
    epochs: int | None = None,
    seed: int = 0,
) -> Positions:
    """Return the first principal component of the actors' vectors, and their cosine distances.

    Each actor has a token that is trained with the words (Rheault and Cochrane 2020).
    By default there are 5 to 50 epochs, more for a small corpus. A word's `score` is its cosine
    with the axis. The same seed gives the same result.
    """
    prepare_extra("text", "Party2Vec")
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument  # type: ignore[import-untyped]

    if not 2 <= dimensions <= 1000 or not (epochs is None or 1 <= epochs <= 1000):
        raise InputError("Use 2 to 1,000 dimensions, and 1 to 1,000 epochs.")
    corpus = as_corpus(documents)
    corpus.require_one_language()
    words: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}  # one string for each word keeps a large corpus small
    for actor, text in zip(corpus.table["actor"], corpus.texts, strict=True):
        words.setdefault(actor, []).extend(spellings.setdefault(w, w) for w in words_of(text))
    actors = [actor for actor, said in words.items() if said]
    require_actors("Party2Vec", len(actors))
    passages = [
        TaggedDocument(words[actor][start : start + _PASSAGE], [number])
        for number, actor in enumerate(actors)
        for start in range(0, len(words[actor]), _PASSAGE)
    ]
    random.Random(seed).shuffle(passages)
    epochs = epochs or int(np.clip(_WORDS_TO_SEE // sum(map(len, words.values())), 5, 50))
    # With several workers, the order of the updates would differ from run to run.
    model = Doc2Vec(
        vector_size=dimensions, window=10, min_count=_MIN_COUNT, seed=seed % 2**31, workers=1
    )
    model.build_vocab(passages)
    if len(model.wv) < _MIN_VOCABULARY:
        raise InputError(
            "Too few words recur to train embeddings. Give more text, or use wordfish."
        )
    model.train(passages, total_examples=len(passages), epochs=epochs)

    vectors = unit_rows(model.dv.vectors.astype(float))  # a vector's length grows with the text
    centred = vectors - vectors.mean(axis=0)
    direction = principal_axes(centred, 1)[1].sum(axis=1)  # zeros if the actors are all alike
    estimate = centred @ direction
    vocabulary = pd.Index(model.wv.index_to_key, name="word")
    scores = {
        "score": unit_rows(model.wv.vectors) @ direction,
        "count": model.wv.expandos["count"],
    }
    result = Positions(
        "Party2Vec",
        position_table(actors, estimate),
        "first principal component of the actors' embeddings",
        mirror=0.0,
        words=pd.DataFrame(scores, vocabulary),
        distances=cosine_distances(vectors @ vectors.T, actors),
    )
    return oriented(result, left, right)
