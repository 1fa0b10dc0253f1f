"""Read parties' answers and expert scores from the tables that go with a questionnaire."""

import functools
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from probvaa._util.cells import (
    DECIMAL,
    FLAGS,
    MISSING_WORDS,
    TOTAL_WORDS,
    by_name,
    composed,
    look_up,
    normalise,
    parse_number,
)
from probvaa._util.errors import InputError
from probvaa._util.table_files import (
    SUFFIXES,
    WORKBOOKS,
    MissingColumnError,
    name_parts,
    open_table,
    read_sheets,
)
from probvaa._util.tables import Row, Table
from probvaa.questionnaire.draft import Draft
from probvaa.questionnaire.model import Party

Side = Literal[-1, 0, 1]
"""Disagree, neutral or agree."""

MAX_PARTIES = 1_000
_MAX_ANSWER_CHARACTERS = 100
EXPERT_SCORE = "expert_score"
SHEET = "parties"
"""The name of a workbook's sheet of party answers, and the ending of such a file's stem."""

_LAYOUTS = (["party"], ["statement"])
_SIDE_OF_NUMBER: dict[float, Side] = {-2: -1, -1: -1, -0.5: -1, 0: 0, 0.5: 1, 1: 1, 2: 1}
_NO_ANSWER = {"", "-", "\N{EN DASH}", "\N{EM DASH}", *MISSING_WORDS}
_EXPECTED = "agree, neutral or disagree (with strongly or rather, if you like), or 1, 0 or -1"

# An answer on a scale of two to five points is a phrase, with or without an adverb of degree.
_DEGREES = re.compile(
    r"\b(?:strongly|completely|totally|fully|entirely|rather|somewhat|slightly|mostly|tend to|i"
    r"|voll und ganz|ganz und gar|voll|vollig|ganz|eher|uberhaupt|gar|ich"
    r"|tout a fait|du tout|plutot|totalement|muy|totalmente|completamente|bastante|mas bien|algo"
    r"|molto|del tutto|abbastanza|piuttosto)\b"
)
_PHRASES: dict[Side, str] = {
    1: "agree, yes, for, support, in favour, in favor, stimme zu, ja, dafür, zustimmung, d'accord, "
    "oui, pour, de acuerdo, sí, a favor, d'accordo, favorevole",
    -1: "disagree, do not agree, no, against, oppose, stimme nicht zu, lehne ab, nein, dagegen, "
    "ablehnung, pas d'accord, en désaccord, non, contre, en desacuerdo, nada de acuerdo, "
    "en contra, in disaccordo, non d'accordo, per niente d'accordo, contrario",
    0: "neutral, neither, neither agree nor disagree, no opinion, undecided, abstain, don't know, "
    "weder noch, teils teils, enthaltung, keine meinung, neutre, sans opinion, "
    "ni d'accord ni pas d'accord, ni d'accord ni en désaccord, ni de acuerdo ni en desacuerdo, "
    "neutrale, né d'accordo né in disaccordo",
}


def _plain_phrase(text: str) -> str:
    """Return a phrase without its letter case, accents, punctuation and adverbs of degree."""
    letters = (
        c for c in unicodedata.normalize("NFD", text.casefold()) if not unicodedata.combining(c)
    )
    return " ".join(_DEGREES.sub("", " ".join(re.findall(r"[^\W_]+", "".join(letters)))).split())


_SIDE_OF_PHRASE = {
    _plain_phrase(phrase): side
    for side, phrases in _PHRASES.items()
    for phrase in phrases.split(",")
}
_SIDE_OF_PHRASE |= {word: 1 if flag else -1 for word, flag in FLAGS.items() if word.isalpha()}


@functools.lru_cache(maxsize=1024)
def side_of(answer: str) -> Side | None:
    """Return the side that an answer in words takes, or None if the words are unknown."""
    if len(answer) > _MAX_ANSWER_CHARACTERS:
        return None
    return _SIDE_OF_PHRASE.get(_plain_phrase(answer))


class Cell(NamedTuple):
    """The cell with a party's answer. If `statement` is `EXPERT_SCORE`, it has that score."""

    row: Row
    column: str
    party: str
    statement: str


def files_beside(path: Path) -> list[Path]:
    """Return the party tables of a file of statements: NAME.parties.csv and the like."""
    stem = f"{name_parts(path)[0]}.{SHEET}".casefold()
    names = {f"{stem}{suffix}{packed}" for suffix in SUFFIXES for packed in ("", ".gz")}
    return sorted(file for file in path.parent.glob("*") if file.name.casefold() in names)


def find_parties(path: Path) -> list[Table]:
    """Return the party tables beside a file of statements, and on its sheet `parties`."""
    tables = [open_table(file, *_LAYOUTS) for file in files_beside(path)]
    if name_parts(path)[1] in WORKBOOKS and SHEET in map(normalise, read_sheets(path)):
        try:
            tables.append(open_table(path, *_LAYOUTS, sheets=SHEET.__eq__))
        except MissingColumnError as error:
            raise InputError(f"On the sheet {SHEET!r}: {error}") from error
    return tables


