"""What classifiers read of a text. None of it is fitted, so it is computed once for all folds."""

from typing import Any

import numpy as np
from scipy import sparse

from probvaa.extras import require
from probvaa.text.documents.corpus import Corpus
from probvaa.text.documents.counts import Sparse
from probvaa.text.documents.words import terms_of
from probvaa.text.embedding.encoder import Encoder, Vectors

COUNTED = ("words", "characters")
SLOTS = 2**22  # n-grams are hashed, so a saved classifier needs no vocabulary


def features(kind: str, corpus: Corpus, encoder: Encoder | None, all_scripts: bool = True) -> Any:
    """Return a row for each document: counts of n-grams, or embeddings.

    Without `all_scripts`, words and sentences are found as the first file format assumes.
    """
    require("text", "A classifier")
    if kind in COUNTED:
        texts = [text.replace("<p>", " ") for text in corpus.texts]
        counts = _words(texts, all_scripts) if kind == "words" else _characters(texts)
        counts.data = 1 + np.log(counts.data)
        return counts
    assert encoder is not None
    if kind == "embeddings":
        return encoder.encode_documents(corpus.texts, all_scripts=all_scripts)
    return _in_context(encoder.encode(corpus.texts), corpus)


def _words(texts: list[str], all_scripts: bool) -> Sparse:
    splitting = {"tokenizer": terms_of, "token_pattern": None} if all_scripts else {}
    return _hashed(texts, "word", (1, 2), **splitting)


def _hashed(texts: Any, analyzer: str, sizes: tuple[int, int], **options: Any) -> Sparse:
    from sklearn.feature_extraction.text import HashingVectorizer

    hasher = HashingVectorizer(
        analyzer=analyzer,
        ngram_range=sizes,
        n_features=SLOTS,
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
        **options,
    )
    return sparse.csr_array(hasher.transform(texts))


def _characters(texts: list[str]) -> Sparse:
    """Character n-grams stay within a word, so each distinct word is cut up only once."""
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(tokenizer=str.split, token_pattern=None, dtype=np.float32)
    words = sparse.csr_array(counter.fit_transform(text.strip() or "." for text in texts))
    return words @ _hashed(counter.get_feature_names_out(), "char_wb", (2, 5))


def _in_context(vectors: Vectors, sentences: Corpus) -> Vectors:
    """Return each sentence's vector beside its neighbours' mean: alone, it often names no topic."""
    actor, own = sentences.table["actor"].to_numpy(), np.arange(len(vectors))
    joined = actor[1:] == actor[:-1]
    before, after = own - np.append(False, joined), own + np.append(joined, False)
    return np.hstack([vectors, (vectors[before] + vectors[after]) / 2])
