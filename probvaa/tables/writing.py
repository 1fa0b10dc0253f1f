"""Writes tables that a spreadsheet can safely open."""

import csv
import io
import itertools
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from probvaa.files import (
    workbook_bytes,
    write_file,
)
from probvaa.tables.formats import JSON_LINES, escape


def write_table(
    path: Path,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    for_editing: bool = False,
) -> None:
    """Write a table in which no text is a formula. `read_table` gives it back as it was.

    It is .xlsx, .jsonl or .tsv by its name, and otherwise CSV. `for_editing` adds the byte-order
    mark without which Excel garbles accents.
    """
    suffix, buffer = path.suffix.lower(), io.StringIO()
    if suffix == ".xlsx":
        content = workbook_bytes(itertools.chain([header], rows))
    elif suffix in JSON_LINES:
        lines = (json.dumps(dict(zip(header, r, strict=True)), ensure_ascii=False) for r in rows)
        content = "".join(f"{line}\n" for line in lines).encode()
    else:
        writer = csv.writer(buffer, delimiter="\t" if suffix == ".tsv" else ",")
        writer.writerows(map(escape, row) for row in itertools.chain([header], rows))
        text = buffer.getvalue()
        content = text.encode("utf-8-sig" if for_editing and not text.isascii() else "utf-8")
    write_file(path, content, "Choose another file.")
