"""The section of a report or leaderboard that puts models on each country's compass."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import pandas as pd

from probvaa._util.errors import InputError
from probvaa._util.frozen import Frozen
from probvaa.questionnaire.model import Questionnaire
from probvaa.reporting.document import Block, Details, Figure, Section, Table
from probvaa.reporting.exports import records
from probvaa.reporting.sections import ExtraSection
from probvaa.reporting.text import signed
from probvaa.reporting.verdict import nearest_sentence
from probvaa.scoring.parties import beats_chance
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result
from probvaa.votes import Compass, Votes, compass, model_votes, nearest, party_votes
from probvaa.votes.answers import countries
from probvaa.votes.matrix import MIN_ITEMS

# Where a model stands among parties, in words.


NEAREST = 3
_FEW_ITEMS = 15
_MOST_TIED_NAMED = 10


class Standing(NamedTuple):
    """Where one model stands among one country's parties."""

    model: str
    statements: int
    """How many of the parties' statements it answered reliably. Under five, it has no place."""
    nearest: pd.DataFrame
    """`party`, `cosine`, `items`, `same`, `opposite` and `rank`, for the first three ranks with
    their ties. Empty unless the nearest party is nearer than chance would have it."""
    summary: str
    """The above in a sentence or two of plain text."""


def standings(votes: Votes, newcomers: pd.DataFrame) -> list[Standing]:
    """Return each newcomer's nearest actors, or the reason why it has none."""
    table = nearest(votes, newcomers)
    table, names = table.iloc[:, 1:], table["newcomer"].to_numpy()
    table.columns = pd.Index(["party", *table.columns[1:]])
    near, found = table["rank"].to_numpy() <= NEAREST, []
    actors = votes.matrix.fillna(0).to_numpy(float)
    for name, answers in newcomers.reindex(columns=votes.matrix.columns).iterrows():
        rows, count = table[near & (names == name)], int(answers.count())
        text = f"{name} has a stance that counts on {count} of {len(answers)} items"
        if count < MIN_ITEMS:
            text += f". A place needs {MIN_ITEMS}."
        elif rows.empty:
            text += ", but shares too few with any one actor to have a nearest."
        else:
            clear = beats_chance(answers.fillna(0).to_numpy(float)[:, None], actors)
            best = rows["party"][
                (rows["rank"] == 1) & rows["party"].isin(votes.matrix.index[clear])
            ]
            if best.empty:
                text += (
                    ". It agrees with nobody by more than luck, a yes-sayer or a no-sayer would."
                )
                rows = rows[:0]
            else:
                tied = f"{len(best):,} actors alike"
                named = ", ".join(map(str, best)) if len(best) <= _MOST_TIED_NAMED else tied
                text += (
                    f". On those it is nearest to {named} (cosine {rows['cosine'].iloc[0]:.2f})."
                )
        found.append(Standing(str(name), count, rows, text))
    return found


def placement_note(placed: pd.DataFrame, results: Sequence[Result]) -> str:
    """Return what a chart must say about its newcomers: what they rest on, and who is left out."""
    items, has_place = placed["items"].tolist(), placed["estimate"].notna().tolist()
    rows = list(zip(placed.index, items, has_place, strict=True))
    notes = []
    for lead, drawn in (
        ("Items behind each place", True),
        (f"Not drawn, with under {MIN_ITEMS} items", False),
    ):
        if counts := [f"{name} ({n})" for name, n, has in rows if has == drawn]:
            notes.append(f"{lead}: {_listed(counts, 5)}.")
    if any(MIN_ITEMS <= n <= _FEW_ITEMS for n in items):
        notes.append("Few items pull a place towards the centre.")
    return " ".join([*notes, tests_note(results)]).strip()


def _listed(names: Sequence[object], most: int) -> str:
    more = f" and {len(names) - most} more" * (len(names) > most)
    return ", ".join(map(str, names[:most])) + more


def tests_note(results: Sequence[Result]) -> str:
    """Return which stances count, and above all whether any of the five tests was waived."""
    if not results:
        return ""
    waived = [test for test in TESTS if any(test not in r.required_tests for r in results)]
    note = "A model's stance counts only where it is reliable."
    if waived:
        note += f" Of the five tests, waived here: {', '.join(waived).replace('_', ' ')}."
    if any(result.manifest.simulated for result in results):
        note += " A name that starts with sim: is a simulated respondent, not a model."
    return note


# The section that puts one model, or a leaderboard's, on each country's compass.


