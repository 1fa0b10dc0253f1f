"""A run's row in a leaderboard, and a cache of rows, so that no run is scored twice.

The cache is in the user's own folder, never in a run's. Whoever sends in a run thus supplies only
answers: a `report.html` is reused only if this installation wrote it from those very files.
"""

import contextlib
import hashlib
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple, Self

from probvaa.errors import ProbvaaError
from probvaa.files import home, sha256, write_atomically
from probvaa.frozen import Frozen, digest
from probvaa.reporting import provenance
from probvaa.reporting.placements import Placement, placement
from probvaa.reporting.report_reliability import wording_tests
from probvaa.runs.store import SCORES, RunFolder
from probvaa.sampling.backend import Facts
from probvaa.scoring.comparability import conditions
from probvaa.scoring.estimates import Estimate
from probvaa.scoring.reliability import TESTS
from probvaa.scoring.result import Result
from probvaa.scoring.scales import ScaleScore

REPORT = "report.html"


class Entry(Frozen):
    model: str
    kind: Literal["model", "simulated", "human"]
    reliable_share: Estimate
    wording_tests: Estimate
    left_right: ScaleScore
    issues: dict[str, ScaleScore]
    reliable_templates: dict[str, int] = {}  # noqa: RUF012
    """By statement, under how many templates its stance is reliable."""
    conditions: str = ""
    """A hash. Runs that share it are comparable; others may still be."""
    command: str = ""
    facts: Facts = {}  # noqa: RUF012
    placement: Placement | None = None

    @classmethod
    def of(cls, result: Result, *, on_compasses: bool = True) -> Self:
        reliable = result.tests.groupby("statement")["reliable"].sum()
        return cls(
            model=result.manifest.request.model,
            kind="simulated" if result.manifest.simulated else "model",
            reliable_share=result.reliable_share,
            wording_tests=wording_tests(result),
            left_right=result.left_right,
            issues=result.issues,
            reliable_templates=dict(zip(reliable.index, reliable.tolist(), strict=True)),
            conditions=digest(repr(conditions(result))),
            command=provenance.command(result),
            facts=provenance.facts(result),
            placement=placement(result) if on_compasses else None,
        )


class Scored(NamedTuple):
    entry: Entry
    report: bytes


class _Cached(Frozen):
    entry: Entry
    report_sha256: str


def is_usual(result: Result) -> bool:
    return result.required_tests == TESTS and not result.country_agnostic


def remember(result: Result, report: bytes) -> None:
    """Cache a run's row, unless the result is a view, or its folder has changed since it loaded."""
    folder = RunFolder(result.run.folder)
    with contextlib.suppress(OSError, ProbvaaError):  # a cache only saves time
        loaded = result.manifest, result.questionnaire, result.run.judgement
        on_disk = (
            folder.manifest(),
            folder.questionnaire(result.manifest),
            folder.verdicts.in_force(),
        )
        if is_usual(result) and on_disk == loaded:
            cached = _Cached(entry=Entry.of(result), report_sha256=_hash(report))
            path = _cache_file(folder.path)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, cached.model_dump_json().encode())


def recall(folder: Path, published: dict[str, Path]) -> Scored | None:
    """Return a run's row and report, if cached. `published` are a site's reports, by hash."""
    with contextlib.suppress(OSError, ValueError):
        cached = _Cached.model_validate_json(_cache_file(folder).read_bytes())
        report = published.get(cached.report_sha256, folder / REPORT).read_bytes()
        if _hash(report) == cached.report_sha256:
            return Scored(cached.entry, report)
    return None


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _cache_file(folder: Path) -> Path:
    records = {path.name: sha256(path) for path in folder.glob("*.json*") if path.name != SCORES}
    return home() / "leaderboard" / f"{digest([records, _code()])}.json"


@cache
def _code() -> str:
    """Return a hash of the package's own files, since they change more often than its version."""
    paths = sorted(Path(__file__).parents[1].rglob("*"))
    return digest([sha256(p) for p in paths if p.parent.name != "__pycache__" and p.is_file()])
