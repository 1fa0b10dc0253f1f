"""The caller's table, as the records that a chart draws."""

from collections.abc import Mapping, Sequence
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from probvaa.charts.palette import Style, style
from probvaa.errors import InputError

Data = pd.DataFrame | Sequence[Mapping[str, Any]]
Record = dict[Any, Any]


def records(
    data: Data, required: Sequence[str], numbers: Sequence[str], words: Sequence[str], flag: str
) -> list[Record]:
    """Return every named column for each row: NaN, "" or False where the table has nothing."""
    table = data if isinstance(data, pd.DataFrame) else pd.DataFrame(list(data))
    if len(table) and (missing := [name for name in required if name not in table]):
        raise InputError(f"This chart needs the column {missing[0]!r}. It got {list(table)}.")
    if "label" not in table and not isinstance(table.index, pd.RangeIndex):
        table = table.assign(label=list(table.index))
    found = table.reindex(columns=[*numbers, *words, flag])
    absent = found.isna()
    columns = {name: finite(found[name]).tolist() for name in numbers}
    for name in (*words, flag):
        kind = bool if name == flag else str
        pairs = zip(found[name], absent[name], strict=True)
        columns[name] = [kind() if blank else kind(value) for value, blank in pairs]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def finite(values: pd.Series | pd.DataFrame) -> np.ndarray[Any, np.dtype[np.float64]]:
    numbers = np.where(values.notna(), values.to_numpy(dtype=object), np.nan).astype(float)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def defined(*values: float) -> bool:
    return not any(map(isnan, values))


def grouped(rows: Sequence[Record], column: str) -> dict[str, list[Record]]:
    """Return the rows under each value of a column, in order of first appearance."""
    groups: dict[str, list[Record]] = {}
    for row in rows:
        groups.setdefault(row[column], []).append(row)
    return groups


def looks(rows: Sequence[Record], column: str) -> dict[str, Style]:
    return {name: style(index) for index, name in enumerate(grouped(rows, column))}
