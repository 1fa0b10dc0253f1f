"""Sentence embeddings, each computed once. Only a sentence that is not cached imports torch."""

import contextlib
import hashlib
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from probvaa.errors import InputError, explain
from probvaa.extras import require
from probvaa.files import home, sha256
from probvaa.frozen import digest
from probvaa.text.documents.sentences import split_sentences

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

Vectors = NDArray[np.float32]

_OTHER_FORMATS = ["onnx/*", "openvino/*", "*.onnx", "*.bin", "*.h5", "*.ot", "*.msgpack"]
_TOKENS_A_BATCH = {"cpu": 768, "other": 32_768}  # on a CPU, what stays in its cache
_SENTENCES_A_COMMIT = 512


class Encoder:
    """A sentence-transformers model, from the Hugging Face Hub or a folder."""

    def __init__(
        self, name: str | Path = MULTILINGUAL, *, device: str | None = None, progress: bool = True
    ) -> None:
        self.name = MULTILINGUAL if name == "multilingual" else str(name)
        self.device, self.progress = device, progress
        self._is_local = bool(self.name) and Path(self.name).expanduser().is_dir()

    @cached_property
    def folder(self) -> Path:
        require("text", "An encoder")
        if self._is_local:
            return Path(self.name).expanduser().resolve()
        from huggingface_hub import snapshot_download
        from huggingface_hub.utils.tqdm import disable_progress_bars

        try:
            with disable_progress_bars():
                return Path(snapshot_download(self.name, ignore_patterns=_OTHER_FORMATS))
        except Exception as error:  # the Hub's client raises those of its HTTP library too
            raise InputError(
                f"The encoder {self.name!r} is not a folder, and the Hugging Face Hub did not give "
                f"it. Check the name and the network. ({explain(error)})"
            ) from error

    @property
    def address(self) -> str:
        """Its name on the Hub, or a path that holds from any working directory."""
        return str(self.folder) if self._is_local else self.name

    @cached_property
    def fingerprint(self) -> str:
        """What tells these weights from any others: the Hub's commit, or a hash of the files."""
        if (
            not (self.folder / "config.json").exists()
            and not (self.folder / "modules.json").exists()
        ):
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
        from probvaa.sampling.huggingface.linear import speed_up_linear_layers

        # BERT and its kin keep their linear layers in blocks of these names.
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
        # Sorted by tokens, not by characters as the library does, a batch has hardly any padding.
        order, start = np.argsort(-lengths, kind="stable"), 0
        new: dict[str, bytes] = {}
        budget = _TOKENS_A_BATCH["cpu" if model.device.type == "cpu" else "other"]
        with tqdm(
            total=int(lengths.sum()),
            desc="Encoding",
            unit="token",
            unit_scale=True,
            mininterval=1 if sys.stderr.isatty() else 15,
            disable=not self.progress,
        ) as bar:
            while start < len(order):
                rows = order[start : start + max(1, budget // max(1, lengths[order[start]]))]
                batch = [texts[row] for row in rows]
                vectors = model.encode(batch, batch_size=len(batch), show_progress_bar=False)
                new |= dict(zip(batch, map(bytes, vectors.astype(np.float32)), strict=True))
                start += len(rows)
                bar.update(int(lengths[rows].sum()))
                if len(new) >= _SENTENCES_A_COMMIT or start == len(order):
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


def as_encoder(encoder: "str | Path | Encoder") -> Encoder:
    return encoder if isinstance(encoder, Encoder) else Encoder(encoder)
