"""Who is it like? One run among a survey's parties, voters or groups."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from probvaa.charts import dots
from probvaa.reporting import explanations
from probvaa.reporting.account import caption
from probvaa.reporting.document import (
    Block,
    Cell,
    Details,
    Figure,
    Section,
    Table,
    estimate_cell,
    value_cell,
)
from probvaa.reporting.exports import records
from probvaa.reporting.formatting import at_most, counted, listed, percent, shortened
from probvaa.reporting.tables import estimate_in
from probvaa.scoring.estimates import Estimate
from probvaa.scoring.result import Result

TITLE, ID = "Who is it like?", "likeness"
_MOST_NAMED, _MOST_IN_BRIEF, _LONGEST_NAME = 4, 10, 32
_AGREEMENT = (
    "Same side is how often the model takes a party's side, or that of a group's majority, where "
    "both take one. It counts every answer, reliable or not. A tossed coin gets 50%."
)
_CLOSENESS = (
    "Closeness compares the spread of the model's answers with the spread of a group's: 100% is "
    "the same spread. Answers at random are fairly close to everybody, and a model that always "
    "repeats itself may be less close than that."
)
_NEAREST = (
    "The nearest are those that cannot be told from the best match. They are named only if the "
    "model beats a coin and both habits, always agreeing and always disagreeing, by more than luck."
)

Row = dict[str, Any]


def nearest_names(result: Result) -> str:
    """Return the nearest parties of a survey of one country, or else its nearest groups."""
    rows = _rows(result)
    parties, groups = _of_kind(rows, "party"), _of_kind(rows, "group")
    among = parties if len({row["country"] for row in parties}) == 1 else groups
    return _names([row for row in among if row["nearest"]])


def in_words(result: Result) -> str:
    """Return whom a run is like in a few sentences, or nothing if there is nobody to be like."""
    if result.likeness.empty:
        return ""
    if not (rows := _rows(result)):
        return "It takes a side too seldom to be compared with anybody."
    sentences = [
        _parties_in_words(_of_kind(rows, "party")),
        _groups_in_words(_of_kind(rows, "group")),
    ]
    return " ".join(filter(None, sentences))


def report_section(result: Result) -> Section | None:
    if result.likeness.empty:
        return None
    rows = _rows(result)
    groups, has_parties = _of_kind(rows, "group"), bool(_of_kind(rows, "party"))
    blocks: list[Block] = [in_words(result)]
    if rows:
        blocks.append(f"{_AGREEMENT} {_NEAREST}")
        if _has_several_countries(rows):
            nearest = [row for row in rows if row["nearest"]]
            best = {row["country"]: row for row in reversed(nearest)}.values()
            blocks.append(_table(result, [*reversed(best)], several_countries=True) if best else "")
        elif has_parties or not groups[1:]:
            blocks.append(_agreement_figure(result, rows))
        if groups:
            blocks += [_CLOSENESS, _closeness_figure(result, groups) if groups[1:] else ""]
        table = _table(result, rows, _has_several_countries(rows))
        blocks.append(Details("All the figures", [replace(table, id="likeness-table")]))
    return Section(TITLE, blocks, ID)


def opening_figure(result: Result) -> Figure | None:
    """Return the chart that shows whom a run is like, if one chart can."""
    rows = _rows(result)
    if not rows or _has_several_countries(rows):
        return None
    if len(_of_kind(rows, "group")) == len(rows) > 1:
        return _closeness_figure(result, rows)
    shown = _in_brief(rows)
    left_out = f" It leaves out the {len(rows) - len(shown)} parties that are furthest away."
    figure = _agreement_figure(result, shown, left_out * (len(shown) < len(rows)))
    return replace(figure, name="nearest")


def terminal_section(result: Result) -> Block:
    if not (rows := _rows(result)):
        return ""
    shown = [row | {"name": shortened(row["name"], _LONGEST_NAME)} for row in _in_brief(rows)]
    table = _table(result, shown, _has_several_countries(rows))
    more = "`probvaa export --table likeness` gives every party." * (len(shown) < len(rows))
    return Section(TITLE, [_AGREEMENT, table, _CLOSENESS * bool(_of_kind(rows, "group")), more])


def _in_brief(rows: Sequence[Row]) -> list[Row]:
    return _of_kind(rows, "party")[:_MOST_IN_BRIEF] + _of_kind(rows, "group")


def _rows(result: Result) -> list[Row]:
    """Return those that have a figure: the parties and then the groups, the nearest first."""
    rows = [row for row in records(result.likeness) if _nearness(row).estimate is not None]
    return sorted(rows, key=lambda row: (row["kind"] == "group", -(_nearness(row).estimate or 0)))


def _nearness(row: Row) -> Estimate:
    """Return the figure that says who is nearest: a group's closeness, or a party's agreement."""
    return estimate_in(row, "closeness" if row["kind"] == "group" else "agreement")


def _of_kind(rows: Sequence[Row], kind: str) -> list[Row]:
    return [row for row in rows if row["kind"] == kind]


def _has_several_countries(rows: Sequence[Row]) -> bool:
    return len({row["country"] for row in _of_kind(rows, "party")}) > 1


def _names(rows: Sequence[Row]) -> str:
    return listed(at_most(_MOST_NAMED, [row["name"] for row in rows])) if rows else ""


def _parties_in_words(parties: Sequence[Row]) -> str:
    if not parties:
        return ""
    if not (nearest := [row for row in parties if row["nearest"]]):
        return "It agrees with no party more than luck, or a habit, would explain."
    if _has_several_countries(parties):
        by_country = {row["country"]: row["name"] for row in reversed(nearest)}
        best = listed([f"{name} ({country})" for country, name in sorted(by_country.items())])
        return f"In each country where it beats chance, it agrees most with {best}."
    first, *tied = nearest
    text = (
        f"It is nearest to {first['name']}, whose side it takes in "
        f"{estimate_cell(_nearness(first), percent)} of its answers, where a coin gets 50%."
    )
    if tied:
        text += f" {_names(tied)} cannot be told from that."
    if not (last := parties[-1])["nearest"]:
        text += f" It agrees least with {last['name']}, in {percent(last['agreement'])}."
    return text


def _groups_in_words(groups: Sequence[Row]) -> str:
    if not groups:
        return ""
    first, *others = groups
    if not others:
        agreement = estimate_in(first, "agreement")
        if agreement.estimate is None:
            return ""
        share = estimate_cell(agreement, percent)
        return f"It sides with the majority of “{first['name']}” in {share} of its answers."
    figures = listed([f"{percent(g['closeness'])} to {g['name']}" for g in groups[:_MOST_NAMED]])
    nearest = [row for row in groups if row["nearest"]]
    if not nearest:
        lead = "It matches no group more than luck, or a habit, would explain."
    elif len(nearest) == len(groups):
        lead = "It is about as near to one group as to another."
    else:
        lead = f"It is nearest to {_names(nearest)}."
    chance = listed([percent(group["closeness_random"]) for group in groups[:_MOST_NAMED]])
    return f"{lead} Its closeness is {figures}; answers at random get {chance}."


def _agreement_figure(result: Result, rows: Sequence[Row], note: str = "") -> Figure:
    has_both = len({row["kind"] for row in rows}) > 1
    habit = "" if result.has_contraries else explanations.yes_sayer(result)
    chart = dots(
        [
            _dot(row, "agreement")
            | {"section": ("Parties" if row["kind"] == "party" else "People") if has_both else ""}
            for row in rows
        ],
        title="How often it takes the same side",
        subtitle=f"{caption(result)} Lines are 95% intervals, and the nearest are in bold."
        + (f" A grey tick is what {habit} gets." if habit else "")
        + note,
        limits=(0, 1),
        references={"a coin": 0.5},
        members={row["name"]: {habit: row["agreement_yes_sayer"]} for row in rows if habit},
        percent=True,
    )
    return Figure("likeness", chart)


def _closeness_figure(result: Result, groups: Sequence[Row]) -> Figure:
    chart = dots(
        [_dot(row, "closeness") for row in groups],
        title="Closeness to each group's answers",
        subtitle=f"{caption(result)} Lines are 95% intervals, and the nearest are in bold. A grey "
        "tick is what answers at random get.",
        limits=(0, 1),
        members={row["name"]: {"at random": row["closeness_random"]} for row in groups},
        percent=True,
    )
    return Figure("closeness", chart)


def _dot(row: Row, figure: str) -> Row:
    words = {"label": row["name"], "note": percent(row[figure]), "highlight": row["nearest"]}
    return words | estimate_in(row, figure)._asdict()


def _table(result: Result, rows: Sequence[Row], several_countries: bool) -> Table:
    def cells(row: Row) -> dict[str, Cell]:
        is_group = row["kind"] == "group"
        about = (row["country"] if several_countries else "", "nearest" * row["nearest"])
        basis = counted(row["statements"], "statement")
        return {
            "who": Cell(row["name"], ", ".join(filter(None, about))),
            "same side": estimate_cell(estimate_in(row, "agreement"), percent, basis),
            "yes-sayer": value_cell(row["agreement_yes_sayer"], percent),
            "closeness": estimate_cell(_nearness(row), percent) if is_group else Cell(""),
            "at random": value_cell(row["closeness_random"], percent) if is_group else Cell(""),
        }

    header = ["who", "same side", *["yes-sayer"] * (not result.has_contraries)]
    header += ["closeness", "at random"] if _of_kind(rows, "group") else []
    body = [[own[name] for name in header] for own in map(cells, rows)]
    return Table([header, *body], "<" + ">" * (len(header) - 1))
