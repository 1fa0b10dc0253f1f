"""The tables that go with a corpus: counts, scores, issues, and distances to compare with."""

import csv
import io
import itertools
import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from probvaa.errors import InputError
from probvaa.files import read_text
from probvaa.tables import Row, normalise
from probvaa.text import marpor
from probvaa.text.counts import Sparse, WordCounts
from probvaa.text.evaluation import answer_distances
from probvaa.text.names import listed, match_actors, one_spelling
from probvaa.text.reading import ACTOR_COLUMNS, MISSING, read_layout

_WAHL_O_MAT = ("partei:kurzbezeichnung", "these:nr.", "position:position")
_WORD_COLUMNS = ("feature", "word")
_COUNT = re.compile(r"(\d{1,12})(\.0)?")


def read_counts(path: str | Path) -> WordCounts:
    """Return a table of counts: a row a document (column `doc`), or a row a word (`word`)."""
    layouts = [(name,) for name in (*_WORD_COLUMNS, *ACTOR_COLUMNS)]
    (key,), rows = read_layout(
        path, layouts, "a first column named doc or word, then the counts", first=True
    )
    columns = _spelled(rows[0], key)
    rows = [row for row in rows if any(map(row.text, columns))]  # the others are notes
    cells = [
        (i, j, _count(row, name))
        for i, row in enumerate(rows)
        for j, name in enumerate(columns)
        if row.cells[name] != "0"
    ]
    down, across, values = np.array(cells, dtype=np.int64).reshape(-1, 3).T
    matrix: Sparse = sparse.coo_array((values, (down, across)), shape=(len(rows), len(columns)))
    matrix, names = _without_total(matrix.tocsr(), [row.text(key) for row in rows])
    turned, headings = _without_total(matrix.T.tocsr(), list(columns.values()))
    if key in _WORD_COLUMNS:
        return WordCounts(turned, headings, names)
    return WordCounts(turned.T, names, headings)


def read_scores(
    path: str | Path, actors: Sequence[str], column: str | None = None
) -> dict[str, float]:
    """Return the score of each of these actors that a table has, from `column` or else `score`."""
    names = [normalise(column)] if column else ["score", "estimate"]
    expected = f"a column named actor or party, and one named {column or 'score (or use --column)'}"
    (_, name), rows = read_layout(path, itertools.product(ACTOR_COLUMNS, names), expected)
    keys = [key for key in ACTOR_COLUMNS if key in rows[0].cells]
    found = {key: match_actors(actors, (row.text(key) for row in rows)) for key in keys}
    key = max(keys, key=lambda key: len(found[key]))
    if not found[key]:
        raise InputError(f"{path} names none of the actors. Spell them as {listed(actors)}.")
    actor_of = {theirs: ours for ours, theirs in found[key].items()}
    scores: dict[str, float] = {}
    for row in rows:
        actor = actor_of.get(row.text(key))
        if actor is None or math.isnan(score := _number(row, name)):
            continue
        if scores.setdefault(actor, score) != score:
            raise row.error(key, "each actor once")
    return scores


def read_issues(path: str | Path) -> dict[str, str]:
    """Return the issue of each MARPOR code, from the columns `code` and `issue`."""
    layouts = [("code", name) for name in ("issue", "topic", "policy_domain", "domain")]
    (_, name), rows = read_layout(path, layouts, "the columns code and issue")
    issues: dict[str, str] = {}
    for row in rows:
        if not (code := marpor.parse(row.text("code"))):
            raise row.error("code", "a MARPOR code such as 504 or 605.1")
        if issues.setdefault(code, row.text(name)) != row.text(name):
            raise row.error("code", "each code once")
    return issues


def read_distances(path: str | Path) -> pd.DataFrame:
    """Return the distances in a square table, or those between actors' answers to statements.

    Answers have the columns `party`, `statement` and `answer`, or those of the Wahl-O-Mat's files.
    """
    answers = [*itertools.product(ACTOR_COLUMNS, ["statement"], ["answer"]), _WAHL_O_MAT]
    square = [(name,) for name in (*ACTOR_COLUMNS, "party1", "party2")]
    expected = "the columns party, statement and answer; or party, then a column for each party"
    layout, rows = read_layout(path, [*answers, *square], expected)
    if len(layout) > 1:
        return answer_distances(_answers(rows, *layout))
    actors = [row.text(layout[0]) for row in rows]
    if lacking := [actor for actor in actors if normalise(actor) not in rows[0].cells]:
        raise InputError(f"{path} has no column for {listed(lacking)}. Give it {expected}.")
    cells = [[_number(row, normalise(actor)) for actor in actors] for row in rows]
    table = pd.DataFrame(cells, actors, actors)
    if ((table - table.T).abs() > 1e-4 * table.abs()).any(axis=None):
        raise InputError(f"{path} is not symmetric. Give each pair of actors one distance.")
    return table.where(table.notna(), table.T)  # one triangle is enough


def _answers(rows: list[Row], *columns: str) -> pd.DataFrame:
    rows = [row for row in rows if row.text(columns[2]) not in ("", *MISSING)]
    cells = (one_spelling([row.text(column) for row in rows]) for column in columns)
    given: dict[str, dict[str, str]] = {}
    for row, actor, statement, answer in zip(rows, *cells, strict=True):
        said = re.sub(r"^\+|[.,]0+$", "", answer)
        if given.setdefault(actor, {}).setdefault(statement, said) != said:
            raise row.error(columns[1], "each statement once for each party")
    return pd.DataFrame.from_dict(given, orient="index")


def _without_total(counts: Sparse, names: list[str]) -> tuple[Sparse, list[str]]:
    """Return the rows without a spreadsheet's last row of sums."""
    if len(names) > 3 and np.array_equal(counts.sum(axis=0), 2 * counts[[-1]].sum(axis=0)):
        return counts[:-1], names[:-1]
    return counts, names


def _spelled(row: Row, key: str) -> dict[str, str]:
    """Return the header's other names as the file spells them, by their normalised form."""
    above = itertools.islice(io.StringIO(read_text(row.path), newline=""), row.line - 1)
    for line, separator in itertools.product(above, ",;\t|"):
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        names = {normalise(cell): cell.strip() for cell in cells if cell.strip()}
        if names.keys() == row.cells.keys():
            return {name: spelled for name, spelled in names.items() if name != key}
    raise AssertionError("read_table found a header")


def _count(row: Row, column: str) -> int:
    if not (match := _COUNT.fullmatch(row.text(column) or "0")):
        raise row.error(column, "a whole number, without separators")
    return int(match[1])


def _number(row: Row, column: str) -> float:
    return math.nan if row.text(column) in MISSING else row.number(column, math.nan)
