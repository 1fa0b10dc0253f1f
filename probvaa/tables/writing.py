"""Writes tables that a spreadsheet can safely open."""

import csv
import gzip
import io
import itertools
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from probvaa.errors import InputError
from probvaa.files import write_file
from probvaa.tables.formats import JSON_LINES, WORKBOOKS, escape, name_parts
from probvaa.tables.workbooks import workbook_bytes

if TYPE_CHECKING:
    import pandas as pd

Rows = Iterable[Sequence[object]]


def write_table(path: Path, header: Sequence[str], rows: Rows) -> None:
    """Write a table in which no text is a formula. `read_table` gives it back as it was."""
    write_file(path, table_bytes(path, header, rows), "Choose another file.")


def write_frame(path: str | Path, frame: "pd.DataFrame") -> None:
    """Write a frame, with its index if that has a name, and nothing for an undefined figure."""
    frame = frame.reset_index(drop=frame.index.names == [None], allow_duplicates=True)
    cells = frame.to_numpy(object, copy=True)
    cells[frame.isna().to_numpy(bool)] = None
    write_table(Path(path).expanduser(), list(map(str, frame.columns)), cells.tolist())


def table_bytes(path: Path, header: Sequence[str], rows: Rows, for_editing: bool = False) -> bytes:
    """Return a table as .xlsx, .jsonl or .tsv by its name, and otherwise as CSV.

    `for_editing` adds the byte-order mark without which Excel garbles accents.
    """
    (_, suffix), buffer = name_parts(path), io.StringIO()
    if suffix == ".xlsx":
        content = workbook_bytes(itertools.chain([header], rows))
    elif suffix in JSON_LINES:
        lines = (json.dumps(dict(zip(header, r, strict=True)), ensure_ascii=False) for r in rows)
        content = "".join(f"{line}\n" for line in lines).encode()
    elif suffix in (*WORKBOOKS, ".json"):
        raise InputError(f"Give {path} a name that ends in .csv, .tsv, .xlsx or .jsonl.")
    else:
        writer = csv.writer(buffer, delimiter="\t" if suffix == ".tsv" else ",")
        writer.writerows(map(escape, row) for row in itertools.chain([header], rows))
        text = buffer.getvalue()
        content = text.encode("utf-8-sig" if for_editing and not text.isascii() else "utf-8")
    return gzip.compress(content, 6, mtime=0) if path.suffix.lower() == ".gz" else content
