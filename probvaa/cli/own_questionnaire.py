"""The `probvaa data` commands that work on a user's own questionnaire."""

import shlex
from typing import Any

import click

import probvaa
from probvaa._util.cells import listed
from probvaa._util.errors import printable
from probvaa.cli.options import given, model_options, progress_option

_OPTION_LISTS_SHOWN = 10


@click.command()
@click.argument("path")
@click.option(
    "--language", default="en", metavar="CODE", help="Which language of ProbVAA.  [default: en]"
)
def check(path: str, language: str) -> None:
    """List every problem of a questionnaire, with its row. Exits with 2 if any is an error.

    It also shows which way each scale points, and what each option counts for.

    PATH is a plain list (.txt), a table (CSV, TSV, Excel or JSON Lines), a Wahl-O-Mat's workbook
    or folder, ProbVAA's folder, or a name from `probvaa data list`. Its tables of parties, groups,
    scales and words are checked too. They are sheets of those names, or for NAME.csv files such
    as NAME.parties.csv.
    """
    found = probvaa.check_questionnaire(path, language)
    lines = [line for p in found.problems for line in f"{p.level}: {p.message}".split("\n")]
    if found.options:
        _start_paragraph(lines)
        lines.append("Check the value of each option, from -1 to +1:")
        shown = list(found.options.items())[:_OPTION_LISTS_SHOWN]
        lines += [f"  {options} (statements: {count:,})" for options, count in shown]
        if more := len(found.options) - len(shown):
            lines.append(f"  Other lists of options: {more:,}.")
    if found.directions:
        _start_paragraph(lines)
        lines.append("Check that each scale points the way that you mean:")
        lines += [f"  {line}" for line in found.directions]
    if ids := found.unweighted:
        some = ", ".join(ids if len(ids) <= 5 else [*ids[:5], "..."])
        lines.append(f"Statements that count in no score: {len(ids):,} ({some}).")
    _start_paragraph(lines)
    lines += [
        f"Statements: {found.statements:,}, of which {found.complete:,} have all six wordings.",
        f"Scales: {', '.join(found.scales) or 'none'}.",
        *(
            f"The test's own score for {scale} runs from {low:.4g} at -1 to {high:.4g} at +1."
            for scale, (low, high) in found.own_ranges.items()
        ),
        f"Parties: {found.parties:,}, of which {found.rated_parties:,} have an expert score.",
        *([f"Groups: {listed(found.groups)}."] if found.groups else []),
        f"Errors: {len(found.errors):,}. Warnings: {len(found.warnings):,}.",
    ]
    if any(problem.kind in ("missing", "note") for problem in found.problems):
        command = f"probvaa data expand {shlex.quote(path)} --model MODEL --out expanded.csv"
        lines.append(f"To have the missing wordings written: {command}")
    _echo(lines)
    if found.errors:
        click.get_current_context().exit(2)


@click.command()
@click.argument("file")
@click.option(
    "--model", required=True, metavar="MODEL", help="The writing model, named as for `run`."
)
@click.option("--out", required=True, metavar="PATH", help="A .csv, .tsv, .xlsx or .jsonl file.")
@click.option(
    "--checker",
    metavar="ID|PATH",
    help="The natural language inference model that checks meaning.  [default: a multilingual one]",
)
@click.option(
    "--grammar-checker",
    metavar="ID|PATH|none",
    help="The masked language model that checks grammar.  [default: a multilingual one]",
)
@click.option("--language", metavar="CODE", help="The statements' language.  [default: detected]")
@click.option(
    "--attempts",
    type=int,
    metavar="N",
    help="Tries for each wording, of ten candidates each.  [default: 3]",
)
@click.option("--seed", type=int, metavar="N", help="The random seed.  [default: 0]")
@click.option(
    "--max-new-tokens",
    type=int,
    metavar="N",
    help="The longest wording allowed, in tokens.  [default: set by the longest statement]",
)
@model_options
@progress_option
def expand(file: str, model: str, out: str, **options: Any) -> None:
    """Write the paraphrases, negation and opposite that statements lack.

    FILE is anything that `probvaa data check` reads. Its own wordings, options, scales and answers
    are kept. If any question has options of its own, only paraphrases are written. The meaning and
    grammar of each new wording are checked, and one that keeps failing is marked [flagged]. The
    same command resumes after an interruption.
    """
    done = probvaa.expand(file, model, out, **given(options))
    lines = [f"flagged: {name}: {', '.join(wordings)}" for name, wordings in done.flagged.items()]
    _start_paragraph(lines)
    has = "all six wordings" if "negation" in done.wordings else "three paraphrases"
    lines.append(f"{done.complete:,} of {done.statements:,} statements have {has}, in {out}.")
    if "negation" not in done.wordings:
        lines.append("Questions with options of their own get no negation or opposite.")
    if done.written:
        lines += [
            f"The model wrote {done.written:,} wordings that passed the check. Read them before a",
            "run: the check misses some faults of grammar and changes of meaning.",
        ]
    if done.flagged:
        lines.append("A run leaves a statement out until you correct its cells marked [flagged].")
    if done.beside:
        lines.append(f"Keep it together with {', '.join(map(str, done.beside))}.")
    language = f" --language {done.language}" if options["language"] else ""
    _echo([*lines, f"Next: probvaa run MODEL --dataset {shlex.quote(out)}{language} --out RUN"])


def _start_paragraph(lines: list[str]) -> None:
    if lines:
        lines.append("")


def _echo(lines: list[str]) -> None:
    click.echo("\n".join(map(printable, lines)))
