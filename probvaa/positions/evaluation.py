"""How well positions agree with experts' scores, and distances with other distances."""

import itertools
import logging
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from probvaa._util.cells import (
    POINT,
    Marks,
    listed,
    marks_in,
    match_actors,
    normalise,
    number,
    one_spelling,
)
from probvaa._util.errors import InputError
from probvaa._util.sheet import ACTOR_COLUMNS, Sheet, given, read_sheet
from probvaa._util.table_files import write_frame
from probvaa.positions.result import Positions

log = logging.getLogger(__name__)

_ALL_PERMUTATIONS_UP_TO, _PERMUTATIONS = 8, 9_999
_MOST_PERMUTED = 1_000


class Agreement(NamedTuple):
    pairwise_accuracy: float
    """Of the pairs that experts tell apart, the share in their order. A tie counts half."""
    pearson: float
    spearman: float
    actors: int
    turned: bool
    """Whether the axis was turned to fit, which only one without a direction of its own is."""


class Mantel(NamedTuple):
    r: float
    """Spearman's correlation over the pairs of actors."""
    p: float
    """Two-tailed, over permutations of the actors: all of them for up to eight actors."""
    actors: int


def evaluate(result: Positions, experts: "Mapping[str, float] | pd.Series[float]") -> Agreement:
    """Return the agreement of positions with experts' scores, over the actors that have both."""
    ours = result.positions["estimate"].dropna().rename(index=str)
    theirs = pd.Series(experts, dtype=float).dropna().rename(index=str)
    names = _common(ours.index, theirs.index)
    x, y = ours[list(names)].to_numpy(), theirs[list(names.values())].to_numpy()
    turned = result.mirror is not None and _correlation(x, y) < 0
    x = -x if turned else x
    pearson, spearman = _correlation(x, y), _correlation(_ranks(x), _ranks(y))
    alike = sum(np.sign(x - a) @ np.sign(y - b) for a, b in zip(x, y, strict=True))
    pairs = len(y) ** 2 - (np.unique(y, return_counts=True)[1] ** 2).sum()
    return Agreement(float(alike / pairs + 1) / 2, pearson, spearman, len(x), turned)


def mantel(ours: Positions | pd.DataFrame, theirs: Positions | pd.DataFrame) -> Mantel:
    """Return the Mantel test of two square tables of distances, over the actors in both."""
    first, second = _square(ours), _square(theirs)
    names = _common(first.index, second.index)
    if len(names) > _MOST_PERMUTED:
        raise InputError(f"The Mantel test takes up to {_MOST_PERMUTED:,} actors. Give fewer.")
    pairs = np.triu_indices(len(names), 1)
    x, y = (
        table.loc[actors, actors].to_numpy(dtype=float)[pairs]
        for table, actors in ((first, list(names)), (second, list(names.values())))
    )
    if not np.isfinite([x, y]).all():
        raise InputError("A pair of actors has no distance. Fill it in, or leave one of them out.")
    x, y = _ranks(x), _ranks(y)
    r = _correlation(x, y)
    x, y = ((ranks - ranks.mean()) / np.linalg.norm(ranks - ranks.mean()) for ranks in (x, y))
    square = np.zeros((len(names), len(names)))
    square[pairs] = x
    square += square.T
    orders = _permutations(len(names))
    batches = np.array_split(orders, 1 + len(orders) * len(x) // 2**21)
    chance = np.concatenate(
        [square[batch[:, pairs[0]], batch[:, pairs[1]]] @ y for batch in batches]
    )
    return Mantel(r, float(np.mean(abs(chance) >= abs(r) - 1e-12)), len(names))


def answer_distances(answers: pd.DataFrame) -> pd.DataFrame:
    """Return the share of statements that two actors answer differently, of those both answer.

    `answers` has a row for each actor, a column for each statement, and NaN for no answer.
    """
    values, given = answers.to_numpy(dtype=object, na_value=""), answers.notna().to_numpy()
    differing = np.array(
        [((values != row) & given & has).sum(1) for row, has in zip(values, given, strict=True)]
    )
    with np.errstate(invalid="ignore"):
        shares = differing / (given.astype(float) @ given.T)
    return pd.DataFrame(shares, answers.index, answers.index)


def _permutations(size: int) -> Any:
    if size <= _ALL_PERMUTATIONS_UP_TO:
        return np.array(list(itertools.permutations(range(size))))
    orders = np.tile(np.arange(size), (_PERMUTATIONS + 1, 1))
    orders[1:] = np.random.default_rng(0).permuted(orders[1:], axis=1)
    return orders


def _square(distances: Positions | pd.DataFrame) -> pd.DataFrame:
    table = distances.distances if isinstance(distances, Positions) else distances
    if table is None:
        raise InputError("That method gives no distances. Use distances, semscale or party2vec.")
    table = table.rename(index=str, columns=str)
    if not table.index.is_unique or sorted(table.index) != sorted(table.columns):
        raise InputError("Distances need a row and a column for each actor, under the same name.")
    return table


def _common(actors: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    matches = match_actors(actors, names)
    if len(matches) < 3:
        raise InputError(
            f"A comparison needs three actors on both sides, and has {len(matches)}. "
            f"Spell the names alike: {listed(actors)} against {listed(names)}."
        )
    if missing := [actor for actor in actors if actor not in matches]:
        log.warning("Left out of the comparison, which has nothing on them: %s", listed(missing))
    return matches


def _ranks(values: Any) -> Any:
    return pd.Series(values).rank().to_numpy()


def _correlation(x: Any, y: Any) -> float:
    if not (np.ptp(x) and np.ptp(y)):
        raise InputError("On one side of the comparison all the values are equal. Use others.")
    return float(np.corrcoef(x, y)[0, 1])


# Reads what positions are set against: scores of actors, and distances between them.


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
