"""Turn texts into vectors, by TF-IDF or by a sentence encoder."""

import contextlib
import hashlib
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from probvaa._util.errors import InputError, explain
from probvaa._util.extras import prepare_extra
from probvaa._util.files import home, sha256
from probvaa._util.frozen import digest
from probvaa._util.progress import progress_bar
from probvaa.text.corpus import Corpus
from probvaa.text.counts import Sparse
from probvaa.text.words import split_sentences, terms_of

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TFIDF = "tfidf"

Vectors = NDArray[np.float32]

_OTHER_FORMATS = ["onnx/*", "openvino/*", "*.onnx", "*.bin", "*.h5", "*.ot", "*.msgpack"]
_TOKENS_PER_BATCH = {"cpu": 768, "other": 32_768}  # on a CPU, few enough to stay in its cache
_SENTENCES_PER_COMMIT = 512
# With as many dimensions as sentences, whitening would put all sentences equally far apart.
_SENTENCES_PER_DIMENSION = 5


class Encoder:
    """A sentence-transformers model, from the Hugging Face Hub or a folder.

    Embeddings are cached on disk. torch is imported only if a sentence is not in the cache.
    """

    def __init__(
        self, name: str | Path = MULTILINGUAL, *, device: str | None = None, progress: bool = True
    ) -> None:
        self.name = MULTILINGUAL if name == "multilingual" else str(name)
        self.device, self.progress = device, progress
        self._is_local = bool(self.name) and Path(self.name).expanduser().is_dir()

    @cached_property
    def folder(self) -> Path:
        prepare_extra("text", "An encoder")
        if self._is_local:
            return Path(self.name).expanduser().resolve()
        from probvaa.sampling.huggingface.checkpoint import download

        return download(self.name, skip=_OTHER_FORMATS, progress=False)

    @property
    def address(self) -> str:
        """Its name on the Hub, or its absolute path."""
        return str(self.folder) if self._is_local else self.name

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the weights: the Hub's commit, or a hash of the files."""
        if not any((self.folder / name).exists() for name in ("config.json", "modules.json")):
            raise InputError(f"{self.name} holds no encoder. Give a sentence-transformers model.")
        if not self._is_local:
            return self.folder.name
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        files = {path.relative_to(self.folder).as_posix(): path for path in paths}
        return digest({name: sha256(path) for name, path in files.items() if name[0] != "."})

    def encode(self, sentences: Iterable[str]) -> Vectors:
        """Return a row for each sentence. An interrupted call keeps what it has computed."""
        texts = [" ".join(sentence.split()) for sentence in sentences]
        keys = {text: hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts}
        with self._cache() as cache:
            query = "SELECT vector FROM vectors WHERE key = ?"
            rows = ((text, cache.execute(query, (key,)).fetchone()) for text, key in keys.items())
            known = {text: row[0] for text, row in rows if row}
            for new in self._compute([text for text in keys if text not in known]):
                with cache:
                    entries = [(keys[text], vector) for text, vector in new.items()]
                    cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", entries)
                known |= new
        flat = np.frombuffer(bytearray().join(known[text] for text in texts), dtype=np.float32)
        return flat.reshape(len(texts), -1 if texts else 0)

    def encode_documents(self, documents: Iterable[str], *, all_scripts: bool = True) -> Vectors:
        """Return a row for each text of any length: its sentences' mean, weighted by length."""
        split = [split_sentences(text, all_scripts=all_scripts) or [text] for text in documents]
        sentences = [sentence for document in split for sentence in document]
        weights = np.array([[len(sentence) + 1] for sentence in sentences], dtype=np.float32)
        starts = np.cumsum([0, *map(len, split[:-1])])
        sums = np.add.reduceat(self.encode(sentences) * weights, starts)
        return np.asarray(sums / np.add.reduceat(weights, starts))

    def load(self) -> Any:
        """Return a fresh `SentenceTransformer`."""
        folder = str(self.folder)
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar

        from probvaa.sampling.huggingface.loading import NO_HUB_CODE

        disable_progress_bar()
        try:
            return SentenceTransformer(
                folder, device=self.device, model_kwargs=dict(NO_HUB_CODE)
            ).eval()
        except Exception as error:  # each file format's library raises its own
            raise InputError(
                f"Cannot load the encoder {self.name} ({explain(error)}). Give a "
                "sentence-transformers model with safetensors weights, and a device that exists."
            ) from error

    @cached_property
    def _model(self) -> Any:
        model = self.load()
        from probvaa.sampling.huggingface.loading import speed_up_linear_layers

        # BERT and similar models keep their linear layers in blocks of these names.
        for block in list(model.modules()):
            if type(block).__name__.endswith(("SelfAttention", "Intermediate", "Output")):
                speed_up_linear_layers(block)
        return model

    def _compute(self, texts: Sequence[str]) -> Iterator[dict[str, bytes]]:
        if not texts:
            return
        model = self._model
        lengths = token_counts(model, texts)
        # The library sorts by characters. Sorting by tokens leaves hardly any padding in a batch.
        order, start = np.argsort(-lengths, kind="stable"), 0
        new: dict[str, bytes] = {}
        budget = _TOKENS_PER_BATCH["cpu" if model.device.type == "cpu" else "other"]
        with progress_bar(
            "Encoding", shown=self.progress, total=int(lengths.sum()), unit="token", unit_scale=True
        ) as bar:
            while start < len(order):
                rows = order[start : start + max(1, budget // max(1, lengths[order[start]]))]
                batch = [texts[row] for row in rows]
                vectors = model.encode(batch, batch_size=len(batch), show_progress_bar=False)
                new |= dict(zip(batch, map(bytes, vectors.astype(np.float32)), strict=True))
                start += len(rows)
                bar.update(int(lengths[rows].sum()))
                if len(new) >= _SENTENCES_PER_COMMIT or start == len(order):
                    yield new
                    new = {}

    @contextlib.contextmanager
    def _cache(self) -> Iterator[sqlite3.Connection]:
        path = home() / "embeddings" / f"{self.fingerprint}.sqlite"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.closing(sqlite3.connect(path, timeout=60)) as cache:
                cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector)")
                yield cache
        except (sqlite3.Error, OSError) as error:
            raise InputError(
                f"Cannot use the embedding cache {path} ({explain(error)}). "
                "Delete it, or set PROBVAA_HOME to another folder."
            ) from error


EncoderChoice = str | Path | Encoder


def token_counts(model: Any, texts: Iterable[str]) -> NDArray[np.intp]:
    """Return how many tokens of each text a `SentenceTransformer` reads."""
    tokens = model.tokenizer(list(texts), truncation=True, max_length=model.max_seq_length)
    return np.array([len(ids) for ids in tokens["input_ids"]])


def as_encoder(encoder: EncoderChoice) -> Encoder:
    return encoder if isinstance(encoder, Encoder) else Encoder(encoder)


def is_tfidf(encoder: EncoderChoice) -> bool:
    return isinstance(encoder, str) and encoder.lower().replace("-", "") == TFIDF


def tfidf(texts: Sequence[str], dtype: type = np.float64) -> Sparse:
    """Return rows of unit length, with scikit-learn's defaults as in the published methods."""
    prepare_extra("text", "TF-IDF")
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(tokenizer=terms_of, token_pattern=None, dtype=dtype)
    try:
        return sparse.csr_array(vectorizer.fit_transform(texts))
    except ValueError as error:
        raise InputError("The documents have no words. Give documents with text.") from error


def sentence_vectors(sentences: Corpus, encoder: EncoderChoice, whiten: bool = True) -> Any:
    """Return a row for each sentence: sparse for TF-IDF, which is never whitened."""
    if is_tfidf(encoder):
        sentences.require_one_language()
        return tfidf(sentences.texts, np.float32)
    vectors = as_encoder(encoder).encode(sentences.texts)
    return whitened(vectors) if whiten else vectors


def whitened(vectors: Vectors) -> Vectors:
    """Return the vectors' largest principal components, each scaled to variance 1."""
    from sklearn.decomposition import PCA

    if (vectors == vectors[0]).all():
        raise InputError("All the sentences have the same embedding. Give texts that differ.")
    precise = vectors.astype(np.float64)
    pca = PCA(whiten=True, svd_solver="covariance_eigh").fit(precise)
    # A layer norm leaves one component with only rounding noise, which must not be scaled up.
    real = np.count_nonzero(pca.explained_variance_ > 1e-8 * pca.explained_variance_[0])
    kept = min(real, max(2, len(vectors) // _SENTENCES_PER_DIMENSION))
    return np.asarray(pca.transform(precise)[:, :kept], dtype=np.float32)


def unit_rows(vectors: Any) -> Any:
    """Return dense or sparse rows scaled to length 1. A zero row stays zero."""
    from sklearn.preprocessing import normalize

    return normalize(vectors)


def dense(matrix: Any) -> Any:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
