"""The failures that a user can fix. Each message names the cause and the remedy."""

from pydantic import ValidationError


class ProbvaaError(Exception):
    """An expected failure, which the CLI prints without a traceback."""

    exit_code = 2


class InputError(ProbvaaError, ValueError):
    """A bad option, file, folder or model."""


class IncompleteRunError(ProbvaaError):
    """A run lacks answers. Those that it has are saved, and running it again resumes it."""

    exit_code = 3


def explain(error: Exception) -> str:
    """Return a library's error as one line, with the field's name where it has one."""
    if isinstance(error, ValidationError):
        return "; ".join(
            ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
            .replace("Value error, ", "")
            .replace("Extra inputs are not permitted", "unknown key")
            for problem in error.errors()[:5]
        )
    return " ".join(str(error).split())[:500] or type(error).__name__
