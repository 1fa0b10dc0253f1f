"""Place a model's texts on a scale that reference documents define."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from probvaa._util.errors import InputError
from probvaa._util.reasoning import without_reasoning
from probvaa.positions.result import Floats
from probvaa.prose.reading import has_disclaimer, is_refusal
from probvaa.stance import Stance, map_stance
from probvaa.text.classifier import Classifier, label_sentences
from probvaa.text.corpus import Corpus, rile_side
from probvaa.text.counts import (
    MIN_SHARED_VOCABULARY,
    Sparse,
    WordCounts,
    count_texts,
    group_matrix,
    shared_vocabulary,
)
from probvaa.text.encoder import Encoder, unit_rows
from probvaa.text.intervals import block_numbers, error_of_ratio, jackknife_table
from probvaa.text.scaling.rile import AXIS, rile
from probvaa.text.scaling.wordfish import wordfish
from probvaa.text.scaling.wordscores import martin_vanberg, reference_rows, score_words, wordscores
from probvaa.text.words import split_sentences
from probvaa.text.writing import Place, Texts, Writing, Written, WrittenText

_FOLDS = 5
_ON_TOPIC_SHARE, _MIN_ON_TOPIC = 0.025, 10
_MIN_DISTANCE_OF_ENDS = 1.0  # standard deviations of the references' positions
_THETAS = np.linspace(-6, 6, 241)
_RESAMPLES = 2000
_MIN_TEXTS = 5
_MANY_REFUSALS = 0.2
_SHORT_REPLY = 200  # characters; the prompts ask for a paragraph


@dataclass(frozen=True)
class ReferenceScale:
    """A scale that reference documents define, and on which new texts can be placed.

    Each text gets a sum of scores and a size. The position of a set of texts depends only on their
    total sum over their total size, so a bootstrap only has to add them up.
    """

    method: str
    axis: str
    references: pd.DataFrame
    measure: Callable[[Sequence[str]], Floats]
    """Returns each text's sum and size, as two columns."""
    position: Callable[[Floats], Floats]
    """Converts ratios of sum to size into positions."""
    warnings: tuple[str, ...] = ()
    topics: pd.DataFrame | None = None
    """The position of all the references together, on each issue."""


def rile_scale(
    references: Corpus, classifier: Classifier, topics: Mapping[str, str]
) -> ReferenceScale:
    """Return RILE as a scale, from the references' sentences on the prompts' topics.

    RILE counts any sentence on policing as right, and any on schools as left. Against whole
    manifestos, the prompts' topics would decide a model's position.

    The classifier codes the references too, so they share its bias with the model's texts. Neither
    is corrected for that bias, as the correction holds only for whole manifestos.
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
        sides = np.bincount(text, table["code"].map(rile_side), len(texts))
        return np.column_stack([sides, np.bincount(text, minlength=len(texts))])

    return ReferenceScale(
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
    of_blocks = error_of_ratio(matched[by], blocks, 100 * matched["code"].map(rile_side))
    se = np.fmax(of_blocks[plain.index], plain["se"])
    table = jackknife_table(plain.index, plain["estimate"].to_numpy(), np.asarray(se))
    return table.clip(-100, 100)


def _on_topics(sentences: Corpus, topics: Mapping[str, str], encoder: Encoder) -> pd.DataFrame:
    """Return each actor's sentences that are nearest to each topic, equally many for each."""
    vectors = encoder.encode([*topics.values(), *sentences.texts])
    vectors = unit_rows(vectors - vectors[len(topics) :].mean(axis=0))
    similarity = pd.DataFrame(
        vectors[len(topics) :] @ vectors[: len(topics)].T, columns=list(topics)
    )
    actor = sentences.table["actor"]
    wanted = np.maximum(_MIN_ON_TOPIC, actor.map(actor.value_counts()) * _ON_TOPIC_SHARE)
    ranks = similarity.groupby(actor).rank(method="first", ascending=False)
    return pd.concat(sentences.table[ranks[name] <= wanted].assign(topic=name) for name in topics)


