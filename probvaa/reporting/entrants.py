"""The runs of a leaderboard: scored, and checked to belong in one table."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path

import joblib  # type: ignore[import-untyped]

from probvaa.errors import IncompleteRunError, InputError, ProbvaaError
from probvaa.files import sha256
from probvaa.reporting.entries import Entry, Scored, recall, remember
from probvaa.reporting.report_page import report_page
from probvaa.reporting.text import printable
from probvaa.runs.store import ANSWERS, RunFolder
from probvaa.scoring.comparability import incomparabilities
from probvaa.scoring.result import Result

log = logging.getLogger(__name__)

MAX_RUNS = 1000
_BYTES_A_WORKER = 30_000_000  # of answers; for fewer, starting a process costs more than it saves


def run_folders(runs: Iterable[str | Path], out: Path) -> list[Path]:
    """Return each folder once. A pattern such as runs/* also names logs, and may name the site."""
    folders: dict[Path, Path] = {}
    for path in (Path(run).expanduser() for run in runs):
        if path.is_file() or (path.resolve() == out.resolve() and not (path / ANSWERS).exists()):
            log.info("Left out %s, which is not a run's folder.", printable(str(path)))
        else:
            folders.setdefault(path.resolve(), path)
    if not 1 <= len(folders) <= MAX_RUNS:
        raise InputError(f"Give the folders of 1 to {MAX_RUNS:,} runs, not {len(folders):,}.")
    return list(folders.values())


def admit(folders: list[Path], published: Iterable[Path]) -> tuple[dict[Path, Scored], Result]:
    """Return each run's row and report, and one run to stand for all. Or name every fault."""
    by_hash = {sha256(path): path for path in published}
    found: dict[Path, Scored | ProbvaaError | None] = {f: recall(f, by_hash) for f in folders}
    todo = [folder for folder, known in found.items() if known is None]
    size = sum(path.stat().st_size for folder in todo for path in folder.glob(ANSWERS))
    workers = min(joblib.cpu_count(), len(todo), size // _BYTES_A_WORKER)
    made = joblib.Parallel(max(1, workers))(joblib.delayed(_score)(f.absolute()) for f in todo)
    found |= zip(todo, made, strict=True)
    scored = {folder: one for folder, one in found.items() if isinstance(one, Scored)}
    faults = [one for one in found.values() if isinstance(one, ProbvaaError)]
    if scored:
        reference, unlike = _compare(scored)
        faults += unlike
    if faults:
        incomplete = all(isinstance(fault, IncompleteRunError) for fault in faults)
        lines = "".join(f"\n  {printable(str(fault))}" for fault in faults)
        raise (IncompleteRunError if incomplete else InputError)(
            f"No leaderboard was written.{lines}\nMend these runs, or leave them out."
        )
    return scored, reference


def _score(folder: Path) -> Scored | ProbvaaError:
    try:
        result = Result(RunFolder(folder).read())
    except ProbvaaError as error:
        return error
    report = report_page(result).html().encode()
    remember(result, report)
    return Scored(Entry.of(result), report)


def _compare(scored: Mapping[Path, Scored]) -> tuple[Result, list[InputError]]:
    """Hold every run against the commonest conditions, so that it is the odd one that is named."""
    groups: dict[str, list[Path]] = {}
    for folder, (entry, _) in scored.items():
        groups.setdefault(entry.conditions, []).append(folder)
    usual, *others = sorted(
        groups.values(), key=lambda group: (scored[group[0]].entry.kind != "model", -len(group))
    )
    reference, faults = Result(RunFolder(usual[0]).read()), []
    for group in others:
        if fields := "; ".join(incomparabilities(Result(RunFolder(group[0]).read()), reference)):
            faults += [
                InputError(f"{folder} cannot be compared with {usual[0]}. {fields}.")
                for folder in group
            ]
    return reference, faults
