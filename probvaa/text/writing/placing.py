"""Places a model's texts on a yardstick, with intervals from resampling the texts."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from probvaa.errors import InputError
from probvaa.positions.components import Floats
from probvaa.reasoning import without_reasoning
from probvaa.stance import Stance, map_stance
from probvaa.text.documents.corpus import Corpus
from probvaa.text.documents.counts import MIN_SHARED_VOCABULARY, count_texts, shared_vocabulary
from probvaa.text.documents.sentences import split_sentences
from probvaa.text.writing.store import Place, Text, Texts, Writing, Written
from probvaa.text.writing.yardsticks import Yardstick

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


def _prose(text: Text) -> str:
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
