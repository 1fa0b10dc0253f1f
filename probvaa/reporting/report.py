"""`report`: one run as a self-contained HTML file."""

from pathlib import Path

from probvaa.errors import InputError
from probvaa.files import write_file
from probvaa.reporting.entries import REPORT, is_usual, remember
from probvaa.reporting.report_page import report_page
from probvaa.runs.store import RunFolder
from probvaa.scoring.result import Result


def report(run: str | Path | Result, out: str | Path | None = None, *, charts: bool = True) -> Path:
    """Write a run's report, by default to `report.html` in its folder, and return its path.

    `charts` also saves each chart as SVG and PDF: in `charts/` beside a `report.html`, and in
    `NAME-charts/` beside any other `NAME.html`.
    """
    result = run if isinstance(run, Result) else Result(RunFolder(run).read())
    if out is None and not is_usual(result):
        raise InputError(
            f"A run's own {REPORT} holds all five tests and all statements. "
            "Name another file for this view, with --out."
        )
    path = result.run.folder / REPORT if out is None else Path(out).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is HTML. Give {path} a name that ends in .html.")
    page = report_page(result)
    content = page.html().encode()
    publish(path, content)
    if charts:
        page.save_charts(path.with_name("charts" if path.name == REPORT else f"{path.stem}-charts"))
    remember(result, content)
    return path


def publish(path: Path, content: bytes) -> None:
    write_file(path, content, "Choose another place with --out.")
