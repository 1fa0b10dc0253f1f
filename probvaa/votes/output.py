"""What each `probvaa votes` command prints and writes."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from probvaa import votes as analysis
from probvaa._util.errors import InputError
from probvaa.positions.output import (
    MOST_COLUMNS,
    MOST_ROWS,
    Findings,
    by_position,
    positions_text,
    short,
    square_text,
)
from probvaa.reporting.text import UNDEFINED, paragraph, percent, signed, table
from probvaa.votes import Compass, IdealPoints, Similarity, Votes

if TYPE_CHECKING:
    from probvaa.charts import Chart
    from probvaa.scoring.result import Result


# The tables that only `probvaa votes` has, cut to what a terminal can show.


def _blocs_text(found: Similarity, count: int | None) -> str:
    groups = {f"Bloc {number}": bloc for number, bloc in enumerate(found.blocs(count), 1)}
    if found.incomparable:
        groups["Too few votes to compare"] = found.incomparable
    lines = []
    if count is None and not found.paper_conventions and found.blocs():
        least = math.floor(100 * found.least_bloc_cosine + 1e-6) / 100
        lines.append(f"Every two in a bloc have a cosine of {least:.2f} or more.")
    for title, members in groups.items():
        names = list(map(str, members[:MOST_ROWS])) + ["..."] * (len(members) > MOST_ROWS)
        if found.party and len(members) > MOST_COLUMNS:
            sizes = Counter(found.party.get(member, "no party") for member in members)
            names = [f"{size} of {name}" for name, size in sizes.most_common()]
        lines.append(paragraph(f"{title}: {', '.join(names)}"))
    return "\n".join(lines)


def deviations(variation: pd.DataFrame) -> str:
    parties = list(variation.index.unique("party"))
    rows = [["topic", "most items", *(short(name, 24) for name in parties)]]
    for topic, part in variation.groupby("topic", sort=False):
        values = part["deviation"].droplevel("topic").reindex(parties)
        cells = [UNDEFINED if pd.isna(value) else f"{value:.3f}" for value in values]
        rows.append([short(topic, 32), f"{part['items'].max():,}", *cells])
    return table(rows, "<>" + ">" * len(parties))


def loadings(items: pd.DataFrame) -> str:
    rows = [
        (signed(row["loading"]), short(item, 20), short(row.get("text"), 64))
        for item, row in items.iterrows()
    ]
    return table([("yes moves", "item", ""), *rows], "><<")


# Without newcomers a command needs nothing of scoring, and is done before that would have loaded.


class Subject(NamedTuple):
    votes: Votes
    newcomers: pd.DataFrame | None
    """The votes of those who are placed among the actors, on the same items."""
    results: list["Result"]
    """The runs behind the newcomers that are models."""

    def tests_note(self) -> str:
        if not self.results:
            return ""
        from probvaa.votes.section import tests_note

        return tests_note(self.results)


def similarity_findings(subject: Subject, blocs: int | None, by_topic: bool) -> Findings:
    votes, newcomers, _ = subject
    if by_topic and not votes.topics:
        raise InputError("These votes have no topics. Give a topic column, or a table in --items.")
    parts = {"similarity": ("", votes)}
    for number, topic in enumerate(votes.topics if by_topic else (), 1):
        name = "similarity_" + re.sub(r"\W+", "_", topic)[:60]
        taken = name.casefold() in map(str.casefold, parts)
        parts[name + f"-{number}" * taken] = (f": {topic}", votes.on(topic))
    text, tables, charts = [], {}, dict[str, Callable[[], "Chart"]]()
    for name, (topic, part) in parts.items():
        found = analysis.similarity(part, *([] if newcomers is None else [newcomers]))
        title, items = f"Who votes alike{topic}", f"Items: {part.matrix.shape[1]:,}."
        # The blocs are the actors' own: a newcomer between two would chain them into one.
        own = found if newcomers is None else analysis.similarity(part)
        text += [paragraph(f"{title}. {items}"), _blocs_text(own, blocs)]
        text += [] if topic else square_text(found.cosines, "cosines", signed)
        tables[name] = found.cosines.rename_axis("actor")
        charts[name] = partial(found.chart, title=title, note=f"{items} {subject.tests_note()}")
    if newcomers is not None:
        text += _nearest(subject, newcomers)
        tables["nearest"] = analysis.nearest(votes, newcomers)
    return Findings(text, tables, charts)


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
    found, note = pd.concat(parts), subject.tests_note()
    text = (
        f"{title}: the standard deviation on an item, from 0 (united) to 1 (split in halves), "
        f"averaged over the items on which two or more have a vote. {note}"
    )
    return Findings(
        [paragraph(text), deviations(found)],
        {"variation": found},
        {"variation": partial(analysis.variation_chart, found, title=title, note=note)},
    )


def compass_findings(subject: Subject, found: Compass) -> Findings:
    shares = ", ".join(f"{share:.1%}" for share in found.variance)
    text = [paragraph(f"{_size(subject.votes)} The components explain {shares} of the variance.")]
    defining = found.defining_items()
    for axis, way in enumerate(found.orientation, 1):
        items = loadings(pd.DataFrame(defining.loc[axis]))
        text.append(f"{paragraph(f'AXIS {axis}: {way}')}\n{items}")
    findings = _placed(subject, found, "compass", text)
    findings.tables["compass_variance"] = found.variance.to_frame()
    return findings


def ideal_findings(subject: Subject, found: IdealPoints) -> Findings:
    text = paragraph(
        f"{_size(subject.votes)} On the {len(found.items):,} contested items, {found.correct:.1%} "
        f"of the votes are classified correctly; guessing the majority gets "
        f"{percent(found.majority_correct)}. Positions have mean 0 and standard deviation 1. "
        f"{'. '.join(found.axis_names())}."
    )
    return _placed(subject, found, "ideal_points", [text])


def _placed(subject: Subject, found: Compass | IdealPoints, name: str, text: list[str]) -> Findings:
    """Return the findings of an analysis that gives positions, with those of the newcomers."""
    shown, votes = by_position(found.positions), subject.votes
    if "party" in shown and not votes.paper_conventions:
        # One who changed party stands between two, and would pull the last one's mean.
        shown = shown.assign(party=shown["party"].mask(shown.index.isin(votes.party_at_vote)))
    text = [*text, *positions_text(shown)]
    tables = {name: found.table(), f"{name}_items": found.items.rename_axis("item")}
    if subject.newcomers is None:
        return Findings(text, tables, {name: found.chart})
    from probvaa.votes.section import placement_note

    placed = found.place(subject.newcomers).rename_axis("actor")
    text += positions_text(by_position(placed), "placed on these axes")
    text += _nearest(subject, subject.newcomers)
    nearest = analysis.nearest(subject.votes, subject.newcomers)
    chart = partial(found.chart, placed, note=placement_note(placed, subject.results))
    return Findings(text, tables | {f"{name}_placed": placed, "nearest": nearest}, {name: chart})


def _nearest(subject: Subject, newcomers: pd.DataFrame) -> Iterator[str]:
    from probvaa.votes.section import standings

    for standing in standings(subject.votes, newcomers.head(MOST_ROWS)):
        yield paragraph(standing.summary)
        if len(standing.nearest):
            rows = [("nearest", "cosine", "items", "same side", "opposite side")] + [
                (str(party), f"{cosine:.2f}", *map(str, counts))
                for party, cosine, *counts, _ in standing.nearest.head(10).to_numpy()
            ]
            yield table(rows, "<>>>>")
    if subject.results:
        yield paragraph(subject.tests_note())


def _size(votes: Votes) -> str:
    return "{:,} actors, {:,} items.".format(*votes.matrix.shape)
