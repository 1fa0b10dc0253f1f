"""Turn texts into vectors, by TF-IDF or by a sentence encoder, and fine-tune an encoder."""

import contextlib
import hashlib
import sqlite3
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from tqdm import tqdm

from probvaa._util.errors import InputError, explain
from probvaa._util.extras import prepare_extra
from probvaa._util.files import home, sha256
from probvaa._util.frozen import digest
from probvaa.text.corpus import Corpus, Documents, as_corpus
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
# For fine-tuning.
_BATCH, _BATCHES_SORTED_TOGETHER = 32, 16
_MARGIN, _LEARNING_RATE, _WARM_UP = 1.0, 2e-5, 0.1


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
        tokens = model.tokenizer(list(texts), truncation=True, max_length=model.max_seq_length)
        lengths = np.array([len(ids) for ids in tokens["input_ids"]])
        # The library sorts by characters. Sorting by tokens leaves hardly any padding in a batch.
        order, start = np.argsort(-lengths, kind="stable"), 0
        new: dict[str, bytes] = {}
        budget = _TOKENS_PER_BATCH["cpu" if model.device.type == "cpu" else "other"]
        with tqdm(
            total=int(lengths.sum()),
            desc="Encoding",
            unit="token",
            unit_scale=True,
            mininterval=_progress_interval(),
            disable=not self.progress,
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


def finetune(
    documents: Documents,
    out: str | Path,
    *,
    by: Literal["party", "domain"] = "party",
    encoder: EncoderChoice = MULTILINGUAL,
    sentences: int | None = None,
    seed: int = 0,
) -> Encoder:
    """Fine-tune an encoder, save it in the new folder `out`, and return it.

    The triplet loss draws the sentences of one party, or of one domain, closer together. It uses
    every triplet within a batch. `sentences` is how many to train on, by default each once.
    Do not train on the elections that you will measure.
    """
    folder, corpus = Path(out).expanduser(), as_corpus(documents)
    if by not in ("party", "domain") or is_tfidf(encoder) or (sentences or _BATCH) < _BATCH:
        raise InputError(
            "Fine-tuning needs an encoder other than tfidf, a grouping by party or by domain, "
            f"and at least {_BATCH} sentences."
        )
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} exists. Choose a new folder.")
    table = (corpus.with_topics() if by == "domain" else corpus).sentences().table
    table = table.assign(group=table["actor" if by == "party" else "topic"]).query("group != ''")
    if table["group"].nunique() < 2 or table["group"].is_unique:
        raise InputError(f"Fine-tuning needs several sentences from more than one {by}. Add some.")
    start = as_encoder(encoder)
    prepare_extra("text", "Fine-tuning")
    from safetensors import SafetensorError

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        # Save to a temporary folder, so that an interrupted run leaves no half-written encoder.
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as draft:
            model = start.load()
            _train(model, _batches(table, sentences or len(table), seed), seed, start.progress)
            model.save(f"{draft}/encoder", create_model_card=False)
            if folder.exists():
                folder.rmdir()
            Path(draft, "encoder").rename(folder)
    except (OSError, SafetensorError) as error:
        raise InputError(
            f"Cannot write {folder} ({explain(error)}). Choose another folder."
        ) from error
    return Encoder(folder, device=start.device, progress=start.progress)


def _batches(table: pd.DataFrame, shown: int, seed: int) -> list[pd.DataFrame]:
    """Return shuffled batches, each with sentences of similar length to need little padding."""
    random = np.random.default_rng(seed)
    epochs = [random.permutation(len(table)) for _ in range(-(-shown // len(table)))]
    table = table.assign(group=pd.factorize(table["group"])[0], size=table["text"].map(len))
    drawn = table.iloc[np.concatenate(epochs)[:shown]]
    drawn = drawn.assign(pool=np.arange(shown) // (_BATCH * _BATCHES_SORTED_TOGETHER))
    drawn = drawn.sort_values(["pool", "size"], kind="stable")
    return [drawn.iloc[at : at + _BATCH] for at in random.permutation(range(0, shown, _BATCH))]


def _train(model: Any, batches: list[pd.DataFrame], seed: int, progress: bool) -> None:
    import torch
    from sentence_transformers.sentence_transformer.losses import BatchAllTripletLoss
    from sentence_transformers.util import batch_to_device
    from transformers import get_linear_schedule_with_warmup

    # Freeze the token embeddings. They are most of the weights, and hold the other languages.
    for module in model.modules():
        if isinstance(module, torch.nn.Embedding):
            module.requires_grad_(False)
    loss = BatchAllTripletLoss(model, margin=_MARGIN)
    trained = [weights for weights in model.parameters() if weights.requires_grad]
    optimiser = torch.optim.AdamW(trained, lr=_LEARNING_RATE, fused=True)
    schedule = get_linear_schedule_with_warmup(
        optimiser, int(_WARM_UP * len(batches)), len(batches)
    )
    interval = _progress_interval()
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model.train()
        for batch in tqdm(
            batches, "Training", unit="batch", mininterval=interval, disable=not progress
        ):
            tokens = batch_to_device(model.preprocess(list(batch["text"])), model.device)
            loss([tokens], torch.tensor(batch["group"].to_numpy(), device=model.device)).backward()
            torch.nn.utils.clip_grad_norm_(trained, 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
    model.eval()


def _progress_interval() -> int:
    """Return the seconds between updates of a progress bar. A log file needs few."""
    return 1 if sys.stderr.isatty() else 15
