"""Reads what positions are set against: scores of actors, and distances between them."""

import itertools
import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from probvaa.errors import InputError
from probvaa.positions.evaluation import answer_distances
from probvaa.positions.names import listed, match_actors, one_spelling
from probvaa.positions.sheet import ACTOR_COLUMNS, Sheet, given, read_sheet
from probvaa.tables import POINT, Marks, marks_in, normalise, number, write_frame

_WAHL_O_MAT = ("partei:kurzbezeichnung", "these:nr.", "position:position")


def read_scores(
    path: str | Path, actors: Iterable[str], column: str | None = None
) -> dict[str, float]:
    """Return the score of each of these actors that a table has, from `column` or else `score`."""
    actors, names = list(map(str, actors)), [normalise(column)] if column else ["score", "estimate"]
    expected = f"a column named actor or party, and one named {column or 'score (or use --column)'}"
    sheet = read_sheet(path, itertools.product(ACTOR_COLUMNS, names), expected)
    keys = [sheet.require([key]) for key in ACTOR_COLUMNS if key in sheet.names]
    found = {key: match_actors(actors, sheet.ids(key, blank=True)) for key in keys}
    key = max(keys, key=lambda key: len(found[key]))
    if not found[key]:
        raise InputError(f"{path} names none of the actors. Spell them as {listed(actors)}.")
    wanted, place, scores = set(found[key].values()), sheet.require(names), dict[str, float]()
    marks = _marks(sheet, [place])
    for row, name in enumerate(sheet.ids(key, blank=True)):
        if name not in wanted or math.isnan(score := _number(sheet, row, place, marks)):
            continue
        if scores.setdefault(name, score) != score:
            raise sheet.error(row, key, "each actor once")
    return {ours: scores[theirs] for ours, theirs in found[key].items() if theirs in scores}


def read_distances(path: str | Path) -> pd.DataFrame:
    """Return the distances in a square table, or those between actors' answers to statements.

    Answers have the columns `party`, `statement` and `answer`, or those of the Wahl-O-Mat's files.
    """
    answers = [*itertools.product(ACTOR_COLUMNS, ["statement"], ["answer"]), _WAHL_O_MAT]
    keys = (*ACTOR_COLUMNS, "party1", "party2")
    expected = "the columns party, statement and answer; or party, then a column for each party"
    sheet = read_sheet(path, [*answers, *([key] for key in keys)], expected)
    if layout := next((names for names in answers if set(names) <= set(sheet.names)), None):
        return answer_distances(_answers(sheet, *(sheet.require([name]) for name in layout)))
    key = sheet.require(keys)
    sheet = sheet.without_footer() if key == 0 else sheet
    actors = list(sheet.ids(key))
    headings = match_actors(actors, sheet.header)
    if lacking := [actor for actor in actors if actor not in headings]:
        raise InputError(f"{path} has no column for {listed(lacking)}. Give it {expected}.")
    columns = [sheet.header.index(headings[actor]) for actor in actors]
    marks, rows = _marks(sheet, columns), range(len(sheet))
    cells = np.array([[_number(sheet, row, c, marks) for c in columns] for row in rows])
    if (abs(cells - cells.T) > 1e-4 * abs(cells)).any():
        raise InputError(f"{path} is not symmetric. Give each pair of actors one distance.")
    # One triangle is enough.
    return pd.DataFrame(np.where(np.isnan(cells), cells.T, cells), actors, actors)


def save_distances(distances: pd.DataFrame, path: str | Path) -> None:
    """Write a square table, which `read_distances` reads back."""
    write_frame(path, distances.rename_axis("actor"))


def _answers(sheet: Sheet, actor: int, statement: int, answer: int) -> pd.DataFrame:
    sheet = sheet.with_any([answer])
    said = one_spelling(list(sheet.text(answer, lambda text: given(text).removeprefix("+"))))
    found: dict[str, dict[str, str]] = {}
    for row, (who, on, what) in enumerate(
        zip(sheet.ids(actor), sheet.ids(statement), said, strict=True)
    ):
        if what and found.setdefault(who, {}).setdefault(on, what) != what:
            raise sheet.error(row, statement, "each statement once for each party")
    return pd.DataFrame.from_dict(found, orient="index")


def _marks(sheet: Sheet, columns: list[int]) -> Marks:
    """Return what some columns show about their decimal mark. A point is one unless they object."""
    return {**POINT, **marks_in(sheet.cells[:, columns].ravel())}


def _number(sheet: Sheet, row: int, column: int, marks: Marks) -> float:
    text = given(sheet.cells[row, column].strip())
    if math.isnan(value := number(text, marks)) and text:
        raise sheet.error(row, column, "a number, with a decimal point and no thousands separator")
    return value
