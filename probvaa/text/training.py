"""Trains classifiers, and tests them on actors that they have not seen."""

import logging
import zlib
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd

from probvaa._util.cells import listed
from probvaa._util.errors import InputError
from probvaa.text.classifier import (
    Classifier,
    Kind,
    Linear,
    Numbers,
    Target,
    features,
    fit_calibrated,
    fit_linear,
    vote,
)
from probvaa.text.corpus import Corpus, Documents, as_corpus, parent, side
from probvaa.text.encoder import MULTILINGUAL, Encoder, EncoderChoice, as_encoder, is_tfidf
from probvaa.text.scaling.rile import RileCorrection, fit_correction

log = logging.getLogger(__name__)

_INNER_FOLDS, _MIN_ACTORS, _MAX_CLASSES = 4, 2, 300


class Validation(NamedTuple):
    """Figures of the pooled predictions, each made without the actor's own documents."""

    macro_f1: float
    accuracy: float
    members: dict[str, float]
    """The macro-F1 of each member alone."""
    majority: float
    """The macro-F1 of always giving the commonest class."""
    predictions: pd.DataFrame
    """By document: `id`, `actor`, `fold`, `truth`, `predicted`."""


class _Examples(NamedTuple):
    table: pd.DataFrame
    read: dict[Kind, Any]
    encoder: Encoder | None


def train_classifier(
    documents: Documents,
    target: Target = "label",
    *,
    encoder: EncoderChoice = MULTILINGUAL,
    correct: bool = True,
) -> Classifier:
    """Return a classifier of one column, trained on the documents where that is filled.

    For `label` (a speech's ideology or power) three members vote: TF-IDF of words, TF-IDF of
    characters, and embeddings. For a sentence's `code`, `topic` or `claim`, one reads its embedding
    and its neighbours'. `encoder="tfidf"` does without embeddings.

    A classifier of codes also measures its errors on held-out sentences, so that `rile` can correct
    for them. That takes six more fits, which `correct=False` saves.
    """
    examples = _examples(documents, target, encoder)
    classes, members = _fit(examples, target, np.arange(len(examples.table)))
    correction = _rile_correction(examples) if target == "code" and correct else None
    return Classifier(target, tuple(classes), members, examples.encoder, correction)


def _rile_correction(examples: _Examples) -> RileCorrection | None:
    def held_out_sides(fold: Numbers) -> Numbers:
        sides = np.zeros(len(fold), dtype=np.intp)
        for number in np.unique(fold):
            classes, members = _fit(examples, "code", np.flatnonzero(fold != number))
            test = np.flatnonzero(fold == number)
            read = {kind: rows[test] for kind, rows in examples.read.items()}
            side_of_class = np.array([side(code) for code in classes])
            sides[test] = side_of_class[vote(members, read).argmax(axis=1)]
        return sides

    true_sides = examples.table["truth"].map(side).to_numpy()
    try:
        return fit_correction(examples.table["actor"], true_sides, held_out_sides)
    except InputError:
        log.warning(
            "There are too few coded sentences to measure the classifier's errors, so RILE cannot "
            "be corrected for them. Train on more."
        )
        return None


