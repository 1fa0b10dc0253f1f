"""A file of JSON lines that only grows. A line counts once its line end is on disk."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from probvaa.errors import InputError, explain

T = TypeVar("T")


class Journal(Generic[T]):
    def __init__(self, path: Path, record: TypeAdapter[T]) -> None:
        self.path = path
        self._record = record
        self._end: int | None = None

    def read(self) -> Iterator[tuple[int, T]]:
        """Yield each record with its line number. A last line that a crash cut short is not one."""
        end = 0
        if self.path.exists():
            with self.path.open("rb") as file:
                for number, line in enumerate(file, start=1):
                    if not line.endswith(b"\n"):
                        break
                    end += len(line)
                    try:
                        if line.strip():
                            yield number, self._record.validate_json(line)
                    except ValidationError as error:
                        raise self.damaged(number, explain(error)) from error
        self._end = end

    def append(self, records: Iterable[T]) -> None:
        """Write records durably, over any cut line. The caller holds the run's lock."""
        if self._end is None:
            for _ in self.read():
                pass
        lines = b"".join(self._record.dump_json(record) + b"\n" for record in records)
        with self.path.open("ab") as file:
            file.truncate(self._end)
            file.write(lines)
            file.flush()
            os.fsync(file.fileno())
            self._end = os.fstat(file.fileno()).st_size

    def damaged(self, number: int, reason: str) -> InputError:
        return InputError(
            f"{self.path}, line {number}, is damaged ({reason}). The other lines can be saved: "
            "delete that one, and repeat the command that wrote it."
        )
