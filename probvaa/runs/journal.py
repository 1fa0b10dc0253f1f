"""Stored JSON that a crash or an editor may have damaged: files of lines, and single documents."""

import json
import logging
import os
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import from_json

from probvaa._util.errors import InputError, explain
from probvaa._util.files import write_atomically
from probvaa._util.stretches import stretches

log = logging.getLogger(__name__)

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")

_SPANS_NAMED = 10
_RECORD_START = re.compile(r'[{\[]\s*"')
_SIGNS_OF_DAMAGE = {
    rb"\A\s*\Z": "it is empty",
    rb"\A(\xff\xfe|\xfe\xff)": "it is UTF-16, not UTF-8",
    rb"\x00": "it holds NUL bytes, as after a power cut",
    rb"(?m)^(<{7}|={7}|>{7}|\|{7})": "it holds a merge conflict's marker",
    rb"\Aversion \S+git-lfs": "it is only a pointer, which `git lfs pull` replaces",
}


class Journal(Generic[T]):
    """A file of JSON lines, to which work is added as it comes.

    Whoever changes the file holds its lock, and has read it under that lock.
    No byte is ever dropped: what `mend` takes out of the file goes to the end of `NAME.damaged`.
    """

    def __init__(self, path: Path, record: TypeAdapter[T]) -> None:
        self.path = path
        self._record = record
        self._damage: dict[int, str] = {}
        self._salvaged: dict[int, list[T]] = {}  # the whole records that start in a damaged line
        self._unfinished: int | None = None  # the last line, if a crash cut its writing short

    def read(self) -> Iterator[tuple[int, T]]:
        """Yield each whole record with its line number. `damage` then tells of the other lines.

        Raises if the file seems to have been converted, as to another encoding. Its answers can
        then be restored, and must not be paid for again.
        """
        self._damage, self._salvaged, self._unfinished = {}, {}, None
        validate, any_whole = self._record.validator.validate_json, False
        unread: dict[int, bytes] = {}  # the lines since the last good one
        for number, line in enumerate(self._lines(), start=1):
            try:
                record = validate(line.removeprefix(BOM_UTF8).rstrip())
            except ValidationError as error:
                unread[number] = line
                if _is_unfinished(line):
                    self._unfinished = number
                elif line.strip():
                    self._damage[number] = _what_is_wrong(line, error)
                continue
            if unread:
                yield from self._salvage(unread)
            any_whole, unread = True, {}
            yield number, record
        yield from self._salvage(unread)
        if self._damage and not (any_whole or self._salvaged):
            raise self.unusable()

    def _salvage(self, lines: dict[int, bytes]) -> Iterator[tuple[int, T]]:
        """Yield the whole records in some consecutive lines."""
        if not (found := list(_whole_records(b"".join(lines.values()), self._record))):
            return
        first = min(lines)
        if converted := [first + item.line for item in found if not item.is_utf8]:
            raise InputError(
                f"{self.path} is not UTF-8, first in line {converted[0]}. Convert the file back to "
                "UTF-8. Or delete such lines and repeat the command, which asks for them again."
            )
        self._damage |= {n: "it does not have one record a line" for n in lines if lines[n].strip()}
        for item in found:
            self._salvaged.setdefault(first + item.line, []).append(item.record)
            yield first + item.line, item.record

    def unusable(self) -> InputError:
        """Return the error for a file that has damage and no good line."""
        return InputError(
            f"{self.damage()} No line can be used. Restore the file: it is UTF-8, with one "
            "JSON object a line. Or, to start afresh, move it elsewhere and repeat the command."
        )

    def _lines(self) -> Iterator[bytes]:
        try:
            with self.path.open("rb", buffering=2**20) as file:
                yield from file
        except FileNotFoundError:
            return
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror}. Fix that.") from error

    def mark_damaged(self, number: int, record: T, reason: str) -> None:
        """Count a record that `read` has yielded as damaged, so that `mend` takes it out."""
        self._damage[number] = reason
        if number in self._salvaged:
            self._salvaged[number].remove(record)

    def damage(self) -> str:
        """Return what was wrong with the file at the last reading, if anything."""
        if not self._damage:
            return ""
        number, reason = min(self._damage.items())
        first = f"line {number}: " if len(self._damage) > 1 else ""
        saved = sum(map(len, self._salvaged.values()))
        recovered = f" Whole records recovered from there: {saved:,}." if saved else ""
        where = line_numbers(self._damage)
        return f"{self.path} is damaged in {where} ({first}{reason}).{recovered}"

    def mend(self) -> None:
        """Move the damaged lines to a file of their own, and put back the whole records in them."""
        if not (self._damage or self._unfinished):
            return
        aside = self.path.with_name(f"{self.path.name}.damaged")
        kept: list[bytes] = []
        moved = [aside.read_bytes()] if aside.exists() else []
        for number, line in enumerate(self._lines(), start=1):
            if number in self._damage or number == self._unfinished:
                moved.append(line if line.endswith(b"\n") else line + b"\n")
                kept += map(self._line, self._salvaged.get(number, ()))
            else:
                kept.append(line)
        write_atomically(aside, b"".join(moved))
        write_atomically(self.path, b"".join(kept))
        cause = self.damage() or f"The last line of {self.path} is cut short."
        log.warning("%s What is damaged has moved to %s.", cause, aside.name)
        self._damage, self._salvaged, self._unfinished = {}, {}, None

    def append(self, records: Iterable[T]) -> None:
        """Write records durably."""
        self.mend()
        with self.path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            if file.read() not in (b"", b"\n"):  # an editor has taken the last line end
                file.write(b"\n")
            file.writelines(map(self._line, records))
            file.flush()
            os.fsync(file.fileno())

    def rewrite(self, records: Iterable[T]) -> None:
        """Replace the file's records at a stroke."""
        self.mend()
        write_atomically(self.path, b"".join(map(self._line, records)))

    def _line(self, record: T) -> bytes:
        return self._record.dump_json(record) + b"\n"


