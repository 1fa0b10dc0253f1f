"""A table that has been read, and its rows."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from probvaa._util.cells import FLAGS, Marks, is_ambiguous, look_up, normalise, number
from probvaa._util.errors import InputError

T = TypeVar("T")
Records = Iterator[tuple[int, list[str]]]


class Nested(str):
    """A JSON array or object in a cell, which may stand only in a column that is not read."""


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
        if isinstance(cell := self.cells.get(column, ""), Nested):
            raise self.error(column, "one text or number, without brackets")
        return cell.strip()

    def number(self, column: str, blank: float, marks: Marks | None = None) -> float:
        """Return a cell's number. One such as 1,000 is an error unless `marks` settles it."""
        if not (text := self.text(column)):
            return blank
        if not math.isnan(value := number(text, marks or {})):
            return value
        if is_ambiguous(text):
            thousands = text[:-4] + text[-3:]
            decimal = text.rstrip("0").rstrip(".,") if text.endswith("0") else f"{text}0"
            raise self.error(column, f"{thousands} if it means thousands, or else {decimal}")
        raise self.error(column, "a number")

    def choice(self, column: str, options: Mapping[str, T]) -> T:
        """Return the option that a cell names. The options' keys must be normalised."""
        if (option := look_up(self.text(column), options)) is None:
            names = list(itertools.islice(filter(None, options), 13))
            raise self.error(column, f"one of {', '.join(names[:12])}{' ...' * (len(names) > 12)}")
        return option

    def flag(self, column: str) -> bool:
        return self.choice(column, FLAGS)

    def error(self, column: str, expected: str) -> InputError:
        name = column[:60] if column.isprintable() else repr(column[:60])
        text = self.cells.get(column, "").strip()
        return InputError(f"{self.place}: {name} is {text[:60]!r}; use {expected}.")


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
    marks: Marks = field(default_factory=dict)
    """What the kind of file shows about its numbers, where a column's own cells show nothing."""

    @cached_property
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