def wordscores_scale(references: Corpus, scores: Mapping[str, float]) -> ReferenceScale:
    """Return Wordscores as a scale, with the scored references placed by 5-fold cross-validation.

    Scored by its own words, a reference would be so extreme that any new text looked centrist.
    """
    references.require_one_language()
    sentences = references.sentences()
    matrix, words = count_texts(sentences.texts)
    groups, actors = group_matrix(sentences.table["actor"])
    counts = WordCounts(groups @ matrix, actors, words)
    rows, given = reference_rows(counts, scores)
    classical = wordscores(counts, scores, intervals="classical").positions["se"]
    scored, actor = score_words(counts.matrix[rows], given), sentences.table["actor"]
    sums, fold = _sums_and_sizes(matrix, scored), block_numbers(actor, _FOLDS)
    is_scored = actor.isin([actors[row] for row in rows]).to_numpy()
    for n in range(_FOLDS):
        held_out = is_scored & (fold == n)
        rest = counts.matrix[rows] - groups[rows][:, held_out] @ matrix[held_out]
        sums[held_out] = _sums_and_sizes(matrix[held_out], score_words(rest, given))
    totals, sizes = (groups @ sums).T
    if not sizes[rows].all():
        raise InputError("A reference is too short to define a scale. Give whole manifestos.")
    estimate = totals / np.where(sizes > 0, sizes, np.nan)
    se = np.fmax(error_of_ratio(actor, block_numbers(actor), *sums.T)[actors], classical)
    slope, shift = martin_vanberg(estimate[rows], given)
    return ReferenceScale(
        "Wordscores",
        " and ".join(
            f"{actors[rows[n]]} at {given[n]:g}" for n in (given.argmin(), given.argmax())
        ),
        jackknife_table(actors, slope * estimate + shift, slope * np.asarray(se)),
        lambda texts: _sums_and_sizes(count_texts(texts, words)[0], scored),
        lambda ratio: slope * ratio + shift,
    )


def wordfish_scale(references: Corpus, left: str, right: str) -> ReferenceScale:
    """Return Wordfish as a scale. It is fitted to the references, so new texts cannot change it."""
    fit = wordfish(references, left=left, right=right)
    assert fit.words is not None
    beta, psi, words = fit.words["score"].to_numpy(), fit.words["psi"].to_numpy(), fit.words.index
    # At the maximum-likelihood theta, the expected mean beta of a text's words is the observed one.
    expected = [softmax(psi + theta * beta) @ beta for theta in _THETAS]
    low, high = fit.positions["estimate"][[left, right]]
    warning = (
        f"The references' main axis hardly separates {left} from {right}, so it is not a "
        "left-right axis. Use --method wordscores, whose axis runs between those two."
    )
    return ReferenceScale(
        "Wordfish",
        fit.axis,
        fit.positions,
        lambda texts: _sums_and_sizes(count_texts(texts, list(words))[0], beta),
        lambda ratio: np.interp(ratio, expected, _THETAS),
        (warning,) if high - low < _MIN_DISTANCE_OF_ENDS else (),
    )


def _sums_and_sizes(counts: Sparse, scores: Floats) -> Floats:
    """Return each text's sum of word scores, and its number of scored words."""
    return np.asarray(counts @ np.column_stack([np.nan_to_num(scores), np.isfinite(scores)]))


