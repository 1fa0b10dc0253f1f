"""Read a Wahl-O-Mat: the official workbook, or an election's folder of qual-o-mat-data."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from probvaa._util.table_files import (
    WORKBOOKS,
    MissingColumnError,
    name_parts,
    open_table,
    read_table,
)
from probvaa._util.tables import Row, Table
from probvaa.questionnaire.draft import Draft
from probvaa.questionnaire.parties import Cell

_ID, _TEXT, _PARTY, _ANSWER = WORKBOOK_COLUMNS = (
    "these:nr.",
    "these:these",
    "partei:kurzbezeichnung",
    "position:position",
)
"""The official workbook has a row for each party and statement."""
_FILES = ("statement", "party", "opinion", "answer", "overview", "comment")


def wahlomat_folder(path: Path) -> Path | None:
    """Return the election's folder (in qual-o-mat-data's layout) that `path` is, or is in."""
    folder = path.parent if path.name in (f"{name}.json" for name in _FILES) else path
    has_files = (folder / "statement.json").is_file() and (folder / "opinion.json").is_file()
    return folder if has_files else None


def folder_statements(folder: Path) -> Iterator[Row]:
    for row in read_table(folder / "statement.json", ["id", "text"]):
        yield _statement(row, "id", "text", "label")


def folder_answers(draft: Draft, folder: Path) -> Iterator[Cell]:
    # Read an answer by its text. Its id has no sign: 0 agrees, 1 disagrees and 2 is neutral.
    parties, answers = (
        {row.text("id"): row.text(column) for row in read_table(folder / name, ["id", column])}
        for name, column in (("party.json", "name"), ("answer.json", "message"))
    )
    for row in read_table(folder / "opinion.json", ["party", "statement", "answer"]):
        with draft.collecting_errors():
            spelled = replace(row, cells={"answer": row.choice("answer", answers)})
            yield Cell(spelled, "answer", row.choice("party", parties), row.text("statement"))


def is_workbook(path: Path) -> bool:
    """Return whether a file is the official workbook."""
    try:
        return name_parts(path)[1] in WORKBOOKS and bool(open_table(path, WORKBOOK_COLUMNS).header)
    except MissingColumnError:
        return False


def workbook_statements(table: Table) -> Iterator[Row]:
    """Yield each statement once. An id that has two texts is yielded twice, and so reported."""
    unique: dict[tuple[str, str], Row] = {}
    for row in table.rows():
        unique.setdefault((row.text(_ID), " ".join(row.text(_TEXT).split())), row)
    return (_statement(row, _ID, _TEXT, "these:titel") for row in unique.values())


def workbook_answers(path: Path) -> Iterator[Cell]:
    for row in read_table(path, WORKBOOK_COLUMNS):
        yield Cell(row, _ANSWER, row.text(_PARTY), row.text(_ID))


def _statement(row: Row, id_: str, text: str, label: str) -> Row:
    columns = {"statement": id_, "original": text, "label": label}
    return replace(row, cells={ours: row.text(theirs) for ours, theirs in columns.items()})
