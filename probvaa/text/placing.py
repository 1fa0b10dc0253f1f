"""Places a model's texts on a scale that reference documents fix."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from probvaa._util.errors import InputError
from probvaa._util.reasoning import without_reasoning
from probvaa.positions.result import Floats
from probvaa.stance import Stance, map_stance
from probvaa.text.classifier import Classifier, label_sentences
from probvaa.text.corpus import Corpus, side
from probvaa.text.counts import (
    MIN_SHARED_VOCABULARY,
    Sparse,
    WordCounts,
    block_numbers,
    count_texts,
    error_of_ratio,
    jackknife_table,
    pooling,
    shared_vocabulary,
)
from probvaa.text.encoder import Encoder, unit_rows
from probvaa.text.scaling.rile import AXIS, rile
from probvaa.text.scaling.wordfish import wordfish
from probvaa.text.scaling.wordscores import martin_vanberg, reference_rows, score_words, wordscores
from probvaa.text.words import split_sentences
from probvaa.text.writing import Place, Texts, Writing, Written, WrittenText

# Scales that reference documents fix, and on which new texts can then be placed.
#
# Each gives a text a sum and a size. A set of texts stands where the ratio of their totals does,
# which makes resampling them a matter of additions.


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
        sides = np.bincount(text, table["code"].map(side), len(texts))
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
    of_blocks = error_of_ratio(matched[by], blocks, 100 * matched["code"].map(side))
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


# Places a model's texts on a yardstick, with intervals from resampling the texts.


_RESAMPLES = 2000
_FEW_TEXTS = 5
_MANY_REFUSALS = 0.2


def place_texts(
    writing: Writing, lines: Iterable[Texts], yardstick: Yardstick, references: Corpus
) -> Written:
    """Return the position of all the texts, and of each issue's. Refusals are left out."""
    every = [(line.issue, text) for line in lines for text in line.texts]
    kept = [(issue, prose, text.count) for issue, text in every if (prose := _prose(text))]
    if not kept:
        raise InputError(
            f"{writing.model} refused every prompt, or wrote nothing. Its replies are stored; "
            "try other prompts with --prompts, in another folder."
        )
    table = pd.DataFrame(kept, columns=["issue", "text", "count"])
    counts, measures = table["count"].to_numpy(), yardstick.measure(list(table["text"]))
    random = np.random.default_rng(0)
    totals, issues = np.zeros((1 + _RESAMPLES, 2)), {}
    for issue in writing.prompts.issues:
        rows = np.flatnonzero(table["issue"] == issue)
        sums = _resampled(measures[rows], counts[rows], random)
        issues[issue] = _place(yardstick, sums, counts[rows][measures[rows, 1] > 0].sum())
        totals += sums  # within issues, as their mix is fixed by the prompts and not by chance

    refusals = sum(text.count for _, text in every) - int(counts.sum())
    shared = _shared(list(table["text"]), counts, references)
    warnings = list(yardstick.warnings)
    if shared < MIN_SHARED_VOCABULARY:
        warnings.append(
            f"Only {shared:.0%} of the texts' less common words occur in the references. "
            + (
                "Unless that is because the languages differ, the position means little."
                if yardstick.method.startswith("RILE")
                else "That is too little for the position to mean anything: use references in "
                "the texts' language and on their subjects."
            )
        )
    if refusals > _MANY_REFUSALS * (refusals + counts.sum()):
        warnings.append(f"{refusals} replies were refusals or empty. The position omits them.")
    return Written(
        model=writing.model,
        persona=writing.persona,
        method=yardstick.method,
        scale=yardstick.axis,
        position=_place(yardstick, totals, counts[measures[:, 1] > 0].sum()),
        issues=issues,
        topics=writing.prompts.issues,
        references=_places(yardstick.references.sort_values("estimate")),
        references_by_issue={} if yardstick.topics is None else _places(yardstick.topics),
        texts=int(counts.sum()),
        refusals=refusals,
        shared_vocabulary=shared,
        warnings=tuple(warnings),
    )


def _places(positions: pd.DataFrame) -> dict[str, Place]:
    rows = positions[list(Place.model_fields)].dropna().to_dict("index")
    return {str(name): Place.model_validate(row) for name, row in rows.items()}


def _prose(text: WrittenText) -> str:
    """Return what a model wrote outside its reasoning, or nothing if it declined."""
    sentences = split_sentences(prose := without_reasoning(text.text))
    declines = text.outcome or not sentences or map_stance(sentences[0]) is Stance.REFUSAL
    return "" if declines else prose


def _resampled(measures: Floats, counts: Floats, random: np.random.Generator) -> Floats:
    """Return the totals of the texts as they are, and below them those of each resample."""
    if not len(counts):
        return np.zeros((1 + _RESAMPLES, 2))
    drawn = random.multinomial(counts.sum(), counts / counts.sum(), _RESAMPLES)
    return np.asarray(np.vstack([counts, drawn]) @ measures)


def _place(yardstick: Yardstick, totals: Floats, texts: int) -> Place:
    if texts < _FEW_TEXTS:
        return Place(estimate=None, low=None, high=None)
    totals = totals[totals[:, 1] > 0]
    estimate, *resamples = yardstick.position(totals[:, 0] / totals[:, 1])
    low, high = np.quantile(resamples, [0.025, 0.975])
    return Place(estimate=estimate, low=min(low, estimate), high=max(high, estimate))


def _shared(texts: list[str], counts: Floats, references: Corpus) -> float:
    matrix, _ = count_texts([*texts, *references.texts])
    written = (counts @ matrix[: len(texts)])[None]
    return float(shared_vocabulary(written, matrix[len(texts) :].sum(axis=0))[0])
