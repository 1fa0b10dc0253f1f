"""One writer at a time, and what a failed write means for work that can be resumed."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from probvaa._util.errors import IncompleteRunError, InputError, cannot_write


@contextlib.contextmanager
def only_writer(lock_file: Path, target: Path) -> Iterator[None]:
    """Hold the lock for `target`, in a folder made if need be. It lifts when the process dies."""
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
def writing(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise IncompleteRunError(
            f"Cannot write to {target}: {error.strerror}. All earlier work is saved. "
            "Fix that, and run the same command to resume."
        ) from error
