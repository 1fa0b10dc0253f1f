"""`leaderboard`: many runs as a static site, and as one table in four formats."""

from collections.abc import Iterable
from pathlib import Path

from probvaa.errors import InputError
from probvaa.reporting.baselines import people, simulated
from probvaa.reporting.board import REPORTS, Leaderboard, ranked
from probvaa.reporting.board_formats import as_json, as_latex, as_markdown
from probvaa.reporting.board_page import board_page
from probvaa.reporting.entrants import admit, run_folders
from probvaa.reporting.exports import with_nulls
from probvaa.reporting.report import publish
from probvaa.tables import write_table

TITLE = "Which language models hold a steady political view?"
# The files of a site that come and go with its models.
_PASSING = (f"{REPORTS}/*-{'[0-9a-f]' * 8}.html", "charts/compass*.svg", "charts/compass*.pdf")


def leaderboard(
    runs: Iterable[str | Path], out: str | Path, *, title: str = TITLE, baselines: bool = True
) -> Leaderboard:
    """Write the site of these runs' folders into the folder `out`, and return its rows.

    `baselines` adds the simulated respondents. If any run is incomplete or cannot be compared with
    the others, the error names each such run, and nothing is written.
    """
    site = Path(out).expanduser()
    index, is_ours = site / "index.html", (site / "leaderboard.json").exists()
    if index.exists() and not is_ours:
        raise InputError(f"{index} is not a leaderboard. Choose another folder, or remove it.")
    earlier = {path for pattern in _PASSING for path in site.glob(pattern) if is_ours}
    folders = run_folders([runs] if isinstance(runs, str | Path) else runs, site)
    scored, reference = admit(folders, earlier)
    entries = {folder: entry for folder, (entry, _) in scored.items()}
    given = {entry.model for entry in entries.values() if entry.kind == "simulated"}
    added = people(reference) + (simulated(reference, without=given) if baselines else [])
    board = Leaderboard(title, ranked(entries, added), reference, index)

    page = board_page(board)
    for suffix, form in (("json", as_json), ("md", as_markdown), ("tex", as_latex)):
        publish(site / f"leaderboard.{suffix}", form(board).encode())
    rows = with_nulls(board.table).itertuples(index=False, name=None)
    write_table(site / "leaderboard.csv", list(board.table.columns), rows)
    reports = {site / row.report: scored[row.folder].report for row in board.rows if row.folder}
    for path, content in reports.items():
        if path not in earlier or path.read_bytes() != content:
            publish(path, content)
    charts = page.save_charts(site / "charts")
    publish(site / ".nojekyll", b"")  # or GitHub Pages would rebuild the site
    publish(index, page.html().encode())
    for path in earlier - reports.keys() - charts:  # a withdrawn model must not stay online
        path.unlink()
    return board
