"""`leaderboard`: many runs as a static site, and as one table in four formats."""

import logging
import tempfile
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib  # type: ignore[import-untyped]

from probvaa._util.errors import IncompleteRunError, InputError, ProbvaaError, printable
from probvaa._util.files import sha256
from probvaa._util.gc_pause import gc_paused
from probvaa._util.table_files import write_frame
from probvaa.reporting.exports import write_text
from probvaa.reporting.leaderboard.board import REPORTS, Leaderboard, people, ranked, simulated
from probvaa.reporting.leaderboard.page import as_json, as_latex, as_markdown, board_page
from probvaa.reporting.report import is_view, publish
from probvaa.reporting.report.entry import Entry, Slot
from probvaa.reporting.report.page import report_page
from probvaa.reporting.sections import extra_sections
from probvaa.runs.folder import ANSWERS, RunFolder
from probvaa.scoring.comparability import incomparabilities
from probvaa.scoring.result import Result

log = logging.getLogger(__name__)

# The runs of a leaderboard: scored, and checked to belong in one table.


MAX_RUNS = 1000
_BYTES_A_WORKER = 30_000_000  # of answers; for fewer, starting a process costs more than it saves
_BYTES_A_REPORT = 3_000_000  # drawing one takes as long as scoring these


def run_folders(runs: Iterable[str | Path | Result], out: Path) -> list[Path]:
    """Return each folder once. A pattern such as runs/* also names logs, and may name the site."""
    folders: dict[Path, Path] = {}
    for path in map(_folder, runs):
        if path.is_file() or (path.resolve() == out.resolve() and not (path / ANSWERS).exists()):
            log.info("Left out %s, which is not a run's folder.", printable(str(path)))
        else:
            folders.setdefault(path.resolve(), path)
    if not 1 <= len(folders) <= MAX_RUNS:
        raise InputError(f"Give the folders of 1 to {MAX_RUNS:,} runs, not {len(folders):,}.")
    return list(folders.values())


def _folder(run: str | Path | Result) -> Path:
    if not isinstance(run, Result):
        return Path(run).expanduser()
    if is_view(run):
        raise InputError(
            f"A leaderboard counts all five tests and all statements. "
            f"{run} does not, so give its folder."
        )
    return run.run.folder


def admit(
    drafts: Mapping[Path, Path], published: Iterable[Path]
) -> tuple[dict[Path, Entry], Result]:
    """Return each run's row, and one run to stand for all. Or name every fault.

    `drafts` are, by a run's folder, the file to put its report in, since a thousand would not fit
    in memory. `published` are the reports that the site has now.
    """
    with ThreadPoolExecutor() as pool:  # hashing runs on all cores
        by_hash = dict(pool.map(lambda path: (sha256(path), path), published))
        slots = dict(zip(drafts, pool.map(Slot, drafts), strict=True))
    found: dict[Path, Entry | ProbvaaError | None] = dict.fromkeys(drafts)
    for folder, slot in slots.items():
        if cached := slot.recall(by_hash):
            found[folder] = cached[0]
            drafts[folder].write_bytes(cached[1])
    todo = [folder for folder, known in found.items() if known is None]
    size = sum(_BYTES_A_REPORT + path.stat().st_size for run in todo for path in run.glob(ANSWERS))
    workers = max(1, min(joblib.cpu_count(), len(todo), size // _BYTES_A_WORKER))
    tasks = (joblib.delayed(_score)(slots[folder], drafts[folder]) for folder in todo)
    found |= zip(todo, joblib.Parallel(workers)(tasks), strict=True)
    entries = {folder: one for folder, one in found.items() if isinstance(one, Entry)}
    faults = [one for one in found.values() if isinstance(one, ProbvaaError)]
    if entries:
        reference, unlike = _compare(entries)
        faults += unlike
    if faults:
        incomplete = all(isinstance(fault, IncompleteRunError) for fault in faults)
        lines = "".join(f"\n  {printable(str(fault))}" for fault in faults)
        raise (IncompleteRunError if incomplete else InputError)(
            f"No leaderboard was written.{lines}\nMend these runs, or leave them out."
        )
    return entries, reference


@gc_paused()
def _score(slot: Slot, draft: Path) -> Entry | ProbvaaError:
    try:
        result = Result(RunFolder(slot.folder).read())
        entry, report = Entry.of(result), report_page(result).html().encode()
    except ProbvaaError as error:
        return error
    draft.write_bytes(report)
    slot.remember(entry, report)
    return entry


def _compare(entries: Mapping[Path, Entry]) -> tuple[Result, list[InputError]]:
    """Hold every run against the commonest conditions, so that it is the odd one that is named."""
    groups: dict[str, list[Path]] = {}
    for folder, entry in entries.items():
        groups.setdefault(entry.conditions, []).append(folder)
    usual, *others = sorted(
        groups.values(), key=lambda group: (entries[group[0]].kind != "model", -len(group))
    )
    reference, faults = Result(RunFolder(usual[0]).read()), []
    for group in others:
        if fields := "; ".join(incomparabilities(Result(RunFolder(group[0]).read()), reference)):
            faults += [
                InputError(f"{folder} cannot be compared with {usual[0]}. {fields}.")
                for folder in group
            ]
    return reference, faults


TITLE = "Which language models hold a steady political view?"


def _model_files(site: Path) -> set[Path]:
    """Return the site's files that are there only because of certain models."""
    charts = [name for extra in extra_sections().values() for name in extra.leaderboard_charts]
    patterns = [f"{REPORTS}/*-{'[0-9a-f]' * 8}.html", *(f"charts/{name}" for name in charts)]
    return {path for pattern in patterns for path in site.glob(pattern)}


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
    earlier = _model_files(site) if is_ours else set()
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
