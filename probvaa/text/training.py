"""Train classifiers, and cross-validate them on actors that they have not seen."""

import functools
import logging
import warnings
import zlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

import numpy as np
import pandas as pd
from scipy import sparse

from probvaa._util.cells import listed
from probvaa._util.errors import InputError
from probvaa.positions.result import Floats
from probvaa.text.classifier import (
    Classifier,
    FeatureKind,
    Integers,
    LinearModel,
    RileCorrection,
    Target,
    extract_features,
    mean_probabilities,
    weighted_ngrams,
)
from probvaa.text.corpus import Corpus, Documents, as_corpus, parent_code, rile_side
from probvaa.text.counts import Sparse
from probvaa.text.encoder import MULTILINGUAL, Encoder, EncoderChoice, as_encoder, is_tfidf
from probvaa.text.scaling.rile import fit_correction

if TYPE_CHECKING:
    from probvaa.charts import Chart

log = logging.getLogger(__name__)

_CALIBRATION_FOLDS, _MIN_ACTORS_PER_LABEL, _MAX_CLASSES = 4, 2, 300
# scikit-learn's C, for TF-IDF rows of length 1 and for standardised embeddings.
_C_TFIDF, _C_EMBEDDINGS = 10.0, 0.01


class Validation(NamedTuple):
    """The scores of a cross-validation, computed on all the folds' predictions together."""

    macro_f1: float
    accuracy: float
    members: dict[str, float]
    """The macro-F1 of each member of the ensemble alone."""
    majority: float
    """The macro-F1 of always predicting the commonest class."""
    predictions: pd.DataFrame
    """By document: `id`, `actor`, `fold`, `truth`, `predicted`."""

    def f1_scores(self) -> dict[str, float]:
        """Return the macro-F1 of the classifier, of its members and of the baseline."""
        scores = {"the classifier": self.macro_f1}
        if len(self.members) > 1:
            scores |= {f"{kind} alone": f1 for kind, f1 in self.members.items()}
        return scores | {"always the commonest class": self.majority}

    def summary(self) -> str:
        """Return the size of the test and the accuracy, in words."""
        actors, folds = self.predictions[["actor", "fold"]].nunique()
        return (
            f"{len(self.predictions):,} texts by {actors:,} actors, in {folds} folds that share "
            f"no actor. Accuracy {self.accuracy:.4f}."
        )

    def chart(self) -> "Chart":
        """Return a bar for each of `f1_scores()`."""
        from probvaa.charts import bars

        data = [{"label": name, "estimate": f1} for name, f1 in self.f1_scores().items()]
        title = "Classifying unseen actors' texts"
        return bars(data, title=title, subtitle=self.summary(), axis="macro-F1", limits=(0, 1))


class _Examples(NamedTuple):
    """The training documents, with their class in the column `truth`, and their features."""

    table: pd.DataFrame
    features: dict[FeatureKind, Any]
    encoder: Encoder | None

    def features_of(self, rows: Integers) -> dict[FeatureKind, Any]:
        return {kind: matrix[rows] for kind, matrix in self.features.items()}


def train_classifier(
    documents: Documents,
    target: Target = "label",
    *,
    encoder: EncoderChoice = MULTILINGUAL,
    correct: bool = True,
) -> Classifier:
    """Return a classifier of one column, trained on the documents where that is filled.

    For `label` (a speech's ideology or power) it averages three models: on TF-IDF of words, on
    TF-IDF of characters, and on embeddings. For `code`, `topic` or `claim` it is one model, on the
    embeddings of a sentence and its neighbours. `encoder="tfidf"` uses no embeddings.

    A classifier of codes also measures its errors on held-out sentences, so that `rile` can correct
    for them. That takes six more fits, which `correct=False` skips.
    """
    examples = _examples(documents, target, encoder)
    classes, members = _fit(examples, target, np.arange(len(examples.table)))
    correction = _rile_correction(examples) if target == "code" and correct else None
    return Classifier(target, tuple(classes), members, examples.encoder, correction)


