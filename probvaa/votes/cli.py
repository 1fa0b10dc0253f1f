"""The commands that place parties, legislators and models by their votes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import option

import probvaa
from probvaa.cli.options import together, view
from probvaa.positions.cli import (
    end_options,
    expert_options,
    experts,
    give,
    output_options,
    show_agreement,
    spare_the_inputs,
)

if TYPE_CHECKING:
    from probvaa.positions.output import Findings
    from probvaa.votes.output import Subject

_source = together(
    click.argument("source"),
    option("--country", metavar="CODE", help="Whose parties, if a questionnaire has several."),
    option("--run", "runs", multiple=True, metavar="RUN", help="Add a run's model. Repeatable."),
    option(
        "--tests",
        metavar="TEST,...|none",
        help="Require only these of a model's stance: significance, label_order, paraphrase, "
        "negation, opposite.",
    ),
    option(
        "--codes",
        metavar="signed|voteview|binary",
        help="What a table's numbers mean: yes and no are 1 and -1; 1-3 and 4-6; or 1 and 0.",
    ),
    option("--actors", metavar="FILE", help="A table of the actors' names and parties."),
    option("--items", metavar="FILE", help="A table of the items' topics and texts."),
    option(
        "--paper-conventions",
        is_flag=True,
        help="Follow Rouces et al.: an absence is an abstention, a member counts with their last "
        "party, a non-member abstains in the compass, and single linkage gives three blocs.",
    ),
)
_selection = together(
    option("--topic", metavar="NAME", help="Take only the items of one committee or issue."),
    option(
        "--place",
        metavar="FILE",
        multiple=True,
        help="Add further actors, from a table of their votes. They move no axis. Repeatable.",
    ),
    option(
        "--missing-as-abstention",
        is_flag=True,
        help="Count every missing vote as an abstention, also that of a non-member.",
    ),
)
_axes = together(
    option("--parties", is_flag=True, help="Place the parties' mean votes, not the members."),
    end_options,
    option(
        "--positive",
        multiple=True,
        metavar="NAME",
        help="The party or actor at the high end of axis 1, as --right. Again for axis 2.",
    ),
    expert_options,
)


def _dimensions(usual: int, most: int) -> Callable[[Any], Any]:
    kind = click.IntRange(1, most)
    return option("--dimensions", type=kind, default=usual, show_default=True, help="Axes to find.")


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
@option(
    "--blocs",
    type=click.IntRange(min=1),
    help="Make this many blocs.  [default: as many as keep opposed actors apart]",
)
@output_options
def similarity(members: bool, by_topic: bool, blocs: int | None, **options: Any) -> None:
    """Show who votes alike: cosines, blocs and a heat map."""
    from probvaa.votes.output import similarity_findings

    subject = _subject(options)
    if subject.votes.party and not members:
        subject = subject._replace(votes=subject.votes.by_party())
    give(similarity_findings(subject, blocs, by_topic), options, folder=True)


@votes.command()
@_source
@output_options
def variation(**options: Any) -> None:
    """Show how parties' members differ, or a model's templates."""
    from probvaa.votes.output import variation_findings

    give(variation_findings(_subject(options, placing=False)), options, folder=True)


@votes.command()
@_source
@_selection
@_dimensions(2, 10)
@_axes
@output_options
def compass(**options: Any) -> None:
    """Draw a political compass, by principal components."""
    from probvaa.votes.output import compass_findings

    _place(probvaa.votes.compass, compass_findings, options)


@votes.command()
@_source
@_selection
@_dimensions(1, 2)
@_axes
@output_options
def ideal(**options: Any) -> None:
    """Estimate ideal points, with intervals and item parameters."""
    from probvaa.votes.output import ideal_findings

    _place(probvaa.votes.ideal_points, ideal_findings, options)


def _place(method: Any, report: Callable[..., "Findings"], options: dict[str, Any]) -> None:
    subject = _subject(options)
    if options["parties"]:
        subject = subject._replace(votes=subject.votes.by_party())
    scores = experts(options, subject.votes.matrix.index)
    ends = {name: options[name] for name in ("left", "right", "positive")}
    result = method(subject.votes, options["dimensions"], **ends)
    give(report(subject, result), options, folder=True)
    show_agreement(result, scores)


def _subject(options: dict[str, Any], placing: bool = True) -> "Subject":
    import pandas as pd

    from probvaa.votes import Votes, answers, model_votes, party_votes, read_votes
    from probvaa.votes.matrix import aligned
    from probvaa.votes.output import Subject

    source, country, tests = options["source"], options["country"], options["tests"]
    path, place, codes = Path(source).expanduser(), options.get("place", ()), options["codes"]
    is_run, is_table = answers.is_run(path), not answers.is_questionnaire(source)
    spare_the_inputs([] if is_table else answers.party_tables(path))
    runs = [source] * is_run + [*options["runs"]]
    if tests is not None and not runs:
        raise click.UsageError("--tests is about a model. Name its run with --run.")
    if country and is_table:
        raise click.UsageError("--country is for a questionnaire, and SOURCE is a table of votes.")
    if not is_table and (options["actors"] or options["items"] or (codes and not place)):
        raise click.UsageError("--actors, --items and --codes are for a table of votes.")
    results = [probvaa.load(run, **view(tests, False)) for run in runs]
    paper = options["paper_conventions"]
    read = partial(read_votes, codes=codes, paper_conventions=paper)
    if is_table:
        found = read(path, actors=options["actors"], items=options["items"])
    elif results and not placing and not country:
        found = Votes(pd.DataFrame())
    else:
        questionnaire = results[0].questionnaire if is_run else answers.read_questionnaire(source)
        found = party_votes(questionnaire, country, paper_conventions=paper)
        for result in results:
            answers.require_same_statements(questionnaire, result)
    added = [model_votes(*results)] if results and placing else []
    added += [read(file) for file in place]
    matrices = [aligned(each, found.matrix.columns) for each in added]
    if topic := options.get("topic"):
        found = found.on(topic)
    if options.get("missing_as_abstention"):
        found = found.missing_as_abstention()
    return Subject(found, Votes(pd.concat(matrices)).matrix if matrices else None, results)