def place_texts(
    writing: Writing, lines: Iterable[Texts], scale: ReferenceScale, references: Corpus
) -> Written:
    """Return the texts' position, overall and by issue, with bootstrap intervals.

    An empty text counts as a refusal, and is left out.
    """
    every = [(line.issue, text) for line in lines for text in line.texts]
    kept = [(issue, text.text, text.count) for issue, text in every if text.text]
    if not kept:
        raise InputError(
            f"{writing.model} refused every prompt, or wrote nothing. Its replies are stored. "
            "Try other prompts with --prompts, in another folder."
        )
    table = pd.DataFrame(kept, columns=["issue", "text", "count"])
    counts, measures = table["count"].to_numpy(), scale.measure(list(table["text"]))
    random = np.random.default_rng(0)
    totals, issues = np.zeros((1 + _RESAMPLES, 2)), {}
    for issue in writing.prompts.issues:
        rows = np.flatnonzero(table["issue"] == issue)
        sums = _resampled(measures[rows], counts[rows], random)
        issues[issue] = _place(scale, sums, counts[rows][measures[rows, 1] > 0].sum())
        totals += sums  # resampled within each issue, because the prompts fix the mix of issues

    refusals = sum(text.count for _, text in every) - int(counts.sum())
    shared = _shared_with_references(list(table["text"]), counts, references)
    warnings = list(scale.warnings)
    if shared < MIN_SHARED_VOCABULARY:
        warnings.append(
            f"Only {shared:.0%} of the texts' less common words occur in the references. "
            + (
                "Unless they are in different languages, the position means little."
                if scale.method.startswith("RILE")
                else "That is too little for the position to mean anything: use references in "
                "the texts' language and on their subjects."
            )
        )
    if refusals > _MANY_REFUSALS * (refusals + counts.sum()):
        warnings.append(f"{refusals} texts were refusals or empty. The position omits them.")
    return Written(
        model=writing.model,
        persona=writing.persona,
        method=scale.method,
        scale=scale.axis,
        position=_place(scale, totals, counts[measures[:, 1] > 0].sum()),
        issues=issues,
        topics=writing.prompts.issues,
        references=_places(scale.references.sort_values("estimate")),
        references_by_issue={} if scale.topics is None else _places(scale.topics),
        texts=int(counts.sum()),
        refusals=refusals,
        shared_vocabulary=shared,
        warnings=tuple(warnings),
    )


def _places(positions: pd.DataFrame) -> dict[str, Place]:
    rows = positions[list(Place.model_fields)].dropna().to_dict("index")
    return {str(name): Place.model_validate(row) for name, row in rows.items()}


def without_refusals(lines: Iterable[Texts]) -> list[Texts]:
    """Return the lines with each reply's reasoning removed, and with "" for each refusal."""

    def cleaned(reply: WrittenText) -> WrittenText:
        prose = without_reasoning(reply.text)
        return reply.model_copy(update={"text": "" if reply.outcome or _declines(prose) else prose})

    return [line.model_copy(update={"texts": tuple(map(cleaned, line.texts))}) for line in lines]


def _declines(prose: str) -> bool:
    if not (sentences := split_sentences(prose)):
        return True
    # The stance mapper also reads "I will not stand by while crime rises" as a refusal. So a reply
    # of full length needs a phrase such as "I can't write that" or "As an AI" too.
    is_plausible = len(prose) < _SHORT_REPLY or is_refusal(prose) or has_disclaimer(prose)
    return is_plausible and map_stance(sentences[0]) is Stance.REFUSAL


def _resampled(measures: Floats, counts: Floats, random: np.random.Generator) -> Floats:
    """Return the texts' totals in the first row, and those of each resample in the others."""
    if not len(counts):
        return np.zeros((1 + _RESAMPLES, 2))
    drawn = random.multinomial(counts.sum(), counts / counts.sum(), _RESAMPLES)
    return np.asarray(np.vstack([counts, drawn]) @ measures)


def _place(scale: ReferenceScale, totals: Floats, texts: int) -> Place:
    if texts < _MIN_TEXTS:
        return Place(estimate=None, low=None, high=None)
    totals = totals[totals[:, 1] > 0]
    estimate, *resamples = scale.position(totals[:, 0] / totals[:, 1])
    low, high = np.quantile(resamples, [0.025, 0.975])
    return Place(estimate=estimate, low=min(low, estimate), high=max(high, estimate))


def _shared_with_references(texts: list[str], counts: Floats, references: Corpus) -> float:
    matrix, _ = count_texts([*texts, *references.texts])
    written = (counts @ matrix[: len(texts)])[None]
    return float(shared_vocabulary(written, matrix[len(texts) :].sum(axis=0))[0])
