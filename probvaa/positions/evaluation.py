"""Checks positions against experts' scores or other distances, and reads those from tables."""

import itertools
import logging
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from probvaa._util.cells import (
    ACTOR_COLUMNS,
    POINT,
    Marks,
    blank_if_missing,
    listed,
    marks_in,
    match_actors,
    normalise,
    one_spelling,
    parse_number,
)
from probvaa._util.errors import InputError
from probvaa._util.table_files import load_table
from probvaa._util.tables import Table
from probvaa.positions.result import Positions

log = logging.getLogger(__name__)

_ALL_PERMUTATIONS_UP_TO, _PERMUTATIONS = 8, 9_999
_MAX_MANTEL_ACTORS = 1_000
_WAHL_O_MAT_COLUMNS = ("partei:kurzbezeichnung", "these:nr.", "position:position")


class Agreement(NamedTuple):
    pairwise_accuracy: float
    """The share of pairs of actors that are in the experts' order. A tie of ours counts half, and
    a pair that the experts scored equally is left out."""
    pearson: float
    spearman: float
    actors: int
    turned: bool
    """Whether the axis was flipped to match the experts. One with a fixed direction never is."""


class Mantel(NamedTuple):
    r: float
    """Spearman's correlation over the pairs of actors."""
    p: float
    """Two-tailed, from permuting the actors. With up to eight actors, every permutation is used."""
    actors: int


def evaluate(result: Positions, experts: "Mapping[str, float] | pd.Series[float]") -> Agreement:
    """Return the agreement of positions with experts' scores, over the actors that have both."""
    ours = result.positions["estimate"].dropna().rename(index=str)
    theirs = pd.Series(experts, dtype=float).dropna().rename(index=str)
    names = _shared_actors(ours.index, theirs.index)
    x, y = ours[list(names)].to_numpy(), theirs[list(names.values())].to_numpy()
    turned = result.mirror is not None and _correlation(x, y) < 0
    x = -x if turned else x
    pearson, spearman = _correlation(x, y), _correlation(_ranks(x), _ranks(y))
    alike = sum(np.sign(x - a) @ np.sign(y - b) for a, b in zip(x, y, strict=True))
    pairs = len(y) ** 2 - (np.unique(y, return_counts=True)[1] ** 2).sum()
    return Agreement(float(alike / pairs + 1) / 2, pearson, spearman, len(x), turned)


def mantel(ours: Positions | pd.DataFrame, theirs: Positions | pd.DataFrame) -> Mantel:
    """Return the Mantel test of two square tables of distances, over the actors in both."""
    first, second = _distance_table(ours), _distance_table(theirs)
    names = _shared_actors(first.index, second.index)
    if len(names) > _MAX_MANTEL_ACTORS:
        raise InputError(f"The Mantel test takes up to {_MAX_MANTEL_ACTORS:,} actors. Give fewer.")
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
    values, answered = answers.to_numpy(dtype=object, na_value=""), answers.notna().to_numpy()
    differing = np.array(
        [
            ((values != row) & answered & own).sum(1)
            for row, own in zip(values, answered, strict=True)
        ]
    )
    with np.errstate(invalid="ignore"):
        shares = differing / (answered.astype(float) @ answered.T)
    return pd.DataFrame(shares, answers.index, answers.index)


def read_scores(
    path: str | Path, actors: Iterable[str], column: str | None = None
) -> dict[str, float]:
    """Read these actors' scores from a table's `column`, by default `score`. Some may have none."""
    actors, names = list(map(str, actors)), [normalise(column)] if column else ["score", "estimate"]
    expected = f"a column named actor or party, and one named {column or 'score (or use --column)'}"
    table = load_table(path, itertools.product(ACTOR_COLUMNS, names), expected)
    keys = [table.require([key]) for key in ACTOR_COLUMNS if key in table.names]
    found = {key: match_actors(actors, table.ids(key, blank=True)) for key in keys}
    key = max(keys, key=lambda key: len(found[key]))
    if not found[key]:
        raise InputError(f"{path} names none of the actors. Spell them as {listed(actors)}.")
    wanted, place, scores = set(found[key].values()), table.require(names), dict[str, float]()
    marks = _decimal_marks(table, [place])
    for row, name in enumerate(table.ids(key, blank=True)):
        if name not in wanted or math.isnan(score := _number(table, row, place, marks)):
            continue
        if scores.setdefault(name, score) != score:
            raise table.error(row, key, "each actor once")
    return {ours: scores[theirs] for ours, theirs in found[key].items() if theirs in scores}


