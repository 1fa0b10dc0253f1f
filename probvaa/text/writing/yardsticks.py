"""Scales that reference documents fix, and on which new texts can then be placed.

Each gives a text a sum and a size. A set of texts stands where the ratio of their totals does,
which makes resampling them a matter of additions.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from probvaa.errors import InputError
from probvaa.positions.components import Floats
from probvaa.text.classifying.classifier import Classifier, label_sentences
from probvaa.text.documents import marpor
from probvaa.text.documents.corpus import Corpus
from probvaa.text.documents.counts import Sparse, WordCounts, count_texts, pooling
from probvaa.text.embedding.encoder import Encoder
from probvaa.text.embedding.vectors import unit_rows
from probvaa.text.jackknife import block_numbers, error_of_ratio, jackknife_table
from probvaa.text.manifestos.rile import AXIS, rile
from probvaa.text.scaling.wordfish import wordfish
from probvaa.text.scaling.wordscores import martin_vanberg, reference_rows, score_words, wordscores

_FOLDS = 5
_ON_TOPIC_SHARE, _ON_TOPIC_LEAST = 0.025, 10
_APART = 1.0  # standard deviations of the references' positions
_THETAS = np.linspace(-6, 6, 241)


@dataclass(frozen=True)
class Yardstick:
    method: str
    axis: str
    references: pd.DataFrame
    measure: Callable[[Sequence[str]], Floats]
    """Returns each text's sum and size, as two columns."""
    position: Callable[[Floats], Floats]
    """Returns the positions of ratios."""
    warnings: tuple[str, ...] = ()
    topics: pd.DataFrame | None = None
    """All the references together, by the issue on which they speak."""


def by_rile(references: Corpus, classifier: Classifier, topics: Mapping[str, str]) -> Yardstick:
    """The references are coded by the classifier too, and only where they speak on the topics.

    RILE counts any sentence on policing as right, and any on schools as left. Beside whole
    manifestos, a model would be placed by the prompts' choice of topics and not by its own words.
    Both sides share the classifier's lean, and its correction holds for whole texts only, so
    neither is corrected.
    """
    if classifier.target != "code" or classifier.encoder is None:
        raise InputError(
            "RILE of a model's texts needs a classifier of codes (--target code) with an encoder. "
            "Without one, use wordscores: give --left and --right."
        )
    sentences = references.sentences()
    coded = sentences.table["actor"][sentences.codes() != ""].unique()
    political = (sentences.codes() != "") | ~sentences.table["actor"].isin(coded)
    sentences = Corpus(sentences.table[political])
    sentences = sentences.assign(code=classifier.predict(sentences), predicted_code="")
    matched = _on_topics(sentences, topics, classifier.encoder)

    def measure(texts: Sequence[str]) -> Floats:
        table = label_sentences({str(n): text for n, text in enumerate(texts)}, classifier).table
        text = table["actor"].astype(int)
        sides = np.bincount(text, table["code"].map(marpor.side), len(texts))
        return np.column_stack([sides, np.bincount(text, minlength=len(texts))])

    return Yardstick(
        "RILE on the prompts' topics",
        f"{AXIS}, by the classifier's codes",
        _rile_on_topics(matched, "actor"),
        measure,
        lambda ratio: 100 * ratio,
        topics=_rile_on_topics(matched, "topic"),
    )


def _rile_on_topics(matched: pd.DataFrame, by: str) -> pd.DataFrame:
    """Return RILE by actor or by topic. The mix of topics is fixed, so each block has them all."""
    plain = rile(matched.assign(actor=matched[by]), intervals="classical").positions
    blocks = block_numbers(matched.groupby(["actor", "topic"]).ngroup())
    of_blocks = error_of_ratio(matched[by], blocks, 100 * matched["code"].map(marpor.side))
    se = np.fmax(of_blocks[plain.index], plain["se"])
    table = jackknife_table(plain.index, plain["estimate"].to_numpy(), np.asarray(se))
    return table.clip(-100, 100)