def cross_validate(
    documents: Documents,
    target: Target = "label",
    *,
    encoder: EncoderChoice = MULTILINGUAL,
    folds: int = 5,
) -> Validation:
    """Return the scores of `train_classifier` on folds that share no actor.

    An actor's fold is the CRC-32 of its name, modulo `folds`, so any tool can repeat the split.
    """
    if not 2 <= folds <= 100:
        raise InputError("Use 2 to 100 folds.")
    examples = _examples(documents, target, encoder)
    table = examples.table.assign(
        fold=[zlib.crc32(actor.encode()) % folds for actor in examples.table["actor"]]
    )
    if table["fold"].nunique() < 2:
        raise InputError("All the actors fall in one fold. Give more actors, or change --folds.")
    predicted = {name: np.empty(len(table), dtype=object) for name in ("vote", *examples.features)}
    for fold in table["fold"].unique():
        train, test = (np.flatnonzero((table["fold"] == fold) == held) for held in (False, True))
        classes, members = _fit(examples, target, train)
        features = examples.features_of(test)
        voters = {"vote": members} | {kind: {kind: member} for kind, member in members.items()}
        for name, voting in voters.items():
            predicted[name][test] = classes[mean_probabilities(voting, features).argmax(axis=1)]
    from sklearn.metrics import accuracy_score, f1_score

    truth = table["truth"].to_numpy()
    majority = np.full(len(truth), table["truth"].mode()[0], dtype=object)
    f1 = {
        name: float(f1_score(truth, guess, average="macro"))
        for name, guess in (predicted | {"majority": majority}).items()
    }
    predictions = table[["id", "actor", "fold", "truth"]].assign(predicted=predicted["vote"])
    accuracy = float(accuracy_score(truth, predicted["vote"]))
    members_f1 = {str(kind): f1[kind] for kind in examples.features}
    return Validation(f1["vote"], accuracy, members_f1, f1["majority"], predictions)


def _examples(documents: Documents, target: Target, choice: EncoderChoice) -> _Examples:
    if target not in get_args(Target):
        raise InputError(f"There is no target {target!r}. Choose from {listed(get_args(Target))}.")
    corpus = as_corpus(documents)
    if target != "label":
        corpus = (corpus.with_topics() if target == "topic" else corpus).sentences()
    truth = corpus.codes().map(parent_code) if target == "code" else corpus.table[target]
    known = (truth != "") & (corpus.table["text"] != "")
    if not 2 <= truth[known].nunique() <= _MAX_CLASSES:
        raise InputError(
            f"Training needs 2 to {_MAX_CLASSES} classes, and the {target} column has "
            f"{truth[known].nunique()}. Name the right column, as in --label orientation."
        )
    corpus = Corpus(corpus.table[known])
    encoder = None if is_tfidf(choice) else as_encoder(choice)
    kinds: list[FeatureKind] = ["context"] if encoder else ["words"]
    table = corpus.table.assign(truth=truth[known].to_numpy())
    if target == "label":
        _calibration_folds(table)  # raises on too few actors, before the slow encoding
        kinds = ["words", "characters", "embeddings"] if encoder else ["words", "characters"]
    features = {kind: extract_features(kind, corpus, encoder) for kind in kinds}
    return _Examples(table, features, encoder)


def _fit(
    examples: _Examples, target: Target, rows: Integers
) -> tuple[Any, dict[FeatureKind, LinearModel]]:
    """Return the classes' names and the ensemble's members, fitted to these rows."""
    table, features = examples.table.iloc[rows], examples.features_of(rows)
    names, classes = np.unique(table["truth"].to_numpy(), return_inverse=True)
    if len(names) < 2:
        raise InputError("Without one of the folds only one class is left. Give more actors.")
    if target == "label":
        folds = _calibration_folds(table)
        return names, {kind: _fit_calibrated(x, classes, folds) for kind, x in features.items()}
    # Sentences are classified to estimate the classes' shares, which balancing would distort.
    return names, {kind: _fit_linear(x, classes, balanced=False) for kind, x in features.items()}


def _rile_correction(examples: _Examples) -> RileCorrection | None:
    def held_out_sides(fold: Integers) -> Integers:
        sides = np.zeros(len(fold), dtype=np.intp)
        for number in np.unique(fold):
            codes, members = _fit(examples, "code", np.flatnonzero(fold != number))
            test = np.flatnonzero(fold == number)
            predicted = mean_probabilities(members, examples.features_of(test)).argmax(axis=1)
            sides[test] = np.array([rile_side(code) for code in codes])[predicted]
        return sides

    true_sides = examples.table["truth"].map(rile_side).to_numpy()
    try:
        values, error = fit_correction(examples.table["actor"], true_sides, held_out_sides)
    except InputError:
        log.warning(
            "There are too few coded sentences to measure the classifier's errors, so RILE cannot "
            "be corrected for them. Train on more sentences."
        )
        return None
    return RileCorrection(values=tuple(values), error=error)


