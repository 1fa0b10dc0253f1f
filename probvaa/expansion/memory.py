"""All that the two models have computed, kept beside the table so that nothing is done twice."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from probvaa.errors import IncompleteRunError, InputError
from probvaa.runs.journal import Journal


class Memory:
    """Results by a hash of what decided them, so a changed statement or model is simply new."""

    def __init__(self, path: Path) -> None:
        self._journal = Journal(path, TypeAdapter(tuple[str, Any]))
        self.known: dict[str, Any] = dict(record for _, record in self._journal.read())

    def add(self, results: Mapping[str, Any]) -> None:
        try:
            self._journal.append(results.items())
        except OSError as error:
            raise IncompleteRunError(
                f"Cannot write {self._journal.path}: {error.strerror}. All earlier work is saved. "
                "Fix that, and run the same command to resume."
            ) from error
        self.known.update(results)


@contextlib.contextmanager
def memory_of(out: Path) -> Iterator[Memory]:
    """Open the memory of the table `out`, as its only writer."""
    lock = FileLock(out.with_name(f".{out.name}.lock"), timeout=0)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise InputError(f"Another process is writing {out}. Wait for it.") from error
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Choose another file.") from error
    try:
        yield Memory(out.with_name(f"{out.name}.journal"))
    finally:
        with contextlib.suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
