"""Finds out what kind of questionnaire a path holds, and reads it as a draft."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from probvaa.errors import InputError
from probvaa.files import packaged
from probvaa.questionnaire import paper
from probvaa.questionnaire.download import fetch_probvaa
from probvaa.questionnaire.draft import Draft
from probvaa.questionnaire.model import WORDINGS, require_language
from probvaa.questionnaire.parties import SHEET, find_parties, read_party_tables
from probvaa.questionnaire.plain import list_rows
from probvaa.questionnaire.wahlomat import read_wahlomat, wahlomat_folder
from probvaa.questionnaire.wide import SCALE, read_statements
from probvaa.tables import MissingColumnError, Row, Table, name_parts, open_table

_WITH_ANSWERS = ["statementid", "statement", "party", "position"]  # as ProbVAA's country files
_TEXT_COLUMNS = ("original", "text", "statement", "statements")
_LISTS = (".txt", ".md", "")
_LIKE_AN_ID = re.compile(r"[\w.-]*", re.ASCII)


def locate(name: str | Path, language: str) -> Path:
    """Return the file or folder that a dataset's name or path stands for."""
    if name == "builtin":
        remedy = "Use --dataset probvaa, or your own statements."
        require_language("The questionnaire builtin", language, ["en"], remedy)
        return packaged("datasets", "builtin.csv")
    if name == "probvaa":
        paper.require_whole(language)
        return fetch_probvaa()
    path = Path(name).expanduser()
    if not (str(name) and (path.is_file() or path.is_dir())):
        raise InputError(f"No dataset {str(name)!r}. Give builtin, probvaa or a file's path.")
    return path


def read_draft(path: Path, language: str) -> Draft:
    """Return what a file or folder holds. Only ProbVAA's files need `language`, to choose by."""
    if folder := wahlomat_folder(path):
        return read_wahlomat(folder)
    if folder := paper.probvaa_folder(path):
        return _whole_probvaa(folder, language)
    if path.is_dir():
        raise InputError(
            f"{path} is a folder, but holds neither Wahl-O-Mat's statement.json and opinion.json "
            f"nor ProbVAA's {paper.STATEMENTS}. Give the file of statements."
        )
    draft, table = _without_parties(path, language)
    with draft.noting():
        answered = table and set(table.names) >= {*_WITH_ANSWERS}
        tables = [open_table(path, _WITH_ANSWERS)] if answered else find_parties(path)
        read_party_tables(draft, tables)
    return draft


def statement_texts(name: str | Path) -> list[str]:
    """Return the text of each statement of a user's dataset, in all the wordings that it has."""
    path = locate(name, "en")
    is_folder = wahlomat_folder(path) or path.is_dir()
    draft = read_draft(path, "en") if is_folder else _without_parties(path, "en")[0]
    return [" ".join(entry.statement.wordings.values()) for entry in draft.entries]


def _without_parties(path: Path, language: str) -> tuple[Draft, Table | None]:
    draft, table = Draft(path), _statement_table(path)
    read_statements(draft, _wide_rows(table, language) if table else list_rows(draft))
    return draft, table


def _statement_table(path: Path) -> Table | None:
    is_list = name_parts(path)[1] in _LISTS
    # In a list, a line that says "Statements" is a title.
    others = [["id", "statement"], ["id", "text"]] if is_list else [[c] for c in _TEXT_COLUMNS[1:]]
    try:
        return open_table(
            path, ["original"], _WITH_ANSWERS, *others, sheets=lambda name: name != SHEET
        )
    except MissingColumnError:
        if is_list:
            return None
        raise _no_original(path) from None


def _wide_rows(table: Table, language: str) -> Iterator[Row]:
    names = table.names
    text = next(name for name in _TEXT_COLUMNS if name in names)
    id_ = next((n for n in ("statement", "id", "statementid") if n in names and n != text), None)
    rows = table.rows(repeatable=["party"])
    if (id_, text) == ("id", "statement"):
        rows = iter(listed := list(rows))
        if listed and paper.is_wording_id(listed[0].text("id")):
            yield from paper.wide_rows(listed, language)
            return
    if set(names) >= {*_WITH_ANSWERS}:
        firsts = {row.text("statementid"): row for row in rows}.values()
        rows = (replace(r, cells={n: r.text(n) for n in ("statementid", text)}) for r in firsts)
    renamed = {name: re.sub(r"^paraphrase(\d)$", r"paraphrase_\1", name) for name in names}
    for place, row in enumerate(rows, start=1):
        # With `original` misspelt, the ids would pass for statements.
        if text == "statement" and place == 1 and _LIKE_AN_ID.fullmatch(row.text(text)):
            raise _no_original(table.path)
        rest = {renamed[name]: cell for name, cell in row.cells.items() if name not in (id_, text)}
        known = {"statement": row.text(id_) if id_ else str(place), "original": row.text(text)}
        yield replace(row, cells=known | rest)


def _no_original(path: Path) -> InputError:
    return InputError(
        f"{path} has no column original. Put that name above the statements, or save a plain "
        "list, one statement a line, as a .txt file."
    )


def _whole_probvaa(folder: Path, language: str) -> Draft:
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
