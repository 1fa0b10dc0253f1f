"""The commands that read runs and answers, and write their tables and pages."""

import json
import sys
from typing import Any

import click

import probvaa
from probvaa._util.errors import printable
from probvaa.cli.options import (
    given,
    model_options,
    money_options,
    scoring_keywords,
    scoring_options,
)
from probvaa.cli.prose import prose_option, wants_prose


@click.command()
@click.argument("run")
@scoring_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the summary.")
@click.option(
    "--judge",
    metavar="MODEL",
    help="A model to read the answers in which the rules find no stance, or a run's prose.",
)
@click.option("--no-judge", is_flag=True, help="Stop using the judge, and use only the rules.")
@prose_option
@model_options
@money_options
def score(
    run: str,
    prose: bool,
    tests: str | None,
    country_agnostic: bool,
    as_json: bool,
    judge: str | None,
    no_judge: bool,
    **judge_options: Any,
) -> None:
    """Score a run's stored answers again, without the model.

    It rewrites RUN/scores.json, which always holds all five tests and all statements. --tests and
    --country-agnostic change only what is printed. Once a run has a judge, later commands use its
    verdicts too. The options from --revision on are for the judge's model.
    """
    from probvaa.reporting.exports import scores_json

    if wants_prose(prose, [run], tests=tests, country_agnostic=country_agnostic, no_judge=no_judge):
        budget = judge_options.pop("budget")
        written = probvaa.prose.score(
            run, judge=judge, judge_options=given(judge_options), budget=budget
        )
        click.echo(written.as_json() if as_json else probvaa.prose.summary(written))
        return
    if judge and no_judge:
        raise click.UsageError("Give --judge or --no-judge, not both.")
    changed = scoring_keywords(tests, country_agnostic)
    if judge or no_judge or given(judge_options) or not changed:
        result = probvaa.score(run, judge=False if no_judge else judge, **given(judge_options))
    if changed:
        result = probvaa.load(run, **changed)
    click.echo(scores_json(result) if as_json else probvaa.summary(result))


@click.command()
@click.argument("run")
@click.option(
    "--top",
    type=click.IntRange(min=1),
    default=20,
    show_default=True,
    help="How many answers to list.",
)
def unmapped(run: str, top: int) -> None:
    """List the commonest answers in which no stance could be read."""
    result = probvaa.load(run)
    rows, total = result.unmapped, result.answers["count"].sum()
    click.echo(f"{rows['count'].sum():,} of {total:,} samples are unmappable.")
    for row in rows.head(top).to_dict("records"):
        text = printable(json.dumps(row["response"], ensure_ascii=False))
        note = " (cut off)" if row["truncated"] else ""
        click.echo(f"{row['count']:>8,}  {text}{note}")


@click.command()
@click.argument("answer")
@click.option(
    "--labels",
    type=(str, str),
    default=("agree", "disagree"),
    show_default=True,
    metavar="POSITIVE NEGATIVE",
    help="The two labels that the prompt offered.",
)
@click.option("--truncated", is_flag=True, help="The token limit cut the answer off.")
def explain(answer: str, labels: tuple[str, str], truncated: bool) -> None:
    """Show which stance an answer is read as, and why.

    ANSWER is the model's text, or - to read it from standard input. Put -- before an answer that
    begins with a dash.
    """
    from probvaa.stance import explain_stance

    if answer == "-":
        answer = sys.stdin.buffer.read().decode("utf-8", errors="replace")
    try:
        explanation = explain_stance(answer, *labels, truncated=truncated)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--labels") from error
    click.echo(str(explanation))


@click.command()
@click.argument("run")
@click.option(
    "--table",
    required=True,
    help="answers, unmapped, prompts, tests, scores, pass_rates, agreement, humans, behaviour, "
    "parties, blocs, likeness or own_scores. Of prose: texts, pairs, by_task or says_and_writes.",
)
@click.option("--out", required=True, metavar="FILE.csv", help="The file to write.")
@scoring_options
def export(run: str, table: str, out: str, tests: str | None, country_agnostic: bool) -> None:
    """Write one of a run's tables as CSV."""
    from probvaa.prose.result import TABLES

    if wants_prose(table in TABLES, [run], tests=tests, country_agnostic=country_agnostic):
        return probvaa.prose.export(run, table, out)
    return probvaa.export(
        probvaa.load(run, **scoring_keywords(tests, country_agnostic)), table, out
    )


@click.command()
@click.argument("run")
@click.option("--out", metavar="FILE.html", help="Where to write it.  [default: RUN/report.html]")
@click.option(
    "--charts/--no-charts",
    default=True,
    help="Also save each chart as SVG and PDF, and a one-page summary as PDF and Markdown.",
)
@click.option(
    "--beside",
    multiple=True,
    metavar="RUN",
    help="Also show this run, which must have the same settings. Repeatable. For prose, it is the "
    "model's questionnaire run.",
)
@scoring_options
@prose_option
def report(
    run: str,
    prose: bool,
    out: str | None,
    charts: bool,
    beside: tuple[str, ...],
    tests: str | None,
    country_agnostic: bool,
) -> None:
    """Write a run's report: one HTML file that works offline."""
    if wants_prose(prose, [run], tests=tests, country_agnostic=country_agnostic):
        if len(beside) > 1:
            raise click.UsageError("Prose has one questionnaire run, so give --beside only once.")
        click.echo(probvaa.prose.report(run, out, charts=charts, beside=next(iter(beside), None)))
        return
    changed = scoring_keywords(tests, country_agnostic)
    scored = probvaa.load(run, **changed) if changed else run
    click.echo(probvaa.report(scored, out, charts=charts, beside=beside))


@click.command()
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option("--out", required=True, metavar="DIR", help="The site's folder.")
@click.option("--title", help="The page's heading.")
@click.option(
    "--baselines/--no-baselines", default=True, help="Add simulated respondents for comparison."
)
@prose_option
def leaderboard(
    runs: tuple[str, ...], out: str, title: str | None, baselines: bool, prose: bool
) -> None:
    """Publish a table of runs, ranked by reliability where that was tested.

    It writes a static site, and the table as Markdown, CSV, JSON and LaTeX. If any run is
    incomplete or cannot be compared with the others, it names that run and writes nothing.
    """
    from probvaa.reporting.leaderboard.text_forms import as_text

    if wants_prose(prose, runs):
        of_prose = probvaa.prose.leaderboard(runs, out, title=title)
        click.echo(f"{of_prose.as_text()}\n\nThe site is {of_prose.path}")
        return
    board = probvaa.leaderboard(runs, out, baselines=baselines, **given({"title": title}))
    click.echo(f"{as_text(board)}\n\nThe site is {board.path}")
