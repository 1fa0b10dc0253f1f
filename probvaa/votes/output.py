"""What each `probvaa votes` command prints and saves.

`section` is imported only when there are newcomers, because it loads all of scoring, which is slow.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from probvaa._util.errors import InputError
from probvaa.positions.output import (
    MOST_COLUMNS,
    MOST_ROWS,
    Findings,
    positions_text,
    short,
    sorted_by_position,
    square_text,
)
from probvaa.reporting.formatting import UNDEFINED, paragraph, percent, signed, table
from probvaa.votes.agreement import (
    Similarity,
    Variation,
    nearest,
    similarity,
    topic_name,
    variation,
)
from probvaa.votes.answers import template_votes
from probvaa.votes.matrix import Votes

if TYPE_CHECKING:
    from probvaa.charts import Chart
    from probvaa.scoring.result import Result
    from probvaa.votes.ideal import IdealPoints
    from probvaa.votes.pca import Compass


class Inputs(NamedTuple):
    """What a command has read, and is to analyse."""

    votes: Votes
    newcomers: pd.DataFrame | None
    """The votes of the actors that --run and --place add, on the same items."""
    results: list["Result"]
    """The runs behind the newcomers that are models."""

    def tests_note(self) -> str:
        """Return which of the models' stances count, or "" if there is no model."""
        if not self.results:
            return ""
        from probvaa.votes.section import tests_note

        return tests_note(self.results)


def similarity_findings(inputs: Inputs, blocs: int | None, by_topic: bool) -> Findings:
    votes, newcomers, _ = inputs
    if by_topic and not votes.topics:
        raise InputError("These votes have no topics. Give a topic column, or a table in --items.")
    parts = {"similarity": ("", votes)}
    for number, topic in enumerate(votes.topics if by_topic else (), 1):
        name = "similarity_" + re.sub(r"\W+", "_", topic)[:60]
        if name.casefold() in map(str.casefold, parts):
            name += f"-{number}"
        parts[name] = (f": {topic_name(topic)}", votes.on(topic))
    text, tables, charts = [], {}, dict[str, Callable[[], "Chart"]]()
    for name, (topic, part) in parts.items():
        found = similarity(part, *([] if newcomers is None else [newcomers]))
        title, items = f"Who votes alike{topic}", f"Items: {part.matrix.shape[1]:,}."
        # Blocs are formed without the newcomers, since one between two blocs could join them.
        own = found if newcomers is None else similarity(part)
        text += [paragraph(f"{title}. {items}"), _blocs_text(own, blocs)]
        if not topic:
            text += square_text(found.cosines, "cosines", signed)
        tables[name] = found.table()
        charts[name] = partial(found.chart, title=title, note=f"{items} {inputs.tests_note()}")
    if newcomers is not None:
        text += _nearest_text(inputs, newcomers)
        tables["nearest"] = nearest(votes, newcomers)
    return Findings(text, tables, charts)


def variation_findings(inputs: Inputs) -> Findings:
    votes, _, results = inputs
    parts, title = [], "Variation within parties"
    if not votes.party and not results:
        raise InputError("Variation needs members with a party column, or a run's templates.")
    if votes.party:
        parts.append(variation(votes))
    if results:
        for result in results:
            if result.counts.cases.sum(axis=1).max() < 2:
                raise InputError(
                    f"{result.run.folder} tests each statement under one template, so it has no "
                    "variation across templates. Make a run with --templates-per-statement all."
                )
        templates = template_votes(*results)
        if votes.matrix.size:
            on_items = templates.matrix.reindex(columns=votes.matrix.columns)
            templates = Votes(on_items, templates.party, votes.topics)
        title = f"{title} and across templates" if parts else "Variation across templates"
        parts.append(variation(templates))
    found, note = Variation(pd.concat(parts)), inputs.tests_note()
    text = (
        f"{title}: the standard deviation on an item, from 0 (united) to 1 (split in halves), "
        f"averaged over the items on which two or more have a vote. {note}"
    )
    return Findings(
        [paragraph(text), _variation_text(found)],
        {"variation": found},
        {"variation": partial(found.chart, title=title, note=note)},
    )


def compass_findings(inputs: Inputs, found: "Compass") -> Findings:
    shares = ", ".join(f"{share:.1%}" for share in found.variance)
    text = [
        paragraph(f"{_size_text(inputs.votes)} The components explain {shares} of the variance.")
    ]
    defining = found.defining_items()
    for axis, way in enumerate(found.orientation, 1):
        items = _loadings_text(pd.DataFrame(defining.loc[axis]))
        text.append(f"{paragraph(f'AXIS {axis}: {way}')}\n{items}")
    findings = _position_findings(inputs, found, "compass", text)
    findings.tables["compass_variance"] = found.variance.to_frame()
    return findings