def read_party_tables(draft: Draft, tables: Sequence[Table]) -> None:
    """Set the draft's parties. If there are several tables, they must have the same answers.

    That happens when `probvaa data expand` has copied a workbook's sheet to a file beside it.
    """
    for table in tables:
        parties = read_parties(draft, _cells(draft, table))
        if not any(party.answers for party in parties):
            raise InputError(f"{table.path} has no answers that can be read. Add some.")
        if draft.parties and draft.parties != parties:
            raise InputError(
                f"Both {tables[0].path} and {table.path} have party answers, which differ. "
                "Remove one of them."
            )
        draft.parties = parties


def read_parties(draft: Draft, cells: Iterable[Cell]) -> list[Party]:
    """Return the parties, and record in the draft what is wrong with their answers."""
    id_of = functools.cache(functools.partial(look_up, options=_ids(draft)))
    names: dict[tuple[str, str], tuple[str, str]] = {}
    answers: dict[tuple[str, str], dict[str, float]] = {}
    numbers: dict[float, Row] = {}
    unknown = set()
    for cell in cells:
        row, column, party, statement = cell
        if row.text(column).casefold() in _NO_ANSWER or statement in unknown:
            continue
        country = row.text("country")
        named = names.setdefault((normalise(country), normalise(party)), (country, party))
        if len(names) > MAX_PARTIES:
            raise InputError(f"{row.path} is over the limit of {MAX_PARTIES:,} parties. Split it.")
        try:
            if not party:
                raise row.error("party", "the party's name")
            if (key := id_of(statement)) is None:
                unknown.add(statement)
                raise InputError(
                    f"{row.place}: {draft.path.name} has no statement {statement[:60]!r}. "
                    "Use its ids, or remove that statement's answers."
                )
            value = _expert_score(cell) if key == EXPERT_SCORE else _answer(cell, numbers)
            if answers.setdefault(named, {}).setdefault(key, value) != value:
                raise row.error(column, f"the value that an earlier row gives {party[:60]!r}")
        except InputError as error:
            draft.add_problem("invalid", str(error))
    # Without a negative number, 0 and 1 could each mean either side. In Wahl-O-Mat, 0 agrees.
    if numbers and min(numbers) >= 0:
        draft.add_problem(
            "invalid",
            f"{next(iter(numbers.values())).place}: the answers are numbers, but none is negative, "
            f"so it is unclear which side each means. Use {_EXPECTED}.",
        )
    return [
        Party.model_validate(
            {"country": country, "name": composed(name), "answers": given}
            | {EXPERT_SCORE: given.pop(EXPERT_SCORE, None)}
        )
        for (country, name), given in answers.items()
    ]


def _ids(draft: Draft) -> dict[str, str]:
    """Return the statements' ids, as options for `look_up`."""
    return by_name([*filter(None, (entry.statement.id for entry in draft.entries)), EXPERT_SCORE])


def _cells(draft: Draft, table: Table) -> Iterator[Cell]:
    """Yield the cells of a table with a row for each answer, each party or each statement."""
    spelled = {name: text for name, text in zip(table.names, table.header, strict=True) if name}
    answer, statement = (
        next((name for name in names if name in spelled), None)
        for names in (("answer", "position"), ("statementid", "statement_id", "statement"))
    )
    rows = table.rows(repeatable=["party"])
    if "party" in spelled and statement:
        if not answer:
            raise InputError(f"{table.path} has no column answer. Put that name above the answers.")
        for row in rows:
            yield Cell(row, answer, row.text("party"), row.text(statement))
            yield Cell(row, EXPERT_SCORE, row.text("party"), EXPERT_SCORE)
        return
    by_party, all_rows, ids = "party" in spelled, list(rows), _ids(draft)
    key_columns = ("party", "country") if by_party else ("statement", "original", "text")
    columns = []
    for name in (name for name in spelled if name not in key_columns):
        texts = {row.cells[name] for row in all_rows}
        id_ = look_up(name, ids) if by_party else None
        if id_ or any(map(_could_be_answer, texts)):
            columns.append(name)
        else:
            draft.add_problem(
                "warning", f"{table.path}: the column {name[:60]!r} has no answers to read."
            )
    for row in all_rows:
        own = row.text(key_columns[0])
        for name in columns:
            party, id_ = (own, spelled[name]) if by_party else (spelled[name], own)
            if party.casefold() not in TOTAL_WORDS:
                yield Cell(row, name, party, id_)


def _could_be_answer(text: str) -> bool:
    return side_of(text) is not None or not math.isnan(parse_number(text, DECIMAL))


def _expert_score(cell: Cell) -> float:
    if not 0 <= (score := cell.row.number(cell.column, blank=math.nan, marks=DECIMAL)) <= 10:
        raise cell.row.error(cell.column, "an expert score from 0 (left) to 10 (right)")
    return score


def _answer(cell: Cell, numbers: dict[float, Row]) -> Side:
    """Return a cell's side. `numbers` collects the first row that uses each number."""
    if (side := side_of(text := cell.row.text(cell.column))) is not None:
        return side
    if (value := parse_number(text, DECIMAL)) not in _SIDE_OF_NUMBER:
        raise cell.row.error(cell.column, _EXPECTED)
    numbers.setdefault(value, cell.row)
    return _SIDE_OF_NUMBER[value]
