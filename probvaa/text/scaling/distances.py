"""Distances between parties' sentences, overall and by policy issue (Ceron et al. 2022, 2023)."""

import logging
from collections.abc import Mapping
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
    ends,
    oriented,
    position_table,
    principal_axes,
    require_actors,
)
from probvaa.text.corpus import NO_CATEGORY, Corpus, Documents, as_corpus, question_of
from probvaa.text.counts import count_texts, group_matrix
from probvaa.text.encoder import (
    MULTILINGUAL,
    EncoderChoice,
    dense,
    sentence_vectors,
    unit_rows,
)

log = logging.getLogger(__name__)

Method = Literal["twin", "centroid", "pairwise"]

_TIE = 0.25  # two components are tied if they differ by less than this share of all sizes' range
_TILE = 1024  # only this many by this many cosines are in memory at a time
_COMMON = 0.01  # a word in more than this share of the sentences is faster in a dense product
_MIN_SENTENCES = 10
_WORDS_PER_NAME = 3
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

    `twin` compares each sentence with its nearest sentence of the other actor, and needs only text.
    The other two methods average over topics, and `.topics` has the result for each topic.
    `centroid` is the cosine distance of two actors' mean vectors, and `pairwise` the mean cosine
    distance of their sentences. `encoder` may be "tfidf". If other components are nearly as large
    as the first, the axis is the direction among them that best separates `left` from `right`.
    """
    if method not in _TITLES:
        raise InputError(f"There is no method {method!r}. Choose from {', '.join(_TITLES)}.")
    corpus = as_corpus(documents)
    sentences = (corpus if method == "twin" else corpus.with_topics()).sentences()
    require_actors(_TITLES[method], len(sentences.actors), 2)
    sides = ends(sentences.actors, left, right)
    if method == "twin":
        twins = _twin_table(sentences, encoder, whiten)
        return oriented(_positions(method, twins, sides, {}), left, right)

    vectors, table = sentence_vectors(sentences, encoder, whiten), sentences.table
    by_topic = {}
    for topic in sorted(set(table["topic"]) - {""}):
        rows = np.flatnonzero(table["topic"] == topic)
        if table["actor"].iloc[rows].nunique() > 1:
            by_topic[topic] = _topic_distances(vectors[rows], table["actor"].iloc[rows], method)
    actors = sentences.actors
    aligned = [part.reindex(index=actors, columns=actors) for part in by_topic.values()]
    overall = pd.concat(aligned).groupby(level=0, sort=False).mean() if aligned else None
    if overall is None or overall.isna().any(axis=None):
        unmatched = actors if overall is None else overall.index[overall.isna().any()]
        raise InputError(
            f"Some of {listed(unmatched)} share no topic. Label their sentences with a classifier, "
            "use broader topics, or use twin matching."
        )
    topics = {topic: _positions(method, part, sides) for topic, part in by_topic.items()}
    return oriented(_positions(method, overall, sides, topics), left, right)


def _twin_table(sentences: Corpus, encoder: EncoderChoice, whiten: bool) -> pd.DataFrame:
    number, actors = pd.factorize(sentences.table["actor"])
    sizes = np.bincount(number)
    if (sizes < 2).any():
        raise InputError(f"{listed(actors[sizes < 2])} has only one sentence. Leave it out.")
    if sizes.max() > 10 * sizes.min():
        log.warning(
            "%r has over ten times the sentences of %r. More sentences give closer twins, so "
            "these distances partly measure length. --method pairwise avoids that.",
            actors[int(sizes.argmax())],
            actors[int(sizes.argmin())],
        )
    matrix = _twin_distances(unit_rows(sentence_vectors(sentences, encoder, whiten)), number)
    if not np.isfinite(matrix).all():
        raise InputError("An actor's sentences have nothing in common. Give more text.")
    return pd.DataFrame(matrix, actors, actors)


def _twin_distances(vectors: Any, actor: NDArray[np.intp]) -> Floats:
    """Return 1 - (mean twin cosine between two actors) / (the same within each of them).

    `vectors` have length 1. `actor` numbers their actors from 0, and each has two rows or more.
    """
    order = np.argsort(actor, kind="stable")
    between = _summed_twins(vectors[order], actor[order])
    within = np.diag(between)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(1 - (between + between.T) / np.add.outer(within, within))


def _summed_twins(vectors: Any, actor: NDArray[np.intp]) -> Floats:
    """Return, for actors a and b, the sum over a's sentences of the best cosine with one of b's."""
    common, rare = vectors, None
    if not isinstance(vectors, np.ndarray):  # sparse TF-IDF
        frequent = (vectors != 0).sum(axis=0) > _COMMON * len(actor)
        common, rare = vectors[:, frequent].toarray(), vectors[:, ~frequent]
    actors = actor[-1] + 1
    best = np.full((len(actor), actors), -np.inf, dtype=np.float32)
    tiles = [slice(start, start + _TILE) for start in range(0, len(actor), _TILE)]
    runs = [_actor_slices(actor[tile]) for tile in tiles]
    transposed = [] if rare is None else [rare[tile].T.tocsr() for tile in tiles]
    for i, rows in enumerate(tiles):
        rare_rows = None if rare is None else rare[rows]
        for j, columns in enumerate(tiles[i:], start=i):
            cosines = common[rows] @ common[columns].T
            if rare_rows is not None:
                shared = (rare_rows @ transposed[j]).tocoo()
                cosines[shared.coords] += shared.data
            if i == j:
                np.fill_diagonal(cosines, -np.inf)
            for name, run in runs[j]:
                best[rows, name] = np.maximum(best[rows, name], cosines[:, run].max(axis=1))
            for name, run in runs[i]:
                best[columns, name] = np.maximum(best[columns, name], cosines[run].max(axis=0))
    return np.add.reduceat(best, np.searchsorted(actor, np.arange(actors)), dtype=np.float64)


def _actor_slices(actor: NDArray[np.intp]) -> list[tuple[int, slice]]:
    names, starts, sizes = np.unique(actor, return_index=True, return_counts=True)
    return [(n, slice(at, at + size)) for n, at, size in zip(names, starts, sizes, strict=True)]


def _topic_distances(vectors: Any, speakers: "pd.Series[str]", method: Method) -> pd.DataFrame:
    groups, actors = group_matrix(speakers)
    if method == "centroid":
        centres = unit_rows(groups @ vectors)
    else:  # the mean of all the pairs' cosines is the product of the mean unit vectors
        centres = (groups / groups.sum(axis=1)[:, None]) @ unit_rows(vectors)
    return cosine_distances(dense(centres @ centres.T).astype(float), actors)


def _positions(
    method: Method,
    matrix: pd.DataFrame,
    sides: Mapping[str, float],
    topics: dict[str, Positions] | None = None,
) -> Positions:
    """Return the positions on one topic or, if `topics` are given, overall.

    Left against right is often about as large a divide as government against opposition, and
    chance then decides which comes first. So among such components, two named `sides` choose.
    """
    leading = _leading_components(matrix)
    estimate, axis = leading[:, :1].sum(axis=1), "first principal component of the distances"
    if leading.shape[1] > 1:
        signs = np.array([sides.get(actor, 0.0) for actor in matrix.index])
        if np.count_nonzero(signs) == 2 and (apart := signs @ leading).any():
            estimate = leading @ apart / np.linalg.norm(apart)
            axis = "the leading components of the distances, turned towards the named ends"
        elif topics is not None:
            log.warning(
                "A second axis explains these distances almost as well as the first, so the "
                "positions are unstable. Name two actors with --left and --right to choose one."
            )
    table = position_table(list(matrix.index), estimate)
    return Positions(_TITLES[method], table, axis, 0.0, distances=matrix, topics=topics or {})


def _leading_components(matrix: pd.DataFrame) -> Floats:
    """Return the actors' scores on the first principal component, and on any that ties with it."""
    centred, sizes = (matrix - matrix.mean()).to_numpy(), np.zeros(len(matrix) - 1)
    squares, directions = principal_axes(centred, len(sizes))
    sizes[: len(squares)] = np.sqrt(squares)
    tied = np.count_nonzero(sizes[0] - sizes[1:] < _TIE * (sizes[0] - sizes[-1]))
    return np.asarray(centred @ directions[:, : 1 + tied])


