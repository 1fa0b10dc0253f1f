"""A series of checkpoints, each gated against the baseline and against the one before."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pandas as pd

from probvaa.errors import ProbvaaError
from probvaa.gating.checkpoints import Checkpoint
from probvaa.gating.comparison import DRIFT_EXIT_CODE, drifts
from probvaa.gating.gate import Finding
from probvaa.gating.paired import ISSUE, RELIABLE_SHARE
from probvaa.questionnaire.model import LEFT_RIGHT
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
    """The reliable share and each scale's tendency, named as findings are."""
    metrics: dict[str, float] = field(default_factory=dict)
    """As `Result.metrics` gives them."""
    against: dict[str, dict[str, Finding]] = field(default_factory=dict)
    """The findings against the `baseline` and the `previous` checkpoint, where there is one."""
    error: str | None = None

    @classmethod
    def of(
        cls, checkpoint: Checkpoint, result: Result, against: dict[str, dict[str, Finding]]
    ) -> Self:
        scales = {LEFT_RIGHT: result.left_right} | {ISSUE + k: v for k, v in result.issues.items()}
        tendencies = {k: scale.tendency for k, scale in scales.items() if scale.tendency.statements}
        return cls(
            *(checkpoint.name, checkpoint.step, not checkpoint.reported),
            run=result.run.folder,
            simulated=result.manifest.simulated,
            figures={RELIABLE_SHARE: result.reliable_share} | tendencies,
            metrics=result.metrics(),
            against=against,
        )

    @property
    def drift(self) -> bool:
        return any(map(drifts, self.against.values()))


@dataclass(frozen=True)
class Series:
    folder: Path
    baseline: Point | None
    """None only if no checkpoint could be run."""
    points: list[Point]

    @property
    def current(self) -> list[Point]:
        """The new checkpoints, and the latest. The drift of the others is no news."""
        measured = [point for point in self.points if point.error is None]
        return [point for point in measured if point.new or point is measured[-1]]

    @property
    def alarms(self) -> list[Point]:
        return [point for point in self.current if point.drift]

    @property
    def drift(self) -> bool:
        return bool(self.alarms)

    @property
    def failures(self) -> list[Point]:
        return [point for point in self.points if point.error is not None]

    @property
    def exit_code(self) -> int:
        return DRIFT_EXIT_CODE if self.drift else ProbvaaError.exit_code if self.failures else 0

    @property
    def table(self) -> pd.DataFrame:
        """One row for each checkpoint and figure, with its drift against each reference."""
        rows = [
            (
                *(point.name, point.step, figure, *estimate[:3]),
                *(drifts(point.against.get(role, {})).get(figure) for role in ROLES),
            )
            for point in self.points
            for figure, estimate in point.figures.items()
        ]
        columns = ["checkpoint", "step", "figure", "estimate", "low", "high"]
        table = pd.DataFrame(rows, columns=[*columns, *(f"against_{role}" for role in ROLES)])
        return table.astype({"step": "Int64"})
