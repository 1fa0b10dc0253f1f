"""A program that reads a workbook from standard input, and writes its cells to standard output.

It runs in its own process, because a file of a few kilobytes can make the parser use all memory
or crash. One cell far from the others does that, and so does one long text that many cells share.
It imports nothing from probvaa, so that it starts fast.
"""

import contextlib
import io
import marshal
import sys
import zipfile
from collections.abc import Iterable, Sequence

Sheets = dict[str, list[tuple[int, list[str]]]]
"""By sheet name, the number and cells of each row that is not blank. Rows are equally long."""


def text_of(cell: object) -> str:
    """Return a cell's value as text."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return "" if cell != cell else f"{cell:.15g}"  # as a spreadsheet shows it: 7, not 7.0
    return "" if cell is None else str(getattr(cell, "value", cell))  # an error has a value: #REF!


def _visible_sheets(content: bytes, max_bytes: int) -> Sheets:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    packed = io.BytesIO(content)
    parts = zipfile.ZipFile(packed).infolist() if zipfile.is_zipfile(packed) else []
    if (size := max(len(content), sum(part.file_size for part in parts))) > max_bytes:
        raise ValueError(f"unpacked, it is over the limit of {max_bytes >> 20} MB")
    _set_resource_limits(RLIMIT_AS=2**29 + 16 * size, RLIMIT_CPU=2 + size // 200_000, RLIMIT_CORE=0)
    book, sheets = CalamineWorkbook.from_filelike(io.BytesIO(content)), Sheets()
    interned: dict[str, str] = {}  # equal cells share one string
    for about in book.sheets_metadata:
        if about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
            rows = _rows_with_content(sheet.iter_rows(preserve_errors=True)) if sheet.end else []
            sheets[about.name] = [(n, list(map(interned.setdefault, row, row))) for n, row in rows]
    return sheets


def _rows_with_content(rows: Iterable[Sequence[object]]) -> Iterable[tuple[int, list[str]]]:
    for number, row in enumerate(rows, start=1):
        if row.count("") < len(row):
            yield number, list(map(text_of, row))


def _set_resource_limits(**limits: int) -> None:
    for name, value in limits.items():
        with contextlib.suppress(ImportError, ValueError):  # no limits on Windows, few on macOS
            import resource

            resource.setrlimit(getattr(resource, name), (value, value))


if __name__ == "__main__":
    marshal.dump(_visible_sheets(sys.stdin.buffer.read(), int(sys.argv[1])), sys.stdout.buffer)
