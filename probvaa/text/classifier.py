"""Apply, save and load a classifier. It is stored as arrays and JSON, never as a pickle."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field
from scipy import sparse
from scipy.special import softmax

from probvaa._util.errors import InputError, explain
from probvaa._util.extras import prepare_extra
from probvaa._util.files import write_file
from probvaa._util.frozen import Frozen
from probvaa.positions.result import Floats
from probvaa.text.corpus import Corpus, Documents, as_corpus, rile_side
from probvaa.text.counts import Sparse
from probvaa.text.encoder import Encoder, EncoderChoice, Vectors, as_encoder, unit_rows
from probvaa.text.words import terms_of

Target = Literal["label", "code", "topic", "claim"]
FeatureKind = Literal["words", "characters", "embeddings", "context"]
Integers = NDArray[np.intp]

_NGRAM_KINDS = ("words", "characters")
_HASH_SIZE = 2**22  # n-grams are hashed, so a saved classifier needs no vocabulary
_MAX_BYTES = 2**31


class LinearModel(NamedTuple):
    """A fitted logistic regression on one kind of features."""

    weights: Floats
    """A row for each feature, and a column for each class."""
    bias: Floats
    columns: Integers
    """The hashed n-grams that the model uses. Empty for embeddings."""
    idf: Floats
    """The TF-IDF weight of each of those n-grams."""

    def scores(self, features: Any) -> Floats:
        """Return the logits, by document and class."""
        if sparse.issparse(features):
            features = weighted_ngrams(features, self.columns, self.idf)
        return np.asarray(features @ self.weights + self.bias)


class RileCorrection(Frozen):
    """How RILE is adjusted for the errors that a classifier made on held-out sentences."""

    values: tuple[float, float, float]
    """What a sentence predicted as left, neither or right counts, in place of -100, 0 and 100."""
    error: Annotated[float, Field(ge=0)]
    """The standard error, in points, that the classifier adds to an unknown party's RILE."""


class _Description(Frozen):
    """The JSON part of a saved classifier."""

    format_version: Literal[1, 2]
    """Format 1 has no RILE correction, and does not split scripts such as Chinese into words."""
    target: Target
    classes: Annotated[tuple[str, ...], Field(min_length=2)]
    members: Annotated[tuple[FeatureKind, ...], Field(min_length=1)]
    encoder: str | None
    encoder_fingerprint: str | None
    rile_correction: RileCorrection | None = None


@dataclass(frozen=True, eq=False)
class Classifier:
    """An ensemble of linear models, its `members`, whose probabilities are averaged."""

    target: Target
    """The column that it predicts: a document's `label`, or a sentence's code, topic or claim."""
    classes: tuple[str, ...]
    members: Mapping[FeatureKind, LinearModel]
    encoder: Encoder | None
    rile_correction: RileCorrection | None = None
    """Only a classifier of codes has one."""
    all_scripts: bool = True
    """Whether it was trained with scripts such as Chinese split into words and sentences."""

    def __repr__(self) -> str:
        return (
            f"<Classifier of {self.target}: {len(self.classes)} classes, by {list(self.members)}>"
        )

    def probabilities(self, documents: Documents) -> pd.DataFrame:
        """Return the members' mean probability, by document and class."""
        corpus = as_corpus(documents)
        features = {
            kind: extract_features(kind, corpus, self.encoder, self.all_scripts)
            for kind in self.members
        }
        return pd.DataFrame(mean_probabilities(self.members, features), columns=list(self.classes))

    def predict(self, documents: Documents) -> "pd.Series[str]":
        """Return the most probable class of each document."""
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


def load_classifier(path: str | Path, *, encoder: EncoderChoice | None = None) -> Classifier:
    """Return a saved classifier. `encoder` says where its encoder is now, if that has moved."""
    path = Path(path).expanduser()
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_BYTES:
                raise ValueError("it is over the limit of 2 GB")
        with np.load(path, allow_pickle=False) as arrays:
            description = _Description.model_validate_json(str(arrays["description"]))
            members = {
                kind: _read_member(arrays, kind, description) for kind in description.members
            }
    except Exception as error:  # NumPy, zipfile, zlib and the header's parser each raise their own
        raise InputError(
            f"{path} is not a saved classifier ({explain(error)}). "
            "Give a file that `probvaa text train` wrote."
        ) from error
    found = as_encoder(encoder or description.encoder) if description.encoder else None
    if found and found.fingerprint != description.encoder_fingerprint:
        raise InputError(
            f"The encoder {found.name} has other weights than those that {path} was trained with. "
            f"Give the version of {description.encoder} that was used, or train a new classifier."
        )
    all_scripts = description.format_version > 1
    return Classifier(
        description.target,
        description.classes,
        members,
        found,
        description.rile_correction,
        all_scripts,
    )


