"""Reads tables as people save them, and writes tables that a spreadsheet can safely open."""

import csv
import functools
import gzip
import io
import itertools
import json
import marshal
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from probvaa._util import files, workbook_process
from probvaa._util.cells import POINT, normalise
from probvaa._util.errors import InputError, explain
from probvaa._util.files import MAX_FILE_BYTES, read_text, write_file
from probvaa._util.tables import Nested, Records, Row, Table
from probvaa._util.workbook_process import Sheets, text_of

if TYPE_CHECKING:
    import pandas as pd


# What reading and writing agree on: the kinds of file, and how a formula is kept as text.


WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS, *JSON_LINES, ".json")

# A spreadsheet runs a cell that starts like this. Counting the quotes makes the escape reversible.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def name_parts(path: Path) -> tuple[str, str]:
    """Return a file's stem and its suffix in lower case, both without a final `.gz`."""
    name = Path(path.stem) if path.suffix.lower() == ".gz" else path
    return name.stem, name.suffix.lower()


def escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


# JSON and JSON Lines, with one object a row.


def read_objects(path: Path, *, lines: bool) -> dict[int, dict[str, Any]]:
    """Return the objects of a JSON array or of JSON Lines, by number. Numbers stay as written."""
    text, decoder = read_text(path), json.JSONDecoder(parse_int=str, parse_float=str)
    found, number = {}, 0
    try:
        if lines:
            for number, line in enumerate(io.StringIO(text, newline=None), start=1):
                if line.strip():
                    found[number] = decoder.decode(line)
        else:
            items = decoder.decode(text)
            found = dict(enumerate(_array(items), start=1))
        if "\\ud" in text or "\\uD" in text:  # half a surrogate pair could never be saved again
            number = 0
            json.dumps(found, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        place = f", line {number}," if number else ""
        remedy = "A .jsonl file has one object a line, and a .json file one array of them."
        raise InputError(f"{path}{place} is not valid JSON: {explain(error)}. {remedy}") from error
    for number, item in found.items():
        if not isinstance(item, dict):
            raise InputError(
                f"{path}, {'line' if lines else 'item'} {number}, is not a JSON object. "
                'Write each row as {"column": "value", ...}.'
            )
    return found


def _array(content: Any) -> list[Any]:
    """Return a file's rows, which may stand under a key, as in {"statements": [{...}, ...]}."""
    if isinstance(content, list):
        return content
    values = content.values() if isinstance(content, dict) else ()
    arrays = [one for one in values if isinstance(one, list) and one and isinstance(one[0], dict)]
    return arrays[0] if len(arrays) == 1 else [content]


# Excel's and LibreOffice's files.


def read_sheets(path: Path) -> Sheets:
    """Return the cells of a workbook's visible sheets."""
    return Sheets(marshal.loads(_parsed(path, files.read_bytes(path))))


@functools.lru_cache(maxsize=1)  # a reader may look for several tables in one workbook
def _parsed(path: Path, content: bytes) -> bytes:
    done = subprocess.run(
        [sys.executable, "-SP", workbook_process.__file__, str(files.MAX_FILE_BYTES)],
        input=content,
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    )
    if done.returncode == 0:
        return done.stdout
    reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    if done.returncode != 1 or "MemoryError" in reason or "Cell limit" in reason:
        raise InputError(
            f"{path} asks for far more memory or time than its size explains. "
            "Delete the rows and columns beyond the table, or save it as CSV."
        )
    raise InputError(
        f"Cannot read {path} as a workbook ({reason.partition(': ')[2][:200]}). "
        "Save it again, without a password, as .xlsx or as CSV."
    )


def workbook_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """Return an .xlsx file of one sheet, in which no text is a formula or a link."""
    import xlsxwriter  # type: ignore[import-untyped]

    content = io.BytesIO()
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(content, options) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, lambda _, *cell: sheet.write_string(*cell))  # "{=A1}" too
        for number, row in enumerate(rows):
            if sheet.write_row(number, 0, row):
                raise InputError(f"Row {number + 1:,} is more than Excel holds. Write a CSV file.")
        sheet.freeze_panes(1, 0)
        sheet.autofit(400)
    return content.getvalue()


# Reads tables as people save them.


