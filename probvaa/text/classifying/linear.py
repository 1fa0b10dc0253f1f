"""One linear model over one kind of features. It is a few arrays, so it needs no pickle."""

import functools
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from probvaa.errors import InputError
from probvaa.positions.components import Floats
from probvaa.text.classifying.multinomial import fit_multinomial
from probvaa.text.embedding.vectors import is_sparse, unit_rows

Numbers = NDArray[np.intp]

_C_TFIDF, _C_EMBEDDINGS = 10.0, 0.01  # the embeddings are standardised, the TF-IDF rows are units


class Linear(NamedTuple):
    weights: Floats
    """By feature and class."""
    bias: Floats
    columns: Numbers
    """The n-grams that it reads, and their weights in TF-IDF. Both are empty for embeddings."""
    idf: Floats

    def scores(self, features: Any) -> Floats:
        if is_sparse(features):
            features = _weighted(features, self.columns, self.idf)
        return np.asarray(features @ self.weights + self.bias)


def fit_linear(features: Any, classes: Numbers, *, balanced: bool) -> Linear:
    """Return a logistic regression. Every class from 0 up must occur."""
    if is_sparse(features):
        columns, frequency = np.unique(features.indices, return_counts=True)
        columns, frequency = columns[frequency > 1], frequency[frequency > 1]
        if not len(columns):
            raise InputError("No word or word pair stands in two documents. Give more text.")
        idf = np.log((1 + len(classes)) / (1 + frequency)) + 1
        if balanced:
            idf *= _partisanship(features[:, columns], classes)
        weights, bias = _regress(_weighted(features, columns, idf), classes, _C_TFIDF, balanced)
        return Linear(weights, bias, columns, idf)
    mean, spread = features.mean(axis=0), np.maximum(features.std(axis=0), 1e-6)
    if balanced:
        weights, bias = _regress((features - mean) / spread, classes, _C_EMBEDDINGS, balanced)
    else:
        weights, bias = fit_multinomial((features - mean) / spread, classes, _C_EMBEDDINGS)
    weights = weights / spread[:, None]
    return Linear(weights, bias - mean @ weights, np.array([], dtype=np.intp), np.array([]))


def fit_calibrated(
    features: Any, classes: Numbers, folds: Iterable[tuple[Numbers, Numbers]]
) -> Linear:
    """Return a model whose confidence is what it earned on documents that it had not seen.

    So in a vote, a member that only memorises its training speakers counts for little.
    """
    held_out = np.zeros((len(classes), classes.max() + 1))
    for train, test in folds:
        held_out[test] = fit_linear(features[train], classes[train], balanced=True).scores(
            features[test]
        )
    spread = max(held_out.std(), 1e-9)
    turn, shift = _regress(held_out / spread, classes, 1.0, balanced=True)
    model, turn = fit_linear(features, classes, balanced=True), turn / spread
    return model._replace(weights=model.weights @ turn, bias=model.bias @ turn + shift)


def _partisanship(counts: Any, classes: Numbers) -> Floats:
    """Return the size of each n-gram's naive Bayes log-count ratio (Wang and Manning 2012)."""
    users = 1 + np.array([(counts[classes == n] > 0).sum(axis=0) for n in range(classes.max() + 1)])
    return np.asarray(np.ptp(np.log(users / users.sum(axis=1, keepdims=True)), axis=0))


def _weighted(counts: Any, columns: Numbers, idf: Floats) -> Any:
    picked = counts[:, columns]
    picked.data = (picked.data * idf[picked.indices]).astype(np.float32)
    return unit_rows(picked)


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

    return ThreadpoolController()


def _regress(features: Any, classes: Numbers, c: float, balanced: bool) -> tuple[Floats, Floats]:
    # Imported here, as it takes longer than a saved classifier needs to label a manifesto.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=c, class_weight="balanced" if balanced else None, max_iter=300)
    # The solver's products are small, and threads would only wait for each other.
    with warnings.catch_warnings(), _thread_pools().limit(limits=1):
        warnings.simplefilter("ignore", ConvergenceWarning)  # by then the predictions are settled
        warnings.filterwarnings("ignore", "The number of unique classes")
        model.fit(features, classes)
    weights, bias = model.coef_.T.astype(float), model.intercept_.astype(float)
    if weights.shape[1] == 1:  # two classes get a column each, as more do
        return weights * [-0.5, 0.5], bias * [-0.5, 0.5]
    return weights, bias
