"""`report`: one run as a self-contained HTML file."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from probvaa._util.errors import InputError
from probvaa._util.files import write_file
from probvaa.reporting.beside import load_others
from probvaa.reporting.document.chart_files import remove_charts, save_charts
from probvaa.reporting.document.html import Page
from probvaa.reporting.report.cache import CacheEntry, RowData
from probvaa.reporting.report.one_page import write_one_page
from probvaa.reporting.report.page import report_page
from probvaa.runs.folder import REPORT, RunFolder
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result


def report(
    run: str | Path | Result,
    out: str | Path | None = None,
    *,
    charts: bool = True,
    beside: Iterable[str | Path | Result] = (),
) -> Path:
    """Write a run's report, by default to `report.html` in its folder, and return its path.

    `charts` also saves each chart as SVG and PDF: in `charts/` beside a `report.html`, and in
    `NAME-charts/` beside any other `NAME.html`. It adds a one-page `NAME-summary.pdf` and `.md`.
    `beside` are other runs to show with the reference models. Raises `InputError` if one of them
    cannot be compared with this run.
    """
    if isinstance(run, Result):
        # It may be scored in another way, or be older than its folder, so it is never cached.
        cache_entry, result = None, run
    else:
        folder = RunFolder(run)
        cache_entry, result = CacheEntry(folder.path), Result(folder.read())
    own = result.run.folder / REPORT
    path = own if out is None else Path(out).expanduser()
    if is_partial(result) and path.resolve() == own.resolve():
        raise InputError(
            f"A run's own {REPORT} always covers all five tests and all statements. "
            "To report on fewer, name another file with --out."
        )
    others = load_others(result, [beside] if isinstance(beside, str | Path | Result) else beside)
    # A leaderboard publishes a cached report as it is, and the other runs may be private.
    _write(result, path, None if others else cache_entry, others, charts)
    if charts:
        write_one_page(result, others, *summary_files(path))
    return path


def report_locked(result: Result) -> None:
    """Write and cache a run's report. The caller has just read the run, and holds its lock."""
    _write(result, result.run.folder / REPORT, CacheEntry(result.run.folder))


def is_partial(result: Result) -> bool:
    """Return whether a result leaves out some of the five tests, or some of the statements."""
    return result.required_tests != TESTS or result.country_agnostic


def write_page(path: Path, content: bytes) -> None:
    write_file(path, content, "Choose another place with --out.")


def summary_files(page: Path) -> tuple[Path, Path]:
    """Return where a report's one-page summary goes, as Markdown and as PDF."""
    return page.with_name(f"{page.stem}-summary.md"), page.with_name(f"{page.stem}-summary.pdf")


def _charts_folder(page: Path) -> Path:
    return page.with_name("charts" if page.name == REPORT else f"{page.stem}-charts")


def _write(
    result: Result,
    path: Path,
    cache_entry: CacheEntry | None,
    others: Sequence[Result] = (),
    charts: bool = False,
) -> None:
    content = save_report(report_page(result, others), path, charts)
    if cache_entry:
        cache_entry.write(RowData.of(result), content)


def save_report(page: Page, path: Path, charts: bool) -> bytes:
    """Write a page, with its charts as files if asked, and return its content."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is HTML. Give {path} a name that ends in .html.")
    content = page.html().encode()
    if path.is_file() and path.read_bytes() != content:  # its charts would show other figures
        remove_charts(_charts_folder(path))
        for summary in summary_files(path):
            summary.unlink(missing_ok=True)
    write_page(path, content)
    if charts:
        save_charts(page.figures(), _charts_folder(path))
    return content
