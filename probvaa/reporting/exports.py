"""Tables and documents as files."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from probvaa.errors import InputError
from probvaa.files import write_file
from probvaa.scoring.result import Result
from probvaa.tables import write_frame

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
    write_frame(path, getattr(result, table))


def write_text(path: Path, text: str) -> None:
    """Write a document that has no final line end, so that a failure leaves the old file whole."""
    write_file(path, f"{text}\n".encode(), "Choose another place.")


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the rows as plain Python values, with None where a figure is undefined."""
    columns, cells = list(frame.columns), frame.to_numpy(object)
    rows = np.where(pd.isna(cells), np.array(None), cells).tolist()
    return [dict(zip(columns, row, strict=True)) for row in rows]
