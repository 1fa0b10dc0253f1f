"""Count the words of each actor, and of each block of an actor's text."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from probvaa._util.cells import listed
from probvaa._util.errors import InputError
from probvaa.positions.result import Floats
from probvaa.text.corpus import Documents, as_corpus
from probvaa.text.words import words_of

Sparse = Any  # a scipy.sparse CSR array; its stubs lose track of the format in every product

_COMMONEST_WORDS = 100
MIN_SHARED_VOCABULARY = 0.5


class WordCounts(NamedTuple):
    """A sparse matrix of actors by words, with the names of its rows and columns."""

    matrix: Sparse
    actors: Sequence[str]
    words: Sequence[str]


def count_texts(
    texts: Iterable[str], words: Sequence[str] | None = None
) -> tuple[Sparse, list[str]]:
    """Return a matrix of texts by words, and the words: those given, or all that occur."""
    columns, ends, words = _word_columns(texts, words)
    return _count_matrix(columns, ends, len(words)), words


def _word_columns(texts: Iterable[str], words: Sequence[str] | None) -> tuple[Any, Any, list[str]]:
    """Return each token's column, the index at which each text's tokens end, and the words."""
    # Not scikit-learn's CountVectorizer: the base install lacks it, and blocks need the word order.
    numbers: dict[str, int] = defaultdict(itertools.count().__next__)
    tokens, ends = array("i"), [0]
    for text in texts:
        tokens.extend(map(numbers.__getitem__, words_of(text)))
        ends.append(len(tokens))
    if words is None and not numbers:
        raise InputError("The documents have no words. Give documents with text.")
    words = sorted(numbers) if words is None else list(words)
    place = {word: column for column, word in enumerate(words)}
    columns = np.array([place.get(word, len(words)) for word in numbers], np.intc)[tokens]
    return columns, np.array(ends), words


def _count_matrix(columns: Any, ends: Any, words: int) -> Sparse:
    """Return a row of counts for the tokens between each two neighbouring `ends`."""
    shape = (len(ends) - 1, words + 1)  # the last column collects the unknown words
    matrix: Sparse = sparse.csr_array((np.ones(len(columns)), columns, ends), shape=shape)
    matrix.sum_duplicates()
    return matrix[:, :-1]


def group_matrix(groups: "pd.Series[Any]") -> tuple[Sparse, list[str]]:
    """Return a matrix G for which `G @ rows` sums each group's rows, and the groups' names."""
    number, names = pd.factorize(groups)
    ones = np.ones(len(number), dtype=np.float32)
    return sparse.csr_array((ones, (number, np.arange(len(number))))), list(names)


def count_words(documents: Documents | WordCounts) -> WordCounts:
    """Return each actor's word counts. A DataFrame of numbers is taken as documents by words."""
    return count_blocks(documents, 1)[0]


def count_blocks(documents: Documents | WordCounts, blocks: int) -> tuple[WordCounts, list[Sparse]]:
    """Return each actor's word counts, and the counts in each of `blocks` equal parts of its text.

    A table of counts has no word order, so it gets no blocks.
    """
    if isinstance(documents, pd.DataFrame) and not _holds_texts(documents):
        documents = _from_frame(documents)
    if isinstance(documents, WordCounts):
        return _checked_counts(documents), []
    corpus = as_corpus(documents)
    corpus.require_one_language()
    actor, actors = pd.factorize(corpus.table["actor"])
    by_actor = corpus.table["text"].to_numpy()[np.argsort(actor, kind="stable")]
    columns, ends, words = _word_columns(by_actor, None)
    actor_ends = ends[np.append(0, np.bincount(actor).cumsum())]
    block_ends = actor_ends[:-1, None] + np.diff(actor_ends)[:, None] * np.arange(blocks) // blocks
    matrix = _count_matrix(columns, np.append(block_ends, len(columns)), len(words))
    parts = [matrix[block::blocks] for block in range(blocks)]
    return WordCounts(sum(parts[1:], parts[0]), list(actors), words), parts


def _checked_counts(documents: WordCounts) -> WordCounts:
    matrix: Sparse = sparse.csr_array(documents.matrix, dtype=np.float64)
    actors, words = list(documents.actors), list(documents.words)
    if matrix.shape != (len(actors), len(words)):
        raise InputError(f"The counts have the shape {matrix.shape}. Name every row and column.")
    if not (np.isfinite(matrix.data) & (matrix.data >= 0)).all():
        raise InputError("Word counts cannot be negative or missing. Use 0 for an absent word.")
    if repeated := list(pd.Index(actors)[pd.Index(actors).duplicated()]):
        raise InputError(f"The counts have {listed(repeated)} twice. Add those rows up.")
    return WordCounts(matrix, actors, words)


def shared_vocabulary(counts: Sparse, reference_totals: Floats) -> Floats:
    """Return the share of each row's words that the references use.

    The references' 100 commonest words are left out, as every text in the language has those.
    """
    common = min(_COMMONEST_WORDS, np.count_nonzero(reference_totals) // 10)
    content = np.ones(len(reference_totals))
    content[np.argsort(-reference_totals, kind="stable")[:common]] = 0
    total = counts @ content
    return np.asarray((counts @ (content * (reference_totals > 0))) / np.where(total > 0, total, 1))


def _holds_texts(table: pd.DataFrame) -> bool:
    return "text" in table and not pd.api.types.is_numeric_dtype(table["text"])


def _from_frame(table: pd.DataFrame) -> WordCounts:
    try:
        if len(table.columns) and all(isinstance(kind, pd.SparseDtype) for kind in table.dtypes):
            matrix = table.sparse.to_coo()  # type: ignore[attr-defined]
        else:
            matrix = table.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(
            "Give a DataFrame of counts, with a row for each document and a column for each word. "
            "Or give one with the columns actor and text."
        ) from error
    return WordCounts(matrix, table.index.tolist(), table.columns.tolist())
