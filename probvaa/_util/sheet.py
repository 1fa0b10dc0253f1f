"""A user's table as columns, since one of votes or of word counts can have millions of cells."""

import logging
import math
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from probvaa._util.cells import Marks, identity, listed, normalise, number, one_spelling
from probvaa._util.errors import InputError
from probvaa._util.table_files import MissingColumnError, open_table
from probvaa._util.tables import Row, Table

log = logging.getLogger(__name__)

MAX_TABLE_CELLS = 100_000_000
ACTOR_COLUMNS = ("actor", "doc", "doc_id", "document", "speaker", "party", "party_id")
MISSING = ("na", "n/a", "#n/a", "nan", "null")
"""What R, pandas, spreadsheets and databases write in place of nothing."""
_TOTALS = ("total", "totals", "sum", "average", "mean")
_LARGEST_COUNT = 1e12


@dataclass(frozen=True, eq=False)
class Sheet:
    path: Path
    header: list[str]
    """As it is written, since a wide table's items or words are named there."""
    cells: NDArray[np.object_]
    lines: NDArray[np.intc]
    unit: str

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def names(self) -> list[str]:
        return list(map(normalise, self.header))

    def find(self, names: Iterable[str]) -> int | None:
        """Return the place of the first of these columns that the table has."""
        name = next((name for name in names if name in self.names), None)
        if name is not None:
            self.require_once([name])
        return None if name is None else self.names.index(name)

    def require(self, names: Sequence[str]) -> int:
        if (column := self.find(names)) is None:
            raise InputError(f"{self.path} has no column {names[0]}. Add one to its header.")
        return column

    def require_once(self, names: Iterable[str]) -> None:
        counts = Counter(self.names)
        if repeated := [name for name in names if counts[name] > 1]:
            raise InputError(
                f"{self.path} has the column {repeated[0]!r} twice. Rename or remove one."
            )

    def text(self, column: int, change: Callable[[str], str] = str) -> pd.Series:
        """Return a column without outer space, and with `change` applied to each cell."""
        return self._column(column, lambda texts: list(map(change, texts)))

    def ids(self, column: int, blank: bool = False) -> pd.Series:
        """Return a column of names, each spelled as it first is."""
        ids = self._column(column, one_spelling)
        if not blank and (absent := ids.to_numpy() == "").any():
            raise self.error(int(absent.argmax()), column, "a name or an id")
        return ids

    def _column(self, column: int, change: Callable[[list[str]], list[str]]) -> pd.Series:
        which, texts = self.distinct(column)
        return pd.Series(np.array(change(texts), object)[which], dtype=object, copy=False)

    def distinct(self, column: int) -> tuple[NDArray[np.intp], list[str]]:
        """Return each row's place among a column's different cells, and those cells, stripped."""
        if column not in self._distinct:
            which, texts = pd.factorize(self.cells[:, column])
            self._distinct[column] = which, [text.strip() for text in texts]
        return self._distinct[column]

    @cached_property
    def _distinct(self) -> dict[int, tuple[NDArray[np.intp], list[str]]]:
        return {}

    def with_any(self, columns: Sequence[int]) -> "Sheet":
        """Return the rows that have something in these columns. The others are notes."""
        kept = np.zeros(len(self), bool)
        for column in columns:
            kept[~kept] = [bool(text.strip()) for text in self.cells[~kept, column]]
            if kept.all():
                return self
        if not kept.any():
            raise _no_rows(self.path)
        return replace(self, cells=self.cells[kept], lines=self.lines[kept])

    def without_footer(self) -> "Sheet":
        """Return the rows above any last ones of totals, or of notes in the first column alone."""
        end = len(self)
        while end > 1 and (
            identity(self.cells[end - 1, 0]) in _TOTALS
            or not "".join(self.cells[end - 1, 1:]).strip()
        ):
            end -= 1
        if end < len(self):
            log.info("Left out as totals or notes: %s", listed(self.cells[end:, 0]))
        return replace(self, cells=self.cells[:end], lines=self.lines[:end])

    def row(self, row: int, **cells: str) -> Row:
        return Row(self.path, int(self.lines[row]), cells, self.unit)

    def error(self, row: int, column: int, expected: str) -> InputError:
        name = repr(self.header[column][:60]) if self.header[column] else "the first cell"
        return self.row(row, **{name: self.cells[row, column]}).error(name, expected)


def given(text: str) -> str:
    """Return a cell, or "" if it only says that it has nothing."""
    return "" if text.casefold() in MISSING else text


def count(text: str, marks: Marks | None = None) -> float:
    """Return a cell's whole number: 0 for a blank, and NaN for anything else.

    1,000 could be one or a thousand, so it is NaN unless `marks` says which.
    """
    value = number(text.strip() or "0", marks or {})
    return value if value.is_integer() and 0 <= value < _LARGEST_COUNT else math.nan


def read_sheet(path: str | Path, layouts: Iterable[Sequence[str]], expected: str) -> Sheet:
    """Return the table of the first layout that a header names. `expected` tells them in words."""
    try:
        return as_sheet(open_table(Path(path).expanduser(), *layouts))
    except MissingColumnError as error:
        raise MissingColumnError(f"Cannot use {path}: its header needs {expected}.") from error


def as_sheet(table: Table) -> Sheet:
    lines, cells, kept = array("i"), list[str](), dict[str, str]()
    for line, row in table.records:
        lines.append(line)
        cells += map(kept.setdefault, row, row)  # one copy of a text, not one for each cell
        if len(cells) > MAX_TABLE_CELLS:
            raise InputError(
                f"{table.path} is over the limit of {MAX_TABLE_CELLS:,} cells. "
                "Take a part of it at a time."
            )
    if not lines:
        raise _no_rows(table.path)
    grid = np.fromiter(cells, object, len(cells)).reshape(len(lines), -1)
    return Sheet(table.path, table.header, grid, np.array(lines), table.unit)


def _no_rows(path: Path) -> InputError:
    return InputError(f"{path} has no rows with content below its header. Fill it in.")
