"""Finds a model's files, on disk or on the Hub, and fingerprints them."""

import contextlib
import json
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.utils.tqdm import disable_progress_bars

from probvaa._util.errors import InputError, explain
from probvaa._util.files import home, read_text, sha256, write_cache
from probvaa._util.frozen import digest
from probvaa.sampling.backend import Facts, ModelOptions

_SAFETENSORS = ("*.safetensors",)
_INDEX = "model.safetensors.index.json"
_PICKLED = ("pytorch_model*.bin", "adapter_model.bin")
_ADAPTER_CONFIG = "adapter_config.json"
_CONFIG = ("config.json", _ADAPTER_CONFIG, "generation_config.json", "*.index.json")
_TOKENIZER = (
    "tokenizer*",
    "tekken.json",
    "vocab.*",
    "merges.txt",
    "*.model",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.*",
)
_READ_BY_VLLM = ("hf_quant_config.json", "*processor_config.json")
_CODE = ("*.py",)
_OTHER_FORMATS = ("*/*", "consolidated*")  # further copies of the same weights


@dataclass(frozen=True)
class Checkpoint:
    """The folders of a model's weights and of its LoRA adapter, if it has one."""

    weights: Path
    adapter: Path | None
    trusted: bool = False
    """Whether the user allows the Python code among its files to run."""

    @property
    def tokenizer(self) -> Path:
        """The tokenizer's folder. Fine-tuning may have saved a changed one with the adapter."""
        if self.adapter and (self.adapter / "tokenizer_config.json").exists():
            return self.adapter
        return self.weights

    @property
    def commit(self) -> str | None:
        """The Hub's commit, if the weights came from there."""
        return self.weights.name if self.weights.parent.name == "snapshots" else None

    @property
    def lora_rank(self) -> int | None:
        """The adapter's largest rank."""
        if self.adapter is None:
            return None
        config = json.loads(read_text(self.adapter / _ADAPTER_CONFIG))
        return int(max([config.get("r", 1), *(config.get("rank_pattern") or {}).values()]))

    def shards(self) -> list[Path]:
        """Return the safetensors files that transformers would read, if there are any."""
        whole, index = self.weights / "model.safetensors", self.weights / _INDEX
        if whole.exists() or not index.exists():
            return [whole] if whole.exists() else []
        names = json.loads(read_text(index))["weight_map"].values()
        return [self.weights / name for name in sorted(set(names))]

    def fingerprints(self) -> Facts:
        """Return a hash of each group of files that can change the answers."""
        adapter = (
            _weight_files(self.adapter) + _files(self.adapter, _CONFIG) if self.adapter else []
        )
        facts: Facts = {
            "weights": _fingerprint(_weight_files(self.weights)),
            "config": _fingerprint(_files(self.weights, _CONFIG)),
            "tokenizer_and_chat_template": _fingerprint(_files(self.tokenizer, _TOKENIZER)),
            "adapter": _fingerprint(adapter) if adapter else None,
        }
        if self.trusted and (code := _files(self.weights, _CODE)):
            facts["code"] = _fingerprint(code)
        return facts


def find_checkpoint(model: str, options: ModelOptions, *, whole: bool = True) -> Checkpoint:
    """Return a model's files, downloading what is not cached. The model may be a LoRA adapter.

    With `whole=False`, the weights are neither downloaded nor required.
    """
    trusted = options.backend_options.get("trust_remote_code") is True
    weights = _folder(model, options.revision, whole, trusted)
    adapter = _folder(options.adapter, None, whole) if options.adapter else None
    if adapter is None and (weights / _ADAPTER_CONFIG).exists():
        adapter, weights = weights, _base_model(weights / _ADAPTER_CONFIG, whole, trusted)
    if adapter and not (adapter / _ADAPTER_CONFIG).exists():
        raise InputError(f"{adapter} has no {_ADAPTER_CONFIG}. Give a folder saved by peft.")
    if (weights / _ADAPTER_CONFIG).exists():
        raise InputError(f"{weights} is an adapter itself. Give its base model as MODEL.")
    if not (weights / "config.json").exists():
        raise InputError(f"{weights} has no config.json. Give a folder made by save_pretrained.")
    return Checkpoint(weights, adapter, trusted)


def download(
    name: str,
    revision: str | None = None,
    *,
    only: Sequence[str] | None = None,
    skip: Sequence[str] = (),
    progress: bool = True,
) -> Path:
    """Return the local folder of a model on the Hub, downloading the files that are not cached.

    `only` and `skip` are glob patterns that choose the files. The folder is named for the commit.
    """
    try:
        with contextlib.nullcontext() if progress else disable_progress_bars():
            folder = snapshot_download(
                name,
                revision=revision,
                allow_patterns=None if only is None else list(only),
                ignore_patterns=list(skip),
            )
    except Exception as error:  # the Hub's client also raises its HTTP library's errors
        raise InputError(
            f"{name!r} is not a folder, and could not be downloaded from the Hugging Face Hub. "
            "Check the name, the revision and the network. A gated model needs HF_TOKEN. "
            f"({explain(error)})"
        ) from error
    return Path(folder)


def _base_model(path: Path, whole: bool, with_code: bool) -> Path:
    try:
        config = json.loads(read_text(path))
        name = config["base_model_name_or_path"] or ""
        return _folder(name, config.get("revision"), whole, with_code)
    except (ValueError, KeyError) as error:
        raise InputError(
            f"Cannot find the base model that {path} names ({explain(error)}). "
            "Give the base model as MODEL, and the adapter with --adapter."
        ) from error


def _folder(name: str, revision: str | None, whole: bool, with_code: bool = False) -> Path:
    folder = Path(name).expanduser()
    if name and folder.is_dir():
        if revision:
            raise InputError(f"{name} is a folder, which has no revisions. Leave out --revision.")
    else:
        wanted = [*_CONFIG, *_TOKENIZER, *_READ_BY_VLLM, *(_CODE if with_code else ())]
        weights = _SAFETENSORS if whole else ()
        folder = download(name, revision, only=[*wanted, *weights], skip=_OTHER_FORMATS)
        if whole and not _weight_files(folder):
            folder = download(name, revision, only=[*wanted, *_PICKLED], skip=_OTHER_FORMATS)
    if whole and not _weight_files(folder):
        raise InputError(f"{name} holds no weights. Give a model made by save_pretrained.")
    return folder


def _files(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    return sorted({path for pattern in patterns for path in folder.glob(pattern) if path.is_file()})


def _weight_files(folder: Path) -> list[Path]:
    return _files(folder, _SAFETENSORS) or _files(folder, _PICKLED)


def _fingerprint(paths: list[Path]) -> str:
    with ThreadPoolExecutor() as pool:
        hashes = pool.map(_cached_sha256, paths)
        return digest(dict(zip((path.name for path in paths), hashes, strict=True)))


def _cached_sha256(path: Path) -> str:
    """Return a file's hash, without reading the file if it is large, known and unchanged.

    Any write changes a file's ctime, which copying tools cannot restore.
    """
    stat = path.stat()
    if stat.st_size < 2**24:
        return sha256(path)
    target = path.resolve()
    # The Hub's cache names a large file by its hash, and links to it once it is whole.
    is_blob = target.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", target.name)
    if is_blob and stat.st_ctime_ns <= path.lstat().st_ctime_ns:
        return target.name
    state = [str(target), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
    cached = home() / "hashes" / digest(state)
    if cached.is_file():
        return cached.read_text()
    checksum = sha256(path)
    write_cache(cached, checksum.encode())
    return checksum
