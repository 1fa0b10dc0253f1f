"""For each country, the compass of its parties with the models among them."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from probvaa.charts import Chart
from probvaa.errors import InputError
from probvaa.reporting.text import percent
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result
from probvaa.votes import Compass, Votes, compass, compass_chart, model_votes, nearest, party_votes
from probvaa.votes.answers import countries, require_same_statements
from probvaa.votes.cosine import chance_of_match
from probvaa.votes.matrix import MIN_ITEMS

NEAREST = 3
_FEW_ITEMS = 15
_COUNTRIES = {
    "ch": "Switzerland",
    "de": "Germany",
    "es": "Spain",
    "hu": "Hungary",
    "it": "Italy",
    "nl": "Netherlands",
    "pl": "Poland",
}


class Standing(NamedTuple):
    """Where one model stands among one country's parties."""

    model: str
    statements: int
    """How many of the parties' statements it answered reliably. Under five, it has no place."""
    nearest: pd.DataFrame
    """`party`, `cosine`, `items`, `same`, `opposite` and `rank`, for the first three ranks with
    their ties. Empty for a model that has no place."""
    summary: str
    """The above in a sentence or two of plain text, with how easily chance would match it."""


class CountryCompass(NamedTuple):
    country: str
    """The country's name."""
    chart: Chart
    models: list[Standing]
    """One for each run, in the order given."""
    compass: Compass
    """Its `defining_items()` say what the axes mean."""

    @property
    def has_model(self) -> bool:
        """Whether any model is on the chart."""
        return any(standing.statements >= MIN_ITEMS for standing in self.models)


def country_compasses(
    results: Result | Sequence[Result], names: Sequence[str] | None = None
) -> list[CountryCompass]:
    """Return a compass for each country of the runs' questionnaire, or none without party answers.

    `names` are the runs' labels, by default their models'. A country whose parties span no plane,
    as two parties cannot, is left out.
    """
    results = [results] if isinstance(results, Result) else list(results)
    answered = [result.questionnaire for result in results if result.questionnaire.parties]
    if not answered:
        return []
    questionnaire = max(answered, key=lambda each: len(each.statements))
    for result in results:
        require_same_statements(questionnaire, result)
    models = model_votes(*results).matrix
    if names is not None:
        models = models.set_axis(list(names))
    compasses = []
    for country in countries(questionnaire):
        parties, name = party_votes(questionnaire, country), _COUNTRIES.get(country, country)
        try:
            axes = compass(parties)
        except InputError:
            continue
        placed = axes.place(models)
        note = placement_note(placed, results)
        chart = compass_chart(axes, placed, title=f"Compass: {name}".strip(": "), note=note)
        compasses.append(CountryCompass(name, chart, standings(parties, models), axes))
    return compasses


def standings(votes: Votes, newcomers: pd.DataFrame) -> list[Standing]:
    """Return each newcomer's nearest actors, or the reason why it has none."""
    table = nearest(votes, newcomers).rename(columns={"actor": "party"})
    found = []
    for name, answers in newcomers.reindex(columns=votes.matrix.columns).iterrows():
        rows = table[(table["newcomer"] == name) & (table["rank"] <= NEAREST)]
        rows = rows.drop(columns="newcomer").reset_index(drop=True)
        text = f"{name} has a stance that counts on {answers.count()} of {len(answers)} items"
        if answers.count() < MIN_ITEMS:
            text += f". A place needs {MIN_ITEMS}."
        elif rows.empty:
            text += ", but shares too few with any one actor to have a nearest."
        else:
            best = rows[rows["rank"] == 1]
            more = f" and {len(best) - NEAREST} more" * (len(best) > NEAREST)
            text += (
                f". On those it is nearest to {', '.join(map(str, best['party'][:NEAREST]))}{more} "
                f"(cosine {best['cosine'].iloc[0]:.2f}). Tossed coins come as near to one of the "
                f"{len(votes.matrix)} in {percent(chance_of_match(votes, answers))} of trials."
            )
        found.append(Standing(str(name), int(answers.count()), rows, text))
    return found


def placement_note(placed: pd.DataFrame, results: Sequence[Result]) -> str:
    """Return what a chart must say about its newcomers: what they rest on, and who is left out."""
    notes: list[str] = []
    for drawn, rows in placed.groupby(placed["estimate"].notna()):
        counts = [f"{name} ({items})" for name, items in rows["items"].items()]
        listed = ", ".join(counts[:5]) + f" and {len(counts) - 5} more" * (len(counts) > 5)
        lead = "Items behind each place" if drawn else f"Not drawn, with under {MIN_ITEMS} items"
        notes.insert(0, f"{lead}: {listed}.")
    if placed["items"].between(MIN_ITEMS, _FEW_ITEMS).any():
        notes.append("Few items pull a place towards the centre.")
    return " ".join([*notes, tests_note(results)]).strip()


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
