"""A result's tables as CSV files."""

from pathlib import Path
from typing import TYPE_CHECKING

from probvaa.errors import InputError
from probvaa.tables import write_table

if TYPE_CHECKING:
    from probvaa.scoring.result import Result

TABLES = (
    *("answers", "unmapped", "prompts", "tests", "scores", "pass_rates"),
    *("agreement", "humans", "behaviour", "parties", "blocs"),
)


def export(result: "Result", table: str, out: str | Path) -> None:
    """Write one of a result's tables as CSV, with an empty cell where a figure is undefined."""
    if table not in TABLES:
        raise InputError(f"There is no table {table!r}. Choose from {', '.join(TABLES)}.")
    path = Path(out).expanduser()
    if path.suffix.lower() != ".csv":
        raise InputError(f"An export is CSV. Give {path} a name that ends in .csv.")
    frame = getattr(result, table)
    frame = frame.reset_index(drop=frame.index.names == [None])
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    write_table(path, list(frame.columns), rows)
