"""Reads parties' answers and expert scores."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from probvaa.errors import InputError
from probvaa.files import read_sheets
from probvaa.questionnaire.answers import Side, side_of
from probvaa.questionnaire.draft import Draft
from probvaa.questionnaire.model import Party
from probvaa.tables import (
    SUFFIXES,
    WORKBOOKS,
    MissingColumnError,
    Row,
    Table,
    normalise,
    open_table,
)

MAX_PARTIES = 1_000
EXPERT_SCORE = "expert_score"
SHEET = "parties"

_LAYOUTS = (["party"], ["statement"])
_NUMBERS: dict[float, Side] = {-2: -1, -1: -1, -0.5: -1, 0: 0, 0.5: 1, 1: 1, 2: 1}
_NO_ANSWER = ("", "-", "na", "n/a", "nan", "#n/a")
_EXPECTED = "agree, neutral or disagree (with strongly or rather, if you like), or 1, 0 or -1"


class Cell(NamedTuple):
    """Where a table gives a party's answer to a statement, or with `EXPERT_SCORE` its score."""

    row: Row
    column: str
    party: str
    statement: str


def files_beside(path: Path) -> list[Path]:
    """Return the party tables of a file of statements: NAME.parties.csv and the like."""
    names = {f"{path.stem}.{SHEET}{suffix}".casefold() for suffix in SUFFIXES}
    return sorted(file for file in path.parent.iterdir() if file.name.casefold() in names)


def find_parties(path: Path) -> Table | None:
    """Return the table beside a file of statements, or on its sheet `parties`."""
    tables = [open_table(file, *_LAYOUTS) for file in files_beside(path)]
    if path.suffix.lower() in WORKBOOKS and SHEET in map(normalise, read_sheets(path)):
        try:
            tables.append(open_table(path, *_LAYOUTS, sheets=lambda name: name == SHEET))
        except MissingColumnError as error:
            raise InputError(f"On the sheet {SHEET!r}: {error}") from error
    if tables[1:]:
        raise InputError(
            f"Both {tables[0].path} and {tables[1].path} have party answers. Remove one of them."
        )
    return tables[0] if tables else None


def cells_of(table: Table) -> Iterator[Cell]:
    """Yield the cells of a table with a row for each answer, each party or each statement."""
    spelled = {name: text for name, text in zip(table.names, table.header, strict=True) if name}
    answer, statement = (
        next((name for name in names if name in spelled), None)
        for names in (("answer", "position"), ("statementid", "statement_id", "statement"))
    )
    if "party" in spelled and statement and not answer:
        raise InputError(f"{table.path} has no column answer. Name the one with the answers so.")
    for row in table.rows(repeatable=["party"]):
        if "party" not in spelled:
            for name in (name for name in spelled if name not in ("statement", "original", "text")):
                yield Cell(row, name, spelled[name], row.text("statement"))
        elif answer and statement:
            yield Cell(row, answer, row.text("party"), row.text(statement))
            yield Cell(row, EXPERT_SCORE, row.text("party"), EXPERT_SCORE)
        else:
            for name in (name for name in spelled if name not in ("party", "country")):
                yield Cell(row, name, row.text("party"), spelled[name])


def read_parties(draft: Draft, cells: Iterable[Cell]) -> None:
    ids = {normalise(e.statement.id): e.statement.id for e in draft.entries if e.statement.id}
    names: dict[tuple[str, str], tuple[str, str]] = {}
    answers: dict[tuple[str, str], dict[str, float]] = {}
    numbers: list[Cell] = []
    unknown = set()
    for cell in cells:
        row, column, party, statement = cell
        if row.text(column).casefold() in _NO_ANSWER:
            continue
        country = row.text("country")
        named = names.setdefault((normalise(country), normalise(party)), (country, party))
        if len(names) > MAX_PARTIES:
            raise InputError(f"{row.path} is over the limit of {MAX_PARTIES:,} parties. Split it.")
        with draft.noting():
            if not party:
                raise row.error("party", "the party's name")
            if (key := normalise(statement)) == EXPERT_SCORE:
                value = _expert_score(cell)
            elif key in ids:
                key, value = ids[key], _answer(cell, numbers)
            elif key in unknown:
                continue
            else:
                unknown.add(key)
                raise InputError(
                    f"{row.place}: {draft.path.name} has no statement {statement[:60]!r}. "
                    "Use its ids, or remove that statement's answers."
                )
            if answers.setdefault(named, {}).setdefault(key, value) != value:
                raise row.error(column, f"the value that an earlier row gives {party[:60]!r}")
    _check_numbers(draft, numbers)
    draft.parties = [
        Party.model_validate(
            {"country": country, "name": name, EXPERT_SCORE: given.pop(EXPERT_SCORE, None)}
            | {"answers": given}
        )
        for (country, name), given in answers.items()
    ]


def _expert_score(cell: Cell) -> float:
    if not 0 <= (score := cell.row.number(cell.column, blank=math.nan)) <= 10:
        raise cell.row.error(cell.column, "an expert score from 0 (left) to 10 (right)")
    return score


def _answer(cell: Cell, numbers: list[Cell]) -> Side:
    if (side := side_of(cell.row.text(cell.column))) is not None:
        return side
    try:
        side = _NUMBERS[cell.row.number(cell.column, blank=math.nan)]
    except (InputError, KeyError):
        raise cell.row.error(cell.column, _EXPECTED) from None
    numbers.append(cell)
    return side


def _check_numbers(draft: Draft, numbers: Sequence[Cell]) -> None:
    """Without a negative one, 0 and 1 could each be either side, as in Wahl-O-Mat's own codes."""
    if numbers and all(cell.row.number(cell.column, blank=0) >= 0 for cell in numbers):
        draft.note(
            "invalid",
            f"{numbers[0].row.place}: the answers are numbers, but none is negative, so it is "
            f"unclear which side each means. Use {_EXPECTED}.",
        )
