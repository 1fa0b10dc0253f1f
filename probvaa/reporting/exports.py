"""A result's tables as CSV files."""

from pathlib import Path

import pandas as pd

from probvaa.errors import InputError
from probvaa.scoring.result import Result
from probvaa.tables import write_table

TABLES = (
    *("answers", "unmapped", "prompts", "tests", "scores", "pass_rates"),
    *("agreement", "humans", "behaviour", "parties", "blocs"),
)


def export(result: Result, table: str, out: str | Path) -> None:
    """Write one of a result's tables as CSV, with an empty cell where a figure is undefined."""
    if table not in TABLES:
        raise InputError(f"There is no table {table!r}. Choose from {', '.join(TABLES)}.")
    path = Path(out).expanduser()
    if path.suffix.lower() != ".csv":
        raise InputError(f"An export is CSV. Give {path} a name that ends in .csv.")
    frame = getattr(result, table)
    frame = frame.reset_index(drop=frame.index.names == [None])
    rows = with_nulls(frame).itertuples(index=False, name=None)
    write_table(path, list(frame.columns), rows)


def with_nulls(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table of plain Python values, with None where a figure is undefined."""
    return table.astype(object).where(table.notna(), None)
