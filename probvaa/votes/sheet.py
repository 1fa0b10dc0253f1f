"""A table of votes as columns, since it can have millions of cells."""

import contextlib
import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from probvaa.errors import InputError
from probvaa.tables import MissingColumnError, Row, Table, normalise, open_table

MAX_TABLE_CELLS = 100_000_000
RIKSDAG = (
    *("rm", "beteckning", "votering_id", "punkt", "namn", "intressent_id", "parti", "valkrets"),
    *("rost", "avser", "banknummer", "kon", "fodd", "datum"),
)
_RIKSDAG_VOTES = ("ja", "nej", "avstår", "frånvarande")


@dataclass(frozen=True, eq=False)
class Sheet:
    path: Path
    header: list[str]
    """As it is written, since a wide table's items are named there."""
    cells: NDArray[np.object_]
    lines: Sequence[int]
    unit: str

    @cached_property
    def names(self) -> list[str]:
        return list(map(normalise, self.header))

    def find(self, names: Iterable[str]) -> int | None:
        """Return the place of the first of these columns that the table has."""
        return next((self.names.index(name) for name in names if name in self.names), None)

    def require(self, names: Sequence[str]) -> int:
        if (column := self.find(names)) is None:
            raise InputError(f"{self.path} has no column {names[0]}. Add one to its header.")
        return column

    def text(self, column: int, change: Callable[[str], str] = str) -> pd.Series:
        """Return a column without outer space, and with `change` applied to each cell."""
        which, texts = pd.factorize(self.cells[:, column])
        return pd.Series(
            np.array([change(text.strip()) for text in texts], object)[which], dtype=object
        )

    def ids(self, column: int, blank: bool = False) -> pd.Series:
        """Return a column of names, each spelled as it first is."""
        first: dict[str, str] = {}
        ids = self.text(column, lambda name: first.setdefault(identity(name), _whole(name)))
        if "" in first and not blank:
            raise self.error(int((ids == "").argmax()), column, "a name or an id")
        return ids

    def row(self, row: int, **cells: str) -> Row:
        return Row(self.path, self.lines[row], cells, self.unit)

    def error(self, row: int, column: int, expected: str) -> InputError:
        name = repr(self.header[column][:60]) if self.header[column] else "the first cell"
        return self.row(row, **{name: self.cells[row, column]}).error(name, expected)


def identity(name: str) -> str:
    """Return what stays of a name or id when case, spacing, accents' coding or zeros change."""
    name = " ".join(unicodedata.normalize("NFKC", _whole(name)).casefold().split())
    return name.lstrip("0") or "0" if name.isdigit() else name


def _whole(name: str) -> str:
    return re.sub(r"^(\d+)\.0$", r"\1", name)


def read_sheet(path: str | Path, *layouts: Sequence[str]) -> Sheet:
    """Return the table under the first of the layouts that a header names."""
    table = open_table(Path(path).expanduser(), *layouts)
    if _is_riksdag_row(table.header):
        table = _with_riksdag_header(table)
    if repeated := [name for name, count in Counter(table.names).items() if name and count > 1]:
        raise InputError(
            f"{table.path} has the column {repeated[0]!r} twice. Rename or remove one."
        )
    lines, cells, kept = array("i"), list[str](), dict[str, str]()
    for line, row in table.records:
        lines.append(line)
        cells += map(kept.setdefault, row, row)  # one copy of a text, not one for each cell
        if len(cells) > MAX_TABLE_CELLS:
            raise InputError(
                f"{table.path} is over the limit of {MAX_TABLE_CELLS:,} cells. "
                "Take one chamber or term at a time."
            )
    if not lines:
        raise InputError(f"{table.path} has no rows under its header. Add the votes.")
    grid = np.array(cells, object).reshape(len(lines), -1)
    return Sheet(table.path, table.header, grid, lines, table.unit)


def _is_riksdag_row(cells: list[str]) -> bool:
    return len(cells) >= len(RIKSDAG) and identity(cells[RIKSDAG.index("rost")]) in _RIKSDAG_VOTES


def _with_riksdag_header(table: Table) -> Table:
    """Return a table whose supposed header is a vote, from its first vote on."""
    for vote in _RIKSDAG_VOTES if table.line > 1 else ():
        with contextlib.suppress(MissingColumnError):
            table = min(table, open_table(table.path, [vote]), key=lambda each: each.line)
    header = [*RIKSDAG, *[""] * (len(table.header) - len(RIKSDAG))]
    return replace(table, header=header, records=chain([(table.line, table.header)], table.records))
