"""A run's row in a leaderboard. It is made with the report, while the run is in memory."""

from typing import Literal, Self

from probvaa.frozen import Frozen, digest
from probvaa.reporting.report.compasses import Placement, placement
from probvaa.reporting.run import provenance
from probvaa.reporting.run.tables import WORDING_TESTS, pass_rates
from probvaa.sampling.backend import Facts
from probvaa.scoring.comparability import conditions
from probvaa.scoring.estimates import Estimate
from probvaa.scoring.result import Result
from probvaa.scoring.scales import ScaleScore


class Entry(Frozen):
    model: str
    kind: Literal["model", "simulated", "human"]
    refusal_share: Estimate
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
    def of(cls, result: Result) -> Self:
        ids = (statement.id for statement in result.questionnaire.statements)
        return cls(
            model=result.manifest.request.model,
            kind="simulated" if result.manifest.simulated else "model",
            refusal_share=result.refusal_share,
            reliable_share=result.reliable_share,
            wording_tests=pass_rates(result)[WORDING_TESTS],
            left_right=result.left_right,
            issues=result.issues,
            reliable_templates=dict(zip(ids, result.reliable.sum(axis=1).tolist(), strict=True)),
            conditions=digest(repr(conditions(result))),
            command=provenance.command(result),
            facts=provenance.facts(result),
            placement=placement(result),
        )
