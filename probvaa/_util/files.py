"""Where the package's files are, and how files are read and written."""

import contextlib
import gzip
import hashlib
import os
import re
import tomllib
import uuid
import zlib
from pathlib import Path
from typing import Any

import platformdirs

from probvaa._util.errors import InputError, cannot_write, explain

MAX_FILE_BYTES = 500 * 2**20
TEMPORARY_FILES = f".*.{'[0-9a-f]' * 8}.tmp"
"""Matches the temporary files that `write_atomically` leaves if its process is killed."""
# Unicode, and the encodings of Excel's plain "CSV" and Notepad's "ANSI" on Windows and macOS.
# Allowing rarer encodings too makes chardet misread more short files.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "mac-roman"),
    *(f"cp{page}" for page in range(1250, 1259)),
    *("cp874", "cp932", "cp949", "gb18030", "big5"),
)
# tomllib's time and memory grow with the square of a dotted key's length.
_OVERLONG_KEY = re.compile(
    r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){100}"""
)


def home() -> Path:
    """Return the folder for downloads and caches."""
    return Path(os.environ.get("PROBVAA_HOME") or platformdirs.user_cache_dir("probvaa"))


def packaged(folder: str, name: str) -> Path:
    """Return a file of `prompts/` or `datasets/`: in the package, or beside it in a checkout."""
    package = Path(__file__).parents[1]
    return (package if (package / folder).is_dir() else package.parent) / folder / name


def read_bytes(path: Path) -> bytes:
    """Return a user's file, decompressed if its name ends in `.gz`."""
    try:
        _check_size(path, path.stat().st_size)
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        with gzip.open(path) as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is damaged, or is not a gzip file. Get a new copy.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    _check_size(path, len(content))
    return content


def _check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MB. Split it.")


def read_text(path: Path) -> str:
    """Return a user's file as text. Its encoding is detected, and its line ends are kept."""
    import chardet  # imported late, since many commands read no file of the user's

    content = read_bytes(path)
    found = chardet.detect(content, max_bytes=MAX_FILE_BYTES, include_encodings=_ENCODINGS)
    try:
        return content.decode(found["encoding"] or "utf-8")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is damaged, or is not text. Save it as UTF-8 (in Excel: 'CSV UTF-8')."
        ) from error


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        if _OVERLONG_KEY.search(text):
            raise ValueError("a key has over 100 parts")
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {explain(error)}.") from error


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file so that a crash or a full disk leaves the old one intact."""
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with temporary.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_file(path: Path, content: bytes, remedy: str) -> None:
    """Write a file atomically, creating its folder. `remedy` ends the message of a failure."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    except OSError as error:
        raise cannot_write(path, error, remedy) from error


def write_cache(path: Path, content: bytes) -> None:
    """Write a file that only saves time. A failure, as on a read-only or full disk, is ignored."""
    with contextlib.suppress(InputError):
        write_file(path, content, "")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
