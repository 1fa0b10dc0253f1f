"""`text.write`: have a model write on each issue, and place its texts among reference texts."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal, Unpack

from probvaa._util.errors import InputError
from probvaa.positions.result import Positions
from probvaa.positions.result import ends as named_ends
from probvaa.runs.folder import RunFolder
from probvaa.sampling import open_writer
from probvaa.sampling.backend import Decoding, ModelKeywords, ModelOptions
from probvaa.text.classifier import Classifier
from probvaa.text.corpus import Corpus, Documents, as_corpus
from probvaa.text.encoder import MULTILINGUAL, Encoder, EncoderChoice, is_tfidf
from probvaa.text.from_prose import FROM_PROSE, prose_texts
from probvaa.text.placing import (
    ReferenceScale,
    place_texts,
    rile_scale,
    without_refusals,
    wordfish_scale,
    wordscores_scale,
)
from probvaa.text.training import train_classifier
from probvaa.text.writing import (
    WRITTEN,
    Place,
    Writing,
    Written,
    complete_writing,
    load_prompts,
    place_table,
    stored_writing,
)

log = logging.getLogger(__name__)

Method = Literal["rile", "wordscores", "wordfish"]

_DECODING = {"samples": 10, "top_p": 0.85, "max_new_tokens": 100}


class WriteKeywords(ModelKeywords, total=False):
    samples: int
    temperature: float
    top_p: float
    max_new_tokens: int
    seed: int


def write(
    model: str | Path,
    out: str | Path,
    references: Documents,
    *,
    method: Method | None = None,
    scores: Mapping[str, float] | None = None,
    left: str | None = None,
    right: str | None = None,
    classifier: Classifier | None = None,
    encoder: EncoderChoice = MULTILINGUAL,
    persona: str | None = None,
    prompts: str | Path = "builtin",
    progress: bool = True,
    **options: Unpack[WriteKeywords],
) -> Positions:
    """Have a model write on each issue into the folder `out`; return it among the references.

    The model is the first actor, and `.topics` has its position on each issue. The method is by
    default Wordscores if `scores`, or `left` and `right`, are given, and otherwise RILE. The same
    call resumes, and another method or other references reuse the stored texts. If `out`
    holds the model's `probvaa prose` run and no other texts are asked for, its texts are used.
    """
    given = dict(options)
    sampling = {key: given.pop(key) for key in Decoding.model_fields if key in given}
    decoding = Decoding.from_settings(_DECODING | sampling)
    backend = open_writer(str(model), ModelOptions.from_settings(given))
    if not (isinstance(encoder, Encoder) or is_tfidf(encoder)):
        encoder = Encoder(encoder, progress=progress)
    corpus, folder = as_corpus(references), RunFolder(out)
    if str(model) in corpus.actors:
        raise InputError(f"A reference is named {str(model)!r}, as the model is. Rename it.")
    asked = Writing(
        model=str(model),
        identity=backend.identity(),
        persona=(persona or "").strip() or None,
        decoding=decoding,
        prompts=load_prompts(prompts),
    )
    with folder.locked():
        stored_writing(folder, asked)  # checks the folder's settings before anything slow
        wants_own_texts = sampling or persona or prompts != "builtin"
        from_prose = None if wants_own_texts else prose_texts(folder, asked)
        if from_prose:
            asked, texts = from_prose
        scale = _reference_scale(
            corpus, asked.prompts.issues, method, scores, left, right, classifier, encoder
        )
        if from_prose:
            scale = replace(scale, warnings=(*scale.warnings, FROM_PROSE))
        else:
            texts = without_refusals(complete_writing(folder, backend, asked, progress))
        written = place_texts(asked, texts, scale, corpus)
        folder.write(WRITTEN, written.model_dump_json(indent=2))
    for warning in written.warnings:
        log.warning("%s", warning)
    return _positions(written)


def _reference_scale(
    references: Corpus,
    topics: Mapping[str, str],
    method: Method | None,
    scores: Mapping[str, float] | None,
    left: str | None,
    right: str | None,
    classifier: Classifier | None,
    encoder: EncoderChoice,
) -> ReferenceScale:
    named = left is not None or right is not None
    method = method or ("wordscores" if scores is not None or named else "rile")
    given = {"scores": scores is not None, "left or right": named, "classifier": bool(classifier)}
    takes = {
        "rile": ["classifier"],
        "wordscores": ["left or right" if scores is None else "scores"],
        "wordfish": ["left or right"],
    }
    if method not in takes:
        raise InputError(f"There is no method {method!r}. Choose from {', '.join(takes)}.")
    if unused := [name for name, there in given.items() if there and name not in takes[method]]:
        raise InputError(f"Here {method} has no use for {unused[0]}. Leave that out.")
    ends = named_ends(references.actors, left, right)
    if method != "rile" and scores is None and len(ends) < 2:
        raise InputError(f"Here {method} needs both ends. Give --left and --right.")
    if method == "wordfish":
        return wordfish_scale(references, *ends)
    if method == "wordscores":
        return wordscores_scale(references, ends if scores is None else scores)
    if classifier is None:
        if not references.codes().any():
            raise InputError(
                "The references have no MARPOR codes to fix left and right. Name a left and a "
                "right actor (--left, --right), or give scores or a classifier."
            )
        log.info("Training a classifier on the references' codes")
        classifier = train_classifier(references, "code", encoder=encoder, correct=False)
    return rile_scale(references, classifier, topics)


def _positions(written: Written) -> Positions:
    def on_scale(places: Mapping[str, Place]) -> Positions:
        table = place_table(places).rename_axis("actor")
        return Positions(written.method, table.assign(se=float("nan")), written.scale)

    issues = {issue: on_scale({written.model: at}) for issue, at in written.issues.items()}
    return replace(on_scale({written.model: written.position} | written.references), topics=issues)
