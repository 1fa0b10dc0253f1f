"""Words, counted for each actor and for each block of an actor's text."""

import contextlib
import itertools
import logging
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import stdtrit

from probvaa._util.cells import listed
from probvaa._util.errors import InputError
from probvaa.positions.result import Floats, position_table
from probvaa.text.corpus import Documents, as_corpus
from probvaa.text.words import words_of

log = logging.getLogger(__name__)

# Words, counted for each actor.


Sparse = Any  # a scipy.sparse CSR array; its stubs lose track of the format in every product

_FUNCTION_WORDS = 100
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
    return _counted(columns, ends, len(words)), words


def _word_columns(texts: Iterable[str], words: Sequence[str] | None) -> tuple[Any, Any, list[str]]:
    """Return the column of each word as it occurs, where each text ends, and the words."""
    # Not scikit-learn's counter, whose import alone takes longer than most corpora do.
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


def _counted(columns: Any, ends: Any, words: int) -> Sparse:
    """Return a row of counts for the stretch of `columns` between each two `ends`."""
    shape = (len(ends) - 1, words + 1)  # the last column takes the other words
    matrix: Sparse = sparse.csr_array((np.ones(len(columns)), columns, ends), shape=shape)
    matrix.sum_duplicates()
    return matrix[:, :-1]


def pooling(groups: "pd.Series[Any]") -> tuple[Sparse, list[str]]:
    """Return the matrix whose product sums the rows of each group, and the groups' names."""
    number, names = pd.factorize(groups)
    ones = np.ones(len(number), dtype=np.float32)
    return sparse.csr_array((ones, (number, np.arange(len(number))))), list(names)


def count_words(documents: Documents | WordCounts) -> WordCounts:
    """Return each actor's words. A DataFrame of numbers is taken as documents by words."""
    return count_blocks(documents, 1)[0]


def count_blocks(documents: Documents | WordCounts, blocks: int) -> tuple[WordCounts, list[Sparse]]:
    """Return each actor's words, and those in each of so many equally long blocks of its text.

    Counts alone have no order, and so no blocks.
    """
    if isinstance(documents, pd.DataFrame) and not _holds_texts(documents):
        documents = _from_frame(documents)
    if isinstance(documents, WordCounts):
        return _checked(documents), []
    corpus = as_corpus(documents)
    corpus.require_one_language()
    actor, actors = pd.factorize(corpus.table["actor"])
    by_actor = corpus.table["text"].to_numpy()[np.argsort(actor, kind="stable")]
    columns, ends, words = _word_columns(by_actor, None)
    actor_ends = ends[np.append(0, np.bincount(actor).cumsum())]
    block_ends = actor_ends[:-1, None] + np.diff(actor_ends)[:, None] * np.arange(blocks) // blocks
    matrix = _counted(columns, np.append(block_ends, len(columns)), len(words))
    parts = [matrix[block::blocks] for block in range(blocks)]
    return WordCounts(sum(parts[1:], parts[0]), list(actors), words), parts


def _checked(documents: WordCounts) -> WordCounts:
    matrix: Sparse = sparse.csr_array(documents.matrix, dtype=np.float64)
    actors, words = list(documents.actors), list(documents.words)
    if matrix.shape != (len(actors), len(words)):
        raise InputError(f"The counts are {matrix.shape}: name every row and every column.")
    if not (np.isfinite(matrix.data) & (matrix.data >= 0)).all():
        raise InputError("Word counts cannot be negative or missing. Use 0 for an absent word.")
    if repeated := list(pd.Index(actors)[pd.Index(actors).duplicated()]):
        raise InputError(f"The counts have {listed(repeated)} twice. Add those rows up.")
    return WordCounts(matrix, actors, words)


def shared_vocabulary(counts: Sparse, reference_totals: Floats) -> Floats:
    """Return the share of each row's words that the references use.

    Their hundred commonest words are left out, as any text in the language is full of those.
    """
    common = min(_FUNCTION_WORDS, np.count_nonzero(reference_totals) // 10)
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
            "Give a DataFrame of counts, with the documents' names as its index and a column a "
            "word; or one with the columns actor and text."
        ) from error
    return WordCounts(matrix, table.index.tolist(), table.columns.tolist())


# Intervals that allow for the way in which prose dwells on one subject at a time.
#
# Neighbouring words and sentences are far from independent. So each actor's text is cut into long
# blocks, and the estimate is repeated without the first block of every actor, then without the
# second, and so on. This is the delete-a-group jackknife, and it draws no random numbers.
#
# A few blocks can agree by chance. So no standard error is taken to be below the classical one,
# which
# assumes independent words or sentences.


Intervals = Literal["blocks", "classical"]

# More blocks would be shorter ones, of which several would share a subject.
BLOCKS = 8


def wants_blocks(intervals: Intervals) -> bool:
    if intervals not in get_args(Intervals):
        raise InputError(f"There are no intervals {intervals!r}. Choose blocks or classical.")
    return intervals == "blocks"


def block_numbers(groups: ArrayLike, blocks: ArrayLike = BLOCKS) -> Any:
    """Return the block of each row, when each group's rows are cut into so many equal stretches."""
    rows = pd.Series(np.asarray(groups))
    own = rows.groupby(rows)
    return (own.cumcount() * np.asarray(blocks) // own.transform("size")).to_numpy()


def error_from_word_blocks(
    estimator: Callable[[Sparse], Floats], blocks: Sequence[Sparse], classical: Floats
) -> Floats:
    """Return the standard errors of a method that takes counts of actors by words.

    An actor gets none if it has no position once one of its blocks is left out.
    """
    if not blocks:
        log.warning(
            "Word counts give positions without intervals, because those need the order of the "
            "words. Give the texts. With counts, --intervals classical gives the published "
            "intervals, which are too narrow for real prose."
        )
        return np.full_like(classical, np.nan)
    whole, repeats = sum(blocks[1:], blocks[0]), np.full((len(blocks), len(classical)), np.nan)
    for repeat, block in zip(repeats, blocks, strict=True):
        with contextlib.suppress(InputError):  # the rest is too little text for the method
            repeat[:] = estimator(whole - block)
    return np.asarray(np.maximum(np.sqrt((len(blocks) - 1) * repeats.var(axis=0)), classical))


def error_of_ratio(
    groups: ArrayLike, blocks: ArrayLike, sums: ArrayLike, sizes: ArrayLike = 1.0
) -> "pd.Series[float]":
    """Return the standard error of each group's total of `sums` over its total of `sizes`."""
    rows = pd.DataFrame({"sum": np.asarray(sums, dtype=float), "size": sizes})
    by_block = rows.groupby([np.asarray(groups), np.asarray(blocks)]).sum()
    rest = by_block.groupby(level=0).transform("sum") - by_block
    repeats = (rest["sum"] / rest["size"]).groupby(level=0)
    return ((repeats.size() - 1) * repeats.var(ddof=0)) ** 0.5


def jackknife_table(
    actors: Iterable[Any], estimate: Floats, se: Floats, blocks: Any = BLOCKS, **more: ArrayLike
) -> pd.DataFrame:
    """Return `Positions.positions`, with Student's t for errors that rest on so many blocks."""
    margin = stdtrit(blocks - 1, 0.975) * se
    table = position_table(actors, estimate, se, **more)
    return table.assign(low=estimate - margin, high=estimate + margin)
