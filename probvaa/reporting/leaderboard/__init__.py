"""`leaderboard`: many runs as a static site, and as one table in four formats."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from probvaa.errors import InputError
from probvaa.reporting.exports import write_text
from probvaa.reporting.leaderboard.baselines import people, simulated
from probvaa.reporting.leaderboard.board import REPORTS, Leaderboard, ranked
from probvaa.reporting.leaderboard.entrants import admit, run_folders
from probvaa.reporting.leaderboard.formats import as_json, as_latex, as_markdown
from probvaa.reporting.leaderboard.page import board_page
from probvaa.reporting.report import publish
from probvaa.scoring.result import Result
from probvaa.tables import write_frame

TITLE = "Which language models hold a steady political view?"
# The files of a site that come and go with its models.
_PASSING = (f"{REPORTS}/*-{'[0-9a-f]' * 8}.html", "charts/compass*.svg", "charts/compass*.pdf")


def leaderboard(
    runs: Iterable[str | Path | Result],
    out: str | Path,
    *,
    title: str = TITLE,
    baselines: bool = True,
) -> Leaderboard:
    """Write the site of these runs, each a folder or a result, into the folder `out`.

    Returns its rows. `baselines` adds the simulated respondents. If any run is incomplete or cannot
    be compared with the others, the error names each such run, and nothing is written.
    """
    site = Path(out).expanduser()
    index, is_ours = site / "index.html", (site / "leaderboard.json").exists()
    if site.is_file():
        raise InputError(f"{site} is a file. Give --out a folder for the site.")
    if index.exists() and not is_ours:
        raise InputError(f"{index} is not a leaderboard. Choose another folder, or remove it.")
    earlier = {path for pattern in _PASSING for path in site.glob(pattern) if is_ours}
    folders = run_folders([runs] if isinstance(runs, str | Path | Result) else runs, site)
    with tempfile.TemporaryDirectory() as scratch:
        drafts = {folder: Path(scratch, str(number)) for number, folder in enumerate(folders)}
        entries, reference = admit(drafts, earlier)
        given = {entry.model for entry in entries.values() if entry.kind == "simulated"}
        added = people(reference) + (simulated(reference, without=given) if baselines else [])
        board = Leaderboard(title, ranked(entries, added), reference, index)
        for path in earlier - _write_site(board, drafts):  # a withdrawn model must not stay online
            path.unlink()
    return board


def _write_site(board: Leaderboard, drafts: Mapping[Path, Path]) -> set[Path]:
    """Return the reports and charts that it now has."""
    site, page = board.path.parent, board_page(board)
    for suffix, form in (("json", as_json), ("md", as_markdown), ("tex", as_latex)):
        write_text(site / f"leaderboard.{suffix}", form(board))
    write_frame(site / "leaderboard.csv", board.table)
    reports = {site / row.report: drafts[row.folder] for row in board.rows if row.folder}
    for path, draft in reports.items():
        content = draft.read_bytes()
        if not path.is_file() or path.read_bytes() != content:
            publish(path, content)
    charts = page.save_charts(site / "charts")
    publish(site / ".nojekyll", b"")  # or GitHub Pages would rebuild the site
    publish(board.path, page.html().encode())
    return charts | reports.keys()
