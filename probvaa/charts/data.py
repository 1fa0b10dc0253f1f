"""The caller's table, as the records that a chart draws."""

from collections.abc import Mapping, Sequence
from math import isinf, isnan, nan
from typing import Any

import numpy as np
import pandas as pd

from probvaa._util.errors import InputError
from probvaa.charts.palette import Style, style

Data = pd.DataFrame | Sequence[Mapping[str, Any]]
Record = dict[Any, Any]


def records(
    data: Data, required: Sequence[str], numbers: Sequence[str], words: Sequence[str], flag: str
) -> list[Record]:
    """Return every named column for each row: NaN, "" or False where the table has nothing."""
    rows: Sequence[Mapping[Any, Any]] = (
        data.to_dict("records") if isinstance(data, pd.DataFrame) else list(data)
    )
    if isinstance(data, pd.DataFrame) and not isinstance(data.index, pd.RangeIndex):
        rows = [{"label": label, **row} for label, row in zip(data.index, rows, strict=True)]
    if rows and (missing := [name for name in required if all(name not in row for row in rows)]):
        raise InputError(f"This chart needs the column {missing[0]!r}. It got {list(rows[0])}.")
    return [
        {name: _number(name, row.get(name)) for name in numbers}
        | {name: "" if _absent(word := row.get(name)) else str(word) for name in words}
        | {flag: not _absent(row.get(flag)) and bool(row[flag])}
        for row in rows
    ]


def _absent(value: Any) -> bool:
    return value is None or value is pd.NA or value != value


def _number(column: str, value: Any) -> float:
    try:
        return nan if _absent(value) or isinf(number := float(value)) else number
    except (TypeError, ValueError) as error:
        raise InputError(f"The column {column!r} must hold numbers, not {value!r}.") from error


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
