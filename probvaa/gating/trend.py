"""A series of checkpoints, each gated against the baseline and against the one before."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pandas as pd

from probvaa._util.errors import ProbvaaError
from probvaa.gating.checkpoints import Checkpoint
from probvaa.gating.comparison import DRIFT_EXIT_CODE, Comparison, drifts
from probvaa.gating.figures import ANSWERS, ISSUE, RELIABLE_SHARE
from probvaa.gating.gate import Finding
from probvaa.questionnaire.model import LEFT_RIGHT
from probvaa.runs.stances import STANCES
from probvaa.scoring.behaviour import stance_share
from probvaa.scoring.estimates import Estimate
from probvaa.scoring.result import Result

ROLES = ("baseline", "previous")


@dataclass(frozen=True)
class Point:
    """One checkpoint's figures. It keeps no answers, so that a long series fits in memory."""

    name: str
    step: int | None
    new: bool
    """Whether this command is the first to report it."""
    run: Path | None = None
    simulated: bool = False
    figures: dict[str, Estimate] = field(default_factory=dict)
    """The reliable share, each scale's tendency and each stance's share, named as findings are."""
    metrics: dict[str, float] = field(default_factory=dict)
    """As `Result.metrics` gives them."""
    against: dict[str, dict[str, Finding]] = field(default_factory=dict)
    """The findings against the `baseline` and the `previous` checkpoint, where there is one."""
    error: str | None = None
    why_inconclusive: dict[str, str] = field(default_factory=dict)
    """For each comparison in `against` that could not have shown drift, the reason."""
    unreported_drift: bool = False
    """Whether it has drift that no earlier command raised the alarm for."""

    @classmethod
    def of(
        cls,
        checkpoint: Checkpoint,
        result: Result,
        comparisons: Mapping[str, Comparison],
        unreported_drift: bool = False,
    ) -> Self:
        scales = {LEFT_RIGHT: result.left_right} | {ISSUE + k: v for k, v in result.issues.items()}
        tendencies = {
            k: scale.tendency for k, scale in scales.items() if scale.coverage is not None
        }
        answers = {ANSWERS + stance: stance_share(result.counts, stance) for stance in STANCES}
        return cls(
            *(checkpoint.name, checkpoint.step, not checkpoint.reported),
            run=result.run.folder,
            simulated=result.manifest.simulated,
            figures={RELIABLE_SHARE: result.reliable_share} | tendencies | answers,
            metrics=result.metrics(),
            against={role: comparison.findings for role, comparison in comparisons.items()},
            why_inconclusive={
                role: c.why_inconclusive for role, c in comparisons.items() if c.why_inconclusive
            },
            unreported_drift=unreported_drift,
        )

    @property
    def drift(self) -> bool:
        return any(map(drifts, self.against.values()))

    def outcome(self, role: str, figure: str) -> str | None:
        """Return a figure's kind of drift against a reference, or `inconclusive`, or None."""
        if role in self.why_inconclusive:
            return "inconclusive"
        return drifts(self.against.get(role, {})).get(figure)


@dataclass(frozen=True)
class Series:
    folder: Path
    baseline: Point | None
    """None only if no checkpoint could be run."""
    points: list[Point]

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
    def exit_code(self) -> int:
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
        return pd.DataFrame(rows, columns=columns).astype({"step": "Int64"})
