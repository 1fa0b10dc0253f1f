"""Reads stored JSON, says what has happened to it, and keeps what is damaged."""

import os
import re
from codecs import BOM_UTF8
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from probvaa.errors import explain

M = TypeVar("M", bound=BaseModel)

_SIGNS = {
    rb"\A\s*\Z": "it is empty",
    rb"\A(\xff\xfe|\xfe\xff)": "it is UTF-16, not UTF-8",
    rb"\x00": "it holds NUL bytes, as after a power cut",
    rb"(?m)^(<{7}|={7}|>{7}|\|{7})": "it holds a merge conflict's marker",
    rb"\Aversion \S+git-lfs": "it is only a pointer, which `git lfs pull` replaces",
}


def fault(content: bytes, error: ValidationError) -> str:
    """Return why some JSON is not what was stored."""
    signs = (reason for sign, reason in _SIGNS.items() if re.search(sign, content))
    reason = next(signs, None) or explain(error).replace("at line 1 column", "at column")
    return "it is cut short" if "EOF while parsing" in reason else reason


def is_unfinished(line: bytes) -> bool:
    """Return whether a line is what a crash leaves: the start of some JSON, and perhaps NULs."""
    if line.endswith(b"\n") or not line.strip():
        return False
    try:
        from_json(line.removeprefix(BOM_UTF8).rstrip(b"\0"))
    except ValueError as error:
        return "EOF while parsing" in str(error)
    return False


def set_aside(path: Path, name: str) -> Path:
    """Rename a file, and return its new path. If `a.b` is taken, that is `a.2.b`, and so on."""
    first = target = path.with_name(name)
    number = 1
    while os.path.lexists(target):
        number += 1
        target = first.with_stem(f"{first.stem}.{number}")
    return path.replace(target)


def parse(path: Path, kind: type[M]) -> M:
    """Return a stored file, or raise a `ValueError` whose text is only the reason."""
    try:
        content = path.read_bytes().removeprefix(BOM_UTF8)
        return kind.model_validate_json(content)
    except FileNotFoundError as error:
        raise ValueError("it is missing") from error
    except ValidationError as error:
        raise ValueError(fault(content, error)) from error
    except OSError as error:
        raise ValueError(f"it cannot be read: {error.strerror}") from error
