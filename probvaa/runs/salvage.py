"""Finds the whole records in lines of a journal that cannot be read one by one."""

import json
import re
from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")

_RECORD_START = re.compile(r'[{\[]\s*"')


class Found(NamedTuple, Generic[T]):
    line: int
    """Where it starts, counting from 0."""
    record: T
    is_utf8: bool
    """If not, the record has a question mark for each byte that could not be read."""


def salvage(content: bytes, kind: TypeAdapter[T]) -> Iterator[Found[T]]:
    """Yield the records, however they are laid out: in an array, indented, or run together."""
    text, decoder = content.decode(errors="surrogateescape"), json.JSONDecoder()
    line = counted_to = position = 0
    while match := _RECORD_START.search(text, position):
        start = match.start()
        try:
            _, position = decoder.raw_decode(text, start)
            source = text[start:position]
            record = kind.validate_json(readable := source.encode(errors="replace"))
        except (ValueError, RecursionError):
            position = start + 1  # a record may start inside it
            continue
        line, counted_to = line + text.count("\n", counted_to, start), start
        yield Found(line, record, readable.decode() == source)
