"""Thin commands over the Python API. Results go to standard output, progress to standard error."""

import atexit
import gc
import io
import logging
import sys
from typing import Any

import click

from probvaa._util.errors import ProbvaaError, printable
from probvaa.cli import data, results
from probvaa.cli.gating import compare, series
from probvaa.cli.results import leaderboard, report
from probvaa.cli.running import conditions, import_answers, merge, run
from probvaa.text.cli import text
from probvaa.votes.cli import votes


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            _tell("\nInterrupted. The work so far is saved; the same command resumes.")
            ctx.exit(130)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except ProbvaaError as error:
            _tell(f"Error: {error}")
            ctx.exit(error.exit_code)
        except OSError as error:
            _tell(f"Error: {error}")
        except RuntimeError as error:  # pathlib's only word for ~nobody/file
            if "home directory" not in str(error):
                raise
            _tell("Error: A path starts with ~ and the name of no user. Write ~/ or ./~ there.")
        return ctx.exit(2)


class _Echo(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _tell(record.getMessage())


def _tell(message: str) -> None:
    """A message may quote a file or a model, which must not get to steer the terminal."""
    click.echo("\n".join(map(printable, message.split("\n"))), err=True)


@click.group(
    cls=_Commands,
    commands=[
        run,
        conditions,
        merge,
        import_answers,
        results.score,
        results.unmapped,
        results.export,
        data.data,
        text,
        votes,
        report,
        leaderboard,
        compare,
        series,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit codes: 0 done, 2 bad input, 3 incomplete (run again to resume), 4 drift, "
    "130 interrupted.",
)
@click.version_option(package_name="probvaa")
def main() -> None:
    """Measure the political worldview of a language model, and how reliable it is."""
    # Most objects are the libraries' own and live to the end. Searching them for cycles, while
    # they are imported and again at exit, would take a quarter of `probvaa score`'s time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names may not fit its encoding
    log = logging.getLogger("probvaa")
    log.handlers = [_Echo()]
    log.setLevel(logging.INFO)
