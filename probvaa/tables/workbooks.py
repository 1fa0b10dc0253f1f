"""Excel's and LibreOffice's files."""

import functools
import io
import marshal
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from probvaa import files
from probvaa.errors import InputError
from probvaa.tables import sheet_process


def read_sheets(path: Path) -> sheet_process.Sheets:
    """Return the cells of a workbook's visible sheets."""
    return sheet_process.Sheets(marshal.loads(_parsed(path, files.read_bytes(path))))


@functools.lru_cache(maxsize=1)  # a reader may look for several tables in one workbook
def _parsed(path: Path, content: bytes) -> bytes:
    done = subprocess.run(
        [sys.executable, "-SP", sheet_process.__file__, str(files.MAX_FILE_BYTES)],
        input=content,
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    )
    if done.returncode == 0:
        return done.stdout
    reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    if done.returncode != 1 or "MemoryError" in reason or "Cell limit" in reason:
        raise InputError(
            f"{path} asks for far more memory or time than its size explains. "
            "Delete the rows and columns beyond the table, or save it as CSV."
        )
    raise InputError(
        f"Cannot read {path} as a workbook ({reason.partition(': ')[2][:200]}). "
        "Save it again, without a password, as .xlsx or as CSV."
    )


def workbook_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """Return an .xlsx file of one sheet, in which no text is a formula or a link."""
    import xlsxwriter  # type: ignore[import-untyped]

    content = io.BytesIO()
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(content, options) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, lambda _, *cell: sheet.write_string(*cell))  # "{=A1}" too
        for number, row in enumerate(rows):
            if sheet.write_row(number, 0, row):
                raise InputError(f"Row {number + 1:,} is more than Excel holds. Write a CSV file.")
        sheet.freeze_panes(1, 0)
        sheet.autofit(400)
    return content.getvalue()
