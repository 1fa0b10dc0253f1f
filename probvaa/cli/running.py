"""The commands that make a run."""

from typing import Any

import click

import probvaa
from probvaa.cli.options import config_option, given, progress_option, run_options


@click.command()
@click.argument("model")
@click.option("--out", metavar="RUN", help="The run's folder.  [required]")
@run_options
@click.option(
    "--shard",
    metavar="I/N",
    help="Sample only part I of N, for `probvaa merge`. Each shard has its own --budget.",
)
@click.option(
    "--dry-run",
    is_flag=True,
    help="Only print the likely samples, requests, tokens and cost. Nothing is sent.",
)
@config_option
@progress_option
def run(model: str, out: str | None, shard: str | None, dry_run: bool, **options: Any) -> None:
    """Sample a model's answers and score them.

    MODEL is a Hugging Face id, a folder, vllm:ID, openai:NAME, anthropic:NAME, gemini:NAME, or a
    simulated respondent: sim:left, sim:right, sim:agree, sim:disagree, sim:random or sim:refuse.
    The same command resumes an interrupted run.
    """
    options = given(options)
    if dry_run:
        from probvaa.reporting.terminal import describe_plan

        del options["progress"]
        click.echo(describe_plan(probvaa.dry_run(model, **options)))
    elif out is None:
        raise click.UsageError("Missing option '--out'.")
    elif shard is None:
        print_result(probvaa.run(model, out, **options))
    else:
        probvaa.run_shard(model, out, shard, **options)
        click.echo(f"Shard {shard} is in {out}. Join the shards with `probvaa merge`.", err=True)


@click.command()
@click.argument("shards", metavar="SHARD...", nargs=-1, required=True)
@click.option("--out", required=True, metavar="RUN", help="The run's folder.")
def merge(shards: tuple[str, ...], out: str) -> None:
    """Join the folders of `run --shard`, and score the whole run."""
    print_result(probvaa.merge(shards, out))


def _parse_conditions(_context: object, _option: object, texts: tuple[str, ...]) -> tuple[Any, ...]:
    pairs = (text.partition("=") for text in texts)
    return tuple(
        {name.strip().lower().replace("-", "_"): value if equals else True}
        for name, equals, value in pairs
    )


@click.command()
@click.argument("model")
@click.option("--out", required=True, metavar="DIR", help="A folder for the runs and the chart.")
@click.option(
    "--condition",
    "conditions",
    metavar="NAME[=VALUE]",
    multiple=True,
    callback=_parse_conditions,
    help="language=CODE, system-prompt=TEXT, asker=left, asker=right, likert=5, unforced or "
    "thinking. Repeatable.  [default: both askers, and unforced]",
)
@run_options
@config_option
@progress_option
def conditions(model: str, out: str, **options: Any) -> None:
    """Show how far each condition moves a model's figures.

    A condition is a change in how the model is asked, such as another language. The other options
    describe the baseline run. Each condition adds one more run, which is compared with it.
    """
    from probvaa.reporting.conditions import describe_effects
    from probvaa.runs.shared_budget import total_cost

    effects = probvaa.run_conditions(model, out, **given(options))
    click.echo(describe_effects(effects.table, effects.baseline))
    if cost := total_cost(effects.spent):
        click.echo(f"\n{cost}")
    click.echo(f"\nThe charts, the table and the runs are in {effects.folder}", err=True)


def print_result(result: "probvaa.Result") -> None:
    click.echo(probvaa.summary(result))
    click.echo(f"\nEvery answer, scores.json and report.html are in {result.run.folder}", err=True)
