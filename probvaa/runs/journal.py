"""A file of JSON lines that only grows, and that a crash or a damaged line does not spoil."""

import itertools
import logging
import os
from codecs import BOM_UTF8
from collections.abc import Callable, Container, Iterable, Iterator
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from probvaa.errors import InputError
from probvaa.files import write_atomically
from probvaa.runs.documents import fault

log = logging.getLogger(__name__)

T = TypeVar("T")
K = TypeVar("K")

_RANGES_NAMED = 10


class Journal(Generic[T]):
    """Whoever calls `append` or `mend` holds the file's lock, and has read it under that lock."""

    def __init__(self, path: Path, record: TypeAdapter[T]) -> None:
        self.path = path
        self._record = record
        self._end: int | None = None
        self._damage: dict[int, str] = {}

    def read(self) -> Iterator[tuple[int, T]]:
        """Yield each whole record with its line number. `damage` then tells of the other lines."""
        self._damage, end, validate = {}, 0, self._record.validator.validate_json
        for number, line in enumerate(self._lines(), start=1):
            try:
                yield number, validate(line.removeprefix(BOM_UTF8).rstrip())
            except ValidationError as error:
                if not line.endswith(b"\n") and b"\r" not in line:
                    break  # a crash cut the last write short, and the next one goes over it
                if line.strip():
                    self._damage[number] = fault(line, error)
            end += len(line)
        self._end = end

    def _lines(self) -> Iterator[bytes]:
        try:
            with self.path.open("rb", buffering=2**20) as file:
                yield from file
        except FileNotFoundError:
            return
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror}. Fix that.") from error

    def by_key(
        self,
        key_of: Callable[[T], K | None],
        awaited: Container[K] | None = None,
        or_else: str = "",
    ) -> dict[K, T]:
        """Return one record a key, or raise where only the user can tell which lines count.

        `key_of` raises `ValueError` for a damaged record, and returns nothing for another run's.
        `or_else` is further advice for when every line is another run's.
        """
        found: dict[K, T] = {}
        foreign, rivals = [], []
        for number, record in self.read():
            try:
                key = key_of(record)
            except ValueError as error:
                self._damage[number] = str(error)
                continue
            if key is None or (awaited is not None and key not in awaited):
                foreign.append(number)
            elif (first := found.setdefault(key, record)) is not record:
                if first == record:
                    self._damage[number] = "it repeats an earlier line"
                else:
                    rivals.append(number)
        if foreign:
            raise InputError(
                f"{self.path} has another run's answers, in {_listed(foreign)}; {len(found):,} "
                "lines are this run's. Restore the file, or move the other run's lines elsewhere "
                f"and repeat the command, which adds what is missing.{'' if found else or_else}"
            )
        if rivals:
            raise InputError(
                f"{self.path} answers some prompts twice, and differently, as when two copies were "
                f"joined. The second answers are in {_listed(rivals)}. Delete those, or the first "
                f"ones; either way {len(found):,} prompts keep their answers."
            )
        if self._damage and not found:  # likelier converted than ruined, so not to be asked anew
            raise InputError(
                f"{self.damage()} No line can be used. Restore the file: it is UTF-8, with one "
                "JSON object a line. Or, to start afresh, move it elsewhere and repeat the command."
            )
        return found

    def damage(self) -> str:
        """Return a sentence on the lines that the last reading passed over, if there were any."""
        if not self._damage:
            return ""
        number, reason = min(self._damage.items())
        first = f"line {number}: " * (len(self._damage) > 1)
        return f"{self.path} is damaged in {_listed(self._damage)} ({first}{reason})."

    def mend(self) -> None:
        """Move the damaged lines to a file of their own, where a person can still read them."""
        if not self._damage:
            return
        aside = self.path.with_name(f"{self.path.name}.damaged")
        kept: list[bytes] = []
        moved = [aside.read_bytes()] if aside.exists() else []
        for number, line in enumerate(self._lines(), start=1):
            (moved if number in self._damage else kept).append(line)
        write_atomically(aside, b"".join(moved))
        write_atomically(self.path, b"".join(kept))
        log.warning("%s What is damaged has moved to %s.", self.damage(), aside.name)
        self._damage, self._end = {}, None

    def append(self, records: Iterable[T]) -> None:
        """Write records durably."""
        self.mend()
        if self._end is None:
            for _ in self.read():
                pass
        with self.path.open("a+b") as file:
            file.seek(max(file.truncate(self._end) - 1, 0))
            if file.read() not in (b"", b"\n"):  # an editor has taken the last line end
                file.write(b"\n")
            file.writelines(self._record.dump_json(record) + b"\n" for record in records)
            file.flush()
            os.fsync(file.fileno())
            self._end = file.tell()


def _listed(numbers: Iterable[int]) -> str:
    """Return rising line numbers as in "lines 3, 7-9"."""
    runs = itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    spans = [[number for _, number in run] for _, run in runs]
    names = [f"{span[0]}" + f"-{span[-1]}" * (len(span) > 1) for span in spans[:_RANGES_NAMED]]
    more = sum(map(len, spans[_RANGES_NAMED:]))
    plural = "s" * (sum(map(len, spans)) > 1)
    return f"line{plural} {', '.join(names)}" + f" and {more:,} more" * bool(more)
