"""Distances between parties, from their sentences (Ceron and others, 2022 and 2023)."""

import logging
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.cluster.hierarchy import cut_tree, linkage

from probvaa._util.cells import listed
from probvaa._util.errors import InputError
from probvaa.positions.result import (
    Floats,
    Positions,
    cosine_distances,
    first_component,
    oriented,
    position_table,
    require_actors,
)
from probvaa.text.corpus import NO_CATEGORY, Corpus, Documents, as_corpus, question
from probvaa.text.counts import count_texts, pooling
from probvaa.text.encoder import (
    MULTILINGUAL,
    EncoderChoice,
    dense,
    is_sparse,
    sentence_vectors,
    unit_rows,
)

log = logging.getLogger(__name__)

# Twin matching: how close each sentence's nearest sentence of another actor is.


_TILE = 1024  # cosines are held for one square of sentences at a time
_COMMON = 0.01  # a word in more of the sentences than this is faster in a dense product


def twin_distances(vectors: Any, actor: NDArray[np.intp]) -> Floats:
    """Return 1 - (mean twin cosine between two actors) / (the same within each of them).

    `vectors` have unit length, `actor` numbers them from 0, and every actor has two or more.
    """
    order = np.argsort(actor, kind="stable")
    between = _summed_twins(vectors[order], actor[order])
    within = np.diag(between)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(1 - (between + between.T) / np.add.outer(within, within))


def _summed_twins(vectors: Any, actor: NDArray[np.intp]) -> Floats:
    """Return, for actors a and b, the sum over a's sentences of the best cosine with one of b's."""
    common, rare = vectors, None
    if is_sparse(vectors):
        frequent = (vectors != 0).sum(axis=0) > _COMMON * len(actor)
        common, rare = vectors[:, frequent].toarray(), vectors[:, ~frequent]
    actors = actor[-1] + 1
    best = np.full((len(actor), actors), -np.inf, dtype=np.float32)
    tiles = [slice(start, start + _TILE) for start in range(0, len(actor), _TILE)]
    runs = [_runs(actor[tile]) for tile in tiles]
    turned = [] if rare is None else [rare[tile].T.tocsr() for tile in tiles]
    for i, rows in enumerate(tiles):
        rare_rows = None if rare is None else rare[rows]
        for j, columns in enumerate(tiles[i:], start=i):
            cosines = common[rows] @ common[columns].T
            if rare_rows is not None:
                shared = (rare_rows @ turned[j]).tocoo()
                cosines[shared.coords] += shared.data
            if i == j:
                np.fill_diagonal(cosines, -np.inf)
            for name, run in runs[j]:
                best[rows, name] = np.maximum(best[rows, name], cosines[:, run].max(axis=1))
            for name, run in runs[i]:
                best[columns, name] = np.maximum(best[columns, name], cosines[run].max(axis=0))
    return np.add.reduceat(best, np.searchsorted(actor, np.arange(actors)), dtype=np.float64)


def _runs(actor: NDArray[np.intp]) -> list[tuple[int, slice]]:
    names, starts, sizes = np.unique(actor, return_index=True, return_counts=True)
    return [(n, slice(at, at + size)) for n, at, size in zip(names, starts, sizes, strict=True)]


# Groups MARPOR's categories into policy issues, by how alike their sentences are.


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
    coded = ~sentences.codes().isin(["", NO_CATEGORY])
    if not coded.any():
        raise InputError("No sentence has a MARPOR code. Add a code column.")
    sentences = Corpus(sentences.table[coded])
    codes = sentences.codes()
    pool, questions = pooling(codes.map(question))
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
    names = _names(sentences, codes.map(question).map(cluster_of))
    return {code: names[cluster_of[question(code)]] for code in sorted(set(codes))}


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