def _on_topics(sentences: Corpus, topics: Mapping[str, str], encoder: Encoder) -> pd.DataFrame:
    """Return each actor's sentences that are nearest to each topic, equally many for each."""
    vectors = encoder.encode([*topics.values(), *sentences.texts])
    vectors = unit_rows(vectors - vectors[len(topics) :].mean(axis=0))
    nearness = pd.DataFrame(vectors[len(topics) :] @ vectors[: len(topics)].T, columns=list(topics))
    actor = sentences.table["actor"]
    wanted = np.maximum(_ON_TOPIC_LEAST, actor.map(actor.value_counts()) * _ON_TOPIC_SHARE)
    ranks = nearness.groupby(actor).rank(method="first", ascending=False)
    return pd.concat(sentences.table[ranks[name] <= wanted].assign(topic=name) for name in topics)


def by_wordscores(references: Corpus, scores: Mapping[str, float]) -> Yardstick:
    """A scored reference is placed by fifths, each by the words of the other four.

    Scored by its own words it would lie far out, and any new text would look centrist beside it.
    """
    references.require_one_language()
    sentences = references.sentences()
    matrix, words = count_texts(sentences.texts)
    pool, actors = pooling(sentences.table["actor"])
    counts = WordCounts(pool @ matrix, actors, words)
    rows, given = reference_rows(counts, scores)
    classical = wordscores(counts, scores, intervals="classical").positions["se"]
    scored, actor = score_words(counts.matrix[rows], given), sentences.table["actor"]
    sums, fold = _sums(matrix, scored), block_numbers(actor, _FOLDS)
    is_scored = actor.isin([actors[row] for row in rows]).to_numpy()
    for n in range(_FOLDS):
        held_out = is_scored & (fold == n)
        rest = counts.matrix[rows] - pool[rows][:, held_out] @ matrix[held_out]
        sums[held_out] = _sums(matrix[held_out], score_words(rest, given))
    totals, sizes = (pool @ sums).T
    if not sizes[rows].all():
        raise InputError("A reference is too short to fix a scale. Give whole manifestos or more.")
    estimate = totals / np.where(sizes > 0, sizes, np.nan)
    se = np.fmax(error_of_ratio(actor, block_numbers(actor), *sums.T)[actors], classical)
    slope, shift = martin_vanberg(estimate[rows], given)
    return Yardstick(
        "Wordscores",
        " and ".join(
            f"{actors[rows[n]]} at {given[n]:g}" for n in (given.argmin(), given.argmax())
        ),
        jackknife_table(actors, slope * estimate + shift, slope * np.asarray(se)),
        lambda texts: _sums(count_texts(texts, words)[0], scored),
        lambda ratio: slope * ratio + shift,
    )


def by_wordfish(references: Corpus, left: str, right: str) -> Yardstick:
    """The words keep the weights that the references gave, so new texts cannot bend the axis."""
    fit = wordfish(references, left=left, right=right)
    assert fit.words is not None
    beta, psi, words = fit.words["score"].to_numpy(), fit.words["psi"].to_numpy(), fit.words.index
    # The likeliest theta is that at which the expected mean beta of a text's words is the one seen.
    rates = (psi + theta * beta for theta in _THETAS)
    expected = [np.average(beta, weights=np.exp(rate - rate.max())) for rate in rates]
    low, high = fit.positions["estimate"][[left, right]]
    astray = (
        f"The references' main axis hardly parts {left} from {right}, so it is not their "
        "left and right. Use wordscores, which is."
    )
    return Yardstick(
        "Wordfish",
        fit.axis,
        fit.positions,
        lambda texts: _sums(count_texts(texts, list(words))[0], beta),
        lambda ratio: np.interp(ratio, expected, _THETAS),
        (astray,) if high - low < _APART else (),
    )


def _sums(counts: Sparse, scores: Floats) -> Floats:
    return np.asarray(counts @ np.column_stack([np.nan_to_num(scores), np.isfinite(scores)]))
