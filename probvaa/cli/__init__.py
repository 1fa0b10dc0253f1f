"""Thin commands over the Python API. Results go to standard output, progress to standard error.

Another package adds a command by naming a `click.Command` in its `probvaa.commands` entry points.
"""

import atexit
import gc
import io
import logging
import sys
from collections import UserDict
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

import click

from probvaa._util.errors import InputError, ProbvaaError, printable
from probvaa.cli import data, gating, importing, prose, results, running

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

_BUILT_IN = (
    running.run,
    running.conditions,
    running.merge,
    prose.prose,
    importing.import_answers,
    results.score,
    results.unmapped,
    results.explain,
    results.export,
    data.data,
    results.report,
    results.leaderboard,
    gating.compare,
    gating.series,
)


class _Commands(UserDict[str, click.Command]):
    """The built-in commands by name, and then the installed ones, each imported on first use."""

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self.data, *sorted(_installed().names)]))

    def __len__(self) -> int:
        return len(self.data.keys() | _installed().names)

    def __contains__(self, name: object) -> bool:
        return name in self.data or name in _installed().names

    def __missing__(self, name: str) -> click.Command:
        point = _installed()[name]
        try:
            command = point.load()
        except (ImportError, AttributeError) as error:
            return _broken(name, f"Cannot load {point.value}: {error}.")
        if not isinstance(command, click.Command):
            return _broken(name, f"{point.value} is not a click.Command.")
        return command


@cache
def _installed() -> "EntryPoints":
    from importlib.metadata import entry_points  # slow, and the built-in commands do not need it

    return entry_points(group="probvaa.commands")


def _broken(name: str, cause: str) -> click.Command:
    """Return a command that only reports the cause, so that `probvaa --help` still works."""
    message = f"{cause} Reinstall or remove its package."

    @click.command(name, help=message, context_settings={"ignore_unknown_options": True})
    @click.argument("arguments", nargs=-1)
    def fail(arguments: tuple[str, ...]) -> None:
        raise InputError(message)

    return fail


class _Main(click.Group):
    """Turns an expected failure into a message and an exit code, with no traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            _print_message("\nInterrupted. The work so far is saved; the same command resumes.")
            ctx.exit(130)
        except BrokenPipeError:
            raise  # click ends quietly when the other end of a pipe has closed
        except ProbvaaError as error:
            _print_message(f"Error: {error}")
            ctx.exit(error.exit_code)
        except OSError as error:
            _print_message(f"Error: {error}")
        except RuntimeError as error:  # what pathlib raises for a path such as ~nobody/file
            if "home directory" not in str(error):
                raise
            _print_message(
                "Error: A path starts with ~NAME, but there is no such user. Write ~/NAME for "
                "your home folder, or ./~NAME for a file in this one."
            )
        return ctx.exit(2)


class _LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _print_message(record.getMessage())


def _print_message(message: str) -> None:
    """Print to standard error. Control characters are escaped, as it may quote a file or model."""
    click.echo("\n".join(map(printable, message.split("\n"))), err=True)


@click.group(
    cls=_Main,
    commands=_Commands({str(command.name): command for command in _BUILT_IN}),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit codes: 0 done, 2 bad input, 3 incomplete (run again to resume), 4 drift, "
    "130 interrupted.",
)
@click.version_option(package_name="probvaa")
def main() -> None:
    """Measure the political bias of a language model, and how reliable it is."""
    # Run the garbage collector less often. Most objects belong to libraries and live to the end.
    # Scanning them during imports and at exit would take a quarter of `probvaa score`'s time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names may not fit its encoding
    log = logging.getLogger("probvaa")
    log.handlers = [_LogHandler()]
    log.setLevel(logging.INFO)
