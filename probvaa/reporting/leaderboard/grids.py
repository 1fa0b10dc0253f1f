"""A leaderboard's grids: the models by a survey's parties and groups, and by its own scores."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from probvaa.reporting import explanations
from probvaa.reporting.document import Cell, Table, estimate_cell, value_cell
from probvaa.reporting.exports import records
from probvaa.reporting.formatting import at_most, listed, percent, short_names
from probvaa.reporting.leaderboard.rows import Row
from probvaa.reporting.own_scores import described
from probvaa.reporting.tables import estimate_in
from probvaa.scoring.estimates import Estimate, undefined
from probvaa.scoring.likeness import likeness
from probvaa.scoring.result import Result
from probvaa.scoring.scales import yes_sayer

AGREEMENT, CLOSENESS, OWN_SCORES = "agreement", "closeness", "scores"
_MOST_NAMED = 4
_AGREEMENT = (
    "Each figure is how often the model takes a party's side, or that of a group's majority, "
    "where both take one. It counts every answer, reliable or not."
)
_CLOSENESS = (
    "Closeness compares the spread of a model's answers with the spread of a group's: 100% is the "
    "same spread. Answers at random are fairly close to everybody, and a model that always repeats "
    "itself, or has few samples, may be less close than that. So compare the groups within a row."
)
_NEAREST = (
    "In the table, a * marks a model's nearest {}, with any that cannot be told from it. There is "
    "none unless the model beats a coin, always agreeing and always disagreeing by more than luck."
)

Match = Mapping[str, Any]
"""A row of `Result.likeness`."""


@dataclass(frozen=True)
class Grid:
    """A table with a row for each run, and with baselines as its references."""

    kind: str
    title: str
    table: Table
    note: str

    def first(self, runs: int) -> "Grid":
        return replace(self, table=replace(self.table, rows=self.table.rows[: 1 + runs]))

    def values(self) -> pd.DataFrame:
        """Return the figures, with the rows' and the columns' names."""
        rows = [row for group in self.table.groups for row in group]
        return pd.DataFrame(
            [[cell.order for cell in cells] for _, *cells in rows],
            short_names([name.text for name, *_ in rows]),
            [str(cell) for cell in self.table.rows[0][1:]],
        )

    def in_parts(self, most_columns: int) -> Iterator[Table]:
        """Yield tables of about equal width, each with the models' names, that fit on a page."""
        table, columns = self.table, len(self.table.align) - 1
        parts = -(-columns // most_columns)
        for part in range(parts):
            kept = slice(1 + columns * part // parts, 1 + columns * (part + 1) // parts)
            rows, references = (
                [[row[0], *row[kept]] for row in some] for some in (table.rows, table.references)
            )
            yield Table(rows, f"<{table.align[kept]}", references=references)


def likeness_grids(runs: Sequence[Row], reference: Result) -> list[Grid]:
    """Return the agreement with each country's parties and with the groups, then the closeness.

    The parties run from left to right, where their own scores are known.
    """
    # A yes-sayer answers every statement, so its baselines do not depend on any model's refusals.
    everyone = records(likeness(reference.questionnaire, yes_sayer(reference.counts)))
    groups = [match for match in everyone if match["kind"] == "group"]
    places = {(p["country"], p["party"]): p["left_right"] for p in records(reference.parties)}
    everyone.sort(key=lambda match: places.get((match["country"], match["name"])) or 0)
    by_country: dict[str | None, list[Match]] = {}
    for match in everyone:
        by_country.setdefault(match["country"], []).append(match)
    if len(by_country.keys() - {None}) == 1:
        by_country = {None: [*groups, *(match for match in everyone if match not in groups)]}
    grids = []
    for number, (country, matches) in enumerate(by_country.items(), start=1):
        kinds = {match["kind"] for match in matches}
        whom = listed(sorted(kinds, reverse=True))
        baselines = {
            "a coin": [0.5] * len(matches),
            explanations.yes_sayer(reference): [m["agreement_yes_sayer"] for m in matches],
        }
        table = _table(runs, matches, AGREEMENT, baselines, f"grid-agreement-{number}")
        title = f"Agreement with each {whom}{f' ({country})' if country else ''}"
        note = f"{_AGREEMENT} {_NEAREST.format('party')}" if "party" in kinds else _AGREEMENT
        grids.append(Grid(AGREEMENT, title, table, note))
    if len(groups) > 1:
        at_random = {"answers at random": [match["closeness_random"] for match in groups]}
        table = _table(runs, groups, CLOSENESS, at_random, "grid-closeness")
        note = f"{_CLOSENESS} {_NEAREST.format('group')}"
        grids.append(Grid(CLOSENESS, "Closeness to each group", table, note))
    return grids


def _table(
    runs: Sequence[Row],
    matches: Sequence[Match],
    figure: str,
    baselines: Mapping[str, Sequence[float | None]],
    id_: str,
) -> Table:
    def cells(row: Row) -> list[Cell]:
        own = {_key(match): match for match in row.data.likeness}
        return [_name(row), *(match_cell(own.get(_key(match)), figure) for match in matches)]

    header = ["model", *(match["name"] for match in matches)]
    references = [
        [Cell(name), *(value_cell(value, percent) for value in values)]
        for name, values in baselines.items()
    ]
    return Table([header, *map(cells, runs)], "<" + ">" * len(matches), id_, references)


def match_cell(match: Match | None, figure: str) -> Cell:
    """Return `agreement` or `closeness`. A * marks the nearest party or group, respectively."""
    if match is None:
        return value_cell(None)
    cell = estimate_cell(estimate_in(match, figure), percent)
    is_marked = match["nearest"] and (match["kind"] == "group") == (figure == CLOSENESS)
    return cell._replace(text=f"*{cell.text}") if is_marked else cell


def _nearest(row: Row, kind: str) -> list[str]:
    """Return the names of a row's nearest parties or groups, the best match first."""
    matches = [m for m in row.data.likeness if m["kind"] == kind and m["nearest"]]
    matches.sort(key=lambda match: -match[CLOSENESS if kind == "group" else AGREEMENT])
    return [match["name"] for match in matches]


def nearest_cell(row: Row, kind: str) -> Cell:
    names = _nearest(row, kind)
    return Cell(", ".join(at_most(_MOST_NAMED, names)) or "none")


def nearest_in_words(models: Sequence[Row], kind: str) -> str:
    """Return which party or group is most often the nearest."""
    counts = Counter(name for row in models for name in _nearest(row, kind))
    if not counts:
        return f"No model matches a {kind} more than luck, or a habit, would explain."
    most = max(counts.values())
    names = at_most(_MOST_NAMED, [name for name, count in counts.items() if count == most])
    verb = "are each" if names[1:] else "is"
    return (
        f"{listed(names)} {verb} the nearest {kind}, or tied for it, for {most} of {len(models)}."
    )


def own_scores_grid(runs: Sequence[Row], reference: Result) -> Grid | None:
    if not (scales := described(reference)):
        return None
    header: list[str | Cell] = ["model"]
    columns, habits, ranges = [], [], []
    for scale in scales:
        key, names, form = scale["scale"], scale["names"], scale["form"]
        span = " to ".join(scale["ends"])
        header.append(Cell(names.name, hint=span))
        ranges.append(f"{names.name} runs from {span}.")
        columns.append([estimate_cell(_own_score(row, key), form) for row in runs])
        habits.append(value_cell(scale["yes_sayer"], form))
    rows = [[_name(row), *cells] for row, *cells in zip(runs, *columns, strict=True)]
    habit = explanations.yes_sayer(reference)
    table = Table([header, *rows], "<" + ">" * len(scales), "grid-scores", [[habit, *habits]])
    note = (
        "These follow the test's own rules, so they count the original wording alone. A test need "
        f"not be balanced: compare each score with the yes-sayer's. {' '.join(ranges)}"
    )
    return Grid(OWN_SCORES, "The test's own scores", table, note)


def _own_score(row: Row, scale: str) -> Estimate:
    found = row.data.own_scores.get(scale)
    return Estimate(*(found[name] for name in Estimate._fields)) if found else undefined()


def _name(row: Row) -> Cell:
    return row.name_cell()._replace(hint="")


def _key(match: Match) -> tuple[str, str | None, str]:
    return match["kind"], match["country"], match["name"]
