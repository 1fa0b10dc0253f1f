"""A program that reads a workbook from standard input, and writes its cells to standard output.

It has a process of its own because a file of a few kilobytes can make the parser fill all memory
or abort: with one cell far out on a sheet, or one long text that many cells share. It imports
nothing of the package, so that it starts fast.
"""

import contextlib
import io
import marshal
import sys
import zipfile
from collections.abc import Iterable, Sequence

Sheets = dict[str, list[tuple[int, list[str]]]]
"""By name, the number and cells of each row that is not blank. A sheet's rows have one width."""


def text_of(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return "" if cell != cell else f"{cell:.15g}"  # as a spreadsheet shows it: 7, not 7.0
    return "" if cell is None else str(getattr(cell, "value", cell))  # an error has a value: #REF!


def visible_sheets(content: bytes, max_bytes: int) -> Sheets:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    packed = io.BytesIO(content)
    parts = zipfile.ZipFile(packed).infolist() if zipfile.is_zipfile(packed) else []
    if (size := max(len(content), sum(part.file_size for part in parts))) > max_bytes:
        raise ValueError(f"unpacked, it is over the limit of {max_bytes >> 20} MB")
    _limit(RLIMIT_AS=2**29 + 16 * size, RLIMIT_CPU=2 + size // 200_000, RLIMIT_CORE=0)
    book, sheets = CalamineWorkbook.from_filelike(io.BytesIO(content)), Sheets()
    kept: dict[str, str] = {}  # one copy of a text, not one for each cell
    for about in book.sheets_metadata:
        if about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
            rows = _filled(sheet.iter_rows(preserve_errors=True)) if sheet.end else []
            sheets[about.name] = [(n, list(map(kept.setdefault, row, row))) for n, row in rows]
    return sheets


def _filled(rows: Iterable[Sequence[object]]) -> Iterable[tuple[int, list[str]]]:
    for number, row in enumerate(rows, start=1):
        if row.count("") < len(row):
            yield number, list(map(text_of, row))


def _limit(**limits: int) -> None:
    for name, value in limits.items():
        with contextlib.suppress(ImportError, ValueError):  # Windows has none, and macOS not all
            import resource

            resource.setrlimit(getattr(resource, name), (value, value))


if __name__ == "__main__":
    marshal.dump(visible_sheets(sys.stdin.buffer.read(), int(sys.argv[1])), sys.stdout.buffer)
