"""Delimited tables as people save them, and as spreadsheets can safely open them."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from probvaa.errors import InputError
from probvaa.files import MAX_FILE_BYTES, read_text, write_atomically

T = TypeVar("T")

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
# A spreadsheet runs a cell that starts like this. Counting the quotes makes the escape reversible.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def normalise(name: str) -> str:
    """Return a column name or keyword without its letter case and spacing."""
    return re.sub(r"[\s_-]+", "_", re.sub(r"\s*:\s*", ":", name.strip().casefold()))


@dataclass(frozen=True, slots=True)
class Row:
    """A table's row, which knows where it stands so that an error can say so."""

    path: Path
    line: int
    cells: dict[str, str]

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
        value = self.text(column)[:60]
        return InputError(f"{self.path}, line {self.line}: {column} is {value!r}; use {expected}.")


_FLAGS = dict.fromkeys(["true", "yes", "1"], True) | dict.fromkeys(["false", "no", "0", ""], False)


def read_table(
    path: Path, required: Sequence[str], *, repeatable: Sequence[str] = ()
) -> Iterator[Row]:
    """Yield the rows under the first line that names the required columns.

    Column names are normalised. Of a `repeatable` column that stands twice, the first is read.
    """
    text = read_text(path)
    csv.field_size_limit(MAX_FILE_BYTES)
    separator, header_index, header = _find_header(path, text, required)
    if repeated := {name for name in header if name and header.count(name) > 1} - {*repeatable}:
        raise InputError(f"{path} has the column {min(repeated)!r} twice. Remove one.")
    columns = {name: header.index(name) for name in header if name}
    width = max(columns.values()) + 1
    source = io.StringIO(text, newline="")
    *_, header_line = itertools.islice(source, header_index + 1)
    # A space after a separator is layout if the header has it too, and otherwise part of the text.
    spaced = f"{separator} " in header_line
    reader = csv.reader(source, delimiter=separator, skipinitialspace=spaced, strict=True)
    line = header_index + 2
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                if any(map(str.strip, cells[len(header) :])):
                    raise InputError(
                        f"{path}, line {line}: more cells than the header has. "
                        f"Put quotes around text that contains {separator!r}."
                    )
                cells += [""] * (width - len(cells))
                yield Row(path, line, {name: _unescape(cells[i]) for name, i in columns.items()})
            line = header_index + 2 + reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Check that row's quotes.") from error


def _find_header(path: Path, text: str, required: Sequence[str]) -> tuple[str, int, list[str]]:
    missing = list(required)
    top = itertools.islice(io.StringIO(text[: 2**20], newline=""), _ROWS_ABOVE_HEADER)
    for (index, line), separator in itertools.product(enumerate(top), _SEPARATORS):
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        header = [normalise(cell) for cell in cells]
        missing = min(missing, [name for name in required if name not in header], key=len)
        if not missing:
            return separator, index, header
    raise InputError(
        f"{path} has no column {', '.join(missing)}. Its header must name {', '.join(required)}."
    )


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file in which no text is a formula. `read_table` gives it back as it was."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_escape, row) for row in itertools.chain([header], rows))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, buffer.getvalue().encode())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another file.") from error


def _escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
