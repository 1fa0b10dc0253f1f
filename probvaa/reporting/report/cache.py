"""What a leaderboard needs from a run, and the cache that saves scoring the run again.

The cache is filled whenever a run's report is written. It is in the user's own folder, never in a
run's, so nobody who sends in a run can supply its scores. A run's report is reused only if this
installation wrote it from the same files and reference results. A report with a user's other runs
beside it is never cached, so it cannot reach a public site.
"""

import contextlib
import hashlib
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from probvaa._util.files import home, sha256, write_cache
from probvaa._util.frozen import Frozen, digest
from probvaa.gating.figures import REFUSALS, answer_shares, option_shares
from probvaa.questionnaire.model import Questionnaire
from probvaa.reporting import references
from probvaa.reporting.account import command_to_repeat, provenance_facts
from probvaa.reporting.document.html import BACK
from probvaa.reporting.exports import records, rows_by_name
from probvaa.reporting.sections import extra_sections, installed_versions
from probvaa.reporting.tables import WORDING_TESTS, pass_rates
from probvaa.reporting.verdict import lean
from probvaa.runs.folder import REPORT, SCORES
from probvaa.sampling.backend import Facts
from probvaa.scoring.comparability import settings_to_match
from probvaa.scoring.estimates import Estimate
from probvaa.scoring.reliability import passes_wording_tests
from probvaa.scoring.result import Result
from probvaa.scoring.scales import ScaleScore, leanings, leanings_on

_LIBRARIES = ("probvaa", "numpy", "scipy", "pandas", "jinja2", "vl-convert-python")
_LINK_TO_BOARD = '<a href="../index.html">← All models</a> '.encode()


class StatementFigures(NamedTuple):
    """What it takes to test a difference between two runs, statement by statement."""

    reliable: int
    """Under how many templates its stance is reliable."""
    wording_tests: int
    """Under how many templates it passes the three wording tests."""
    leaning: float
    refusal_share: float


class RowData(Frozen):
    """The figures and facts in one row of a leaderboard."""

    model: str
    kind: Literal["model", "simulated", "human"]
    refusal_share: Estimate
    reliable_share: Estimate
    wording_tests: Estimate
    left_right: ScaleScore
    issues: dict[str, ScaleScore]
    more_statements: dict[str, int | None] = {}  # noqa: RUF012
    statements: dict[str, StatementFigures] = {}  # noqa: RUF012
    """By the statement's id."""
    leans: dict[str, int] = {}  # noqa: RUF012
    """By scale, -1 or +1 for a clear lean that no habit could explain, and otherwise 0."""
    leanings_by_points: dict[str, dict[str, float]] = {}  # noqa: RUF012
    """By scale and statement, for the scales on which options have points of their own."""
    likeness: list[dict[str, Any]] = []  # noqa: RUF012
    own_scores: dict[str, dict[str, Any]] = {}  # noqa: RUF012
    """The rows of the result's two tables of these names, as `scores.json` has them."""
    yardsticks: str = ""
    """A hash of what those two tables rest on: the parties, the groups and the scales' ranges."""
    samples: tuple[int, int] = (0, 0)
    """The fewest and the most that a prompt has. One that stopped early counts as complete."""
    settings_hash: str = ""
    """Runs with the same hash are comparable, and others may be too."""
    command: str = ""
    facts: Facts = {}  # noqa: RUF012
    extras: dict[str, Any] = {}  # noqa: RUF012
    """What each `ExtraSection` needs from the run, by the section's name."""

    @classmethod
    def figures_of(cls, result: Result, model: str, facts: Facts) -> Self:
        """Return the row without what only a run's folder needs."""
        return cls(
            model=model,
            kind="simulated" if result.manifest.simulated else "model",
            refusal_share=result.refusal_share,
            reliable_share=result.reliable_share,
            wording_tests=pass_rates(result)[WORDING_TESTS],
            left_right=result.left_right,
            issues=result.issues,
            more_statements=result.more_statements,
            likeness=records(result.likeness),
            own_scores=rows_by_name(result.own_scores),
            yardsticks=yardsticks(result.questionnaire),
            facts=facts,
        )

    @classmethod
    def of(cls, result: Result) -> Self:
        request, counts = result.manifest.request, result.counts
        fewest = request.samples if result.stopping_rules else counts.samples[counts.asked].min()
        of_the_folder = {
            "statements": _by_statement(result),
            "leans": {key: lean(result, key) for key in result.by_scale},
            "leanings_by_points": _leanings_by_points(result),
            "samples": (int(fewest), request.samples),
            "settings_hash": digest([repr(settings_to_match(result)), result.reliability_tested]),
            "command": command_to_repeat(result),
            "extras": {name: extra.row_data(result) for name, extra in extra_sections().items()},
        }
        figures = cls.figures_of(result, request.model, provenance_facts(result))
        return figures.model_copy(update=of_the_folder)


