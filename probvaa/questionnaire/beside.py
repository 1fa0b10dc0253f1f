"""Find the tables that go with a file of statements: in files beside it, or on its own sheets."""

import itertools
from pathlib import Path

from probvaa._util.cells import normalise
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

PARTIES, SCALES, GROUPS, WORDS = "parties", "scales", "groups", "words"
LAYOUTS = {
    PARTIES: [["party"], ["statement"]],
    SCALES: [["scale"]],
    GROUPS: [["group", "statement", "option", amount] for amount in ("share", "count")],
    WORDS: [["word", "answer"]],
}
"""The columns of each kind of table. A kind is a sheet's name, or the ending of a file's stem."""
MAX_ROWS = 200_000


def files_beside(path: Path, kind: str = PARTIES) -> list[Path]:
    """Return the tables of one kind beside a file of statements: NAME.parties.csv and the like."""
    stem = f"{name_parts(path)[0]}.{kind}".casefold()
    names = {f"{stem}{suffix}{packed}" for suffix in SUFFIXES for packed in ("", ".gz")}
    return sorted(file for file in path.parent.glob("*") if file.name.casefold() in names)


def has_sheet(path: Path, kind: str) -> bool:
    return name_parts(path)[1] in WORKBOOKS and kind in map(normalise, read_sheets(path))


def find_tables(draft: Draft, kind: str) -> list[Table]:
    """Return a draft's tables of one kind, from the files beside it and from its sheet."""
    tables = [open_table(file, *LAYOUTS[kind]) for file in files_beside(draft.path, kind)]
    if has_sheet(draft.path, kind):
        try:
            tables.append(open_table(draft.path, *LAYOUTS[kind], sheets=kind.__eq__))
        except MissingColumnError as error:
            if kind == PARTIES:
                raise InputError(f"On the sheet {kind!r}: {error}") from error
            # A sheet with so common a name may hold the author's own notes.
            draft.add_problem("warning", f"The sheet {kind!r} is not read: {error}")
    return tables


def rows_beside(draft: Draft, kind: str) -> list[Row]:
    """Return the rows of a draft's table of one kind, and keep them in the draft.

    Several tables must be the same, as after `probvaa data expand` has copied a sheet to a file.
    """
    for table in find_tables(draft, kind):
        rows = list(itertools.islice(table.rows(), MAX_ROWS + 1))
        if len(rows) > MAX_ROWS:
            raise InputError(f"{table.path} is over the limit of {MAX_ROWS:,} rows. Split it.")
        first = draft.beside.get(kind) or rows
        if [row.cells for row in first] != [row.cells for row in rows]:
            raise InputError(
                f"Both {first[0].path} and {table.path} have {kind}, which differ. "
                "Remove one of them."
            )
        draft.beside[kind] = first
    return draft.beside.get(kind, [])