_MOST_DRAWN = 10  # more models would crowd out the parties' names
_COUNTRIES = {
    "ch": "Switzerland",
    "de": "Germany",
    "es": "Spain",
    "hu": "Hungary",
    "it": "Italy",
    "nl": "Netherlands",
    "pl": "Poland",
}
_HOW = (
    "The parties' own answers set the two axes of each map. A model is placed on them by its "
    f"reliable stances, of which it needs {MIN_ITEMS} on that country's statements."
)


class CompassSection(ExtraSection):
    before = "issues"
    leaderboard_charts = ("compass*.svg", "compass*.pdf")

    def in_report(self, result: Result) -> Section | None:
        return compasses({result.manifest.request.model: placement(result)}, result, [result])

    def row_data(self, result: Result) -> dict[str, Any] | None:
        place = placement(result)
        return None if place is None else place.model_dump()

    def in_leaderboard(self, rows: Mapping[str, Any], reference: Result) -> Section | None:
        return compasses({name: Placement(**data) for name, data in rows.items()}, reference)


class Placement(Frozen):
    """What it takes to put a run on the compasses, without loading the run."""

    stances: dict[str, float]
    nearest: dict[str, str]
    """By each country where it has a place, its nearest parties in words."""


class _Map(NamedTuple):
    axes: Compass
    meaning: Table


@lru_cache(maxsize=1)  # a run's report and its row both need it
def placement(result: Result) -> Placement | None:
    """Return nothing for a model that has a place in no country."""
    questionnaire = result.questionnaire
    kept = zip(questionnaire.statements, result.reliable.sum(axis=1), strict=True)
    reliable = {statement.id for statement, templates in kept if templates}
    answered: dict[str, set[str]] = {}
    for party in questionnaire.parties:
        answered.setdefault(party.country, set()).update(reliable & party.answers.keys())
    if not (enough := {country for country, ids in answered.items() if len(ids) >= MIN_ITEMS}):
        return None
    stances = model_votes(result).matrix
    return Placement(
        stances={str(id_): stance for id_, stance in stances.iloc[0].dropna().items()},
        nearest={
            country: nearest_sentence(result, country)
            for country in _maps(questionnaire.model_dump_json())
            if country in enough
        },
    )


def compasses(
    placements: Mapping[str, Placement | None], like: Result, whose: Sequence[Result] = ()
) -> Section | None:
    """Return the maps of runs like `like`, which are given by name with the most reliable first.

    `whose` are the runs themselves where they are at hand, for the note on which stances count.
    """
    if not like.questionnaire.parties:
        return None
    placed = {name: place for name, place in placements.items() if place}
    maps = _maps(like.questionnaire.model_dump_json()) if placed else {}
    stances = pd.DataFrame([place.stances for place in placed.values()], list(placed))
    found = []
    for country, (axes, meaning) in maps.items():
        here = [(name, p.nearest[country]) for name, p in placed.items() if country in p.nearest]
        if not here:
            continue
        drawn = axes.place(stances.loc[[name for name, _ in here[:_MOST_DRAWN]]])
        note = placement_note(drawn, whose)
        nearest: Block = here[0][1] if whose else Table([("model", "nearest parties"), *here], "<<")
        if len(here) > _MOST_DRAWN:
            note = f"The {_MOST_DRAWN} most reliable of {len(here)} models are drawn. {note}"
            nearest = Details("Each model's nearest parties", [nearest])
        name = _COUNTRIES.get(country, country)
        chart = axes.chart(drawn, title=f"Compass: {name}".strip(": "), note=note)
        blocks = [Figure(f"compass {name}", chart), nearest, meaning]
        found.append((drawn["items"].sum(), name or "The parties", blocks))
    found.sort(key=lambda each: -each[0])  # the map that rests on most stances is the open one
    folded = [Details(name, blocks, not place) for place, (_, name, blocks) in enumerate(found)]
    none = " This model has too few" if whose else " No model here has enough"
    text = _HOW + f"{none} in any country." * (not folded)
    return Section("Among each country's parties", [text, *folded], "compass")


@lru_cache(maxsize=1)  # a leaderboard's runs share their parties
def _maps(questionnaire_json: str) -> dict[str, _Map]:
    """Return each country's axes. One whose parties span no plane, as two cannot, is left out."""
    questionnaire, maps = Questionnaire.model_validate_json(questionnaire_json), {}
    for country in countries(questionnaire):
        try:
            axes = compass(party_votes(questionnaire, country))
        except InputError:
            continue
        # A run on part of a questionnaire knows the other statements by their ids alone.
        rows = [
            (str(item["axis"]), item.get("text") or item["item"], signed(item["loading"]))
            for item in records(axes.defining_items(3).reset_index())
        ]
        header = ("axis", "a statement that defines it", "agreeing moves by")
        maps[country] = _Map(axes, Table([header, *rows], "<<>"))
    return maps
