"""Read a draft from any supported source.

A source is a table, a plain list, a Wahl-O-Mat's folder or a copy of ProbVAA's repository.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from probvaa._util.errors import InputError
from probvaa._util.files import read_text
from probvaa._util.table_files import MissingColumnError, name_parts, open_table, read_table
from probvaa._util.tables import Row, Table
from probvaa.questionnaire import paper
from probvaa.questionnaire.draft import SCALE, Draft, read_statements
from probvaa.questionnaire.model import WORDINGS
from probvaa.questionnaire.names import locate
from probvaa.questionnaire.parties import SHEET, Cell, find_parties, read_parties, read_party_tables

_WITH_ANSWERS = ["statementid", "statement", "party", "position"]  # ProbVAA's country files
_TEXT_COLUMNS = ("original", "text", "statement", "statements")
_LIST_SUFFIXES = (".txt", ".md", "")
_LIKE_AN_ID = re.compile(r"[\w.-]*", re.ASCII)
_WAHLOMAT_FILES = ("statement", "party", "opinion", "answer", "overview", "comment")

_BULLET_OR_NUMBER = re.compile(r"(?:[-*•–]|\(?(\d{1,5})[.):])\s+|(\d{1,5})\t")  # noqa: RUF001
_COMMENT = re.compile(r"#+(?:\s|$)|##|#[-=*_]{2}")  # but "#MeToo laws should..." is a statement
_QUOTED = re.compile(r'"((?:[^"]++|"")++)"')  # as Excel saves a cell that has a comma or a quote
_FINAL_STOP = re.compile(r"[.?!。][\"'“”»)]?$")


def read_draft(path: Path, language: str) -> Draft:
    """Return what a file or folder holds. `language` chooses among ProbVAA's translations."""
    if folder := wahlomat_folder(path):
        return _read_wahlomat(folder)
    if folder := paper.probvaa_folder(path):
        return _probvaa_draft(folder, language)
    if path.is_dir():
        raise InputError(
            f"{path} is a folder, but holds neither Wahl-O-Mat's statement.json and opinion.json "
            f"nor ProbVAA's {paper.STATEMENTS}. Give the file of statements."
        )
    draft, table = _read_without_parties(path, language)
    with draft.collecting_errors():
        answered = table is not None and set(table.names) >= {*_WITH_ANSWERS}
        tables = [open_table(path, _WITH_ANSWERS)] if answered else find_parties(path)
        read_party_tables(draft, tables)
    return draft


def statement_texts(name: str | Path) -> list[str]:
    """Return the text of each statement of a user's dataset, in all the wordings that it has."""
    path = locate(name, "en")
    is_folder = wahlomat_folder(path) or path.is_dir()
    draft = read_draft(path, "en") if is_folder else _read_without_parties(path, "en")[0]
    return [" ".join(entry.statement.wordings.values()) for entry in draft.entries]


def _read_without_parties(path: Path, language: str) -> tuple[Draft, Table | None]:
    draft, table = Draft(path), _statement_table(path)
    read_statements(draft, _list_rows(draft) if table is None else _table_rows(table, language))
    return draft, table


def _statement_table(path: Path) -> Table | None:
    """Return a file's table of statements, or None if the file is a plain list."""
    is_list = name_parts(path)[1] in _LIST_SUFFIXES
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
    for place, row in enumerate(rows, start=1):
        # If `original` is misspelt, the ids would be mistaken for the statements.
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


def wahlomat_folder(path: Path) -> Path | None:
    """Return the election's folder (in qual-o-mat-data's layout) that `path` is, or is in."""
    folder = path.parent if path.name in (f"{name}.json" for name in _WAHLOMAT_FILES) else path
    has_files = (folder / "statement.json").is_file() and (folder / "opinion.json").is_file()
    return folder if has_files else None


def _read_wahlomat(folder: Path) -> Draft:
    draft = Draft(folder / "statement.json")
    columns = {"statement": "id", "original": "text", "label": "label"}
    read_statements(
        draft,
        (
            replace(row, cells={ours: row.text(theirs) for ours, theirs in columns.items()})
            for row in read_table(draft.path, ["id", "text"])
        ),
    )
    draft.parties = read_parties(draft, _wahlomat_answers(draft, folder))
    return draft


def _wahlomat_answers(draft: Draft, folder: Path) -> Iterator[Cell]:
    # Read an answer by its text. Its id has no sign: 0 agrees, 1 disagrees and 2 is neutral.
    parties, answers = (
        {row.text("id"): row.text(column) for row in read_table(folder / name, ["id", column])}
        for name, column in (("party.json", "name"), ("answer.json", "message"))
    )
    for row in read_table(folder / "opinion.json", ["party", "statement", "answer"]):
        with draft.collecting_errors():
            spelled = replace(row, cells={"answer": row.choice("answer", answers)})
            yield Cell(spelled, "answer", row.choice("party", parties), row.text("statement"))


def _list_rows(draft: Draft) -> Iterator[Row]:
    """Yield a row for each line of a plain list. Its id is its number in the list."""
    source = enumerate(io.StringIO(read_text(draft.path), newline=None), start=1)
    texts = ((number, _unquoted(line.strip())) for number, line in source)
    lines = {number: text for number, text in texts if text and not _COMMENT.match(text)}
    markers = {
        number: found for number, text in lines.items() if (found := _BULLET_OR_NUMBER.match(text))
    }
    # One line that starts "1. " in a list without numbers is more likely a date.
    marked = 2 * len(markers) >= len(lines) > 0
    first = min(markers, default=0)
    for number in [n for n in lines if n < first] if marked else _title_lines(draft, lines):
        title = lines.pop(number)[:60]
        draft.add_problem("warning", f"{draft.path}, line {number}: {title!r} is taken as a title.")
    numbers = [found[1] or found[2] for found in markers.values()]
    numbered = marked and len(set(numbers) - {None}) == len(lines)
    for place, (number, text) in enumerate(lines.items(), start=1):
        if marked and number in markers:
            text = text[markers[number].end() :]
        elif marked:
            draft.add_problem(
                "invalid",
                f"{draft.path}, line {number}, lacks the number or bullet that the others have. "
                "Give it one, join it to the line above, or start it with '# ' if it is a heading.",
            )
        elif text.startswith("#"):
            draft.add_problem(
                "warning",
                f"{draft.path}, line {number}: {text[:60]!r} is taken as a statement. "
                "If it is a comment, put a space after the #.",
            )
        name = numbers[place - 1] if numbered else str(place)
        yield Row(draft.path, number, {"statement": name, "original": text})


def _unquoted(line: str) -> str:
    return cell[1].replace('""', '"').strip() if (cell := _QUOTED.fullmatch(line)) else line


def _title_lines(draft: Draft, lines: dict[int, str]) -> list[int]:
    """Return the first line's number if it is clearly a title. If unclear, record a problem."""
    if len(lines) < 2:
        return []
    (number, first), *others = lines.items()
    others_have_stop = all(_FINAL_STOP.search(text) for _, text in others)
    lacks_stop = others_have_stop and not _FINAL_STOP.search(first)
    set_apart = others[0][0] > number + 1
    if (
        first.endswith(":")
        or (lacks_stop and set_apart)
        or first.casefold() in ("statement", "statements")
    ):
        return [number]
    if lacks_stop:
        draft.add_problem(
            "invalid",
            f"{draft.path}, line {number}: {first[:60]!r} is the only line without a final stop. "
            "Add one if it is a statement, or start it with '# ' if it is a title.",
        )
    return []
