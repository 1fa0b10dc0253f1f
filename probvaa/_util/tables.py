"""A user's table, which can be read row by row or column by column.

NumPy and pandas are imported only for columns, so that commands that read rows start quickly.
"""

from __future__ import annotations

import itertools
import logging
import math
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from probvaa._util.cells import (
    FLAGS,
    TOTAL_WORDS,
    Marks,
    is_ambiguous,
    listed,
    look_up,
    name_key,
    normalise,
    one_spelling,
    parse_number,
)
from probvaa._util.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from numpy.typing import NDArray

log = logging.getLogger(__name__)

MAX_TABLE_CELLS = 100_000_000
_MAX_OPTIONS_SHOWN = 12

T = TypeVar("T")
Records = Iterable[tuple[int, list[str]]]
"""The line number and the cells of each row."""


class Nested(str):
    """A JSON array or object in a cell. It is an error only if its column is read."""


@dataclass(slots=True)
class Row:
    """A table's row, with its file and line so that an error can name them."""

    path: Path
    line: int
    cells: dict[str, str]
    """By normalised column name."""
    unit: str = "line"
    """The word for `line` in a message: "line", "item" or "sheet 'Name', row"."""

    @property
    def place(self) -> str:
        return f"{self.path}, {self.unit} {self.line}"

    def text(self, column: str) -> str:
        """Return a cell without surrounding spaces, or "" if there is no such column."""
        if isinstance(cell := self.cells.get(column, ""), Nested):
            raise self.error(column, "one text or number, without brackets")
        return cell.strip()

    def number(self, column: str, blank: float, marks: Marks | None = None) -> float:
        """Return a cell's number. 1,000 is an error unless `marks` says what its comma means."""
        if not (text := self.text(column)):
            return blank
        if not math.isnan(value := parse_number(text, marks or {})):
            return value
        if is_ambiguous(text):
            thousands = text[:-4] + text[-3:]
            decimal = text.rstrip("0").rstrip(".,") if text.endswith("0") else f"{text}0"
            raise self.error(column, f"{thousands} if it means thousands, or else {decimal}")
        raise self.error(column, "a number")

    def choice(self, column: str, options: Mapping[str, T]) -> T:
        """Return the option that a cell names. The options' keys must be normalised."""
        if (option := look_up(self.text(column), options)) is None:
            names = list(itertools.islice(filter(None, options), _MAX_OPTIONS_SHOWN + 1))
            more = " ..." if len(names) > _MAX_OPTIONS_SHOWN else ""
            raise self.error(column, f"one of {', '.join(names[:_MAX_OPTIONS_SHOWN])}{more}")
        return option

    def flag(self, column: str) -> bool:
        return self.choice(column, FLAGS)

    def error(self, column: str, expected: str) -> InputError:
        """Return the error for a bad cell. `expected` completes the sentence "use ..."."""
        name = column[:60] if column.isprintable() else repr(column[:60])
        text = self.cells.get(column, "").strip()
        return InputError(f"{self.place}: {name} is {text[:60]!r}; use {expected}.")


