"""Party embeddings (Rheault and Cochrane 2020): a token for each actor, trained with the words."""

import random

import numpy as np
import pandas as pd

from probvaa.errors import InputError
from probvaa.extras import require
from probvaa.positions.orientation import oriented
from probvaa.positions.result import Positions, position_table
from probvaa.text.documents.corpus import Documents, as_corpus
from probvaa.text.documents.words import words_of
from probvaa.text.embedding.vectors import unit_rows
from probvaa.text.scaling.axis import cosine_distances, first_component, require_actors

_PASSAGE = 100  # words; shuffled passages keep any actor from being learnt last
_WORDS_TO_SEE = 5_000_000
_MIN_COUNT, _MIN_VOCABULARY = 5, 20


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

    By default there are 5 to 50 epochs, more for a small corpus. A word's `score` is its cosine
    with the axis. The same seed gives the same result.
    """
    require("text", "Party2Vec")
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
    # One worker, as the order in which several update the vectors cannot be repeated.
    model = Doc2Vec(
        vector_size=dimensions, window=10, min_count=_MIN_COUNT, seed=seed % 2**31, workers=1
    )
    model.build_vocab(passages)
    if len(model.wv) < _MIN_VOCABULARY:
        raise InputError(
            "Too few words recur to train embeddings. Give more text, or use wordfish."
        )
    model.train(passages, total_examples=len(passages), epochs=epochs)

    vectors = unit_rows(model.dv.vectors.astype(float))  # a vector's length grows with its text's
    estimate, direction, _ = first_component(vectors)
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