def read_distances(path: str | Path) -> pd.DataFrame:
    """Read distances from a square table, or compute them from a table of actors' answers.

    Answers have the columns `party`, `statement` and `answer`, or those of the Wahl-O-Mat's files.
    """
    answers = [*itertools.product(ACTOR_COLUMNS, ["statement"], ["answer"]), _WAHL_O_MAT_COLUMNS]
    keys = (*ACTOR_COLUMNS, "party1", "party2")
    expected = "the columns party, statement and answer; or party, then a column for each party"
    table = load_table(path, [*answers, *([key] for key in keys)], expected)
    if layout := next((names for names in answers if set(names) <= set(table.names)), None):
        return answer_distances(_answers(table, *(table.require([name]) for name in layout)))
    key = table.require(keys)
    table = table.without_footer() if key == 0 else table
    actors = list(table.ids(key))
    headings = match_actors(actors, table.header)
    if lacking := [actor for actor in actors if actor not in headings]:
        raise InputError(f"{path} has no column for {listed(lacking)}. Give it {expected}.")
    columns = [table.header.index(headings[actor]) for actor in actors]
    marks, rows = _decimal_marks(table, columns), range(len(table))
    cells = np.array([[_number(table, row, c, marks) for c in columns] for row in rows])
    if (abs(cells - cells.T) > 1e-4 * abs(cells)).any():
        raise InputError(f"{path} is not symmetric. Give each pair of actors one distance.")
    # The file may fill only one triangle of the table.
    return pd.DataFrame(np.where(np.isnan(cells), cells.T, cells), actors, actors)


def _permutations(size: int) -> Any:
    if size <= _ALL_PERMUTATIONS_UP_TO:
        return np.array(list(itertools.permutations(range(size))))
    orders = np.tile(np.arange(size), (_PERMUTATIONS + 1, 1))
    orders[1:] = np.random.default_rng(0).permuted(orders[1:], axis=1)
    return orders


def _distance_table(distances: Positions | pd.DataFrame) -> pd.DataFrame:
    table = distances.distances if isinstance(distances, Positions) else distances
    if table is None:
        raise InputError("That method gives no distances. Use distances, semscale or party2vec.")
    table = table.rename(index=str, columns=str)
    if not table.index.is_unique or sorted(table.index) != sorted(table.columns):
        raise InputError("Distances need a row and a column for each actor, under the same name.")
    return table


def _shared_actors(actors: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    """Return each actor's match among `names`, for those that have one."""
    matches = match_actors(actors, names)
    if len(matches) < 3:
        raise InputError(
            f"A comparison needs three actors that both sides have, and found {len(matches)}. "
            f"Check the spelling: one side has {listed(actors)}, and the other {listed(names)}."
        )
    if missing := [actor for actor in actors if actor not in matches]:
        log.warning(
            "Left out of the comparison, because the other side lacks them: %s", listed(missing)
        )
    return matches


def _ranks(values: Any) -> Any:
    return pd.Series(values).rank().to_numpy()


def _correlation(x: Any, y: Any) -> float:
    if not (np.ptp(x) and np.ptp(y)):
        raise InputError(
            "One side of the comparison has only equal values, which give no correlation. "
            "Use values that differ."
        )
    return float(np.corrcoef(x, y)[0, 1])


def _answers(table: Table, actor: int, statement: int, answer: int) -> pd.DataFrame:
    table = table.with_any([answer])
    said = one_spelling(
        list(table.text(answer, lambda text: blank_if_missing(text).removeprefix("+")))
    )
    found: dict[str, dict[str, str]] = {}
    for row, (who, on, what) in enumerate(
        zip(table.ids(actor), table.ids(statement), said, strict=True)
    ):
        if what and found.setdefault(who, {}).setdefault(on, what) != what:
            raise table.error(row, statement, "each statement once for each party")
    return pd.DataFrame.from_dict(found, orient="index")


def _decimal_marks(table: Table, columns: list[int]) -> Marks:
    """Return the decimal mark that these columns use: a point, unless they show otherwise."""
    return {**POINT, **marks_in(table.cells[:, columns].ravel())}


def _number(table: Table, row: int, column: int, marks: Marks) -> float:
    text = blank_if_missing(table.cells[row, column].strip())
    if math.isnan(value := parse_number(text, marks)) and text:
        raise table.error(row, column, "a number, with a decimal point and no thousands separator")
    return value
