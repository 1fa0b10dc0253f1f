"""JSON and JSON Lines, with one object a row."""

import io
import json
from pathlib import Path
from typing import Any

from probvaa.errors import InputError, explain
from probvaa.files import read_text


def read_objects(path: Path, *, lines: bool) -> dict[int, dict[str, Any]]:
    """Return the objects of a JSON array or of JSON Lines, by number. Numbers stay as written."""
    text, decoder = read_text(path), json.JSONDecoder(parse_int=str, parse_float=str)
    found, number = {}, 0
    try:
        if lines:
            for number, line in enumerate(io.StringIO(text, newline=None), start=1):
                if line.strip():
                    found[number] = decoder.decode(line)
        else:
            items = decoder.decode(text)
            found = dict(enumerate(_array(items), start=1))
        if "\\ud" in text or "\\uD" in text:  # half a surrogate pair could never be saved again
            number = 0
            json.dumps(found, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        place = f", line {number}," if number else ""
        remedy = "A .jsonl file has one object a line, and a .json file one array of them."
        raise InputError(f"{path}{place} is not valid JSON: {explain(error)}. {remedy}") from error
    for number, item in found.items():
        if not isinstance(item, dict):
            raise InputError(
                f"{path}, {'line' if lines else 'item'} {number}, is not a JSON object. "
                'Write each row as {"column": "value", ...}.'
            )
    return found


def _array(content: Any) -> list[Any]:
    """Return a file's rows, which may stand under a key, as in {"statements": [{...}, ...]}."""
    if isinstance(content, list):
        return content
    values = content.values() if isinstance(content, dict) else ()
    arrays = [one for one in values if isinstance(one, list) and one and isinstance(one[0], dict)]
    return arrays[0] if len(arrays) == 1 else [content]
