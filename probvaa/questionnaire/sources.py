"""Read a draft from any supported source.

A source is a table, a plain list, a Wahl-O-Mat or a copy of ProbVAA's repository.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from probvaa._util.errors import InputError
from probvaa._util.table_files import MissingColumnError, name_parts, open_table
from probvaa._util.tables import Row, Table
from probvaa.questionnaire import paper, wahlomat
from probvaa.questionnaire.beside import (
    GROUPS,
    LAYOUTS,
    PARTIES,
    SCALES,
    WORDS,
    files_beside,
    find_tables,
    has_sheet,
    rows_beside,
)
from probvaa.questionnaire.draft import Draft
from probvaa.questionnaire.groups import read_groups
from probvaa.questionnaire.model import WORDINGS
from probvaa.questionnaire.names import locate
from probvaa.questionnaire.own_scales import read_scales
from probvaa.questionnaire.parties import read_parties, read_party_tables
from probvaa.questionnaire.plain_list import list_rows
from probvaa.questionnaire.points import SCALE, implied_options, point_columns
from probvaa.questionnaire.statements import read_statements
from probvaa.questionnaire.words import read_words

_WITH_ANSWERS = ["statementid", "statement", "party", "position"]  # ProbVAA's country files
_TEXT_COLUMNS = ("original", "text", "statement", "statements", "question")
_LIST_SUFFIXES = (".txt", ".md", "")
_LIKE_AN_ID = re.compile(r"[\w.-]*", re.ASCII)


def read_draft(path: Path, language: str) -> Draft:
    """Return what a file or folder holds, with the tables that go with it.

    `language` chooses among ProbVAA's translations, and words the standard options.
    """
    if folder := paper.probvaa_folder(path):
        return _probvaa_draft(folder, language)
    draft, columns = _read_statements(path, language)
    for kind, read in ((WORDS, read_words), (SCALES, read_scales), (GROUPS, read_groups)):
        with draft.collecting_errors():
            read(draft, rows_beside(draft, kind))
    with draft.collecting_errors():
        if folder := wahlomat.wahlomat_folder(path):
            draft.parties = read_parties(draft, wahlomat.folder_answers(draft, folder))
        elif columns >= {*wahlomat.WORKBOOK_COLUMNS}:
            draft.parties = read_parties(draft, wahlomat.workbook_answers(path))
        answered = columns >= {*_WITH_ANSWERS}
        tables = [open_table(path, _WITH_ANSWERS)] if answered else find_tables(draft, PARTIES)
        read_party_tables(draft, tables)
    return draft


def statement_texts(name: str | Path) -> list[str]:
    """Return the text of each statement of a user's dataset, in all the wordings that it has."""
    path = locate(name, "en")
    folder = paper.probvaa_folder(path)
    draft = _probvaa_draft(folder, "en") if folder else _read_statements(path, "en")[0]
    return [" ".join(entry.statement.wordings.values()) for entry in draft.entries]


def has_parties(path: Path) -> bool:
    """Return whether a path is a Wahl-O-Mat, or has party answers beside it or on a sheet."""
    if wahlomat.wahlomat_folder(path) or files_beside(path) or has_sheet(path, PARTIES):
        return True
    return wahlomat.is_workbook(path)


def _read_statements(path: Path, language: str) -> tuple[Draft, set[str]]:
    """Return a draft with only its statements, and the columns of its table, if it is one."""
    draft, columns = Draft(path, language), set[str]()
    if folder := wahlomat.wahlomat_folder(path):
        draft.path, rows = folder / "statement.json", wahlomat.folder_statements(folder)
    elif path.is_dir():
        raise InputError(
            f"{path} is a folder, but holds neither Wahl-O-Mat's statement.json and opinion.json "
            f"nor ProbVAA's {paper.STATEMENTS}. Give the file of statements."
        )
    elif (table := _statement_table(path)) is None:
        rows = list_rows(draft)
    elif (columns := set(table.names)) >= {*wahlomat.WORKBOOK_COLUMNS}:
        rows = wahlomat.workbook_statements(table)
    else:
        rows = _table_rows(table, language)
    read_statements(draft, rows)
    return draft, columns


def _statement_table(path: Path) -> Table | None:
    """Return a file's table of statements, or None if the file is a plain list."""
    is_list = name_parts(path)[1] in _LIST_SUFFIXES
    # In a list, a line that says "Statements" is a title.
    others = [["id", "statement"], ["id", "text"]] if is_list else [[c] for c in _TEXT_COLUMNS[1:]]
    try:
        layouts = (["original"], _WITH_ANSWERS, wahlomat.WORKBOOK_COLUMNS, *others)
        return open_table(path, *layouts, sheets=lambda name: name not in LAYOUTS)
    except MissingColumnError:
        if is_list:
            return None
        raise _no_original(path) from None


def _table_rows(table: Table, language: str) -> Iterator[Row]:
    """Yield a table's rows under the column names that `read_statements` takes."""
    names = table.names
    text = next(name for name in _TEXT_COLUMNS if name in names)
    id_ = next((n for n in ("statement", "id", "statementid") if n in names and n != text), None)
    rows = table.rows(repeatable=["party"])
    if (id_, text) == ("id", "statement"):
        rows = iter(all_rows := list(rows))
        if all_rows and paper.is_wording_id(all_rows[0].text("id")):
            yield from paper.statement_rows(all_rows, language)
            return
    if set(names) >= {*_WITH_ANSWERS}:
        # Each statement is repeated for every party. Keep one row of it.
        unique = {row.text("statementid"): row for row in rows}.values()
        rows = (replace(r, cells={n: r.text(n) for n in ("statementid", text)}) for r in unique)
    renamed = {name: re.sub(r"^paraphrase(\d)$", r"paraphrase_\1", name) for name in names}
    renamed |= point_columns(names)
    implied = implied_options(renamed.values())
    for place, row in enumerate(rows, start=1):
        # If `original` is misspelt, the ids would be mistaken for the statements.
        if (
            text in ("statement", "question")
            and place == 1
            and _LIKE_AN_ID.fullmatch(row.text(text))
        ):
            raise _no_original(table.path)
        rest = {renamed[name]: cell for name, cell in row.cells.items() if name not in (id_, text)}
        known = {"statement": row.text(id_) if id_ else str(place), "original": row.text(text)}
        yield replace(row, cells=known | implied | rest)


def _no_original(path: Path) -> InputError:
    return InputError(
        f"{path} has no column original. Put that name above the statements, or save a plain "
        "list, one statement a line, as a .txt file."
    )


def _probvaa_draft(folder: Path, language: str) -> Draft:
    questionnaire = paper.read_probvaa(folder, language)
    places = {row.text("statement"): row for row in paper.read_wordings(folder, language)}
    draft = Draft(folder / paper.STATEMENTS, parties=list(questionnaire.parties))
    rows = (
        replace(
            places[s.id],
            cells={"statement": s.id}
            | {name: s.wordings[name] for name in WORDINGS}
            | {SCALE + scale: str(s.weights.get(scale, 0)) for scale in questionnaire.scales}
            | {"country_specific": str(not s.country_agnostic)},
        )
        for s in questionnaire.statements
    )
    read_statements(draft, rows)
    return draft
