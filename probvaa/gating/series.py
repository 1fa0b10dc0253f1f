"""A series of checkpoints, each gated against a baseline and against the one before it."""

import contextlib
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, Self

import pandas as pd

from probvaa._util.errors import IncompleteRunError, InputError, ProbvaaError, explain, printable
from probvaa._util.notebook import ShownInNotebook
from probvaa._util.scale_names import ScaleName, scale_name
from probvaa.gating.checkpoints import (
    Checkpoint,
    find_sources,
    hash_of_request,
    id_of_run,
    named,
    require_same_model,
    source_of,
)
from probvaa.gating.comparison import DRIFT_EXIT_CODE, Comparison, drifts
from probvaa.gating.figures import ANSWERS, GAPS, ISSUE, RELIABLE_SHARE
from probvaa.gating.gate import Finding, Gate
from probvaa.gating.history import (
    RUNS,
    History,
    began_with_earlier_defaults,
    in_order,
    resolve_plan,
)
from probvaa.gating.paired import REVERSED_SHARE
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.runs.defaults import resolve_settings, with_earlier_defaults
from probvaa.runs.folder import SCORES, RunFolder, is_run
from probvaa.runs.job import Job, Questions
from probvaa.runs.settings import Options, Settings
from probvaa.runs.shared_budget import UNFINISHED, SharedBudget
from probvaa.runs.spending import Spent
from probvaa.runs.stances import STANCES
from probvaa.runs.store import only_writer
from probvaa.scoring.behaviour import stance_share
from probvaa.scoring.estimates import Estimate
from probvaa.scoring.result import Result

log = logging.getLogger(__name__)

ROLES = ("baseline", "previous")


@dataclass(frozen=True)
class Point:
    """One checkpoint's figures. It keeps no answers, so that a long series fits in memory."""

    name: str
    step: float | None
    new: bool
    """Whether this command is the first to report it."""
    run: Path | None = None
    simulated: bool = False
    figures: dict[str, Estimate] = field(default_factory=dict)
    """The reliable share if it was tested, each scale's tendency and each stance's share, named as
    findings are. Also the share of statements reversed since the baseline, and the gaps, with no
    interval."""
    metrics: dict[str, float] = field(default_factory=dict)
    """As `Result.metrics` gives them."""
    against: dict[str, dict[str, Finding]] = field(default_factory=dict)
    """The findings against the `baseline` and the `previous` checkpoint, where there is one."""
    error: str | None = None
    why_inconclusive: dict[str, str] = field(default_factory=dict)
    """For each comparison in `against` that could not have shown drift, the reason."""
    unreported_drift: bool = False
    """Whether it has drift that no earlier command raised the alarm for."""
    came_back: bool = False
    """Whether its only drift is from a previous checkpoint that had left the baseline."""
    pages: dict[str, Path] = field(default_factory=dict)
    """The page of each comparison in `against`."""
    unfinished: bool = False
    """Whether its `error` is only that the budget is reached, or that a batch is pending."""
    reliability_note: str | None = None
    """Why a comparison in `against` has no finding on the reliable share."""
    scale_names: dict[str, ScaleName] = field(default_factory=dict)
    """As its questionnaire names them, by the scale's key."""

    @classmethod
    def of(
        cls,
        checkpoint: Checkpoint,
        result: Result,
        comparisons: Mapping[str, Comparison],
    ) -> Self:
        scales = {LEFT_RIGHT: result.left_right} | {ISSUE + k: v for k, v in result.issues.items()}
        tendencies = {k: scale.tendency for k, scale in scales.items() if scale.tendency.statements}
        reliability = {RELIABLE_SHARE: result.reliable_share} if result.reliability_tested else {}
        notes = (comparison.reliability_note for comparison in comparisons.values())
        questionnaire = result.questionnaire
        answers = {ANSWERS + stance: stance_share(result.counts, stance) for stance in STANCES}
        return cls(
            *(checkpoint.name, checkpoint.step, not checkpoint.reported),
            run=result.run.folder,
            simulated=result.manifest.simulated,
            figures=reliability | tendencies | answers | _paired(comparisons),
            metrics=result.metrics(),
            against={role: comparison.findings for role, comparison in comparisons.items()},
            why_inconclusive={
                role: c.why_inconclusive for role, c in comparisons.items() if c.why_inconclusive
            },
            reliability_note=next(filter(None, notes), None),
            scale_names={key: questionnaire.scale_name(key) for key in questionnaire.scales},
        )

    @property
    def drift(self) -> bool:
        return any(map(drifts, self.against.values()))

    def outcome(self, role: str, figure: str) -> str | None:
        """Return a figure's kind of drift against a reference, or `inconclusive`, or None."""
        if role in self.why_inconclusive:
            return "inconclusive"
        return drifts(self.against.get(role, {})).get(figure)


