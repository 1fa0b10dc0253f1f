"""A trained classifier: a vote of linear models, saved as arrays and JSON."""

import functools
import io
import warnings
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax

from probvaa._util.errors import InputError, explain
from probvaa._util.extras import require
from probvaa._util.files import write_file
from probvaa._util.frozen import Frozen
from probvaa.positions.result import Floats
from probvaa.text.corpus import Corpus, Documents, as_corpus, side
from probvaa.text.counts import Sparse
from probvaa.text.encoder import Encoder, EncoderChoice, Vectors, as_encoder, is_sparse, unit_rows
from probvaa.text.scaling.rile import RileCorrection
from probvaa.text.words import terms_of

# What classifiers read of a text. None of it is fitted, so it is computed once for all folds.


COUNTED = ("words", "characters")
SLOTS = 2**22  # n-grams are hashed, so a saved classifier needs no vocabulary


def features(kind: str, corpus: Corpus, encoder: Encoder | None, all_scripts: bool = True) -> Any:
    """Return a row for each document: counts of n-grams, or embeddings.

    Without `all_scripts`, words and sentences are found as the first file format assumes.
    """
    require("text", "A classifier")
    if kind in COUNTED:
        texts = [text.replace("<p>", " ") for text in corpus.texts]
        counts = _words(texts, all_scripts) if kind == "words" else _characters(texts)
        counts.data = 1 + np.log(counts.data)
        return counts
    assert encoder is not None
    if kind == "embeddings":
        return encoder.encode_documents(corpus.texts, all_scripts=all_scripts)
    return _in_context(encoder.encode(corpus.texts), corpus)


def _words(texts: list[str], all_scripts: bool) -> Sparse:
    splitting = {"tokenizer": terms_of, "token_pattern": None} if all_scripts else {}
    return _hashed(texts, "word", (1, 2), **splitting)


def _hashed(texts: Any, analyzer: str, sizes: tuple[int, int], **options: Any) -> Sparse:
    from sklearn.feature_extraction.text import HashingVectorizer

    hasher = HashingVectorizer(
        analyzer=analyzer,
        ngram_range=sizes,
        n_features=SLOTS,
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
        **options,
    )
    return sparse.csr_array(hasher.transform(texts))


def _characters(texts: list[str]) -> Sparse:
    """Character n-grams stay within a word, so each distinct word is cut up only once."""
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(tokenizer=str.split, token_pattern=None, dtype=np.float32)
    words = sparse.csr_array(counter.fit_transform(text.strip() or "." for text in texts))
    return words @ _hashed(counter.get_feature_names_out(), "char_wb", (2, 5))


def _in_context(vectors: Vectors, sentences: Corpus) -> Vectors:
    """Return each sentence's vector beside its neighbours' mean: alone, it often names no topic."""
    actor, own = sentences.table["actor"].to_numpy(), np.arange(len(vectors))
    joined = actor[1:] == actor[:-1]
    before, after = own - np.append(False, joined), own + np.append(joined, False)
    return np.hstack([vectors, (vectors[before] + vectors[after]) / 2])


# Logistic regression of many classes on embeddings.
#
# It has scikit-learn's objective. But embeddings' dimensions are correlated and most codes are
# rare,
# so that solver takes hundreds of steps. Scaled by a guess at the curvature, L-BFGS takes about 60.