@dataclass(eq=False)
class Table:
    """A header and the rows below it.

    `rows` parses one row at a time and keeps none, so it can be called only once. Anything that
    needs whole columns, `len` included, first loads every row into memory. After that the table
    can be read in both ways, any number of times. A `column` is a position in the header.
    """

    path: Path
    unit: str
    """As in `Row`."""
    line: int
    """The header's line number."""
    header: list[str]
    """The column names as they are written. `names` has them normalised."""
    records: Records
    """The rows that are not blank. Each has as many cells as the header."""
    marks: Marks = field(default_factory=dict)
    """What the file's format implies about its decimal mark."""

    def __post_init__(self) -> None:
        self._distinct: dict[int, tuple[NDArray[np.intp], list[str]]] = {}

    @cached_property
    def names(self) -> list[str]:
        return list(map(normalise, self.header))

    def find(self, names: Iterable[str]) -> int | None:
        """Return the position of the first of these columns that the table has."""
        name = next((name for name in names if name in self.names), None)
        if name is None:
            return None
        self.require_once([name])
        return self.names.index(name)

    def require(self, names: Sequence[str]) -> int:
        """Like `find`, but raise if the table has none of these columns."""
        if (column := self.find(names)) is None:
            raise InputError(f"{self.path} has no column {names[0]}. Add one to its header.")
        return column

    def require_once(self, names: Iterable[str]) -> None:
        """Raise if the header repeats one of these names."""
        counts = Counter(self.names)
        if repeated := [name for name in names if counts[name] > 1]:
            raise InputError(
                f"{self.path} has the column {repeated[0]!r} twice. Rename or remove one."
            )

    def rows(self, repeatable: Sequence[str] = ()) -> Iterator[Row]:
        """Yield the rows. Only a `repeatable` column may occur twice, and its first is read."""
        self.require_once(sorted(set(self.names) - {"", *repeatable}))
        columns: dict[str, int] = {}
        for column, name in enumerate(self.names):
            columns.setdefault(name, column)
        named = [(name, column) for name, column in columns.items() if name]
        for line, cells in self.records:
            yield Row(self.path, line, {name: cells[column] for name, column in named}, self.unit)

    def load(self) -> _Grid:
        """Read every row into memory, unless that is done. A table without rows is an error."""
        if not isinstance(self.records, _Grid):
            self.records = _Grid.of(self.records, self.path)
        return self.records

    @cached_property
    def cells(self) -> NDArray[np.object_]:
        """The cells as they are written, by row and column."""
        return self.load().cells

    @cached_property
    def lines(self) -> NDArray[np.intc]:
        """The line number of each row."""
        return self.load().lines

    def __len__(self) -> int:
        return len(self.lines)

    def text(self, column: int, change: Callable[[str], str] = str) -> pd.Series:
        """Return a column without surrounding spaces, and with `change` applied to each cell."""
        return self._series(column, lambda texts: list(map(change, texts)))

    def ids(self, column: int, blank: bool = False) -> pd.Series:
        """Return a column of names, each in its first spelling. `blank` allows empty cells."""
        ids = self._series(column, one_spelling)
        if not blank and (absent := ids.to_numpy() == "").any():
            raise self.error(int(absent.argmax()), column, "a name or an id")
        return ids

    def _series(self, column: int, change: Callable[[list[str]], list[str]]) -> pd.Series:
        import numpy as np
        import pandas as pd

        codes, texts = self.distinct(column)
        return pd.Series(np.array(change(texts), object)[codes], dtype=object, copy=False)

    def distinct(self, column: int) -> tuple[NDArray[np.intp], list[str]]:
        """Return a column as `pandas.factorize` does: a code for each row, and each code's text."""
        import pandas as pd

        if column not in self._distinct:
            codes, texts = pd.factorize(self.cells[:, column])
            self._distinct[column] = codes, [text.strip() for text in texts]
        return self._distinct[column]

    def with_any(self, columns: Sequence[int]) -> Table:
        """Return the table without the rows that are blank in all these columns, such as notes."""
        import numpy as np

        kept = np.zeros(len(self), bool)
        for column in columns:
            kept[~kept] = [bool(text.strip()) for text in self.cells[~kept, column]]
            if kept.all():
                return self
        if not kept.any():
            raise _no_rows(self.path)
        return self._select(kept)

    def without_footer(self) -> Table:
        """Return the table without its last rows of totals, or of notes in the first column."""
        end = len(self)
        while end > 1 and (
            name_key(self.cells[end - 1, 0]) in TOTAL_WORDS
            or not "".join(self.cells[end - 1, 1:]).strip()
        ):
            end -= 1
        if end < len(self):
            log.info("Left out as totals or notes: %s", listed(self.cells[end:, 0]))
        return self._select(slice(end))

    def _select(self, rows: slice | NDArray[np.bool_]) -> Table:
        return replace(self, records=_Grid(self.lines[rows], self.cells[rows]))

    def row(self, row: int, **cells: str) -> Row:
        """Return a `Row` of the given cells, whose errors name this row's line."""
        return Row(self.path, int(self.lines[row]), cells, self.unit)

    def error(self, row: int, column: int, expected: str) -> InputError:
        """Return the error for a bad cell, as `Row.error` does."""
        name = repr(self.header[column][:60]) if self.header[column] else "the first cell"
        return self.row(row, **{name: self.cells[row, column]}).error(name, expected)


@dataclass(frozen=True, eq=False)
class _Grid:
    """Records held in arrays, since a table of votes or word counts can have millions of cells."""

    lines: NDArray[np.intc]
    cells: NDArray[np.object_]

    @classmethod
    def of(cls, records: Records, path: Path) -> _Grid:
        import numpy as np

        lines, cells, interned = array("i"), list[str](), dict[str, str]()
        for line, row in records:
            lines.append(line)
            cells += map(interned.setdefault, row, row)  # equal cells share one string
            if len(cells) > MAX_TABLE_CELLS:
                raise InputError(
                    f"{path} is over the limit of {MAX_TABLE_CELLS:,} cells. "
                    "Split it into smaller files."
                )
        if not lines:
            raise _no_rows(path)
        return cls(np.array(lines), np.fromiter(cells, object, len(cells)).reshape(len(lines), -1))

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        return zip(self.lines.tolist(), map(list, self.cells), strict=True)


def _no_rows(path: Path) -> InputError:
    return InputError(f"{path} has no rows with content below its header. Fill it in.")