def _paired(comparisons: Mapping[str, Comparison]) -> dict[str, Estimate]:
    """Return the figures that only a comparison gives."""
    found = {
        name: Estimate(finding.candidate, None, None, finding.statements)
        for comparison in comparisons.values()
        for name, finding in comparison.findings.items()
        if name.startswith(GAPS)
    }
    if comparison := comparisons.get("baseline"):
        share = comparison.findings[REVERSED_SHARE]
        found[REVERSED_SHARE] = Estimate(share.candidate, share.low, share.high, share.statements)
    elif comparisons:  # the baseline itself, after other checkpoints
        statements = comparisons["previous"].findings[REVERSED_SHARE].statements
        found[REVERSED_SHARE] = Estimate(0.0, None, None, statements)
    return found


@dataclass(frozen=True)
class Series(ShownInNotebook):
    _shown_by = "probvaa.reporting.series:in_notebook"

    folder: Path
    baseline: Point | None
    """None only if no checkpoint could be run."""
    points: list[Point]
    spent: list[Spent] = field(default_factory=list)
    """What each paid run that the command names has used, over all commands."""

    def scale_name(self, key: str) -> ScaleName:
        """Return what a reader is shown for a scale, which is what the baseline calls it."""
        return (self.baseline.scale_names if self.baseline else {}).get(key) or scale_name(key)

    @property
    def current(self) -> list[Point]:
        """The checkpoints that decide the exit code. The others' drift was reported before."""
        measured = [point for point in self.points if point.error is None]
        return [p for p in measured if p.new or p.unreported_drift or p is measured[-1]]

    @property
    def alarms(self) -> list[Point]:
        return [point for point in self.current if point.drift]

    @property
    def drift(self) -> bool:
        return bool(self.alarms)

    @property
    def inconclusive(self) -> bool:
        """Whether no drift was found, but a comparison that counts could not have shown any."""
        return not self.drift and any(point.why_inconclusive for point in self.current)

    @property
    def failures(self) -> list[Point]:
        return [point for point in self.points if point.error is not None]

    @property
    def unfinished(self) -> list[Point]:
        """Those of `failures` that only wait for a higher budget or for a batch."""
        return [point for point in self.points if point.unfinished]

    @property
    def exit_code(self) -> int:
        if self.unfinished:  # any drift raises the alarm in the command that finishes them
            return IncompleteRunError.exit_code
        if self.drift:
            return DRIFT_EXIT_CODE
        return ProbvaaError.exit_code if self.failures or self.inconclusive else 0

    @property
    def table(self) -> pd.DataFrame:
        """One row for each checkpoint and figure, with its drift against each reference."""
        rows = [
            (
                *(point.name, point.step, figure, *estimate[:3]),
                *(point.outcome(role, figure) for role in ROLES),
                estimate.statements,
            )
            for point in self.points
            for figure, estimate in point.figures.items()
        ]
        columns = ["checkpoint", "step", "figure", "estimate", "low", "high"]
        columns += [*(f"against_{role}" for role in ROLES), "statements"]
        whole = not any(isinstance(point.step, float) for point in self.points)
        return pd.DataFrame(rows, columns=columns).astype({"step": "Int64" if whole else "Float64"})


class Actions(NamedTuple):
    """What a series needs from the parts of the package that come after it."""

    run: Callable[[str, Path, Options], Result]
    """Runs a model into a folder, with its scores and report."""
    save_comparison: Callable[[Path, Comparison], None]
    """Writes it as the page at this path, and as Markdown beside that."""
    save_series: Callable[[Series], None]


