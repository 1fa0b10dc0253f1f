"""`report`: one run as a self-contained HTML file."""

from pathlib import Path

from probvaa._util.errors import InputError
from probvaa._util.files import write_file
from probvaa.reporting.document.html import Page
from probvaa.reporting.report.entry import REPORT, Entry, Slot
from probvaa.reporting.report.page import report_page
from probvaa.runs.folder import RunFolder
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result


def report(run: str | Path | Result, out: str | Path | None = None, *, charts: bool = True) -> Path:
    """Write a run's report, by default to `report.html` in its folder, and return its path.

    `charts` also saves each chart as SVG and PDF: in `charts/` beside a `report.html`, and in
    `NAME-charts/` beside any other `NAME.html`.
    """
    if isinstance(run, Result):
        # It may be a view, or older than its folder, so it is never cached.
        slot, result = None, run
    else:
        folder = RunFolder(run)
        slot, result = Slot(folder.path), Result(folder.read())
    own = result.run.folder / REPORT
    path = own if out is None else Path(out).expanduser()
    if is_view(result) and path.resolve() == own.resolve():
        raise InputError(
            f"A run's own {REPORT} holds all five tests and all statements. "
            "Name another file for this view, with --out."
        )
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is HTML. Give {path} a name that ends in .html.")
    page = _write(result, path, slot)
    if charts:
        page.save_charts(path.with_name("charts" if path.name == REPORT else f"{path.stem}-charts"))
    return path


def report_locked(result: Result) -> None:
    """Write and cache the report of a run that the caller has just read, and holds the lock of."""
    _write(result, result.run.folder / REPORT, Slot(result.run.folder))


def is_view(result: Result) -> bool:
    return result.required_tests != TESTS or result.country_agnostic


def publish(path: Path, content: bytes) -> None:
    write_file(path, content, "Choose another place with --out.")


def _write(result: Result, path: Path, slot: Slot | None) -> Page:
    page = report_page(result)
    content = page.html().encode()
    publish(path, content)
    if slot:
        slot.remember(Entry.of(result), content)
    return page
