"""Reads tables as people save them."""

import csv
import io
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from probvaa.errors import InputError
from probvaa.files import (
    MAX_FILE_BYTES,
    read_json_objects,
    read_sheets,
    read_text,
)
from probvaa.tables.formats import JSON_LINES, WORKBOOKS, unescape
from probvaa.tables.rows import Records, Row, Table, normalise

MAX_JSON_KEYS = 20_000

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 50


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
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in WORKBOOKS:
        return [
            _sheet(path, name, rows, top)
            for name, rows in read_sheets(path).items()
            if sheets(normalise(name))
            for top in range(min(len(rows), _ROWS_ABOVE_HEADER))
        ]
    if suffix in (*JSON_LINES, ".json"):
        return [_json(path, lines=suffix in JSON_LINES)]
    text = read_text(path)
    csv.field_size_limit(MAX_FILE_BYTES)
    lines = itertools.islice(io.StringIO(text[: 2**20], newline=""), _ROWS_ABOVE_HEADER)
    return [
        _delimited(path, text, top, line, separator)
        for top, line in enumerate(lines)
        # Under a header of one column, a comma is part of the text.
        for separator in [mark for mark in _SEPARATORS if mark in line] or ["\x1f"]
    ]


def _delimited(path: Path, text: str, top: int, header_line: str, separator: str) -> Table:
    header = next(csv.reader([header_line], delimiter=separator, skipinitialspace=True), [])

    def records() -> Records:
        source = itertools.islice(io.StringIO(text, newline=""), top + 1, None)
        # A space after a separator is layout if the header has it too, and otherwise is text.
        spaced = f"{separator} " in header_line
        reader = csv.reader(source, delimiter=separator, skipinitialspace=spaced, strict=True)
        width, line = len(header), top + 2
        try:
            for cells in reader:
                if len(cells) != width:
                    if "".join(cells[width:]).strip():
                        raise InputError(
                            f"{path}, line {line}: more cells than the header has. "
                            f"Put quotes around text that contains {separator!r}."
                        )
                    cells = cells[:width] + [""] * (width - len(cells))
                if joined := "".join(cells).strip():
                    yield line, list(map(unescape, cells)) if "'" in joined else cells
                line = top + 2 + reader.line_num
        except csv.Error as error:
            raise InputError(f"{path}, line {line}: {error}. Check that row's quotes.") from error

    return Table(path, "line", top + 1, [unescape(name.strip()) for name in header], records())


def _sheet(path: Path, name: str, rows: list[list[object]], top: int) -> Table:
    texts = (list(map(_text, row)) for row in itertools.islice(rows, top + 1, None))
    records = ((n, cells) for n, cells in enumerate(texts, top + 2) if "".join(cells).strip())
    header = [_text(cell).strip() for cell in rows[top]]
    return Table(path, f"sheet {name!r}, row", top + 1, header, records)


def _json(path: Path, lines: bool) -> Table:
    objects = read_json_objects(path, lines=lines)
    keys = list(dict.fromkeys(itertools.chain.from_iterable(objects.values())))
    if len(keys) > MAX_JSON_KEYS:
        raise InputError(f"{path} has over {MAX_JSON_KEYS:,} keys. Give every row the same ones.")
    texts = ((n, [_text(item.get(key)) for key in keys]) for n, item in objects.items())
    records = ((n, cells) for n, cells in texts if "".join(cells).strip())
    return Table(path, "line" if lines else "item", 1, keys, records)


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return "" if cell != cell else f"{cell:.15g}"  # as a spreadsheet shows it: 7, not 7.0
    return "" if cell is None else str(getattr(cell, "value", cell))  # an error has a value: #REF!