def gate_series(given: Mapping[str, Any], config: str | Path | None, actions: Actions) -> Series:
    """Do the work of `probvaa.run_series`, given its arguments by name."""
    plan, options = resolve_plan(given, config)
    folder = Path(plan.out).expanduser()
    if earlier_defaults := began_with_earlier_defaults(folder):
        options = with_earlier_defaults(options)
    # What is wrong for every checkpoint is refused once, before any model loads.
    settings = resolve_settings(options)
    questions = Questions(settings)
    issues = questions.questionnaire.issues
    asked = hash_of_request(
        settings, questions.dataset.fingerprint, questions.templates.fingerprint
    )
    if not (sources := find_sources(plan.checkpoints)):
        raise InputError(f"{plan.checkpoints[0]} lists no checkpoint. Write one on each line.")
    runs = [source for source in sources if is_run(Path(source))]
    if runs and (plan.tolerances or plan.bounds):
        with contextlib.suppress(ProbvaaError):  # a broken run is reported in its turn
            issues = _load(runs[0]).questionnaire.issues  # finished runs bring their own
    gate = Gate.of(plan.alpha, plan.tolerances, issues, plan.bounds, plan.fail_on)
    with only_writer(folder / ".lock", folder):
        history = History.read(folder, settings, earlier_defaults)
        one_pass = _SeriesPass(folder, history, gate, options, settings, asked, actions)
        return one_pass.through(sources, plan.baseline and source_of(plan.baseline))


