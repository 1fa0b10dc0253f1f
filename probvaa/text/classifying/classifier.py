"""A trained classifier: a vote of linear models, saved as arrays and JSON."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import softmax

from probvaa.errors import InputError, explain
from probvaa.files import write_file
from probvaa.frozen import Frozen
from probvaa.positions.components import Floats
from probvaa.text.classifying.correction import RileCorrection
from probvaa.text.classifying.features import COUNTED, SLOTS, features
from probvaa.text.classifying.linear import Linear
from probvaa.text.documents import marpor
from probvaa.text.documents.corpus import Corpus, Documents, as_corpus
from probvaa.text.embedding.encoder import Encoder, as_encoder
from probvaa.text.embedding.vectors import EncoderChoice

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
    values = {code: f"{correction.values[marpor.side(code) + 1]:.2f}" for code in codes.unique()}
    return {
        "predicted_code": codes,
        "rile_value": codes.map(values),
        "rile_error": f"{correction.error:.2f}",
    }