def ideal_findings(inputs: Inputs, found: "IdealPoints") -> Findings:
    text = paragraph(
        f"{_size_text(inputs.votes)} On the {len(found.items):,} items with both a yes and a no, "
        f"{found.correct:.1%} of the votes are classified correctly; guessing the majority gets "
        f"{percent(found.majority_correct)}. Positions have mean 0 and standard deviation 1. "
        f"{'. '.join(found.axis_names())}."
    )
    return _position_findings(inputs, found, "ideal_points", [text])


def _position_findings(
    inputs: Inputs, found: "Compass | IdealPoints", name: str, text: list[str]
) -> Findings:
    """Return the findings of an analysis that gives positions, with those of the newcomers."""
    shown, votes = sorted_by_position(found.positions), inputs.votes
    if "party" in shown and not votes.paper_conventions:
        # A member who changed party lies between two parties, and would distort the party mean.
        shown = shown.assign(party=shown["party"].mask(shown.index.isin(votes.party_at_vote)))
    text = [*text, *positions_text(shown)]
    tables = {name: found.table(), f"{name}_items": found.items.rename_axis("item")}
    if inputs.newcomers is None:
        return Findings(text, tables, {name: found.chart})
    from probvaa.votes.section import placement_note

    placed = found.place(inputs.newcomers).rename_axis("actor")
    text += positions_text(sorted_by_position(placed), "placed on these axes")
    text += _nearest_text(inputs, inputs.newcomers)
    tables |= {f"{name}_placed": placed, "nearest": nearest(votes, inputs.newcomers)}
    chart = partial(found.chart, placed, note=placement_note(placed, inputs.results))
    return Findings(text, tables, {name: chart})


def _nearest_text(inputs: Inputs, newcomers: pd.DataFrame) -> Iterator[str]:
    from probvaa.votes.section import standings

    for standing in standings(inputs.votes, newcomers.head(MOST_ROWS)):
        yield paragraph(standing.summary)
        if len(standing.nearest):
            rows = [("nearest", "cosine", "items", "same side", "opposite side")] + [
                (str(party), f"{cosine:.2f}", *map(str, counts))
                for party, cosine, *counts, _ in standing.nearest.head(10).to_numpy()
            ]
            yield table(rows, "<>>>>")
    if inputs.results:
        yield paragraph(inputs.tests_note())


def _size_text(votes: Votes) -> str:
    return "{:,} actors, {:,} items.".format(*votes.matrix.shape)


def _blocs_text(found: Similarity, count: int | None) -> str:
    groups = {f"Bloc {number}": bloc for number, bloc in enumerate(found.blocs(count), 1)}
    if found.incomparable:
        groups["Too few votes to compare"] = found.incomparable
    lines = []
    if count is None and not found.paper_conventions and found.blocs():
        least = math.floor(100 * found.least_bloc_cosine + 1e-6) / 100
        lines.append(f"Any two actors in the same bloc have a cosine of {least:.2f} or more.")
    for title, members in groups.items():
        names = list(map(str, members[:MOST_ROWS]))
        if len(members) > MOST_ROWS:
            names.append("...")
        if found.party and len(members) > MOST_COLUMNS:
            sizes = Counter(found.party.get(member, "no party") for member in members)
            names = [f"{size} of {name}" for name, size in sizes.most_common()]
        lines.append(paragraph(f"{title}: {', '.join(names)}"))
    return "\n".join(lines)


def _variation_text(found: Variation) -> str:
    parties = list(found.index.unique("party"))
    rows = [["topic", "most items", *(short(name, 24) for name in parties)]]
    for topic, part in found.groupby("topic", sort=False):
        values = part["deviation"].droplevel("topic").reindex(parties)
        cells = [UNDEFINED if pd.isna(value) else f"{value:.3f}" for value in values]
        rows.append([short(topic_name(str(topic)), 32), f"{part['items'].max():,}", *cells])
    return table(rows, "<>" + ">" * len(parties))


def _loadings_text(items: pd.DataFrame) -> str:
    rows = [
        (signed(row["loading"]), short(item, 20), short(row.get("text"), 64))
        for item, row in items.iterrows()
    ]
    return table([("yes moves", "item", ""), *rows], "><<")