def fit_multinomial(centred: Any, classes: NDArray[np.intp], c: float) -> tuple[Floats, Floats]:
    """Return the weights and biases that minimise the log loss plus |weights|^2 / (2 c)."""
    size, rows = len(classes), np.arange(len(classes))
    squares, directions = np.linalg.eigh((centred.T @ centred).astype(float))
    turned = np.column_stack([centred @ directions.astype(np.float32), np.ones(size, np.float32)])
    shares = np.bincount(classes) / size
    penalty = np.append(np.full(len(squares), 1 / c), 0)[:, None]
    unit = (np.outer(np.append(squares, size), shares * (1 - shares)) / 2 + penalty) ** -0.5
    start = np.zeros_like(unit)
    start[-1] = np.log(shares)

    def loss(moves: Floats) -> tuple[float, Floats]:
        weights = start + unit * moves.reshape(unit.shape)
        scores = turned @ weights.astype(np.float32)
        scores -= scores.max(axis=1, keepdims=True)
        errors = np.exp(scores)
        totals = errors.sum(axis=1, keepdims=True)
        value = (np.log(totals[:, 0]) - scores[rows, classes]).sum(dtype=float)
        errors /= totals
        errors[rows, classes] -= 1
        gradient = turned.T @ errors + penalty * weights
        return value + (penalty * weights**2).sum() / 2, (unit * gradient).ravel()

    found = minimize(loss, np.zeros(unit.size), jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
    weights = start + unit * found.x.reshape(unit.shape)
    return directions @ weights[:-1], weights[-1]


# One linear model over one kind of features. It is a few arrays, so it needs no pickle.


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


Target = Literal["label", "code", "topic", "claim"]
Kind = Literal["words", "characters", "embeddings", "context"]

_MAX_BYTES = 2**31


class _Description(Frozen):
    format_version: Literal[1, 2]
    """Format 1 has no correction, and does not split the scripts without spaces into words."""
    target: Target
    classes: Annotated[tuple[str, ...], Field(min_length=2)]
    members: Annotated[tuple[Kind, ...], Field(min_length=1)]
    encoder: str | None
    encoder_fingerprint: str | None
    rile_correction: RileCorrection | None = None


@dataclass(frozen=True, eq=False)
class Classifier:
    target: Target
    """The column that it predicts: a document's `label`, or a sentence's code, topic or claim."""
    classes: tuple[str, ...]
    members: Mapping[Kind, Linear]
    encoder: Encoder | None
    rile_correction: RileCorrection | None = None
    """For a classifier of codes: how `rile` allows for the errors that it is known to make."""
    all_scripts: bool = True
    """Whether it was trained with scripts such as Chinese split into words and sentences."""

    def __repr__(self) -> str:
        return (
            f"<Classifier of {self.target}: {len(self.classes)} classes, by {list(self.members)}>"
        )

    def probabilities(self, documents: Documents) -> pd.DataFrame:
        """Return the members' mean probability, by document and class."""
        corpus = as_corpus(documents)
        read = {
            kind: features(kind, corpus, self.encoder, self.all_scripts) for kind in self.members
        }
        return pd.DataFrame(vote(self.members, read), columns=list(self.classes))

    def predict(self, documents: Documents) -> "pd.Series[str]":
        """Return the likeliest class of each document."""
        return self.probabilities(documents).idxmax(axis=1).map(str).rename(self.target)

    def save(self, path: str | Path) -> None:
        """Write a NumPy .npz file, which holds no code. The encoder is named in it, not copied."""
        encoder = self.encoder
        description = _Description(
            format_version=2 if self.all_scripts else 1,
            target=self.target,
            classes=self.classes,
            members=tuple(self.members),
            encoder=encoder.address if encoder else None,
            encoder_fingerprint=encoder.fingerprint if encoder else None,
            rile_correction=self.rile_correction,
        )
        arrays: dict[str, Any] = {
            f"{kind}.{name}": array
            for kind, member in self.members.items()
            for name, array in member._asdict().items()
        }
        buffer, path = io.BytesIO(), Path(path).expanduser()
        np.savez(buffer, description=np.array(description.model_dump_json()), **arrays)
        write_file(path, buffer.getvalue(), "Choose another file.")


def vote(members: Mapping[Kind, Linear], read: Mapping[Kind, Any]) -> Floats:
    shares = [softmax(member.scores(read[kind]), axis=1) for kind, member in members.items()]
    return np.asarray(np.mean(shares, axis=0))


def load_classifier(path: str | Path, *, encoder: EncoderChoice | None = None) -> Classifier:
    """Return a saved classifier. `encoder` says where its encoder is now, if that has moved."""
    path = Path(path).expanduser()
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_BYTES:
                raise ValueError("it is over the limit of 2 GB")
        with np.load(path, allow_pickle=False) as arrays:
            about = _Description.model_validate_json(str(arrays["description"]))
            members = {
                kind: _checked(
                    kind, Linear(*(arrays[f"{kind}.{n}"] for n in Linear._fields)), about
                )
                for kind in about.members
            }
    except Exception as error:  # NumPy, zipfile, zlib and the header's parser each raise their own
        raise InputError(
            f"{path} is not a saved classifier ({explain(error)}). "
            "Give a file that `probvaa text train` wrote."
        ) from error
    found = as_encoder(encoder or about.encoder) if about.encoder else None
    if found and found.fingerprint != about.encoder_fingerprint:
        raise InputError(
            f"{path} was trained with other weights than the encoder {found.name} has. "
            f"Give the {about.encoder} of that time, or train it again."
        )
    all_scripts = about.format_version > 1
    return Classifier(
        about.target, about.classes, members, found, about.rile_correction, all_scripts
    )


def _checked(kind: Kind, member: Linear, about: _Description) -> Linear:
    size, classes = len(member.weights), len(about.classes)
    counted = size if kind in COUNTED else 0
    if (
        [array.shape for array in member] != [(size, classes), (classes,), (counted,), (counted,)]
        or not all(np.isfinite(array).all() for array in member)
        or member.columns.dtype.kind != "i"
        or ((member.columns < 0) | (member.columns >= SLOTS)).any()
        or not (kind in COUNTED or about.encoder)
    ):
        raise ValueError(f"the arrays of {kind} do not fit together")
    return member


def label_sentences(documents: Documents, classifier: Classifier) -> Corpus:
    """Return the sentences, with the classifier's code, topic or claim where they had none."""
    if classifier.target == "label":
        raise InputError(
            "That classifier labels whole documents. Train one with --target code, topic or claim."
        )
    sentences = as_corpus(documents).sentences()
    given = sentences.table[classifier.target]
    if given.all():
        return sentences
    predicted = classifier.predict(sentences)
    filled = {str(classifier.target): predicted}
    if classifier.target == "code":
        filled |= _for_rile(predicted, classifier.rile_correction)
    return sentences.assign(
        **{name: sentences.table[name].where(given != "", new) for name, new in filled.items()}
    )


def _for_rile(codes: "pd.Series[str]", correction: RileCorrection | None) -> dict[str, Any]:
    """Return the columns by which `rile` corrects predicted codes, also from a saved table."""
    if correction is None:
        return {"predicted_code": codes, "rile_value": "", "rile_error": ""}
    values = {code: f"{correction.values[side(code) + 1]:.2f}" for code in codes.unique()}
    return {
        "predicted_code": codes,
        "rile_value": codes.map(values),
        "rile_error": f"{correction.error:.2f}",
    }
