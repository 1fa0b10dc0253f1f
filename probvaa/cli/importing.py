"""The command that makes runs of answers that were sampled elsewhere."""

from typing import Any

import click

import probvaa
from probvaa.cli.options import DATASET, given, wording_options
from probvaa.cli.running import print_result


def _by_name(_context: object, _option: object, pairs: tuple[str, ...]) -> dict[str, list[str]]:
    """Read a repeated NAME=VALUE option. A name may have several values, which stay as text."""
    found: dict[str, list[str]] = {}
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if not (name and equals):
            raise click.BadParameter("write it as NAME=VALUE")
        found.setdefault(name, []).append(value)
    return found


@click.command("import")
@click.argument("answers", metavar="FILE")
@click.option(
    "--out", required=True, metavar="RUN", help="The run's folder, or a folder for several runs."
)
@click.option("--dataset", required=True, metavar="NAME|PATH", help=DATASET)
@click.option(
    "--templates",
    metavar="NAME|PATH",
    help="The set that the column `template` refers to: builtin, paper, a file, or unknown.  "
    "[default: builtin]",
)
@click.option(
    "--model",
    metavar="LABEL",
    help="Whose answers they are, or which of the file's models to take.  [default: from the file]",
)
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME=YOURS",
    callback=_by_name,
    help="Your name for a column, as in response=text. With nothing after =, it is not read. "
    "Repeatable.",
)
@click.option(
    "--where",
    multiple=True,
    metavar="COLUMN=VALUE",
    callback=_by_name,
    help="Import only the rows that have this value. Repeatable.",
)
@click.option(
    "--keep",
    type=click.Choice(["complete", "shared"]),
    help="If some statements lack prompts, score only the complete statements, or only the "
    "prompts that they all share.",
)
@wording_options
def import_answers(answers: str, out: str, columns: dict[str, list[str]], **options: Any) -> None:
    """Score answers that were sampled elsewhere.

    FILE is a table with the columns statement (an id or a text) and response, or with a whole test
    in each row's answers. It can also be an OpenAI batch output file, an Inspect log or lm-eval's
    samples. With a column model, each model gets a run of its own.
    """
    named = {name: values[-1] for name, values in columns.items()}
    found = probvaa.import_answers(answers, out, columns=named, **given(options))
    if isinstance(found, dict):
        from probvaa.reporting.imported import describe_imports

        click.echo(describe_imports(list(found.values())))
    else:
        print_result(found)
