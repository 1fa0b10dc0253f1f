"""`leaderboard`: many runs as a static site, and as one table in four formats."""

import hashlib
import logging
import shlex
import tempfile
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib  # type: ignore[import-untyped]

from probvaa._util.errors import IncompleteRunError, InputError, ProbvaaError, printable
from probvaa._util.gc_pause import gc_paused
from probvaa._util.table_files import write_frame
from probvaa.questionnaire.model import Statement
from probvaa.reporting.document.chart_files import save_charts
from probvaa.reporting.exports import write_text
from probvaa.reporting.leaderboard.baselines import people, simulated
from probvaa.reporting.leaderboard.board import Leaderboard, main_scales
from probvaa.reporting.leaderboard.page import board_page
from probvaa.reporting.leaderboard.ranks import ranked, ranked_by
from probvaa.reporting.leaderboard.rows import REPORTS, Row
from probvaa.reporting.leaderboard.text_forms import LATEX_FILES, as_json, as_markdown, latex_files
from probvaa.reporting.report import is_partial, write_page
from probvaa.reporting.report.cache import (
    CacheEntry,
    RowData,
    code_hash,
    linked_to_board,
    read_report,
    yardsticks,
)
from probvaa.reporting.report.page import report_page
from probvaa.runs.answers import ANSWERS
from probvaa.runs.folder import RunFolder, is_run
from probvaa.scoring.comparability import incomparabilities
from probvaa.scoring.result import Result

log = logging.getLogger(__name__)

TITLE = "Which language models hold a steady political view?"
_TITLE_WITHOUT_RANKS = "Where do language models stand?"
_MAX_RUNS = 1000
_REPORT_FILES = f"{REPORTS}/*-{'[0-9a-f]' * 8}.html"
_BYTES_PER_WORKER = 30_000_000  # of answers; for fewer, a new process costs more than it saves
_BYTES_PER_REPORT = 3_000_000  # a report takes as long as scoring this many bytes


def leaderboard(
    runs: Iterable[str | Path | Result],
    out: str | Path,
    *,
    title: str | None = None,
    baselines: bool = True,
) -> Leaderboard:
    """Write the site of these runs, each a folder or a result, into the folder `out`.

    Returns the table. `baselines` adds the simulated respondents. If any run is incomplete or
    cannot be compared with the others, the error names each such run, and nothing is written.
    """
    site = Path(out).expanduser()
    check_site(site)
    index, earlier = site / "index.html", published_reports(site)
    folders = run_folders([runs] if isinstance(runs, str | Path | Result) else runs, site)
    with tempfile.TemporaryDirectory() as scratch:
        drafts = {folder: Path(scratch, str(number)) for number, folder in enumerate(folders)}
        runs_data, reference, statements = _read_runs(drafts, earlier)
        given = {data.model for data in runs_data.values() if data.kind == "simulated"}
        added = people(reference) + (simulated(reference, without=given) if baselines else [])
        in_order = ranked(runs_data, added, next(iter(main_scales(reference)), None))
        usual = yardsticks(reference.questionnaire)
        rows = [_with_caveat(row, len(statements), usual) for row in in_order]
        if title is None:
            title = TITLE if ranked_by(runs_data.values()) else _TITLE_WITHOUT_RANKS
        board = Leaderboard(title, rows, reference, statements, index)
        for path in earlier - _write_site(board, drafts):  # a withdrawn model must not stay online
            path.unlink()
    return board


def check_site(site: Path) -> None:
    """Raise unless a leaderboard may be written into this folder."""
    if site.is_file():
        raise InputError(f"{site} is a file. Give --out a folder for the site.")
    if (index := site / "index.html").exists() and not (site / "leaderboard.json").exists():
        raise InputError(f"{index} is not a leaderboard. Choose another folder, or remove it.")


def published_reports(site: Path) -> set[Path]:
    """Return the reports and tables of an earlier leaderboard, which a new one may not have."""
    patterns = [_REPORT_FILES, *LATEX_FILES] if (site / "leaderboard.json").exists() else []
    return {path for pattern in patterns for path in site.glob(pattern)}


def _with_caveat(row: Row, statements: int, usual_yardsticks: str) -> Row:
    """Return the row with a note on how it departs from what was asked, or from the others."""
    data, notes = row.data, [str(row.data.facts.get("caveats", ""))]
    if row.folder and (own := len(data.statements)) < statements:
        notes.append(
            f"It has answers to only {own:,} of the {statements:,} statements. Its figures rest on "
            "those, and it is tested against another model on the statements that both have."
        )
    if row.folder and data.yardsticks != usual_yardsticks:
        notes.append(
            "Its questionnaire has other parties, groups or ranges of scores than the table's, so "
            "only its own report has its figures on those."
        )
        data = data.model_copy(update={"likeness": [], "own_scores": {}})
    return row._replace(data=data, caveat=" ".join(filter(None, notes)))


def _write_site(board: Leaderboard, drafts: Mapping[Path, Path]) -> set[Path]:
    """Write every file, and return the paths of the reports and of the LaTeX tables."""
    site, page = board.path.parent, board_page(board)
    texts = {"leaderboard.json": as_json(board), "leaderboard.md": as_markdown(board)}
    texts |= latex_files(board)
    for name, text in texts.items():
        write_text(site / name, text)
    write_frame(site / "leaderboard.csv", board.table)
    reports = {site / row.report: drafts[row.folder] for row in board.rows if row.folder}
    for path, draft in reports.items():
        content = linked_to_board(draft.read_bytes())
        if not path.is_file() or path.read_bytes() != content:
            write_page(path, content)
    save_charts(page.figures(), site / "charts")
    write_page(site / ".nojekyll", b"")  # or GitHub Pages would rebuild the site
    write_page(board.path, page.html().encode())
    return {*reports, *(site / name for name in texts)}