def _calibration_folds(table: pd.DataFrame) -> list[tuple[Integers, Integers]]:
    """Return the training and test rows of each fold. A class's actors take the folds in turn."""
    labels = table.groupby("actor")["truth"].agg(lambda truth: truth.mode()[0])
    fold = table["actor"].map(labels.groupby(labels).cumcount() % _CALIBRATION_FOLDS).to_numpy()
    folds_with_label = table.assign(fold=fold).groupby("truth")["fold"].nunique()
    if rare := list(folds_with_label.index[folds_with_label < _MIN_ACTORS_PER_LABEL]):
        raise InputError(
            f"Too few actors have the label {listed(rare)} to tell it from their personal style. "
            "Add speakers, or name the column of speakers with --actor."
        )
    return [(np.flatnonzero(fold != n), np.flatnonzero(fold == n)) for n in np.unique(fold)]


def _fit_calibrated(
    features: Any, classes: Integers, folds: Iterable[tuple[Integers, Integers]]
) -> LinearModel:
    """Return a model whose probabilities are calibrated on held-out actors.

    A member that only memorises its training speakers then has little weight in the ensemble.
    """
    held_out = np.zeros((len(classes), classes.max() + 1))
    for train, test in folds:
        model = _fit_linear(features[train], classes[train], balanced=True)
        held_out[test] = model.scores(features[test])
    spread = max(held_out.std(), 1e-9)
    slopes, shift = _logistic_regression(held_out / spread, classes, 1.0, balanced=True)
    model, slopes = _fit_linear(features, classes, balanced=True), slopes / spread
    return model._replace(weights=model.weights @ slopes, bias=model.bias @ slopes + shift)


def _fit_linear(features: Any, classes: Integers, *, balanced: bool) -> LinearModel:
    """Return a logistic regression. The classes are numbered from 0, and each must occur."""
    if sparse.issparse(features):
        return _fit_ngrams(features, classes, balanced)
    mean, spread = features.mean(axis=0), np.maximum(features.std(axis=0), 1e-6)
    standardised = (features - mean) / spread
    if balanced:
        weights, bias = _logistic_regression(standardised, classes, _C_EMBEDDINGS, balanced)
    else:
        weights, bias = _multinomial_regression(standardised, classes, _C_EMBEDDINGS)
    weights = weights / spread[:, None]
    return LinearModel(weights, bias - mean @ weights, np.array([], dtype=np.intp), np.array([]))


def _fit_ngrams(counts: Sparse, classes: Integers, balanced: bool) -> LinearModel:
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.naive_bayes import MultinomialNB

    columns, documents = np.unique(counts.indices, return_counts=True)
    if not len(columns := columns[documents > 1]):
        raise InputError("No word or word pair occurs in two documents. Give more text.")
    occurs = (counts[:, columns] > 0).astype(float)
    idf = TfidfTransformer().fit(occurs).idf_
    if balanced:
        # Favour n-grams that the classes use unevenly: the log-count ratio (Wang and Manning 2012).
        idf = idf * np.ptp(MultinomialNB().fit(occurs, classes).feature_log_prob_, axis=0)
    features = weighted_ngrams(counts, columns, idf)
    return LinearModel(*_logistic_regression(features, classes, _C_TFIDF, balanced), columns, idf)


def _multinomial_regression(features: Any, classes: Integers, c: float) -> tuple[Floats, Floats]:
    """Return the weights and biases that minimise the log loss plus |weights|^2 / (2 c)."""
    if classes.max() == 1:
        c *= 2  # for two classes scikit-learn fits one vector, which doubles the penalty
    # Scaling the features by the root of c gives the same optimum at C=1. The solver then needs
    # about half as many steps, because the weights have the same scale as the biases.
    scale = c**0.5
    weights, bias = _logistic_regression(features * scale, classes, 1.0, False, tolerance=1e-5)
    return weights * scale, bias


def _logistic_regression(
    features: Any, classes: Integers, c: float, balanced: bool, tolerance: float = 1e-4
) -> tuple[Floats, Floats]:
    """Return scikit-learn's weights, by feature and class, and its biases."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    class_weight = "balanced" if balanced else None
    model = LogisticRegression(C=c, class_weight=class_weight, tol=tolerance, max_iter=300)
    # The solver's matrix products are small, and threads would only wait for each other.
    with warnings.catch_warnings(), _thread_pools().limit(limits=1):
        warnings.simplefilter("ignore", ConvergenceWarning)  # by then the predictions are settled
        warnings.filterwarnings("ignore", "The number of unique classes")
        model.fit(features, classes)
    weights, bias = model.coef_.T.astype(float), model.intercept_.astype(float)
    if weights.shape[1] == 1:  # two classes: give each its own column
        return weights * [-0.5, 0.5], bias * [-0.5, 0.5]
    return weights, bias


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

    return ThreadpoolController()
