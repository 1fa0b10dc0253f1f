"""Where the package's files are, and how files are read and written."""

import hashlib
import os
import tomllib
import uuid
from pathlib import Path
from typing import Any

import platformdirs

from probvaa.errors import InputError

MAX_FILE_BYTES = 500 * 2**20


def home() -> Path:
    """Return the folder for downloads and caches."""
    return Path(os.environ.get("PROBVAA_HOME") or platformdirs.user_cache_dir("probvaa"))


def packaged(folder: str, name: str) -> Path:
    """Return a file of `prompts/` or `datasets/`: in the package, or beside it in a checkout."""
    package = Path(__file__).parent
    return (package if (package / folder).is_dir() else package.parent) / folder / name


def read_text(path: Path) -> str:
    """Return a user's file as text, with its line ends as they are."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MB. Split it.")
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8')."
        ) from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file so that a crash or a full disk leaves the old one whole."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