def _read_member(
    arrays: Mapping[str, Any], kind: FeatureKind, description: _Description
) -> LinearModel:
    member = LinearModel(*(arrays[f"{kind}.{name}"] for name in LinearModel._fields))
    size, classes = len(member.weights), len(description.classes)
    ngrams = size if kind in _NGRAM_KINDS else 0
    if (
        [array.shape for array in member] != [(size, classes), (classes,), (ngrams,), (ngrams,)]
        or not all(np.isfinite(array).all() for array in member)
        or member.columns.dtype.kind != "i"
        or ((member.columns < 0) | (member.columns >= _HASH_SIZE)).any()
        or not (kind in _NGRAM_KINDS or description.encoder)
    ):
        raise ValueError(f"the arrays of {kind} are inconsistent")
    return member


def label_sentences(documents: Documents, classifier: Classifier) -> Corpus:
    """Return the sentences, with each missing code, topic or claim filled in by the classifier."""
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
        filled |= _rile_columns(predicted, classifier.rile_correction)
    return sentences.assign(
        **{name: sentences.table[name].where(given != "", new) for name, new in filled.items()}
    )


def _rile_columns(codes: "pd.Series[str]", correction: RileCorrection | None) -> dict[str, Any]:
    """Return the columns that `rile` needs to correct predicted codes. They are saved with them."""
    if correction is None:
        return {"predicted_code": codes, "rile_value": "", "rile_error": ""}
    values = {code: f"{correction.values[rile_side(code) + 1]:.2f}" for code in codes.unique()}
    return {
        "predicted_code": codes,
        "rile_value": codes.map(values),
        "rile_error": f"{correction.error:.2f}",
    }


def mean_probabilities(
    members: Mapping[FeatureKind, LinearModel], features: Mapping[FeatureKind, Any]
) -> Floats:
    """Return the members' mean probability, by document and class."""
    each = [softmax(member.scores(features[kind]), axis=1) for kind, member in members.items()]
    return np.asarray(np.mean(each, axis=0))


def extract_features(
    kind: FeatureKind, corpus: Corpus, encoder: Encoder | None, all_scripts: bool = True
) -> Any:
    """Return a row for each document: sparse log counts of n-grams, or dense embeddings.

    Nothing is fitted here, so all the folds of a cross-validation can share the result.
    `all_scripts=False` splits words and sentences as classifiers of file format 1 expect.
    """
    prepare_extra("text", "A classifier")
    if kind in _NGRAM_KINDS:
        texts = [text.replace("<p>", " ") for text in corpus.texts]
        counts = _word_ngrams(texts, all_scripts) if kind == "words" else _character_ngrams(texts)
        counts.data = 1 + np.log(counts.data)
        return counts
    assert encoder is not None
    if kind == "embeddings":
        return encoder.encode_documents(corpus.texts, all_scripts=all_scripts)
    return _with_neighbours(encoder.encode(corpus.texts), corpus)


def weighted_ngrams(counts: Sparse, columns: Integers, idf: Floats) -> Sparse:
    """Return the TF-IDF of these columns, with rows of length 1."""
    picked = counts[:, columns]
    picked.data = (picked.data * idf[picked.indices]).astype(np.float32)
    return unit_rows(picked)


def _word_ngrams(texts: list[str], all_scripts: bool) -> Sparse:
    splitting = {"tokenizer": terms_of, "token_pattern": None} if all_scripts else {}
    return _hashed_ngrams(texts, "word", (1, 2), **splitting)


def _character_ngrams(texts: list[str]) -> Sparse:
    """Count character n-grams. They stay within a word, so each distinct word is cut up once."""
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(tokenizer=str.split, token_pattern=None, dtype=np.float32)
    words = sparse.csr_array(counter.fit_transform(text.strip() or "." for text in texts))
    return words @ _hashed_ngrams(counter.get_feature_names_out(), "char_wb", (2, 5))


def _hashed_ngrams(texts: Any, analyzer: str, sizes: tuple[int, int], **options: Any) -> Sparse:
    from sklearn.feature_extraction.text import HashingVectorizer

    hasher = HashingVectorizer(
        analyzer=analyzer,
        ngram_range=sizes,
        n_features=_HASH_SIZE,
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
        **options,
    )
    return sparse.csr_array(hasher.transform(texts))


def _with_neighbours(vectors: Vectors, sentences: Corpus) -> Vectors:
    """Append to each sentence's vector the mean of the previous and the next sentence's.

    A sentence alone often does not show its topic.
    """
    actor, rows = sentences.table["actor"].to_numpy(), np.arange(len(vectors))
    same_actor = actor[1:] == actor[:-1]
    before, after = rows - np.append(False, same_actor), rows + np.append(same_actor, False)
    return np.hstack([vectors, (vectors[before] + vectors[after]) / 2])
