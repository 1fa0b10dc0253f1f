"""All that the two models have computed, kept beside the table so that nothing is done twice."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from probvaa.runs.journal import Journal
from probvaa.runs.store import only_writer, writing

# Checked, so that two sentences inside a damaged line are not recovered as a record.
_Hash = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Memory:
    """Results by a hash of what decided them, so a changed statement or model is simply new."""

    def __init__(self, path: Path) -> None:
        self._journal = Journal(path, TypeAdapter(tuple[_Hash, Any]))
        self.known: dict[str, Any] = dict(record for _, record in self._journal.read())

    def add(self, results: Mapping[str, Any]) -> None:
        with writing(self._journal.path):
            self._journal.append(results.items())
        self.known.update(results)


@contextlib.contextmanager
def memory_of(out: Path) -> Iterator[Memory]:
    """Open the memory of the table `out`, as its only writer."""
    lock = out.with_name(f".{out.name}.lock")
    with only_writer(lock, out):
        try:
            yield Memory(out.with_name(f"{out.name}.journal"))
        finally:
            with contextlib.suppress(OSError):
                lock.unlink()
