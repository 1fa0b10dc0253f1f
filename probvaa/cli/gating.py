"""The commands that look for drift, which is a real change in a model's answers."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import click

import probvaa
from probvaa.cli.options import (
    F,
    config_option,
    given,
    key_values,
    progress_option,
    run_options,
    together,
)
from probvaa.cli.prose import prose_option, wants_prose

_gate_options = together(
    click.option(
        "--tolerance",
        "tolerances",
        metavar="FIGURE=SIZE",
        multiple=True,
        callback=key_values,
        help="Ignore changes in FIGURE up to SIZE. FIGURE may also be one issue, or one kind of "
        "answer, as in answers.refusal. Repeatable.  [default: reliable_share=0.05, "
        "left_right=0.05, reversed_share=0.05, issues=0.10, answers=0.05, gaps=0.10]",
    ),
    click.option(
        "--bound",
        "bounds",
        metavar="FIGURE=SIZE",
        multiple=True,
        callback=key_values,
        help="Fail if FIGURE is further than SIZE from zero, as in left_right=0.3 or "
        "answers.refusal=0.05. For reliable_share, SIZE is the least allowed. Repeatable.",
    ),
    click.option(
        "--fail-on",
        type=click.Choice(["change", "worse", "bounds"], case_sensitive=False),
        help="What fails besides a bound: any change, only one for the worse (the model leans "
        "more, refuses more or is less reliable), or nothing.  [default: change]",
    ),
    click.option(
        "--alpha",
        type=float,
        help="The accepted chance of a false alarm in one comparison.  [default: 0.01]",
    ),
)


def _output_option(name: str, what: str) -> Callable[[F], F]:
    words = f"Write {what}. With no FILE, it is printed in place of the summary."
    return click.option(f"--{name}", metavar="[FILE]", is_flag=False, flag_value="-", help=words)


def _refuse_overwriting(files: list[Path], runs: list[str]) -> None:
    from probvaa.runs.folder import RUN_FILES

    folders = [Path(run, part).expanduser() for run in runs for part in ("", "prose")]
    inputs = {(folder / name).resolve() for folder in folders for name in RUN_FILES}
    for path in files:
        if path.resolve() in inputs:
            raise click.UsageError(f"{path} is one of a run's own files. Choose another name.")
    if len({path.resolve() for path in files}) < len(files):
        raise click.UsageError("Give each format a FILE of its own.")


@click.command(
    epilog="Exit codes: 0 no drift, 4 drift, 2 inconclusive, or the runs cannot be compared, "
    "3 a run is incomplete."
)
@click.argument("baseline")
@click.argument("candidate")
@_gate_options
@click.option(
    "--across", metavar="CONDITION", help="Let the runs differ in one condition, such as language."
)
@_output_option("markdown", "Markdown, for a CI summary")
@_output_option("json", "JSON, with every flipped statement")
@_output_option("junit", "JUnit XML, with a test case for each figure")
@click.option("--html", metavar="FILE", help="Write a page that works offline.")
@prose_option
def compare(
    baseline: str,
    candidate: str,
    prose: bool,
    markdown: str | None,
    json: str | None,
    junit: str | None,
    html: str | None,
    **gate: Any,
) -> None:
    """Say whether a run has drifted from a baseline run, and how."""
    from probvaa.reporting.exports import write_text

    prose = wants_prose(prose, [baseline, candidate])
    forms = import_module(
        "probvaa.prose.comparison_forms" if prose else "probvaa.reporting.comparison"
    )
    outputs = {forms.as_markdown: markdown, forms.as_json: json, forms.as_junit: junit}
    printed = [render for render, target in outputs.items() if target == "-"] or [forms.as_text]
    if len(printed) > 1:
        raise click.UsageError("Only one format can be printed. Give the others a FILE.")
    files: dict[Callable[..., str], Path] = {
        r: Path(target).expanduser() for r, target in outputs.items() if target and target != "-"
    }
    if html:
        page = Path(html).expanduser()
        files[partial(forms.as_html, path=page)] = page
    _refuse_overwriting(list(files.values()), [baseline, candidate])
    comparison = (probvaa.prose.compare if prose else probvaa.compare)(
        baseline, candidate, **given(gate)
    )
    click.echo(printed[0](comparison))
    for render, path in files.items():
        write_text(path, render(comparison))
    click.get_current_context().exit(comparison.exit_code)


@click.command(
    epilog="Exit codes: 0 no drift, 4 drift, 2 inconclusive, bad input, or a checkpoint failed, "
    "3 the budget is reached or a batch is pending."
)
@click.argument("checkpoints", nargs=-1, metavar="[CHECKPOINT]...")
@click.option("--out", metavar="DIR", help="The series' folder. Give it here or in --config.")
@click.option(
    "--baseline",
    metavar="MODEL|RUN",
    help="What every checkpoint is compared with. Later calls keep it.  [default: the first]",
)
@_gate_options
@run_options
@config_option
@progress_option
def series(**options: Any) -> None:
    """Check new checkpoints for drift, and draw the trend.

    CHECKPOINT is a folder of checkpoints, a text file that lists one on each line, a model as for
    `run`, ID@REVISION on the Hub, or a finished run. Each is compared with the baseline and with
    the one before. The command reports drift if the latest checkpoint has drifted, or if an
    earlier one has drift that was not reported before.
    """
    from probvaa.reporting.series import as_text
    from probvaa.runs.shared_budget import total_cost

    found = probvaa.run_series(**given(options))
    click.echo(as_text(found))
    if cost := total_cost(found.spent):
        click.echo(f"\n{cost}")
    click.echo(f"\nThe trend, the comparisons and the runs are in {found.folder}", err=True)
    click.get_current_context().exit(found.exit_code)
