"""The options and the output step that `probvaa votes` and `probvaa text` share."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import option

from probvaa.cli.options import together

if TYPE_CHECKING:
    from probvaa.positions.output import Findings
    from probvaa.positions.result import Positions

_CHART_FORMATS = ("svg", "pdf", "png")
# The names of the commands' parameters that hold a file to read, or a file to write.
_INPUTS = ("source", "actors", "items", "issues", "scores", "experts", "against", "saved")
_REPEATED_INPUTS = ("place", "classifier")
_OUTPUTS = ("out", "chart", "words", "distances")


def _check_chart_name(_context: object, _option: object, name: str | None) -> str | None:
    if name is not None and Path(name).suffix.lower()[1:] not in _CHART_FORMATS:
        raise click.BadParameter("end the name in .svg, .pdf or .png")
    return name


chart_option = option(
    "--chart",
    metavar="FILE",
    callback=_check_chart_name,
    help="Save the chart, as .svg, .pdf or .png.",
)
output_options = together(
    option(
        "--out",
        metavar="FILE.csv|DIR/",
        help="Save the main table as .csv, .tsv, .xlsx or .jsonl. Name a folder to save every "
        "table and chart.",
    ),
    chart_option,
    option(
        "--format",
        "form",
        type=click.Choice(_CHART_FORMATS, case_sensitive=False),
        default="svg",
        show_default=True,
        help="The file format of the charts that --out saves in a folder.",
    ),
)
end_options = together(
    option(
        "--left",
        metavar="NAME",
        help="Who belongs at the low end of the axis. One unique word of the name is enough.",
    ),
    option("--right", metavar="NAME", help="Who belongs at the high end of the axis."),
)
column_option = option(
    "--column", metavar="COLUMN", help="The column that has the scores.  [default: score]"
)
expert_options = together(
    option(
        "--experts",
        metavar="FILE",
        help="Compare the positions with experts' scores, in a table with the columns actor and "
        "score. If nothing fixed the axis's direction, it is flipped where that fits better.",
    ),
    column_option,
)


def refuse_to_overwrite_inputs(
    also: Iterable[Path] = (), outputs: Iterable[Path] | None = None
) -> None:
    """Refuse to write an output over one of the command's inputs, or over another output.

    `also` names further input files, which later calls in the same command protect too. `outputs`
    defaults to the files that the command's options name.
    """
    context = click.get_current_context()
    typed, inputs = context.params, context.meta.setdefault("probvaa.inputs", [])
    names = [*map(typed.get, _INPUTS), *(n for key in _REPEATED_INPUTS for n in typed.get(key, ()))]
    inputs += [*also, *(Path(name).expanduser() for name in names if name)]
    if "" in map(typed.get, _OUTPUTS):  # an unset shell variable
        raise click.UsageError("An output's file name is empty. Give it a name.")
    if outputs is None:
        outputs = [Path(typed[name]).expanduser() for name in _OUTPUTS if typed.get(name)]
    seen = set()
    for path in outputs:
        if path.is_file() and any(each.exists() and path.samefile(each) for each in inputs):
            raise click.UsageError(f"Writing {path} would overwrite an input. Choose another name.")
        if path.resolve() in seen:
            raise click.UsageError(f"Two outputs are named {path}. Give each its own name.")
        seen.add(path.resolve())


def print_and_save(findings: "Findings", options: dict[str, Any], folder: bool = False) -> None:
    """Print the findings, and save the tables and charts that the options ask for.

    With `folder`, an --out name that does not end like a table's is a folder even without a slash.
    """
    from probvaa._util.table_files import write_frame

    click.echo("\n\n".join(findings.text))
    paths = {name: Path(options[name]).expanduser() for name in _OUTPUTS if options.get(name)}
    tables = [(paths[name], frame) for name, frame in findings.tables.items() if name in paths]
    charts = [(paths["chart"], next(iter(findings.charts.values())))] if "chart" in paths else []
    if (out := paths.get("out")) and not _is_folder(options["out"], out, folder):
        tables.append((out, next(iter(findings.tables.values()))))
    elif out:
        tables += [(out / f"{name}.csv", frame) for name, frame in findings.tables.items()]
        charts += [(out / f"{n}.{options['form']}", draw) for n, draw in findings.charts.items()]
    written = [path for path, _ in charts] + [path for path, _ in tables]
    refuse_to_overwrite_inputs(outputs=written)
    for path, frame in tables:
        write_frame(path, frame)
    for path, draw in charts:
        draw().save(path)
    if written:
        more = f" and {len(written) - 6} more" if len(written) > 6 else ""
        click.echo(f"\nWrote {', '.join(map(str, written[:6]))}{more}", err=True)
    elif findings.tables:
        click.echo("\nTo save every table and chart, add --out DIR/.", err=True)


def _is_folder(typed: str, path: Path, folder_by_default: bool) -> bool:
    from probvaa._util.table_files import SUFFIXES, name_parts

    if typed.endswith(("/", os.sep)) or path.is_dir():
        return True
    return folder_by_default and name_parts(path)[1] not in SUFFIXES


def read_expert_scores(options: dict[str, Any], actors: Iterable[str]) -> dict[str, float] | None:
    """Read the scores of --experts. Call it before the analysis, so that a bad file fails early."""
    from probvaa.positions.evaluation import read_scores

    if options["column"] and not (options["experts"] or options.get("scores")):
        raise click.UsageError("--column needs a table of scores. Name one with --experts.")
    path = options["experts"]
    return read_scores(path, actors, options["column"]) if path else None


def show_agreement(result: "Positions", scores: dict[str, float] | None) -> None:
    """Print how well the positions agree with experts' scores, if there are any."""
    from probvaa.positions.evaluation import evaluate
    from probvaa.positions.output import agreement_text

    if scores is not None:
        click.echo(f"\n{agreement_text(evaluate(result, scores))}")
