"""Groups MARPOR's categories into policy issues, by how alike their sentences are."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cut_tree, linkage

from probvaa.errors import InputError
from probvaa.text.documents import marpor
from probvaa.text.documents.corpus import Corpus, Documents, as_corpus
from probvaa.text.documents.counts import count_texts, pooling
from probvaa.text.embedding.encoder import MULTILINGUAL
from probvaa.text.embedding.vectors import EncoderChoice, dense, sentence_vectors, unit_rows

_MIN_SENTENCES = 10
_WORDS_A_NAME = 3


def cluster_issues(
    documents: Documents, count: int = 13, *, encoder: EncoderChoice = MULTILINGUAL
) -> dict[str, str]:
    """Return each code's issue, for `Corpus.with_issues`. An issue is named by its typical words.

    A category stays with its opposite, since both sides of a question make one issue. Categories
    with under ten sentences do not shape the issues; each joins the nearest.
    """
    sentences = as_corpus(documents).sentences()
    coded = ~sentences.codes().isin(["", marpor.NO_CATEGORY])
    if not coded.any():
        raise InputError("No sentence has a MARPOR code. Add a code column.")
    sentences = Corpus(sentences.table[coded])
    codes = sentences.codes()
    pool, questions = pooling(codes.map(marpor.question))
    frequent = pool.sum(axis=1) >= _MIN_SENTENCES
    if not 2 <= count <= frequent.sum():
        raise InputError(
            f"{frequent.sum()} categories have {_MIN_SENTENCES} sentences or more. "
            "Ask for at least 2 issues, and no more than that."
        )
    centres = unit_rows(dense(pool @ unit_rows(sentence_vectors(sentences, encoder))))
    tree = linkage(centres[frequent], "average", "cosine")
    cluster = np.zeros(len(questions), dtype=int)
    cluster[frequent] = cut_tree(tree, [count]).ravel()
    nearest = (centres[~frequent] @ centres[frequent].T).argmax(axis=1)
    cluster[~frequent] = cluster[frequent][nearest]

    cluster_of = dict(zip(questions, cluster, strict=True))
    names = _names(sentences, codes.map(marpor.question).map(cluster_of))
    return {code: names[cluster_of[marpor.question(code)]] for code in sorted(set(codes))}


def _names(sentences: Corpus, clusters: "pd.Series[int]") -> dict[object, str]:
    """Return the words that each cluster uses most above chance, by their share of chi-square."""
    (matrix, words), (pool, numbers) = count_texts(sentences.texts), pooling(clusters)
    counts = (pool @ matrix).toarray()
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    excess = (counts - expected) / np.sqrt(expected + 5)
    names: dict[object, str] = {}
    for number, row in zip(numbers, excess, strict=True):
        name = ", ".join(words[i] for i in np.argsort(-row, kind="stable")[:_WORDS_A_NAME])
        names[number] = f"{name} ({len(names) + 1})" if name in names.values() else name
    return names
