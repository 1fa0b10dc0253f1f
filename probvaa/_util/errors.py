"""The errors that a user can fix. Each message names the cause and the fix."""

import errno

_MAX_CHARACTERS = 200


class ProbvaaError(Exception):
    """An expected failure, which the CLI prints without a traceback."""

    exit_code = 2


class InputError(ProbvaaError, ValueError):
    """A bad option, file, folder or model."""


class IncompleteRunError(ProbvaaError):
    """A run is unfinished. Its answers so far are saved, and the same command resumes it."""

    exit_code = 3


class BudgetError(IncompleteRunError):
    """The budget allows no more requests. The same command goes on with a higher one."""


class PendingError(IncompleteRunError):
    """Some prompts wait in a batch. The same command fetches them later."""


class DiskFullError(IncompleteRunError, InputError):
    """A disk or quota is full. Once there is free space, the same command works."""


def cannot_write(path: object, error: OSError, remedy: str) -> InputError:
    """Return the error for a failed write. `remedy` is for any cause but a full disk."""
    # mkdir raises FileExistsError where a file has the folder's name.
    reason = "Not a directory" if isinstance(error, FileExistsError) else error.strerror
    cause = f"Cannot write {path}: {reason}."
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return DiskFullError(f"{cause} Nothing is lost: make room, and run the same command again.")
    return InputError(f"{cause} {remedy}")


def explain(error: Exception) -> str:
    """Return a library's error as one line, with the field's name where it has one."""
    from pydantic import ValidationError  # imported late, so that --help stays fast

    if isinstance(error, ValidationError):
        problems, found = [], error.errors()[:5]
        for problem in found:
            place = problem["loc"]
            if any(p["loc"][: len(place)] == place != p["loc"] for p in found) and place:
                continue  # such as a list that is too short, but only since its item is bad
            field = ".".join(map(str, problem["loc"]))[:_MAX_CHARACTERS]
            problems.append(f"{field}: {problem['msg']}" if field else problem["msg"])
        text = "; ".join(problems).replace("Value error, ", "")
        return text.replace("Extra inputs are not permitted", "unknown key")
    return " ".join(str(error).split())[:500] or type(error).__name__


def shown(value: object) -> str:
    """Return a setting's value for a message: on one line, and not too long."""
    text = "none" if value is None else str(value)
    if len(text) == 64 and text.isalnum():  # a hash
        return text[:12]
    return (
        text
        if len(text) <= _MAX_CHARACTERS and text.isprintable()
        else repr(text[:_MAX_CHARACTERS])
    )


def printable(text: str) -> str:
    """Return text with its control characters escaped, so that it is safe in a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
