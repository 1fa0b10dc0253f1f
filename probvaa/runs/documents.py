"""Reads the JSON that probvaa has stored, and says in plain words what has happened to it."""

import re
from codecs import BOM_UTF8
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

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