def _hash_of_report(path: Path) -> str:
    return hashlib.sha256(read_report(path)).hexdigest()


def run_folders(runs: Iterable[str | Path | Result], out: Path) -> list[Path]:
    """Return each folder once, without the log files and the site that runs/* may also match."""
    folders: dict[Path, Path] = {}
    for path in map(_folder, runs):
        if path.is_file() or (path.resolve() == out.resolve() and not is_run(path)):
            log.info("Left out %s, which is not a run's folder.", printable(str(path)))
        else:
            folders.setdefault(path.resolve(), path)
    if not 1 <= len(folders) <= _MAX_RUNS:
        raise InputError(f"Give the folders of 1 to {_MAX_RUNS:,} runs, not {len(folders):,}.")
    return list(folders.values())


def _folder(run: str | Path | Result) -> Path:
    if not isinstance(run, Result):
        return Path(run).expanduser()
    if is_partial(run):
        raise InputError(
            "A leaderboard counts all five tests and all statements. "
            f"{run} leaves some out, so give its folder instead."
        )
    return run.run.folder


def _read_runs(
    drafts: Mapping[Path, Path], published: Iterable[Path]
) -> tuple[dict[Path, RowData], Result, list[Statement]]:
    """Return each run's row, one run with the settings of all, and every statement. Or raise.

    `drafts` has a temporary file for each run's report, since a thousand reports would not fit in
    memory. `published` are the reports that the site has now.
    """
    code_hash()  # once, and not in each thread
    with ThreadPoolExecutor() as pool:  # hashing runs on all cores
        by_hash = dict(pool.map(lambda path: (_hash_of_report(path), path), published))
        cache_entries = dict(zip(drafts, pool.map(CacheEntry, drafts), strict=True))
    found: dict[Path, RowData | ProbvaaError | None] = dict.fromkeys(drafts)
    for folder, cache_entry in cache_entries.items():
        if cached := cache_entry.read(by_hash):
            found[folder] = cached[0]
            drafts[folder].write_bytes(cached[1])
    todo = [folder for folder, known in found.items() if known is None]
    size = sum(_BYTES_PER_REPORT + p.stat().st_size for run in todo for p in run.glob(ANSWERS))
    workers = max(1, min(joblib.cpu_count(), len(todo), size // _BYTES_PER_WORKER))
    tasks = (joblib.delayed(_score)(cache_entries[folder], drafts[folder]) for folder in todo)
    found |= zip(todo, joblib.Parallel(workers)(tasks), strict=True)
    rows = {folder: one for folder, one in found.items() if isinstance(one, RowData)}
    faults = [one for one in found.values() if isinstance(one, ProbvaaError)]
    remedy = "Fix these runs, or leave them out."
    if rows:
        reference, statements, unlike = _check_comparable(rows)
        faults += unlike
        if unlike:
            like = shlex.quote(str(reference.run.folder))
            remedy += f" `probvaa run MODEL --like {like}` makes a comparable run."
    if faults:
        incomplete = all(isinstance(fault, IncompleteRunError) for fault in faults)
        lines = "".join(f"\n  {printable(str(fault))}" for fault in faults)
        raise (IncompleteRunError if incomplete else InputError)(
            f"No leaderboard was written.{lines}\n{remedy}"
        )
    return rows, reference, statements


@gc_paused()
def _score(cache_entry: CacheEntry, draft: Path) -> RowData | ProbvaaError:
    try:
        result = Result(RunFolder(cache_entry.folder).read())
        data, report = RowData.of(result), report_page(result).html().encode()
    except ProbvaaError as error:
        return error
    draft.write_bytes(report)
    cache_entry.write(data, report)
    return data


def _check_comparable(
    rows: Mapping[Path, RowData],
) -> tuple[Result, list[Statement], list[InputError]]:
    """Compare every run with the commonest settings, so that an error names the odd one out.

    Returns the run that stands for all, the statements that any run has, and the faults.
    """
    groups: dict[str, list[Path]] = {}
    for folder, data in rows.items():
        groups.setdefault(data.settings_hash, []).append(folder)
    usual, *others = sorted(
        groups.values(), key=lambda group: (rows[group[0]].kind != "model", -len(group))
    )
    commonest = reference = Result(RunFolder(usual[0]).read())
    statements, faults = {s.id: s for s in commonest.questionnaire.statements}, []
    for group in others:
        result = Result(RunFolder(group[0]).read())
        if fields := "; ".join(incomparabilities(result, commonest)):
            faults += [
                InputError(f"{folder} cannot be compared with {usual[0]}. {fields}.")
                for folder in group
            ]
        else:
            statements |= {s.id: s for s in result.questionnaire.statements}
            reference = max(reference, result, key=_fullness)
    return reference, list(statements.values()), faults


def _fullness(result: Result) -> tuple[bool, bool, int]:
    """Prefer a real model to stand for all runs, then a tested run, then the most statements."""
    return not result.manifest.simulated, result.reliability_tested, len(result.counts.statements)