def cluster_issues(
    documents: Documents, count: int = 13, *, encoder: EncoderChoice = MULTILINGUAL
) -> dict[str, str]:
    """Cluster MARPOR's categories into policy issues, by how similar their sentences are.

    Return each code's issue, for `Corpus.with_issues`. An issue is named by its typical words.
    A category stays with its opposite, since both sides of a question make one issue. Categories
    with under ten sentences are not clustered. Each joins the issue of the nearest category.
    """
    sentences = as_corpus(documents).sentences()
    coded = ~sentences.codes().isin(["", NO_CATEGORY])
    if not coded.any():
        raise InputError("No sentence has a MARPOR code. Add a code column.")
    sentences = Corpus(sentences.table[coded])
    codes = sentences.codes()
    groups, questions = group_matrix(codes.map(question_of))
    frequent = groups.sum(axis=1) >= _MIN_SENTENCES
    if not 2 <= count <= frequent.sum():
        raise InputError(
            f"{frequent.sum()} categories have {_MIN_SENTENCES} sentences or more. "
            "Ask for at least 2 issues, and no more than that."
        )
    centres = unit_rows(dense(groups @ unit_rows(sentence_vectors(sentences, encoder))))
    tree = linkage(centres[frequent], "average", "cosine")
    cluster = np.zeros(len(questions), dtype=int)
    cluster[frequent] = cut_tree(tree, [count]).ravel()
    nearest = (centres[~frequent] @ centres[frequent].T).argmax(axis=1)
    cluster[~frequent] = cluster[frequent][nearest]

    cluster_of = dict(zip(questions, cluster, strict=True))
    names = _issue_names(sentences, codes.map(question_of).map(cluster_of))
    return {code: names[cluster_of[question_of(code)]] for code in sorted(set(codes))}


def _issue_names(sentences: Corpus, clusters: "pd.Series[int]") -> dict[object, str]:
    """Name each cluster by the words that it uses most above chance, by smoothed residuals."""
    from scipy.stats.contingency import expected_freq

    (matrix, words), (groups, numbers) = count_texts(sentences.texts), group_matrix(clusters)
    counts = (groups @ matrix).toarray()
    expected = expected_freq(counts)
    excess = (counts - expected) / np.sqrt(expected + 5)
    names: dict[object, str] = {}
    for number, row in zip(numbers, excess, strict=True):
        name = ", ".join(words[i] for i in np.argsort(-row, kind="stable")[:_WORDS_PER_NAME])
        names[number] = f"{name} ({len(names) + 1})" if name in names.values() else name
    return names
