"""The caller's table, as the records that a chart draws."""

from collections.abc import Iterable, Mapping, Sequence
from math import isclose, isinf, isnan, nan
from typing import Any

import pandas as pd

from probvaa._util.errors import InputError

Data = pd.DataFrame | Sequence[Mapping[str, Any]]
Record = dict[Any, Any]
Limits = tuple[float, float]
Ends = tuple[str, str]
"""What the low and the high end of an axis mean."""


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


def defined(*values: float | None) -> bool:
    return not any(value is None or isnan(value) for value in values)


def grouped(rows: Sequence[Record], column: str) -> dict[str, list[Record]]:
    """Return the rows under each value of a column, in order of first appearance."""
    groups: dict[str, list[Record]] = {}
    for row in rows:
        groups.setdefault(row[column], []).append(row)
    return groups


def span(values: Iterable[float], limits: Limits | None = None, pad: float = 0.06) -> Limits:
    """Return a range that holds every value: `limits` are widened rather than hide one."""
    known = [*filter(defined, values), *(limits or ())]
    low, high = min(known, default=0), max(known, default=1)
    if isclose(low, high, abs_tol=1e-12):
        margin = max(0.5, abs(low) / 10)
    else:
        margin = 0 if limits else pad * (high - low)
    return low - margin, high + margin
