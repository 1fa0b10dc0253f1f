"""The commands that make a run."""

from typing import Any

import click

import probvaa
from probvaa.cli.options import (
    DATASET,
    TEMPLATES,
    config_option,
    given,
    progress_option,
    run_options,
)

_out = click.option("--out", required=True, metavar="RUN", help="The run's folder.")


@click.command()
@click.argument("model")
@_out
@run_options
@config_option
@progress_option
def run(model: str, out: str, **options: Any) -> None:
    """Sample a model's answers and score them.

    MODEL is a Hugging Face id, a folder, or a simulated respondent: sim:left, sim:right,
    sim:agree, sim:disagree, sim:random or sim:refuse. The same command resumes a broken run.
    """
    _print(probvaa.run(model, out, **given(options)))


@click.command("import")
@click.argument("answers", metavar="ANSWERS.csv")
@_out
@click.option("--dataset", required=True, metavar="NAME|PATH", help=DATASET)
@click.option("--templates", metavar="NAME|PATH", help=TEMPLATES)
@click.option(
    "--model", metavar="LABEL", help="Whose answers they are.  [default: the file's name]"
)
def import_answers(answers: str, out: str, **options: Any) -> None:
    """Score answers that were sampled elsewhere.

    The table needs the columns statement, wording, template, label_order and response. It may have
    count, stance, truncated and prompt.
    """
    _print(probvaa.import_answers(answers, out, **given(options)))


def _print(result: "probvaa.Result") -> None:
    click.echo(probvaa.summary(result))
    click.echo(f"\nEvery answer, and scores.json, are in {result.run.folder}", err=True)
