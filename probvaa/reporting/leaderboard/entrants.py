"""The runs of a leaderboard: scored, and checked to belong in one table."""

import logging
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib  # type: ignore[import-untyped]

from probvaa.collection import no_collection
from probvaa.errors import IncompleteRunError, InputError, ProbvaaError, printable
from probvaa.files import sha256
from probvaa.reporting.report import is_view
from probvaa.reporting.report.cache import Slot
from probvaa.reporting.report.entry import Entry
from probvaa.reporting.report.page import report_page
from probvaa.runs.store import ANSWERS, RunFolder
from probvaa.scoring.comparability import incomparabilities
from probvaa.scoring.result import Result

log = logging.getLogger(__name__)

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


@no_collection()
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
