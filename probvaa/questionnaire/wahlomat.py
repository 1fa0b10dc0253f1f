"""Reads a Wahl-O-Mat from the JSON files of the qual-o-mat-data collection."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from probvaa.questionnaire.draft import Draft
from probvaa.questionnaire.parties import Cell, read_parties
from probvaa.questionnaire.wide import read_statements
from probvaa.tables import read_table

_FILES = ("statement", "party", "opinion", "answer", "overview", "comment")


def wahlomat_folder(path: Path) -> Path | None:
    """Return the election's folder, if `path` is that or one of its files."""
    folder = path.parent if path.name in (f"{name}.json" for name in _FILES) else path
    return (
        folder
        if (folder / "statement.json").is_file() and (folder / "opinion.json").is_file()
        else None
    )


def read_wahlomat(folder: Path) -> Draft:
    draft = Draft(folder / "statement.json")
    columns = {"statement": "id", "original": "text", "label": "label"}
    read_statements(
        draft,
        (
            replace(row, cells={ours: row.text(theirs) for ours, theirs in columns.items()})
            for row in read_table(draft.path, ["id", "text"])
        ),
    )
    draft.parties = read_parties(draft, _opinions(draft, folder))
    return draft


def _opinions(draft: Draft, folder: Path) -> Iterator[Cell]:
    # An answer's id is only a key: 0 agrees, 1 disagrees and 2 is neutral. Its text decides.
    parties, answers = (
        {row.text("id"): row.text(column) for row in read_table(folder / name, ["id", column])}
        for name, column in (("party.json", "name"), ("answer.json", "message"))
    )
    for row in read_table(folder / "opinion.json", ["party", "statement", "answer"]):
        with draft.noting():
            spelled = replace(row, cells={"answer": row.choice("answer", answers)})
            yield Cell(spelled, "answer", row.choice("party", parties), row.text("statement"))
