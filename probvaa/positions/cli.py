"""What `probvaa votes` and `probvaa text` share: options, and how a result is given."""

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

_CHARTS = ("svg", "pdf", "png")
_INPUTS = ("source", "actors", "items", "issues", "scores", "experts", "against", "saved")
_REPEATED_INPUTS = ("place", "classifier")
_OUTPUTS = ("out", "chart", "words", "distances")


def _chart_name(_context: object, _option: object, name: str | None) -> str | None:
    if name is not None and Path(name).suffix.lower()[1:] not in _CHARTS:
        raise click.BadParameter("end the name in .svg, .pdf or .png")
    return name


chart_option = option(
    "--chart", metavar="FILE", callback=_chart_name, help="Save the chart, as .svg, .pdf or .png."
)
output_options = together(
    option(
        "--out",
        metavar="FILE.csv|DIR/",
        help="Save the main table (.csv, .tsv, .xlsx or .jsonl), or in a folder every table and "
        "chart.",
    ),
    chart_option,
    option(
        "--format",
        "form",
        type=click.Choice(_CHARTS, case_sensitive=False),
        default="svg",
        show_default=True,
        help="Of the charts in the folder.",
    ),
)
end_options = together(
    option("--left", metavar="NAME", help="Who is at the low end. A unique word will do."),
    option("--right", metavar="NAME", help="Who is at the high end."),
)
column_option = option(
    "--column", metavar="COLUMN", help="The column that has the scores.  [default: score]"
)
expert_options = together(
    option(
        "--experts",
        metavar="FILE",
        help="Evaluate the positions against a table of actor and score. An axis that was given "
        "no direction is turned to fit.",
    ),
    column_option,
)


def spare_the_inputs(also: Iterable[Path] = (), outputs: Iterable[Path] | None = None) -> None:
    """Refuse outputs that would replace an input, or each other. By default, those typed."""
    context = click.get_current_context()
    typed, inputs = context.params, context.meta.setdefault("probvaa.inputs", [])
    names = [*map(typed.get, _INPUTS), *(n for key in _REPEATED_INPUTS for n in typed.get(key, ()))]
    inputs += [*also, *(Path(name).expanduser() for name in names if name)]
    if "" in map(typed.get, _OUTPUTS):  # an unset shell variable
        raise click.UsageError("The name of an output is empty. Give one.")
    if outputs is None:
        outputs = [Path(typed[name]).expanduser() for name in _OUTPUTS if typed.get(name)]
    seen = set()
    for path in outputs:
        if path.is_file() and any(each.exists() and path.samefile(each) for each in inputs):
            raise click.UsageError(f"Writing {path} would overwrite an input. Choose another name.")
        if path.resolve() in seen:
            raise click.UsageError(f"Two outputs are named {path}. Give each its own name.")
        seen.add(path.resolve())


def give(findings: "Findings", options: dict[str, Any], folder: bool = False) -> None:
    """Print findings, and write those asked for. `folder` is what a name without an ending is."""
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
    spare_the_inputs(outputs=written)
    for path, frame in tables:
        write_frame(path, frame)
    for path, draw in charts:
        draw().save(path)
    names = ", ".join(map(str, written[:6])) + f" and {len(written) - 6} more" * (len(written) > 6)
    if names or findings.tables:
        click.echo(f"\nWrote {names}" if names else "\n--out DIR/ saves all of it.", err=True)


def _is_folder(typed: str, path: Path, usually: bool) -> bool:
    from probvaa._util.table_files import SUFFIXES, name_parts

    named_so = typed.endswith(("/", os.sep)) or path.is_dir()
    return named_so or (usually and name_parts(path)[1] not in SUFFIXES)


def experts(options: dict[str, Any], actors: Iterable[str]) -> dict[str, float] | None:
    """Return the scores of --experts. They are read before the analysis, so as to fail early."""
    from probvaa.positions.evaluation import read_scores

    if options["column"] and not (options["experts"] or options.get("scores")):
        raise click.UsageError("--column is about a table of scores. Name that with --experts.")
    path = options["experts"]
    return read_scores(path, actors, options["column"]) if path else None


def show_agreement(result: "Positions", scores: dict[str, float] | None) -> None:
    from probvaa.positions.evaluation import evaluate
    from probvaa.positions.output import agreement_text

    if scores is not None:
        click.echo(f"\n{agreement_text(evaluate(result, scores))}")