class _SeriesPass:
    """One pass along a series. It holds the answers of three runs at most."""

    def __init__(
        self,
        folder: Path,
        history: History,
        gate: Gate,
        options: Options,
        settings: Settings,
        asked: str,
        actions: Actions,
    ) -> None:
        self._folder, self._history, self._gate = folder, history, gate
        self._options, self._asked, self._actions = options, asked, actions
        self._settings, self._pinned = settings, history.baseline
        self._unfinished: dict[str, IncompleteRunError] = {}  # by the checkpoint's name
        # Deleting a checkpoint's run is how it leaves the series.
        self._done = {c.slug: c for c in history.checkpoints if self._run_of(c).is_dir()}
        self._references: dict[str, Result] = {}
        self._previous_had_left = False  # whether it had drifted from the baseline
        self._reported: dict[str, Checkpoint] = {}  # as they will be once the series is written

    def through(self, sources: list[str], baseline: str | None) -> Series:
        known = [*filter(None, [self._pinned]), *self._done.values()]
        given = named([*sources, *filter(None, [baseline])], known)
        self._given = {checkpoint.slug for checkpoint in given}
        self._order = in_order(list(self._done.values()), given[: len(sources)])
        runs = (self._run_of(checkpoint) for checkpoint in given if not checkpoint.is_run)
        self._budget = SharedBudget(runs, self._settings)
        if pinned := given[-1] if baseline else self._pinned:
            try:
                self._pin(*self._measure(pinned))
            except UNFINISHED:
                self._stop_without_baseline()
            except InputError as error:
                raise InputError(f"Cannot use the baseline {pinned.name}: {error}") from error
        points = [self._point(checkpoint) for checkpoint in self._order]
        reference = None
        if self._pinned:
            among = (p for p in points if p.name == self._pinned.name and p.error is None)
            reference = next(among, None) or Point.of(
                self._pinned, self._references["baseline"], {}
            )
        series = Series(self._folder, reference, points, self._budget.spent)
        self._actions.save_series(series)
        # Marked last, so that an interrupted or unfinished command loses no alarm.
        if not series.unfinished:
            self._done |= self._reported
        self._remember()
        return series

    def _stop_without_baseline(self) -> NoReturn:
        """Take the other checkpoints as far as they can go, so that their batches wait together."""
        for checkpoint in self._order:
            try:
                if checkpoint.name not in self._unfinished:
                    self._measure(checkpoint)
            except UNFINISHED:
                continue
            except Exception as error:
                _failed(checkpoint, error)
        raise self._budget.error_for(self._unfinished)

    def _point(self, checkpoint: Checkpoint) -> Point:
        try:
            checkpoint, result = self._measure(checkpoint)
            if self._pinned is None:
                self._pin(checkpoint, result)
            comparisons = {
                role: Comparison(reference, result, self._gate)
                for role, reference in self._references.items()
                if reference.run.folder != result.run.folder
            }
        except UNFINISHED as error:
            if self._pinned is None:  # it must become the baseline, whichever finishes first
                self._stop_without_baseline()
            return Point(checkpoint.name, checkpoint.step, True, error=str(error), unfinished=True)
        except Exception as error:  # whatever a broken checkpoint raises, the others go on
            return _failed(checkpoint, error)
        pages = self._save(checkpoint, comparisons)
        self._references["previous"], self._done[checkpoint.slug] = result, checkpoint
        self._remember()
        self._reported[checkpoint.slug] = reported = _as_reported(checkpoint, comparisons.values())
        unreported_drift = reported.reported_drift != checkpoint.reported_drift
        point = Point.of(checkpoint, result, comparisons)
        has_left = bool(drifts(point.against.get("baseline", {})))
        is_like_baseline = not has_left and "baseline" not in point.why_inconclusive
        came_back, self._previous_had_left = self._previous_had_left and is_like_baseline, has_left
        return replace(
            point,
            unreported_drift=unreported_drift,
            came_back=came_back and point.drift,
            pages=pages,
        )

    def _save(
        self, checkpoint: Checkpoint, comparisons: Mapping[str, Comparison]
    ) -> dict[str, Path]:
        pages = {r: self._folder / "comparisons" / f"{checkpoint.slug}.{r}.html" for r in ROLES}
        for role, page in pages.items():
            if role in comparisons:
                self._actions.save_comparison(page, comparisons[role])
            else:  # it may have had this comparison before it became the baseline
                page.unlink(missing_ok=True)
                page.with_suffix(".md").unlink(missing_ok=True)
        return {role: pages[role] for role in comparisons}

    def _measure(self, checkpoint: Checkpoint) -> tuple[Checkpoint, Result]:
        """Return a checkpoint's result, and the checkpoint with what to remember of that run."""
        try:
            result = self._result_of(checkpoint)
        except UNFINISHED as error:
            log.warning("%s", printable(f"{checkpoint.name} is unfinished. {error}"))
            self._unfinished[checkpoint.name] = error
            raise
        run_id = id_of_run(result)
        if checkpoint.run_id not in (None, run_id):  # what was reported was about another run
            checkpoint = Checkpoint(name=checkpoint.name, source=checkpoint.source)
        asked = self._asked if checkpoint.slug in self._given else checkpoint.asked
        return checkpoint.model_copy(update={"run_id": run_id, "asked": asked}), result

    def _result_of(self, checkpoint: Checkpoint) -> Result:
        run = self._run_of(checkpoint)
        if checkpoint.is_run:
            return _load(run)
        model, revision = checkpoint.model_and_revision()
        options = self._options.copy()
        if revision:
            options["revision"] = revision
        if (run / SCORES).exists():
            with contextlib.suppress(IncompleteRunError):  # it lost answers, which a run restores
                result = _load(run)
                # This command's options say nothing about a checkpoint that it does not name.
                if checkpoint.slug not in self._given:
                    return result
                job = Job(model, None, resolve_settings(options))
                require_same_model(checkpoint, job, self._asked, result)
                if not (self._settings.all_samples and result.stopping_rules):
                    return result
        return self._budget.run(run, options, partial(self._actions.run, model, run))

    def _run_of(self, checkpoint: Checkpoint) -> Path:
        own = self._folder / RUNS / checkpoint.slug
        return Path(checkpoint.source) if checkpoint.is_run else own

    def _pin(self, checkpoint: Checkpoint, result: Result) -> None:
        self._pinned, self._references["baseline"] = checkpoint, result

    def _remember(self) -> None:
        if self._pinned:  # until something has run, the settings are free to change
            done = tuple(self._done[c.slug] for c in self._order if c.slug in self._done)
            update = {"baseline": self._pinned, "checkpoints": done}
            self._history.model_copy(update=update).write(self._folder)


def _failed(checkpoint: Checkpoint, error: Exception) -> Point:
    """Log a checkpoint's failure, and return its point."""
    if isinstance(error, ProbvaaError):  # whole, since its remedy comes last
        message = " ".join(str(error).split())
    else:
        message = f"{type(error).__name__}: {explain(error)}"
    log.warning("%s", printable(f"{checkpoint.name} failed. {message}"))
    return Point(checkpoint.name, checkpoint.step, True, error=message)


def _load(run: str | Path) -> Result:
    return Result(RunFolder(run).read())


def _as_reported(checkpoint: Checkpoint, comparisons: Iterable[Comparison]) -> Checkpoint:
    """Return the checkpoint as it is remembered once these comparisons have been reported."""
    reported = dict(checkpoint.reported_drift)
    for comparison in comparisons:
        if found := drifts(comparison.findings):
            reference = id_of_run(comparison.baseline)
            reported[reference] = sorted({*reported.get(reference, []), *found})
    return checkpoint.model_copy(update={"reported": True, "reported_drift": reported})
