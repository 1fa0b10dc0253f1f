"""Read tables as people save them, and write tables that a spreadsheet can safely open.

A file's suffix gives its format: delimited text, a workbook, JSON Lines or a JSON array.
"""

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

from probvaa._util import workbook_process
from probvaa._util.cells import POINT, normalise
from probvaa._util.errors import InputError, explain
from probvaa._util.files import MAX_FILE_BYTES, read_bytes, read_text, write_file
from probvaa._util.tables import Nested, Records, Row, Table
from probvaa._util.workbook_process import Sheets, text_of

if TYPE_CHECKING:
    import pandas as pd


WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON_LINES = (".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS, *_JSON_LINES, ".json")
MAX_PADDING_CELLS = 5_000_000
"""How many blank cells may be added to make a file's rows as long as its header."""

_SEPARATORS = ",;\t|"
_MAX_ROWS_ABOVE_HEADER = 50
_MAX_CHARACTERS_ABOVE_HEADER = 100_000
# A spreadsheet runs a cell that starts like this as a formula, unless a ' comes first. Text that
# already has such quotes gets one more, so that reading can always remove exactly one.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


_Rows = Iterable[Sequence[object]]


class MissingColumnError(InputError):
    """A file has none of the headers that were looked for."""


def name_parts(path: Path) -> tuple[str, str]:
    """Return a file's stem and its suffix in lower case, both without a final `.gz`."""
    name = Path(path.stem) if path.suffix.lower() == ".gz" else path
    return name.stem, name.suffix.lower()


def open_table(path: Path, *layouts: Sequence[str], sheets: Callable[[str], bool] = bool) -> Table:
    """Find a file's header, and return the table under it with its rows still unread.

    A layout lists the normalised column names that the header must have. The first layout that
    any row fits is used. An empty layout takes the first row with the most column names.
    `sheets` says, by normalised name, which sheets of a workbook to search.
    """
    tables = _candidate_tables(path, sheets)
    headers = [set(table.names) - {""} for table in tables]
    for layout in layouts:
        fitting = [i for i, names in enumerate(headers) if names and names.issuperset(layout)]
        if fitting and layout:
            return tables[fitting[0]]
        if fitting:
            # The first cell is not counted, since a matrix may have a blank corner.
            return tables[max(fitting, key=lambda i: sum(map(bool, tables[i].header[1:])))]
    missing = min(([n for n in layouts[0] if n not in names] for names in [*headers, ()]), key=len)
    raise MissingColumnError(
        f"{path} has no column {', '.join(missing)}. Its header must name {', '.join(layouts[0])}."
        if missing
        else f"{path} is empty. Give a table with a header."
    )


def read_table(
    path: Path, required: Sequence[str], *, repeatable: Sequence[str] = ()
) -> Iterator[Row]:
    """Yield the rows under the first header that has the required columns."""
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


def read_sheets(path: Path) -> Sheets:
    """Return the cells of a workbook's visible sheets."""
    return Sheets(marshal.loads(_parse_workbook(path, read_bytes(path))))


def write_table(path: Path, header: Sequence[str], rows: _Rows) -> None:
    """Write a table with formula-like text escaped. `read_table` gives it back as it was."""
    write_file(path, table_bytes(path, header, rows), "Choose another file.")


def write_frame(path: str | Path, frame: "pd.DataFrame") -> None:
    """Write a frame, with its index if that has a name. NaN becomes a blank cell."""
    frame = frame.reset_index(drop=frame.index.names == [None], allow_duplicates=True)
    cells = frame.to_numpy(object, copy=True)
    cells[frame.isna().to_numpy(bool)] = None
    write_table(Path(path).expanduser(), list(map(str, frame.columns)), cells.tolist())


def table_bytes(path: Path, header: Sequence[str], rows: _Rows, for_editing: bool = False) -> bytes:
    """Return a table as .xlsx, .jsonl or .tsv by its name, and otherwise as CSV.

    `for_editing` adds the byte-order mark without which Excel garbles accents.
    """
    _, suffix = name_parts(path)
    if suffix == ".xlsx":
        content = _workbook_bytes(itertools.chain([header], rows))
    elif suffix in _JSON_LINES:
        lines = (json.dumps(dict(zip(header, r, strict=True)), ensure_ascii=False) for r in rows)
        content = "".join(f"{line}\n" for line in lines).encode()
    elif suffix in (*WORKBOOKS, ".json"):
        raise InputError(f"Give {path} a name that ends in .csv, .tsv, .xlsx or .jsonl.")
    else:
        buffer = io.StringIO()
        writer = csv.writer(buffer, delimiter="\t" if suffix == ".tsv" else ",")
        writer.writerows(map(_escape, row) for row in itertools.chain([header], rows))
        text = buffer.getvalue()
        content = text.encode("utf-8-sig" if for_editing and not text.isascii() else "utf-8")
    return gzip.compress(content, 6, mtime=0) if path.suffix.lower() == ".gz" else content


def _candidate_tables(path: Path, sheets: Callable[[str], bool]) -> list[Table]:
    """Return a table for each row that could be the header. None is read until it is chosen."""
    _, suffix = name_parts(path)
    if suffix in WORKBOOKS:
        return [
            _sheet_table(path, name, rows, top)
            for name, rows in read_sheets(path).items()
            if sheets(normalise(name))
            for top in range(min(len(rows), _MAX_ROWS_ABOVE_HEADER))
        ]
    if suffix in (*_JSON_LINES, ".json"):
        return [_json_table(path, lines=suffix in _JSON_LINES)]
    content, tables, above = read_text(path).encode(), [], 0
    csv.field_size_limit(MAX_FILE_BYTES)
    lines = list(itertools.islice(_lines(content), 2 * _MAX_ROWS_ABOVE_HEADER))
    for top, line in enumerate(lines[:_MAX_ROWS_ABOVE_HEADER]):
        split = [
            _delimited_table(path, content, lines, top, separator) for separator in _SEPARATORS
        ]
        # A header of one column gets a control character as its separator, so commas are kept.
        tables += [table for table in split if table.header[1:]] or [
            _delimited_table(path, content, lines, top, "\x1f")
        ]
        if (above := above + len(line)) > _MAX_CHARACTERS_ABOVE_HEADER:
            break
    return tables


def _lines(content: bytes) -> Iterator[str]:
    """Return the lines of UTF-8 text. StringIO would copy it, at four bytes a character."""
    return io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")


def _delimited_table(
    path: Path, content: bytes, lines: list[str], top: int, separator: str
) -> Table:
    first = csv.reader(lines[top:], delimiter=separator, skipinitialspace=True)
    header = next(first)
    above = top + first.line_num  # a column's name may span several lines

    def records() -> Records:
        source = itertools.islice(_lines(content), above, None)
        # A space after a separator is dropped only if the header has such spaces too.
        spaced = f"{separator} " in lines[top]
        reader = csv.reader(source, delimiter=separator, skipinitialspace=spaced, strict=True)
        width, line, padding = len(header), above + 1, 0
        try:
            for cells in reader:
                # Skip blank rows, and the repeated headers of concatenated files.
                if (joined := "\n".join(cells).strip()) and (cells != header or width == 1):
                    if len(cells) < width:
                        padding += width - len(cells)
                        _check_padding(path, padding)
                        cells += [""] * (width - len(cells))
                    elif len(cells) > width:
                        if "".join(cells[width:]).strip():
                            raise InputError(
                                f"{path}, line {line}: more cells than the header has. "
                                f"Put quotes around text that contains {separator!r}."
                            )
                        del cells[width:]
                    escaped = joined[0] == "'" or "\n'" in joined
                    yield line, list(map(_unescape, cells)) if escaped else cells
                line = above + 1 + reader.line_num
        except csv.Error as error:
            raise InputError(f"{path}, line {line}: {error}. Check that row's quotes.") from error

    names = [_unescape(name.strip()) for name in header]
    # Locales with a decimal comma do not separate cells by commas, so here a point is decimal.
    return Table(path, "line", top + 1, names, records(), POINT if separator == "," else {})


def _sheet_table(path: Path, name: str, rows: list[tuple[int, list[str]]], top: int) -> Table:
    line, header = rows[top]
    below = _not_blank(itertools.islice(rows, top + 1, None))
    return Table(path, f"sheet {name!r}, row", line, list(map(str.strip, header)), below, POINT)


@functools.lru_cache(maxsize=1)  # a reader may look for several tables in one workbook
def _parse_workbook(path: Path, content: bytes) -> bytes:
    done = subprocess.run(
        [sys.executable, "-SP", workbook_process.__file__, str(MAX_FILE_BYTES)],
        input=content,
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    )
    if done.returncode == 0:
        return done.stdout
    reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    if done.returncode != 1 or "MemoryError" in reason or "Cell limit" in reason:
        raise InputError(
            f"{path} needs too much memory or time to read. "
            "Delete the rows and columns beyond the table, or save it as CSV."
        )
    raise InputError(
        f"Cannot read {path} as a workbook ({reason.partition(': ')[2][:200]}). "
        "Save it again, without a password, as .xlsx or as CSV."
    )


def _json_table(path: Path, lines: bool) -> Table:
    objects = _read_objects(path, lines=lines)
    keys = list(dict.fromkeys(itertools.chain.from_iterable(objects.values())))
    padding = sum(len(keys) - len(item) for item in objects.values())
    _check_padding(path, padding)
    texts = ((n, [_json_text(item.get(key)) for key in keys]) for n, item in objects.items())
    return Table(path, "line" if lines else "item", 1, keys, _not_blank(texts), POINT)


def _read_objects(path: Path, *, lines: bool) -> dict[int, dict[str, Any]]:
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
            found = dict(enumerate(_rows_of_json(items), start=1))
        if "\\ud" in text or "\\uD" in text:  # reject a lone surrogate, which UTF-8 cannot hold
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


def _rows_of_json(content: Any) -> list[Any]:
    """Return a file's rows, which may be under a key, as in {"statements": [{...}, ...]}."""
    if isinstance(content, list):
        return content
    values = content.values() if isinstance(content, dict) else ()
    arrays = [one for one in values if isinstance(one, list) and one and isinstance(one[0], dict)]
    return arrays[0] if len(arrays) == 1 else [content]


def _json_text(value: object) -> str:
    return Nested(value) if isinstance(value, list | dict) else text_of(value)


def _not_blank(records: Iterable[tuple[int, list[str]]]) -> Records:
    return ((n, cells) for n, cells in records if any(map(str.strip, cells)))


def _check_padding(path: Path, cells: int) -> None:
    """Limit the padding of short rows, by which a small file could become a huge table."""
    if cells > MAX_PADDING_CELLS:
        raise InputError(
            f"The rows of {path} are shorter than its header, by over {MAX_PADDING_CELLS:,} cells "
            "in all. Remove the columns that are not needed, or give every row all of them."
        )


def _workbook_bytes(rows: _Rows) -> bytes:
    """Return an .xlsx file of one sheet, in which no text is a formula or a link."""
    import xlsxwriter  # type: ignore[import-untyped]

    content = io.BytesIO()
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(content, options) as book:
        sheet = book.add_worksheet()
        # Despite those options, "{=A1}" would be written as an array formula.
        sheet.add_write_handler(str, lambda _, *cell: sheet.write_string(*cell))
        for number, row in enumerate(rows):
            if sheet.write_row(number, 0, row):
                raise InputError(f"Row {number + 1:,} is too large for Excel. Write a CSV file.")
        sheet.freeze_panes(1, 0)
        sheet.autofit(400)
    return content.getvalue()


def _escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
