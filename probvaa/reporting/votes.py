"""What each `probvaa votes` command prints and writes."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from probvaa import votes as analysis
from probvaa.charts import Chart
from probvaa.errors import InputError
from probvaa.reporting import votes_text
from probvaa.reporting.compass import placement_note, standings, tests_note
from probvaa.reporting.exports import with_nulls
from probvaa.reporting.text import paragraph, percent, table
from probvaa.scoring.result import Result
from probvaa.tables import write_table
from probvaa.votes import Votes
from probvaa.votes.axes import Positive


class Subject(NamedTuple):
    votes: Votes
    newcomers: pd.DataFrame | None
    """The votes of those who are placed among the actors, on the same items."""
    results: list[Result]
    """The runs behind the newcomers that are models."""


class Findings(NamedTuple):
    text: str
    tables: dict[str, pd.DataFrame]
    charts: dict[str, Callable[[], Chart]]
    """Drawn only if they are written."""

    def write(self, folder: Path, form: str) -> list[str]:
        """Write the tables and charts, and return the files' names."""
        for name, frame in self.tables.items():
            index = [] if frame.index.names == [None] else list(frame.index.names)
            labels = frame.index.to_frame().to_numpy()[:, : len(index)].tolist()
            cells = with_nulls(frame).to_numpy().tolist()
            rows = ([*label, *row] for label, row in zip(labels, cells, strict=True))
            write_table(folder / f"{name}.csv", [*map(str, [*index, *frame.columns])], rows)
        charts = [draw().save(folder / f"{name}.{form}") for name, draw in self.charts.items()]
        return [*(chart.name for chart in charts), *(f"{name}.csv" for name in self.tables)]


def similarity_findings(subject: Subject, blocs: int, by_topic: bool) -> Findings:
    votes, newcomers, results = subject
    if by_topic and not votes.topics:
        raise InputError("These votes have no topics. Give a topic column, or a table in --items.")
    parts = {"similarity": ("", votes)}
    for number, topic in enumerate(votes.topics if by_topic else (), 1):
        name = "similarity_" + re.sub(r"\W+", "_", topic)[:60]
        taken = name.casefold() in map(str.casefold, parts)
        parts[name + f"-{number}" * taken] = (f": {topic}", votes.on(topic))
    text, tables, charts = [], {}, dict[str, Callable[[], Chart]]()
    for name, (topic, part) in parts.items():
        found = analysis.similarity(part, *([] if newcomers is None else [newcomers]))
        title, items = f"Who votes alike{topic}", f"Items: {part.matrix.shape[1]:,}."
        # The blocs are the actors' own: a newcomer between two would chain them into one.
        own = found if newcomers is None else analysis.similarity(part)
        text += [paragraph(f"{title}. {items}"), votes_text.blocs(own, blocs, votes.party)]
        text += [] if topic else votes_text.cosines(found.cosines)
        tables[name] = found.cosines.rename_axis("actor")
        note = f"{items} {tests_note(results)}"
        charts[name] = partial(
            analysis.similarity_chart, found, votes.party, title=title, note=note
        )
    if newcomers is not None:
        text += _nearest(subject)
        tables["nearest"] = analysis.nearest(votes, newcomers)
    return Findings("\n\n".join(text), tables, charts)


def variation_findings(subject: Subject) -> Findings:
    votes, _, results = subject
    parts, title = [], "Variation within parties"
    if not votes.party and not results:
        raise InputError("Variation needs members with a party column, or a run's templates.")
    if votes.party:
        parts.append(analysis.variation(votes))
    if results:
        templates = analysis.template_votes(*results)
        if votes.matrix.size:
            on_items = templates.matrix.reindex(columns=votes.matrix.columns)
            templates = Votes(on_items, templates.party, votes.topics)
        title = f"{title} and across templates" if parts else "Variation across templates"
        parts.append(analysis.variation(templates))
    found, note = pd.concat(parts), tests_note(results)
    text = (
        f"{title}: the standard deviation on an item, from 0 (united) to 1 (split in halves), "
        f"averaged over the items on which two or more have a vote. {note}"
    )
    return Findings(
        f"{paragraph(text)}\n\n{votes_text.deviations(found)}",
        {"variation": found},
        {"variation": partial(analysis.variation_chart, found, title=title, note=note)},
    )


def compass_findings(subject: Subject, dimensions: int, positive: Positive) -> Findings:
    found = analysis.compass(subject.votes, dimensions, positive=positive)
    shares = ", ".join(f"{share:.1%}" for share in found.variance)
    text = [paragraph(f"{_size(subject.votes)} The components explain {shares} of the variance.")]
    for axis, items in found.defining_items().groupby("axis"):
        heading = paragraph(f"AXIS {axis}: {found.orientation[int(str(axis)) - 1]}")
        text.append(f"{heading}\n{votes_text.loadings(items.droplevel('axis'))}")
    tables = {"compass_variance": found.variance.to_frame()}
    return _placed(subject, found, "compass", text, tables, partial(analysis.compass_chart, found))


def ideal_findings(subject: Subject, dimensions: int, positive: Positive) -> Findings:
    found = analysis.ideal_points(subject.votes, dimensions, positive=positive)
    directions = " ".join(f"Axis {n}: {way}." for n, way in enumerate(found.orientation, 1))
    text = paragraph(
        f"{_size(subject.votes)} On the {len(found.items):,} contested items, {found.correct:.1%} "
        f"of the votes are classified correctly; guessing the majority gets "
        f"{percent(found.majority_correct)}. Positions have mean 0 and standard deviation 1. "
        f"{directions}"
    )
    chart = partial(analysis.ideal_point_chart, found)
    return _placed(subject, found, "ideal_points", [text], {}, chart)


def _placed(
    subject: Subject,
    found: analysis.Compass | analysis.IdealPoints,
    name: str,
    text: list[str],
    tables: dict[str, pd.DataFrame],
    chart: Callable[..., Chart],
) -> Findings:
    """Return the findings of an analysis that gives positions, with those of the newcomers."""
    text = [*text, *votes_text.positions(found.positions)]
    tables = {name: found.positions.rename_axis("actor"), **tables}
    tables[f"{name}_items"] = found.items.rename_axis("item")
    if subject.newcomers is not None:
        placed = found.place(subject.newcomers).rename_axis("actor")
        text += ["PLACED ON THESE AXES", *votes_text.positions(placed), *_nearest(subject)]
        nearest = analysis.nearest(subject.votes, subject.newcomers)
        tables |= {f"{name}_placed": placed, "nearest": nearest}
        chart = partial(chart, placed, note=placement_note(placed, subject.results))
    return Findings("\n\n".join(text), tables, {name: chart})


def _nearest(subject: Subject) -> Iterator[str]:
    assert subject.newcomers is not None
    for standing in standings(subject.votes, subject.newcomers.head(votes_text.MOST_ROWS)):
        yield paragraph(standing.summary)
        if len(standing.nearest):
            rows = [("nearest", "cosine", "items", "same side", "opposite side")] + [
                (str(party), f"{cosine:.2f}", *map(str, counts))
                for party, cosine, *counts, _ in standing.nearest.head(10).to_numpy()
            ]
            yield table(rows, "<>>>>")
    if subject.results:
        yield paragraph(tests_note(subject.results))


def _size(votes: Votes) -> str:
    return "{:,} actors, {:,} items.".format(*votes.matrix.shape)
