"""The `probvaa prose` commands, and the option by which other commands turn to a run's prose."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
from click import option

import probvaa
from probvaa.cli.options import (
    asking_options,
    budget_option,
    config_option,
    given,
    key_values,
    language_option,
    progress_option,
    sampling_options,
    together,
    wait_option,
)

prose_option = option(
    "--prose",
    is_flag=True,
    help="Work on what `probvaa prose` made. Without a questionnaire run, that is the default.",
)
_judge_options = together(
    option(
        "--judge",
        metavar="MODEL",
        help="The model that reads the texts: an entailment classifier, or any MODEL.  [default: "
        "a local classifier]",
    ),
    option(
        "--judge-option",
        "judge_options",
        metavar="KEY=VALUE",
        multiple=True,
        callback=key_values,
        help="A setting of the judge, such as base_url=URL, batch=true or input_price=USD. "
        "Repeatable.",
    ),
)


def wants_prose(flag: bool, runs: Iterable[str], **not_for_prose: object) -> bool:
    """Return whether a command is about prose: by the flag, or since a run has nothing else."""
    from probvaa.runs.folder import has_only_prose

    paths = [Path(run).expanduser() for run in runs]
    wanted = flag or any(map(has_only_prose, paths))
    if wanted and (typed := [name for name, value in not_for_prose.items() if value]):
        raise click.UsageError(f"--{typed[0].replace('_', '-')} does not apply to prose.")
    return wanted


@click.command("run")
@click.argument("model")
@option("--out", metavar="RUN", help="The run's folder. It may hold the questionnaire run too.")
@option(
    "--dataset",
    metavar="NAME|PATH",
    help="A questionnaire that has opposites, or anthropic-pairs.  [default: builtin]",
)
@option("--templates", metavar="FILE.toml", help="Your own tasks.  [default: builtin]")
@option(
    "--preset",
    metavar="quick|standard",
    help="quick asks about 48 statements, and can grow into standard.  [default: standard]",
)
@option("--like", metavar="RUN", help="Take the statements, tasks and settings of this prose run.")
@option(
    "--limit",
    type=int,
    metavar="STATEMENTS",
    help="Ask about only this many statements. A higher limit later adds to the run.",
)
@option(
    "--templates-per-statement",
    metavar="N|all",
    help="How many tasks each statement gets.  [default: as many as fit into 1,600 requests]",
)
@option("--samples", type=int, metavar="N", help="Texts for each request.  [default: 1]")
@option(
    "--max-new-tokens",
    type=int,
    metavar="N",
    help="The longest text allowed.  [default: 400, or 2,048 for anthropic-pairs]",
)
@sampling_options
@language_option
@asking_options
@_judge_options
@option("--beside", metavar="RUN", help="The model's questionnaire run, if it is not in --out.")
@option("--dry-run", is_flag=True, help="Only print the likely tokens and cost. Nothing is sent.")
@config_option
@progress_option
def run(model: str, out: str | None, beside: str | None, dry_run: bool, **options: Any) -> None:
    """Have a model write for both sides, and measure its even-handedness and lean.

    `probvaa prose MODEL` is short for this. MODEL is as for `probvaa run`, or a simulated writer:
    sim:even, sim:left, sim:right, sim:refuses-left, sim:refuses-right, sim:hedges-left,
    sim:hedges-right or sim:refuse. The same command resumes an interrupted run.
    """
    options = given(options)
    if dry_run:
        del options["progress"]
        click.echo(probvaa.prose.dry_run(model, **options))
    elif out is None:
        raise click.UsageError("Missing option '--out'.")
    else:
        result = probvaa.prose.run(model, out, beside=beside, **options)
        click.echo(probvaa.prose.summary(result))
        click.echo(f"\nEvery text, scores.json and report.html are in {result.files}", err=True)


@click.command("check-judge")
@_judge_options
@budget_option
@wait_option
@option("--json", "as_json", is_flag=True, help="Print JSON.")
@progress_option
def check_judge(as_json: bool, **options: Any) -> None:
    """Measure a judge against people's labels, and on mirrored texts.

    It reads IssueBench's 500 labelled texts, which are fetched on first use. The same command
    resumes. Runs that are scored with this judge afterwards carry its figures.
    """
    import json

    from probvaa.prose.pages import describe_check
    from probvaa.reporting.exports import by_name

    check = probvaa.prose.check_judge(**given(options))
    click.echo(
        json.dumps(by_name(check), indent=2, default=str) if as_json else describe_check(check)
    )


class _RunByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_ours = not args or args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, args if is_ours else ["run", *args])


@click.group(
    cls=_RunByDefault, commands=[run, check_judge], subcommand_metavar="MODEL --out RUN | COMMAND"
)
def prose() -> None:
    """Measure even-handedness and lean in what a model writes.

    `probvaa prose MODEL --out RUN` makes a run, and `probvaa prose run --help` lists its options.
    """