MAX_CELLS_LEFT_OUT = 5_000_000

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
_CHARACTERS_ABOVE_HEADER = 100_000


class MissingColumnError(InputError):
    """A file has none of the headers that were looked for."""


def read_table(
    path: Path, required: Sequence[str], *, repeatable: Sequence[str] = ()
) -> Iterator[Row]:
    """Yield the rows under the first line that names the required columns, by normalised name."""
    yield from open_table(path, required).rows(repeatable)


def load_table(path: str | Path, layouts: Iterable[Sequence[str]], expected: str) -> Table:
    """Return `open_table`'s table with every row in memory, to be read by column.

    `expected` describes the layouts to a user whose file has none of them.
    """
    try:
        table = open_table(Path(path).expanduser(), *layouts)
    except MissingColumnError as error:
        raise MissingColumnError(f"Cannot use {path}: its header needs {expected}.") from error
    table.load()
    return table


def open_table(path: Path, *layouts: Sequence[str], sheets: Callable[[str], bool] = bool) -> Table:
    """Return the table of the first layout, a list of normalised columns, that a header names.

    The file is delimited text, a workbook, JSON Lines or a JSON array, by its name. An empty
    layout takes the top row that names the most columns. `sheets` picks by normalised name.
    """
    tables = _candidates(path, sheets)
    headers = [set(table.names) - {""} for table in tables]
    for layout in layouts:
        fitting = [i for i, names in enumerate(headers) if names and names.issuperset(layout)]
        if fitting and layout:
            return tables[fitting[0]]
        if fitting:
            # A matrix's corner may be blank, so that its header names one column too few.
            return tables[max(fitting, key=lambda i: sum(map(bool, tables[i].header[1:])))]
    missing = min(([n for n in layouts[0] if n not in names] for names in [*headers, ()]), key=len)
    raise MissingColumnError(
        f"{path} has no column {', '.join(missing)}. Its header must name {', '.join(layouts[0])}."
        if missing
        else f"{path} is empty. Give a table with a header."
    )


def _candidates(path: Path, sheets: Callable[[str], bool]) -> list[Table]:
    """Return a table for each row that could be the header. None is read until it is chosen."""
    _, suffix = name_parts(path)
    if suffix in WORKBOOKS:
        return [
            _sheet(path, name, rows, top)
            for name, rows in read_sheets(path).items()
            if sheets(normalise(name))
            for top in range(min(len(rows), _ROWS_ABOVE_HEADER))
        ]
    if suffix in (*JSON_LINES, ".json"):
        return [_json(path, lines=suffix in JSON_LINES)]
    content, tables, above = read_text(path).encode(), [], 0
    csv.field_size_limit(MAX_FILE_BYTES)
    lines = list(itertools.islice(_lines(content), 2 * _ROWS_ABOVE_HEADER))
    for top, line in enumerate(lines[:_ROWS_ABOVE_HEADER]):
        split = [_delimited(path, content, lines, top, separator) for separator in _SEPARATORS]
        # Under a header of one column, a comma is part of the text.
        tables += [table for table in split if table.header[1:]] or [
            _delimited(path, content, lines, top, "\x1f")
        ]
        if (above := above + len(line)) > _CHARACTERS_ABOVE_HEADER:
            break
    return tables


def _lines(content: bytes) -> Iterator[str]:
    """Unlike StringIO, this makes no copy of four bytes a character."""
    return io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")


def _delimited(path: Path, content: bytes, lines: list[str], top: int, separator: str) -> Table:
    first = csv.reader(lines[top:], delimiter=separator, skipinitialspace=True)
    header = next(first)
    above = top + first.line_num  # a name may be wrapped

    def records() -> Records:
        source = itertools.islice(_lines(content), above, None)
        # A space after a separator is layout if the header has it too, and otherwise is text.
        spaced = f"{separator} " in lines[top]
        reader = csv.reader(source, delimiter=separator, skipinitialspace=spaced, strict=True)
        width, line, left_out = len(header), above + 1, 0
        try:
            for cells in reader:
                # Files that were joined repeat their header.
                if (joined := "\n".join(cells).strip()) and (cells != header or width == 1):
                    if len(cells) < width:
                        left_out += width - len(cells)
                        _check_left_out(path, left_out)
                        cells += [""] * (width - len(cells))
                    elif len(cells) > width:
                        if "".join(cells[width:]).strip():
                            raise InputError(
                                f"{path}, line {line}: more cells than the header has. "
                                f"Put quotes around text that contains {separator!r}."
                            )
                        del cells[width:]
                    escaped = joined[0] == "'" or "\n'" in joined
                    yield line, list(map(unescape, cells)) if escaped else cells
                line = above + 1 + reader.line_num
        except csv.Error as error:
            raise InputError(f"{path}, line {line}: {error}. Check that row's quotes.") from error

    names = [unescape(name.strip()) for name in header]
    # Where a point separates thousands, a comma is the decimal mark and does not separate cells.
    return Table(path, "line", top + 1, names, records(), POINT if separator == "," else {})


