"""The resumable store, which keeps answers, verdicts, written texts and an expansion's results."""

import contextlib
import tempfile
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import TypeAdapter

from probvaa._util.errors import IncompleteRunError, InputError, cannot_write
from probvaa._util.files import write_atomically
from probvaa._util.frozen import Frozen
from probvaa.prompting.prompts import PromptKey
from probvaa.runs.journal import Journal, line_numbers, parse

Key = TypeVar("Key", bound=Hashable)
Line = TypeVar("Line")


class Ticket(Frozen):
    """Samples that a back end has handed to a queue elsewhere, such as a provider's batch."""

    id: str
    """What the back end needs to fetch them."""
    asked_of: str
    """A hash of the model and its settings, since one store can serve several."""
    prompts: tuple[PromptKey, ...]
    samples: tuple[int, int]
    """The number of each prompt's first sample, and of the one after its last."""


class _Tickets(Frozen):
    tickets: tuple[Ticket, ...]


class Store(Generic[Key, Line]):
    """A file with one line for each key, and the tickets of work that is still pending.

    The file is read once, and `lines` keeps up with what is added. Whoever adds to a store must
    hold its lock (see `only_writer`), and must have opened it under that lock.
    """

    keeps_parts = False
    """Whether a line may hold only some of a prompt's samples."""

    def __init__(
        self,
        path: Path,
        line_type: TypeAdapter[Line],
        key_of: Callable[[Line], Key | None],
        *,
        last_line_wins: bool = False,
        advice_if_all_foreign: str = "",
    ) -> None:
        """`key_of` raises `ValueError` for a damaged line, and returns None for another run's.

        Two different lines with one key are an error, unless `last_line_wins`.
        """
        self.path, self.journal, self._key_of = path, Journal(path, line_type), key_of
        self.lines: dict[Key, Line] = {}
        self._read(last_line_wins, advice_if_all_foreign)

    def _read(self, last_line_wins: bool, advice_if_all_foreign: str) -> None:
        foreign, conflicting = [], []
        for number, line in self.journal.read():
            try:
                key = self._key_of(line)
            except ValueError as error:
                self.journal.mark_damaged(number, line, str(error))
                continue
            if key is None:
                foreign.append(number)
            elif key not in self.lines or last_line_wins:
                self.lines[key] = line
            elif self.lines[key] == line:
                self.journal.mark_damaged(number, line, "it repeats an earlier line")
            else:
                conflicting.append(number)
        # Only the user can tell which of such lines should count.
        if foreign:
            raise InputError(
                f"{self.path} has another run's answers, in {line_numbers(foreign)}; "
                f"{len(self.lines):,} lines are this run's. Restore the file, or move the other "
                "run's lines elsewhere and repeat the command, which adds what is missing."
                + ("" if self.lines else advice_if_all_foreign)
            )
        if conflicting:
            raise InputError(
                f"{self.path} answers some prompts twice, and differently, as when two copies were "
                f"joined. The second answers are in {line_numbers(conflicting)}. Delete those, or "
                f"the first ones; either way {len(self.lines):,} prompts keep their answers."
            )
        if not self.lines and self.journal.damage():
            raise self.journal.unusable()

    def add(self, lines: Iterable[Line]) -> None:
        """Write lines durably."""
        new = list(lines)
        with saving_to(self.path):
            self.journal.append(new)
        self.lines |= {key: line for line in new if (key := self._key_of(line)) is not None}

    def missing(self, key: Key, wanted: range) -> list[range]:
        """Return the stretches of a prompt's wanted samples that are not stored."""
        return [] if key in self.lines else [wanted]

    @cached_property
    def tickets(self) -> list[Ticket]:
        """The work that is pending. It is kept in `NAME.pending` beside the file `NAME`."""
        if not self._tickets_path.exists():
            return []
        try:
            return list(parse(self._tickets_path, _Tickets).tickets)
        except ValueError as error:
            raise InputError(
                f"Cannot use {self._tickets_path}: {error}. Restore it. Or delete it, and the "
                "prompts that wait in a queue will be asked again."
            ) from error

    def save_tickets(self) -> None:
        if self.tickets:
            save_text(self._tickets_path, _Tickets(tickets=tuple(self.tickets)).model_dump_json())
        else:
            with saving_to(self._tickets_path):
                self._tickets_path.unlink(missing_ok=True)

    @property
    def _tickets_path(self) -> Path:
        return self.path.with_name(f"{self.path.name}.pending")


@contextlib.contextmanager
def only_writer(lock_file: Path, target: Path) -> Iterator[None]:
    """Hold the lock for `target`, making its folder if needed. It is freed if the process dies."""
    from filelock import FileLock, Timeout  # slow to import, and readers take no lock

    with contextlib.ExitStack() as held:
        try:
            lock_file.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(lock_file, timeout=0))
            with tempfile.TemporaryFile(dir=lock_file.parent) as probe:
                probe.write(b"\n")  # so that a full disk shows before a model has loaded
        except Timeout as error:
            raise InputError(
                f"Another process is writing to {target}. Wait for it, or choose another --out."
            ) from error
        except OSError as error:
            raise cannot_write(f"to {target}", error, "Choose another --out.") from error
        yield


@contextlib.contextmanager
def saving_to(target: Path) -> Iterator[None]:
    """Turn a failed write into the error that tells the user to repeat the command."""
    try:
        yield
    except OSError as error:
        raise IncompleteRunError(
            f"Cannot write to {target}: {error.strerror}. All earlier work is saved. "
            "Fix that, and run the same command to resume."
        ) from error


def save_text(path: Path, text: str) -> None:
    """Replace one of a run's files with the text and a final newline, atomically."""
    with saving_to(path):
        write_atomically(path, f"{text}\n".encode())