def parse(path: Path, kind: type[M]) -> M:
    """Return a stored file, or raise a `ValueError` whose text is only the reason."""
    try:
        content = path.read_bytes().removeprefix(BOM_UTF8)
        return kind.model_validate_json(content)
    except FileNotFoundError as error:
        raise ValueError("it is missing") from error
    except ValidationError as error:
        raise ValueError(_what_is_wrong(content, error)) from error
    except OSError as error:
        raise ValueError(f"it cannot be read: {error.strerror}") from error


def set_aside(path: Path, name: str) -> Path:
    """Rename a file, and return its new path. If `a.b` is taken, that is `a.2.b`, and so on."""
    first = target = path.with_name(name)
    number = 1
    while os.path.lexists(target):
        number += 1
        target = first.with_stem(f"{first.stem}.{number}")
    return path.replace(target)


def line_numbers(numbers: Iterable[int]) -> str:
    """Return line numbers as in "lines 3, 7-9"."""
    spans = list(stretches(numbers))
    names = [f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans]
    text = f"{'lines' if sum(map(len, spans)) > 1 else 'line'} {', '.join(names[:_SPANS_NAMED])}"
    more = sum(map(len, spans[_SPANS_NAMED:]))
    return f"{text} and {more:,} more" if more else text


def _what_is_wrong(content: bytes, error: ValidationError) -> str:
    """Return why some JSON is not what was stored."""
    signs = (reason for sign, reason in _SIGNS_OF_DAMAGE.items() if re.search(sign, content))
    reason = next(signs, None) or explain(error).replace("at line 1 column", "at column")
    return "it is cut short" if "EOF while parsing" in reason else reason


def _is_unfinished(line: bytes) -> bool:
    """Return whether a line is what a crash leaves: the start of some JSON, and perhaps NULs."""
    if line.endswith(b"\n") or not line.strip():
        return False
    try:
        from_json(line.removeprefix(BOM_UTF8).rstrip(b"\0"))
    except ValueError as error:
        return "EOF while parsing" in str(error)
    return False


class _Salvaged(NamedTuple, Generic[T]):
    line: int
    """Where it starts, counting from 0."""
    record: T
    is_utf8: bool
    """If not, the record has a question mark for each byte that could not be read."""


def _whole_records(content: bytes, kind: TypeAdapter[T]) -> Iterator[_Salvaged[T]]:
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
        yield _Salvaged(line, record, readable.decode() == source)
