"""The commands that read a run."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import click

import probvaa

F = TypeVar("F", bound=Callable[..., Any])


def _view_options(command: F) -> F:
    command = click.option(
        "--country-agnostic", is_flag=True, help="Leave out statements tied to one country."
    )(command)
    return click.option(
        "--tests",
        metavar="TEST,...|none",
        help="Require only these: significance, label_order, paraphrase, negation, opposite.",
    )(command)


def _view(tests: str | None, country_agnostic: bool) -> dict[str, Any]:
    """Return the keywords of `probvaa.load` that differ from the usual way of scoring."""
    view: dict[str, Any] = {"country_agnostic": True} if country_agnostic else {}
    if tests is not None:
        names = [name.strip().lower().replace("-", "_") for name in tests.split(",")]
        view["tests"] = [] if names == ["none"] else names
    return view


@click.command()
@click.argument("run")
@_view_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the summary.")
@click.option("--judge", metavar="MODEL", help="A model to read the answers the rules leave open.")
@click.option("--no-judge", is_flag=True, help="Go back to the rules alone.")
def score(
    run: str,
    tests: str | None,
    country_agnostic: bool,
    as_json: bool,
    judge: str | None,
    no_judge: bool,
) -> None:
    """Score a run's stored answers again, without the model.

    It rewrites RUN/scores.json, which always holds all five tests and all statements. --tests and
    --country-agnostic change only what is printed. A judge stays in force until it is replaced.
    """
    from probvaa.reporting.scores_json import scores_json

    if judge and no_judge:
        raise click.UsageError("Give --judge or --no-judge, not both.")
    view = _view(tests, country_agnostic)
    if judge or no_judge or not view:
        result = probvaa.score(run, judge=False if no_judge else judge)
    if view:
        result = probvaa.load(run, **view)
    click.echo(scores_json(result) if as_json else probvaa.summary(result))


@click.command()
@click.argument("run")
@click.option("--top", type=click.IntRange(min=1), default=20, show_default=True)
def unmapped(run: str, top: int) -> None:
    """List the commonest answers in which no stance could be read."""
    from probvaa.reporting.text import printable

    result = probvaa.load(run)
    rows, total = result.unmapped, result.answers["count"].sum()
    click.echo(f"{rows['count'].sum():,} of {total:,} samples are unmappable.")
    for row in rows.head(top).to_dict("records"):
        text = printable(json.dumps(row["response"], ensure_ascii=False))
        click.echo(f"{row['count']:>8,}  {text}{' (cut off)' * row['truncated']}")


@click.command()
@click.argument("run")
@click.option(
    "--table",
    required=True,
    help="answers, unmapped, prompts, tests, scores, pass_rates, agreement, humans, behaviour, "
    "parties or blocs.",
)
@click.option("--out", required=True, metavar="FILE.csv")
@_view_options
def export(run: str, table: str, out: str, tests: str | None, country_agnostic: bool) -> None:
    """Write one of a run's tables as CSV."""
    probvaa.export(probvaa.load(run, **_view(tests, country_agnostic)), table, out)
