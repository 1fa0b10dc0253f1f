"""Texts as vectors: TF-IDF, or an encoder's embeddings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from probvaa.errors import InputError
from probvaa.extras import require
from probvaa.text.documents.corpus import Corpus
from probvaa.text.documents.counts import Sparse
from probvaa.text.documents.words import terms_of
from probvaa.text.embedding.encoder import Encoder, Vectors, as_encoder

TFIDF = "tfidf"

EncoderChoice = str | Path | Encoder

# With as many directions as sentences, whitening would put all sentences equally far apart.
_SENTENCES_A_DIRECTION = 5


def is_tfidf(encoder: EncoderChoice) -> bool:
    return isinstance(encoder, str) and encoder.lower().replace("-", "") == TFIDF


def tfidf(texts: Sequence[str], dtype: type = np.float64) -> Sparse:
    """Return rows of unit length, with scikit-learn's defaults as in the published methods."""
    require("text", "TF-IDF")
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(tokenizer=terms_of, token_pattern=None, dtype=dtype)
    try:
        return sparse.csr_array(vectorizer.fit_transform(texts))
    except ValueError as error:
        raise InputError("The documents have no words. Give documents with text.") from error


def sentence_vectors(sentences: Corpus, encoder: EncoderChoice, whiten: bool = True) -> Any:
    """Return a row for each sentence: sparse for TF-IDF, which is never whitened."""
    if is_tfidf(encoder):
        sentences.require_one_language()
        return tfidf(sentences.texts, np.float32)
    vectors = as_encoder(encoder).encode(sentences.texts)
    return whitened(vectors) if whiten else vectors


def whitened(vectors: Vectors) -> Vectors:
    """Return (x - mean) U S^(-1/2), where the covariance is U S U'."""
    centred = vectors - vectors.mean(axis=0, dtype=np.float64)
    variances, directions = np.linalg.eigh(centred.T @ centred / len(centred))
    # A layer norm leaves one direction with rounding noise only, which must not be blown up.
    real = np.flatnonzero(variances > 1e-8 * variances[-1])
    kept = real[-max(2, len(vectors) // _SENTENCES_A_DIRECTION) :]
    return np.asarray(centred @ (directions[:, kept] / np.sqrt(variances[kept])), dtype=np.float32)


def is_sparse(matrix: Any) -> bool:
    return sparse.issparse(matrix)


def unit_rows(vectors: Any) -> Any:
    """Return the rows at length 1, dense or sparse as they came. A zero row stays zero."""
    lengths = np.sqrt((vectors * vectors).sum(axis=1))
    scaled = vectors * (1 / np.where(lengths > 0, lengths, 1))[:, None]
    return sparse.csr_array(scaled) if is_sparse(scaled) else scaled


def dense(matrix: Any) -> Any:
    return matrix.toarray() if is_sparse(matrix) else matrix
