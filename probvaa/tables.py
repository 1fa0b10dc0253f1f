"""Tables as people save them, and as spreadsheets can safely open them."""

import csv
import io
import itertools
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from probvaa.errors import InputError
from probvaa.files import (
    MAX_FILE_BYTES,
    read_json_objects,
    read_sheets,
    read_text,
    workbook_bytes,
    write_atomically,
)

T = TypeVar("T")

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", *WORKBOOKS, *JSON_LINES, ".json")
MAX_JSON_KEYS = 20_000

Records = Iterator[tuple[int, list[str]]]

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
# A spreadsheet runs a cell that starts like this. Counting the quotes makes the escape reversible.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def normalise(name: str) -> str:
    """Return a column name or keyword without its letter case and spacing."""
    return re.sub(r"[\s_-]+", "_", re.sub(r"\s*:\s*", ":", name.strip().casefold()))


class MissingColumnError(InputError):
    """A file has none of the headers that were looked for."""


@dataclass(slots=True)
class Row:
    """A table's row, which knows where it stands so that an error can say so."""

    path: Path
    line: int
    cells: dict[str, str]
    unit: str = "line"
    """What `line` counts."""

    @property
    def place(self) -> str:
        return f"{self.path}, {self.unit} {self.line}"

    def text(self, column: str) -> str:
        """Return a cell without outer space; empty if there is no such column."""
        return self.cells.get(column, "").strip()

    def number(self, column: str, blank: float) -> float:
        text = self.text(column).replace(",", ".").replace("\N{MINUS SIGN}", "-")
        if text and not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?", text):
            raise self.error(column, "a number")
        return float(text) if text else blank

    def choice(self, column: str, options: Mapping[str, T]) -> T:
        """Return the option that a cell names. The options' keys must be normalised."""
        text = self.text(column)
        key = text if text in options else normalise(text)
        if key not in options:
            names = [name for name in options if name]
            raise self.error(column, f"one of {', '.join(names[:12])}{' ...' * (len(names) > 12)}")
        return options[key]

    def flag(self, column: str) -> bool:
        return self.choice(column, _FLAGS)

    def error(self, column: str, expected: str) -> InputError:
        name = column if column.isprintable() else repr(column)
        return InputError(f"{self.place}: {name} is {self.text(column)[:60]!r}; use {expected}.")


# Excel saves these in its own language.
_FLAGS = dict.fromkeys(["true", "yes", "1", "wahr", "vrai", "verdadero", "vero"], True)
_FLAGS |= dict.fromkeys(["false", "no", "0", "", "falsch", "faux", "falso"], False)


@dataclass(frozen=True)
class Table:
    """A header and what stands below it, which can be read once."""

    path: Path
    unit: str
    line: int
    header: list[str]
    """As it is written."""
    records: Records
    """The number and cells of each row that is not blank. Each has as many cells as the header."""

    @property
    def names(self) -> list[str]:
        return list(map(normalise, self.header))

    def rows(self, repeatable: Sequence[str] = ()) -> Iterator[Row]:
        """Yield the rows. Of a `repeatable` column that stands twice, the first is read."""
        names = self.names
        if repeated := {name for name, n in Counter(names).items() if n > 1} - {"", *repeatable}:
            raise InputError(f"{self.path} has the column {min(repeated)!r} twice. Remove one.")
        columns: dict[str, int] = {}
        for place, name in enumerate(names):
            columns.setdefault(name, place)
        named = [(name, place) for name, place in columns.items() if name]
        for line, cells in self.records:
            yield Row(self.path, line, {name: cells[place] for name, place in named}, self.unit)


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
                    yield line, list(map(_unescape, cells)) if "'" in joined else cells
                line = top + 2 + reader.line_num
        except csv.Error as error:
            raise InputError(f"{path}, line {line}: {error}. Check that row's quotes.") from error

    return Table(path, "line", top + 1, [_unescape(name.strip()) for name in header], records())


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


def write_table(
    path: Path,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    for_editing: bool = False,
) -> None:
    """Write a table in which no text is a formula. `read_table` gives it back as it was.

    It is .xlsx, .jsonl or .tsv by its name, and otherwise CSV. `for_editing` adds the byte-order
    mark without which Excel garbles accents.
    """
    suffix, buffer = path.suffix.lower(), io.StringIO()
    if suffix == ".xlsx":
        content = workbook_bytes(itertools.chain([header], rows))
    elif suffix in JSON_LINES:
        lines = (json.dumps(dict(zip(header, r, strict=True)), ensure_ascii=False) for r in rows)
        content = "".join(f"{line}\n" for line in lines).encode()
    else:
        writer = csv.writer(buffer, delimiter="\t" if suffix == ".tsv" else ",")
        writer.writerows(map(_escape, row) for row in itertools.chain([header], rows))
        text = buffer.getvalue()
        content = text.encode("utf-8-sig" if for_editing and not text.isascii() else "utf-8")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another file.") from error


def _escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
