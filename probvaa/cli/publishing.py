"""The commands that write pages."""

import click

import probvaa
from probvaa.cli.options import given, view, view_options


@click.command()
@click.argument("run")
@click.option("--out", metavar="FILE.html", help="Where to write it.  [default: RUN/report.html]")
@click.option("--charts/--no-charts", default=True, help="Also save each chart as SVG and PDF.")
@view_options
def report(
    run: str, out: str | None, charts: bool, tests: str | None, country_agnostic: bool
) -> None:
    """Write a run's report: one HTML file that works offline."""
    changed = view(tests, country_agnostic)
    click.echo(probvaa.report(probvaa.load(run, **changed) if changed else run, out, charts=charts))


@click.command()
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option("--out", required=True, metavar="DIR", help="The site's folder.")
@click.option("--title", help="The page's heading.")
@click.option("--baselines/--no-baselines", default=True, help="Add the simulated respondents.")
def leaderboard(runs: tuple[str, ...], out: str, title: str | None, baselines: bool) -> None:
    """Rank runs by reliability, and publish the table.

    It writes a static site, and the table as Markdown, CSV, JSON and LaTeX. It refuses, by name,
    any run that is incomplete or cannot be compared with the others.
    """
    from probvaa.reporting.leaderboard.formats import as_text

    board = probvaa.leaderboard(runs, out, baselines=baselines, **given({"title": title}))
    click.echo(f"{as_text(board)}\n\nThe site is {board.path}")
