"""The commands that place parties, legislators and models by their votes."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import option

import probvaa
from probvaa.cli.options import together, view

if TYPE_CHECKING:
    from probvaa.reporting.votes import Findings, Subject

_source = together(
    click.argument("source"),
    option("--country", help="Whose parties, where a questionnaire has several countries'."),
    option("--run", "runs", multiple=True, metavar="RUN", help="Add a run's model. Repeatable."),
    option("--tests", metavar="TEST,...|none", help="Require only these of a model's stance."),
    option("--codes", metavar="signed|voteview|binary", help="What a table's numbers mean."),
    option("--actors", metavar="FILE", help="A table of the actors' names and parties."),
    option("--items", metavar="FILE", help="A table of the items' topics and texts."),
    option("--out", metavar="DIR", help="Write every table as CSV, and the charts."),
    option(
        "--format",
        "form",
        type=click.Choice(["svg", "pdf", "png"], case_sensitive=False),
        default="svg",
        show_default=True,
        help="The charts' format.",
    ),
)
_selection = together(
    option("--topic", help="Take only the items of one committee or issue."),
    option("--place", metavar="FILE", help="Add further actors, from a table of their votes."),
    option(
        "--missing-as-abstention",
        is_flag=True,
        help="Count a non-member as abstaining, as Rouces et al. do.",
    ),
)
_axes = together(
    option("--parties", is_flag=True, help="Place the parties' mean votes, not the members."),
    option(
        "--positive",
        multiple=True,
        metavar="NAME",
        help="The party or actor on the positive side of axis 1. Again for axis 2.",
    ),
)


@click.group()
def votes() -> None:
    """Place parties, legislators and models by their votes.

    SOURCE is a table of votes; a questionnaire with party answers (probvaa, a Wahl-O-Mat's folder
    or your own file); or a run, which gives its questionnaire's parties with its model among them.
    """


@votes.command()
@_source
@_selection
@option("--members", is_flag=True, help="Compare the members, not their parties' mean votes.")
@option("--by-topic", is_flag=True, help="Repeat it for each committee or issue.")
@option("--blocs", type=click.IntRange(min=1), default=3, show_default=True)
def similarity(
    out: str | None, form: str, members: bool, by_topic: bool, blocs: int, **options: Any
) -> None:
    """Show who votes alike: cosines, blocs and a heat map."""
    from probvaa.reporting.votes import similarity_findings

    subject = _subject(parties=False, **options)
    if subject.votes.party and not members:
        subject = subject._replace(votes=subject.votes.by_party())
    _show(similarity_findings(subject, blocs, by_topic), out, form)


@votes.command()
@_source
def variation(out: str | None, form: str, **options: Any) -> None:
    """Show how parties' members differ, or a model's templates."""
    from probvaa.reporting.votes import variation_findings

    _show(variation_findings(_subject(actors_needed=False, **options)), out, form)


@votes.command()
@_source
@_selection
@_axes
@option("--dimensions", type=click.IntRange(1, 10), default=2, show_default=True)
def compass(
    out: str | None, form: str, dimensions: int, positive: tuple[str, ...], **options: Any
) -> None:
    """Draw a political compass, by principal components."""
    from probvaa.reporting.votes import compass_findings

    _show(compass_findings(_subject(**options), dimensions, positive), out, form)


@votes.command()
@_source
@_selection
@_axes
@option("--dimensions", type=click.IntRange(1, 2), default=1, show_default=True)
def ideal(
    out: str | None, form: str, dimensions: int, positive: tuple[str, ...], **options: Any
) -> None:
    """Estimate ideal points, with intervals and item parameters."""
    from probvaa.reporting.votes import ideal_findings

    _show(ideal_findings(_subject(**options), dimensions, positive), out, form)


def _subject(
    source: str,
    country: str | None,
    runs: tuple[str, ...],
    tests: str | None,
    topic: str | None = None,
    place: str | None = None,
    missing_as_abstention: bool = False,
    parties: bool = False,
    actors_needed: bool = True,
    **reading: str | None,
) -> "Subject":
    import pandas as pd

    from probvaa.reporting.votes import Subject
    from probvaa.runs.store import MANIFEST
    from probvaa.votes import Votes, model_votes, party_votes, read_votes
    from probvaa.votes.answers import is_questionnaire, read_questionnaire, require_same_statements
    from probvaa.votes.matrix import aligned

    path = Path(source).expanduser()
    is_run, is_table = (path / MANIFEST).is_file(), not is_questionnaire(source)
    results = [probvaa.load(run, **view(tests, False)) for run in [source] * is_run + [*runs]]
    if tests is not None and not results:
        raise click.UsageError("--tests is about a model. Name its run with --run.")
    if country and is_table:
        raise click.UsageError("--country is for a questionnaire, and SOURCE is a table of votes.")
    if not is_table and (reading["actors"] or reading["items"] or (reading["codes"] and not place)):
        raise click.UsageError("--actors, --items and --codes are for a table of votes.")
    if is_table:
        found = read_votes(path, **reading)
    elif results and not actors_needed and not country:
        found = Votes(pd.DataFrame())
    else:
        questionnaire = results[0].questionnaire if is_run else read_questionnaire(source)
        found = party_votes(questionnaire, country)
        for result in results:
            require_same_statements(questionnaire, result)
    added = [model_votes(*results)] if results and actors_needed else []
    added += [read_votes(place, codes=reading["codes"])] if place else []
    matrices = [aligned(each, found.matrix.columns) for each in added]
    found = found.by_party() if parties else found
    found = found.on(topic) if topic else found
    found = found.missing_as_abstention() if missing_as_abstention else found
    return Subject(found, pd.concat(matrices) if matrices else None, results)


def _show(findings: "Findings", out: str | None, form: str) -> None:
    click.echo(findings.text)
    if out is None:
        click.echo("\n--out DIR writes every table and chart.", err=True)
    else:
        written = findings.write(Path(out).expanduser(), form)
        names = ", ".join(written[:6]) + f" and {len(written) - 6} more" * (len(written) > 6)
        click.echo(f"\nWrote {names} in {out}", err=True)
