"""Excel's and LibreOffice's files."""

import contextlib
import io
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from probvaa import files
from probvaa.errors import InputError, explain
from probvaa.tables.cells import normalise
from probvaa.tables.formats import check_implied

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_STRAY = "Delete the rows and columns beyond the table, or save it as CSV."


def read_sheets(path: Path, wanted: Callable[[str], bool]) -> Iterator["CalamineSheet"]:
    """Yield the visible sheets whose normalised name is wanted."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    content, cells = io.BytesIO(files.read_bytes(path)), 0
    with _explained(path):
        parts = zipfile.ZipFile(content).infolist() if zipfile.is_zipfile(content) else []
        if sum(part.file_size for part in parts) > files.MAX_FILE_BYTES:
            raise ValueError(f"unpacked, it is over the limit of {files.MAX_FILE_BYTES >> 20} MB")
        content.seek(0)
        book = CalamineWorkbook.from_filelike(content)
    for about in book.sheets_metadata:
        if about.visible == SheetVisibleEnum.Visible and wanted(normalise(about.name)):
            with _explained(path):
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
            if sheet.end:
                cells += (sheet.end[0] + 1) * (sheet.end[1] + 1)
            check_implied(path, cells, _STRAY)
            yield sheet


def rows_of(path: Path, sheet: "CalamineSheet") -> Iterator[Sequence[object]]:
    """Yield a sheet's rows from the first on, all of one width."""
    with _explained(path):
        yield from sheet.iter_rows(preserve_errors=True) if sheet.end else ()


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # On a damaged file the parser can panic, which is no Exception and has no importable name.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        remedy = "Save it again, without a password, as .xlsx or as CSV."
        raise InputError(
            f"Cannot read {path} as a workbook ({explain(Exception(error))}). "
            + (_STRAY if "Cell limit" in str(error) else remedy)
        ) from error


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
