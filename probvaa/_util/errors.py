"""The failures that a user can fix. Each message names the cause and the remedy."""

import errno

_LONGEST = 200


class ProbvaaError(Exception):
    """An expected failure, which the CLI prints without a traceback."""

    exit_code = 2


class InputError(ProbvaaError, ValueError):
    """A bad option, file, folder or model."""


class IncompleteRunError(ProbvaaError):
    """A run lacks answers. Those that it has are saved, and running it again resumes it."""

    exit_code = 3


class DiskFullError(IncompleteRunError, InputError):
    """A place to write is unusable for now. Once it has room, the same command works."""


def cannot_write(path: object, error: OSError, remedy: str) -> InputError:
    """Return the error for a failed write. `remedy` is for any cause but a full disk."""
    reason = "Not a directory" if isinstance(error, FileExistsError) else error.strerror  # mkdir's
    cause = f"Cannot write {path}: {reason}."
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return DiskFullError(f"{cause} Nothing is lost: make room, and run the same command again.")
    return InputError(f"{cause} {remedy}")


def explain(error: Exception) -> str:
    """Return a library's error as one line, with the field's name where it has one."""
    from pydantic import ValidationError  # which `probvaa run --help` need not wait for

    if isinstance(error, ValidationError):
        return "; ".join(
            ": ".join(filter(None, [".".join(map(str, problem["loc"]))[:_LONGEST], problem["msg"]]))
            .replace("Value error, ", "")
            .replace("Extra inputs are not permitted", "unknown key")
            for problem in error.errors()[:5]
        )
    return " ".join(str(error).split())[:500] or type(error).__name__


def shown(value: object) -> str:
    """Return a setting's value for a message: on one line, and not too long."""
    text = "none" if value is None else str(value)
    if len(text) == 64 and text.isalnum():  # a hash
        return text[:12]
    return text if len(text) <= _LONGEST and text.isprintable() else repr(text[:_LONGEST])


def printable(text: str) -> str:
    """Return text that cannot move the cursor or recolour a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