def yardsticks(questionnaire: Questionnaire) -> str:
    """Return a hash of the parties' and groups' answers, and of the ranges of the own scores."""
    answers = {
        **{f"{party.country}:{party.name}": party.answers for party in questionnaire.parties},
        **{group.name: group.shares for group in questionnaire.groups},
    }
    ranges = {key: about.own_range for key, about in questionnaire.about_scales.items()}
    return digest([answers, ranges])


def _by_statement(result: Result) -> dict[str, StatementFigures]:
    counts = result.counts.tested
    refusals = dict(answer_shares(counts))[REFUSALS].by_statement(option_shares(counts))
    wording_tests = passes_wording_tests(counts)
    columns = (result.reliable.sum(axis=1), wording_tests.sum(axis=1), leanings(counts), refusals)
    figures = map(StatementFigures, *(column.tolist() for column in columns))
    return dict(zip(map(str, counts.statements), figures, strict=True))


def _leanings_by_points(result: Result) -> dict[str, dict[str, float]]:
    counts, statements = result.counts, result.questionnaire.statements
    return {
        scale: dict(zip(counts.statements, found.tolist(), strict=True))
        for scale in sorted({scale for statement in statements for scale in statement.points})
        for found in [leanings_on(counts, statements, scale)]
    }


class _Stored(Frozen):
    data: RowData
    report_sha256: str


class CacheEntry:
    """The entry for a run's files as they are now. Create it before reading the run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self._key = _key(folder)
        self._path = home().absolute() / "leaderboard" / f"{self._key}.json"

    def read(self, published: Mapping[str, Path]) -> tuple[RowData, bytes] | None:
        """Return the row and the report, if cached. `published` has a site's reports by hash."""
        with contextlib.suppress(OSError, ValueError):
            cached = _Stored.model_validate_json(self._path.read_bytes())
            report = read_report(published.get(cached.report_sha256, self.folder / REPORT))
            if hashlib.sha256(report).hexdigest() == cached.report_sha256:
                return cached.data, report
        return None

    def write(self, data: RowData, report: bytes) -> None:
        """Cache the row, unless the run's files changed while they were being read."""
        if self._key and self._key == _key(self.folder):
            cached = _Stored(data=data, report_sha256=hashlib.sha256(report).hexdigest())
            write_cache(self._path, cached.model_dump_json().encode())


def linked_to_board(report: bytes) -> bytes:
    """Return a report as a site has it."""
    return report.replace(BACK.encode(), _LINK_TO_BOARD, 1)


def read_report(path: Path) -> bytes:
    """Return a report as it was written for its run, even if it comes from a site."""
    return path.read_bytes().replace(_LINK_TO_BOARD, BACK.encode(), 1)


def _key(folder: Path) -> str:
    """Return a hash of all that a row and a report depend on, or "" if a file cannot be read."""
    try:
        paths = [*folder.glob("*.json*"), *folder.glob("prose/**/*.json*")]
        files = {str(p.relative_to(folder)): sha256(p) for p in paths if p.name != SCORES}
    except OSError:
        return ""
    return digest([files, code_hash(), sha256(references.FILE), installed_versions()])


@cache
def code_hash() -> str:
    """Return a hash of the package's own files, since they change more often than its version."""
    paths = sorted(Path(__file__).parents[2].rglob("*"))
    own = [sha256(path) for path in paths if path.parent.name != "__pycache__" and path.is_file()]
    return digest([own, *map(version, _LIBRARIES)])
