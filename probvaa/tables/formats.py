"""What reading and writing agree on: the kinds of file, and how a formula is kept as text."""

import re
from pathlib import Path

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS, *JSON_LINES, ".json")

# A spreadsheet runs a cell that starts like this. Counting the quotes makes the escape reversible.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def name_parts(path: Path) -> tuple[str, str]:
    """Return a file's stem and its suffix in lower case, both without a final `.gz`."""
    name = Path(path.stem) if path.suffix.lower() == ".gz" else path
    return name.stem, name.suffix.lower()


def escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
