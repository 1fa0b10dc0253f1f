"""Reads tables as people save them."""

import csv
import io
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from probvaa.errors import InputError
from probvaa.files import MAX_FILE_BYTES, read_text
from probvaa.tables.cells import normalise
from probvaa.tables.formats import JSON_LINES, WORKBOOKS, name_parts, unescape
from probvaa.tables.numbers import POINT
from probvaa.tables.objects import read_objects
from probvaa.tables.rows import Nested, Records, Row, Table
from probvaa.tables.sheet_process import text_of
from probvaa.tables.workbooks import read_sheets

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
