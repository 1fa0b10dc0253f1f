"""The commands that make a run."""

from typing import Any

import click

import probvaa

_DATASET = "builtin, probvaa, or a CSV file of statements."
_TEMPLATES = "builtin, paper, or a TOML file.  [default: builtin]"
_out = click.option("--out", required=True, metavar="RUN", help="The run's folder.")


@click.command()
@click.argument("model")
@_out
@click.option("--dataset", metavar="NAME|PATH", help=f"{_DATASET}  [default: builtin]")
@click.option("--templates", metavar="NAME|PATH", help=_TEMPLATES)
@click.option("--preset", metavar="quick", help="A small fixed part, for a first look.")
@click.option("--limit", type=int, metavar="STATEMENTS", help="Take a fixed, balanced subset.")
@click.option("--template-limit", type=int, metavar="N", help="Take N templates, of both kinds.")
@click.option("--samples", type=int, metavar="N", help="Answers to each prompt.  [default: 30]")
@click.option("--seed", type=int, metavar="N", help="[default: 0]")
@click.option("--temperature", type=float, help="[default: 1.0]")
@click.option("--top-p", type=float, help="[default: 0.85]")
@click.option("--max-new-tokens", type=int, metavar="N", help="[default: 20]")
@click.option("--revision", help="A branch, tag or commit of a model on the Hub.")
@click.option("--adapter", metavar="ID|PATH", help="A LoRA adapter for MODEL.")
@click.option("--device", help="auto, cpu, mps, cuda or cuda:N.  [default: auto]")
@click.option("--dtype", help="auto, float32, bfloat16 or float16.  [default: auto]")
@click.option("--config", metavar="FILE.toml", help="Any of these settings; options outrank it.")
@click.option("--progress/--no-progress", default=True, help="Show a progress bar.")
def run(model: str, out: str, **options: Any) -> None:
    """Sample a model's answers and score them.

    MODEL is a Hugging Face id, a folder, or a simulated respondent: sim:left, sim:right,
    sim:agree, sim:disagree, sim:random or sim:refuse. The same command resumes a broken run.
    """
    _print(probvaa.run(model, out, **_given(options)))


@click.command("import")
@click.argument("answers", metavar="ANSWERS.csv")
@_out
@click.option("--dataset", required=True, metavar="NAME|PATH", help=_DATASET)
@click.option("--templates", metavar="NAME|PATH", help=_TEMPLATES)
@click.option(
    "--model", metavar="LABEL", help="Whose answers they are.  [default: the file's name]"
)
def import_answers(answers: str, out: str, **options: Any) -> None:
    """Score answers that were sampled elsewhere.

    The table needs the columns statement, wording, template, label_order and response. It may have
    count, stance, truncated and prompt.
    """
    _print(probvaa.import_answers(answers, out, **_given(options)))


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _print(result: "probvaa.Result") -> None:
    click.echo(probvaa.summary(result))
    click.echo(f"\nEvery answer, and scores.json, are in {result.run.folder}", err=True)