def cross_validate(
    documents: Documents,
    target: Target = "label",
    *,
    encoder: EncoderChoice = MULTILINGUAL,
    folds: int = 5,
) -> Validation:
    """Return the figures of `train_classifier` on folds that share no actor.

    An actor's fold is the CRC-32 of its name, modulo `folds`, so any tool can repeat the split.
    """
    if not 2 <= folds <= 100:
        raise InputError("Use 2 to 100 folds.")
    examples = _examples(documents, target, encoder)
    table = examples.table.assign(
        fold=[zlib.crc32(actor.encode()) % folds for actor in examples.table["actor"]]
    )
    if table["fold"].nunique() < 2:
        raise InputError("All the actors fall in one fold. Give more actors, or other --folds.")
    predicted = {name: np.empty(len(table), dtype=object) for name in ("vote", *examples.read)}
    for fold in table["fold"].unique():
        train, test = (np.flatnonzero((table["fold"] == fold) == held) for held in (False, True))
        classes, members = _fit(examples, target, train)
        read = {kind: rows[test] for kind, rows in examples.read.items()}
        voters = {"vote": members} | {kind: {kind: member} for kind, member in members.items()}
        for name, voting in voters.items():
            predicted[name][test] = classes[vote(voting, read).argmax(axis=1)]
    from sklearn.metrics import f1_score

    truth = table["truth"].to_numpy()
    majority = np.full(len(truth), table["truth"].mode()[0], dtype=object)
    f1 = {
        name: float(f1_score(truth, guess, average="macro"))
        for name, guess in (predicted | {"majority": majority}).items()
    }
    predictions = table[["id", "actor", "fold", "truth"]].assign(predicted=predicted["vote"])
    accuracy = float(np.mean(truth == predicted["vote"]))
    members_f1 = {str(kind): f1[kind] for kind in examples.read}
    return Validation(f1["vote"], accuracy, members_f1, f1["majority"], predictions)


def _examples(documents: Documents, target: Target, choice: EncoderChoice) -> _Examples:
    if target not in get_args(Target):
        raise InputError(f"There is no target {target!r}. Choose from {listed(get_args(Target))}.")
    corpus = as_corpus(documents)
    if target != "label":
        corpus = (corpus.with_topics() if target == "topic" else corpus).sentences()
    truth = corpus.codes().map(parent) if target == "code" else corpus.table[target]
    known = (truth != "") & (corpus.table["text"] != "")
    if not 2 <= truth[known].nunique() <= _MAX_CLASSES:
        raise InputError(
            f"Training needs 2 to {_MAX_CLASSES} classes, and the {target} column has "
            f"{truth[known].nunique()}. Name the right column, as in --label orientation."
        )
    corpus = Corpus(corpus.table[known])
    encoder = None if is_tfidf(choice) else as_encoder(choice)
    kinds: list[Kind] = ["context"] if encoder else ["words"]
    table = corpus.table.assign(truth=truth[known].to_numpy())
    if target == "label":
        _inner_folds(table)  # it may refuse, which should not wait for the encoder
        kinds = ["words", "characters", "embeddings"] if encoder else ["words", "characters"]
    return _Examples(table, {kind: features(kind, corpus, encoder) for kind in kinds}, encoder)


def _fit(examples: _Examples, target: Target, rows: Numbers) -> tuple[Any, dict[Kind, Linear]]:
    table = examples.table.iloc[rows]
    classes, numbers = np.unique(table["truth"].to_numpy(), return_inverse=True)
    if len(classes) < 2:
        raise InputError("Without one of the folds only one class is left. Give more actors.")
    read = {kind: values[rows] for kind, values in examples.read.items()}
    if target != "label":  # shares of categories are the aim, so the classes keep their sizes
        return classes, {kind: fit_linear(x, numbers, balanced=False) for kind, x in read.items()}
    folds = _inner_folds(table)
    return classes, {kind: fit_calibrated(x, numbers, folds) for kind, x in read.items()}


def _inner_folds(table: pd.DataFrame) -> list[tuple[Numbers, Numbers]]:
    """Return splits by actor, in which each class's actors are dealt out in turn."""
    actors = table.groupby("actor")["truth"].agg(lambda labels: labels.mode()[0])
    dealt = actors.groupby(actors).cumcount() % _INNER_FOLDS
    fold = table["actor"].map(dealt).to_numpy()
    spread = table.assign(fold=fold).groupby("truth")["fold"].nunique()
    if rare := list(spread.index[spread < _MIN_ACTORS]):
        raise InputError(
            f"Too few actors have the label {listed(rare)} to tell it from their personal style. "
            "Add speakers, or name the column of speakers with --actor."
        )
    return [(np.flatnonzero(fold != n), np.flatnonzero(fold == n)) for n in np.unique(fold)]
