"""A table that has been read, and its rows."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from probvaa.errors import InputError

T = TypeVar("T")
Records = Iterator[tuple[int, list[str]]]


def normalise(name: str) -> str:
    """Return a column name or keyword without its letter case and spacing."""
    return re.sub(r"[\s_-]+", "_", re.sub(r"\s*:\s*", ":", name.strip().casefold()))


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
