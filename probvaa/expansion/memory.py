"""All that an expansion's models have computed, kept beside the table so that it can resume."""

import contextlib
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from probvaa.runs.store import Store, only_writer

# Checked, so that two sentences inside a damaged line are not recovered as a record.
_Hash = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Memory(Store[str, tuple[str, Any]]):
    """Results by a hash of what decided them, so a changed statement or model is simply new."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, TypeAdapter(tuple[_Hash, Any]), itemgetter(0), last_line_wins=True)

    def __contains__(self, key: str) -> bool:
        return key in self.lines

    def __getitem__(self, key: str) -> Any:
        return self.lines[key][1]

    def __setitem__(self, key: str, result: object) -> None:
        self.add([(key, result)])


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
