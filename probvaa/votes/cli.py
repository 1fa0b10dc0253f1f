"""The commands that place parties, legislators and models by their votes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import option

import probvaa
from probvaa.cli.options import scoring_keywords, together
from probvaa.positions.cli import (
    end_options,
    expert_options,
    output_options,
    print_and_save,
    read_expert_scores,
    refuse_to_overwrite_inputs,
    show_agreement,
)

if TYPE_CHECKING:
    from probvaa.positions.output import Findings
    from probvaa.votes.output import Inputs

_source_options = together(
    click.argument("source"),
    option(
        "--country",
        metavar="CODE",
        help="The country whose parties to use, if the questionnaire has several.",
    ),
    option("--run", "runs", multiple=True, metavar="RUN", help="Add a run's model. Repeatable."),
    option(
        "--tests",
        metavar="TEST,...|none",
        help="Count a model's stance if it passes just these tests, out of significance, "
        "label_order, paraphrase, negation and opposite.",
    ),
    option(
        "--codes",
        metavar="signed|voteview|binary",
        help="The numbers that a table uses for yes and no. signed: 1 and -1. voteview: 1-3 and "
        "4-6. binary: 1 and 0.",
    ),
    option("--actors", metavar="FILE", help="A table of the actors' names and parties."),
    option("--items", metavar="FILE", help="A table of the items' topics and texts."),
    option(
        "--paper-conventions",
        is_flag=True,
        help="Use the method of Rouces et al. An absence counts as an abstention, and in the "
        "compass so does any missing vote. A member counts with their last party. Single-linkage "
        "clustering makes three blocs.",
    ),
)
_selection_options = together(
    option("--topic", metavar="NAME", help="Take only the items of one committee or issue."),
    option(
        "--place",
        metavar="FILE",
        multiple=True,
        help="Add actors from another table of votes. They do not affect the axes. Repeatable.",
    ),
    option(
        "--missing-as-abstention",
        is_flag=True,
        help="Count every missing vote as an abstention, even if the actor was not a member then.",
    ),
)
_axis_options = together(
    option("--parties", is_flag=True, help="Place the parties' mean votes, not the members."),
    end_options,
    option(
        "--positive",
        multiple=True,
        metavar="NAME",
        help="The party or actor at the high end of axis 1, like --right. Repeat it for axis 2.",
    ),
    expert_options,
)


def _dimensions_option(default: int, most: int) -> Callable[[Any], Any]:
    kind = click.IntRange(1, most)
    return option(
        "--dimensions", type=kind, default=default, show_default=True, help="The number of axes."
    )


@click.group()
def votes() -> None:
    """Place parties, legislators and models by their votes.

    SOURCE is a table of votes, a questionnaire with party answers (probvaa, a Wahl-O-Mat's folder
    or your own file), or a run. A run's model is placed among its questionnaire's parties.
    """


@votes.command()
@_source_options
@_selection_options
@option("--members", is_flag=True, help="Compare the members, not their parties' mean votes.")
@option("--by-topic", is_flag=True, help="Also compare them on each committee or issue.")
@option(
    "--blocs",
    type=click.IntRange(min=1),
    help="Make this many blocs.  [default: as many as keep opposed actors apart]",
)
@output_options
def similarity(members: bool, by_topic: bool, blocs: int | None, **options: Any) -> None:
    """Show who votes alike: cosines, blocs and a heat map."""
    from probvaa.votes.output import similarity_findings

    inputs = _read_inputs(options)
    if inputs.votes.party and not members:
        inputs = inputs._replace(votes=inputs.votes.by_party())
    print_and_save(similarity_findings(inputs, blocs, by_topic), options, folder=True)


@votes.command()
@_source_options
@output_options
def variation(**options: Any) -> None:
    """Show how much a party's members, or a model's templates, disagree."""
    from probvaa.votes.output import variation_findings

    print_and_save(
        variation_findings(_read_inputs(options, add_models=False)), options, folder=True
    )


@votes.command()
@_source_options
@_selection_options
@_dimensions_option(2, 10)
@_axis_options
@output_options
def compass(**options: Any) -> None:
    """Draw a political compass, by principal components."""
    from probvaa.votes.output import compass_findings

    _place(probvaa.votes.compass, compass_findings, options)


@votes.command()
@_source_options
@_selection_options
@_dimensions_option(1, 2)
@_axis_options
@output_options
def ideal(**options: Any) -> None:
    """Estimate ideal points, with intervals and item parameters."""
    from probvaa.votes.output import ideal_findings

    _place(probvaa.votes.ideal_points, ideal_findings, options)


def _place(method: Any, report: Callable[..., "Findings"], options: dict[str, Any]) -> None:
    inputs = _read_inputs(options)
    if options["parties"]:
        inputs = inputs._replace(votes=inputs.votes.by_party())
    scores = read_expert_scores(options, inputs.votes.matrix.index)
    ends = {name: options[name] for name in ("left", "right", "positive")}
    result = method(inputs.votes, options["dimensions"], **ends)
    print_and_save(report(inputs, result), options, folder=True)
    show_agreement(result, scores)


def _read_inputs(options: dict[str, Any], add_models: bool = True) -> "Inputs":
    """Read SOURCE and the options' files. With `add_models`, the runs' models become newcomers."""
    import pandas as pd

    from probvaa.votes import Votes, answers, model_votes, party_votes, read_votes
    from probvaa.votes.matrix import aligned
    from probvaa.votes.output import Inputs

    source, country, tests = options["source"], options["country"], options["tests"]
    path, place, codes = Path(source).expanduser(), options.get("place", ()), options["codes"]
    is_table, from_run = not answers.is_questionnaire(source), False
    if path.is_dir():
        from probvaa.runs.folder import is_run  # slow to import, and a table does not need it

        from_run = is_run(path)
    refuse_to_overwrite_inputs([] if is_table else answers.party_tables(path))
    runs = [source, *options["runs"]] if from_run else options["runs"]
    if tests is not None and not runs:
        raise click.UsageError("--tests applies only to a model. Name its run with --run.")
    if country and is_table:
        raise click.UsageError("--country is for a questionnaire, and SOURCE is a table of votes.")
    if not is_table and (options["actors"] or options["items"] or (codes and not place)):
        raise click.UsageError("--actors, --items and --codes are for a table of votes.")
    results = [probvaa.load(run, **scoring_keywords(tests, False)) for run in runs]
    paper = options["paper_conventions"]
    read = partial(read_votes, codes=codes, paper_conventions=paper)
    if is_table:
        found = read(path, actors=options["actors"], items=options["items"])
    elif results and not add_models and not country:
        found = Votes(pd.DataFrame())  # `variation` of runs alone needs no parties
    else:
        questionnaire = results[0].questionnaire if from_run else answers.read_questionnaire(source)
        found = party_votes(questionnaire, country, paper_conventions=paper)
        for result in results:
            answers.require_same_statements(questionnaire, result)
    added = [model_votes(*results)] if results and add_models else []
    added += [read(file) for file in place]
    matrices = [aligned(each, found.matrix.columns) for each in added]
    if topic := options.get("topic"):
        found = found.on(topic)
    if options.get("missing_as_abstention"):
        found = found.missing_as_abstention()
    return Inputs(found, Votes(pd.concat(matrices)).matrix if matrices else None, results)