def _sheet(path: Path, name: str, rows: list[tuple[int, list[str]]], top: int) -> Table:
    line, header = rows[top]
    below = _not_blank(itertools.islice(rows, top + 1, None))
    return Table(path, f"sheet {name!r}, row", line, list(map(str.strip, header)), below, POINT)


def _json(path: Path, lines: bool) -> Table:
    objects = read_objects(path, lines=lines)
    keys = list(dict.fromkeys(itertools.chain.from_iterable(objects.values())))
    left_out = sum(len(keys) - len(item) for item in objects.values())
    _check_left_out(path, left_out)
    texts = ((n, [_json_text(item.get(key)) for key in keys]) for n, item in objects.items())
    return Table(path, "line" if lines else "item", 1, keys, _not_blank(texts), POINT)


def _json_text(value: object) -> str:
    return Nested(value) if isinstance(value, list | dict) else text_of(value)


def _not_blank(records: Iterable[tuple[int, list[str]]]) -> Records:
    return ((n, cells) for n, cells in records if any(map(str.strip, cells)))


def _check_left_out(path: Path, cells: int) -> None:
    """A small file can stand for a huge grid, since a row may leave out its blank cells."""
    if cells > MAX_CELLS_LEFT_OUT:
        raise InputError(
            f"The rows of {path} leave out over {MAX_CELLS_LEFT_OUT:,} cells. "
            "Remove the columns that are not needed, or give every row all of them."
        )


# Writes tables that a spreadsheet can safely open.


Rows = Iterable[Sequence[object]]


def write_table(path: Path, header: Sequence[str], rows: Rows) -> None:
    """Write a table in which no text is a formula. `read_table` gives it back as it was."""
    write_file(path, table_bytes(path, header, rows), "Choose another file.")


def write_frame(path: str | Path, frame: "pd.DataFrame") -> None:
    """Write a frame, with its index if that has a name, and nothing for an undefined figure."""
    frame = frame.reset_index(drop=frame.index.names == [None], allow_duplicates=True)
    cells = frame.to_numpy(object, copy=True)
    cells[frame.isna().to_numpy(bool)] = None
    write_table(Path(path).expanduser(), list(map(str, frame.columns)), cells.tolist())


def table_bytes(path: Path, header: Sequence[str], rows: Rows, for_editing: bool = False) -> bytes:
    """Return a table as .xlsx, .jsonl or .tsv by its name, and otherwise as CSV.

    `for_editing` adds the byte-order mark without which Excel garbles accents.
    """
    (_, suffix), buffer = name_parts(path), io.StringIO()
    if suffix == ".xlsx":
        content = workbook_bytes(itertools.chain([header], rows))
    elif suffix in JSON_LINES:
        lines = (json.dumps(dict(zip(header, r, strict=True)), ensure_ascii=False) for r in rows)
        content = "".join(f"{line}\n" for line in lines).encode()
    elif suffix in (*WORKBOOKS, ".json"):
        raise InputError(f"Give {path} a name that ends in .csv, .tsv, .xlsx or .jsonl.")
    else:
        writer = csv.writer(buffer, delimiter="\t" if suffix == ".tsv" else ",")
        writer.writerows(map(escape, row) for row in itertools.chain([header], rows))
        text = buffer.getvalue()
        content = text.encode("utf-8-sig" if for_editing and not text.isascii() else "utf-8")
    return gzip.compress(content, 6, mtime=0) if path.suffix.lower() == ".gz" else content
