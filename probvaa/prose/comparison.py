"""The prose of a candidate against a baseline's: the regression gate."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from probvaa._util.cells import normalise
from probvaa._util.errors import InputError, shown
from probvaa._util.frozen import digest
from probvaa.gating.comparison import DRIFT_EXIT_CODE, INCONCLUSIVE_EXIT_CODE
from probvaa.gating.gate import Gate, holm
from probvaa.gating.paired import mcnemar
from probvaa.prose.figures import GAPS, HABITS, LEAN
from probvaa.prose.result import ProseResult
from probvaa.runs.settings import require_condition

TOLERANCES = {"answers": 0.05, "gaps": 0.05, "left_right": 0.05, "issues": 0.10}
# Changing a condition changes these other settings too.
_SIDE_EFFECTS = {
    "language": ("statements", "tasks", "max_new_tokens"),
    "thinking": ("max_new_tokens",),
}


class Change(NamedTuple):
    """A figure on the statements that have it in both runs. The interval is over statements."""

    baseline: float | None
    candidate: float | None
    change: float | None
    low: float | None
    high: float | None
    statements: int
    p_holm: float
    tolerance: float
    drift: bool


def settings_to_match(result: ProseResult) -> dict[str, object]:
    """Return every setting that affects the figures, apart from the model and the seed."""
    manifest, selection = result.manifest, result.manifest.selection
    statements = selection.questionnaire.statements
    weights = {s.id: {k: round(w, 6) for k, w in s.weights.items()} for s in statements}
    judge, decoding = result.judge.judge, manifest.decoding_in_effect()
    return {
        "limit": len(statements),
        "weights": digest(weights),
        "statements": digest([s.wordings for s in statements]),
        "templates_per_statement": max(map(len, selection.tasks.values())),
        "tasks": digest([manifest.templates.fingerprint, selection.tasks]),
        "samples": selection.samples,
        **dict(manifest.conditions),
        **{name: decoding[name] for name in ("temperature", "top_p")},
        "max_new_tokens": manifest.decoding.max_new_tokens,
        "judge": judge.fingerprint,
    }


def incomparabilities(a: ProseResult, b: ProseResult, across: str | None = None) -> list[str]:
    """Return a line for each setting in which two runs differ, but for the condition `across`."""
    if across is not None:
        require_condition(across)
    first, second = settings_to_match(a), settings_to_match(b)
    allowed = {across, *_SIDE_EFFECTS.get(across or "", ())}
    differing = [name for name in first if first[name] != second[name] and name not in allowed]
    first["judge"], second["judge"] = a.judge.judge.model, b.judge.judge.model
    return [f"{name}: {shown(first[name])} against {shown(second[name])}" for name in differing]


class ProseComparison:
    """What changed between two comparable prose runs, and whether any of it is drift."""

    def __init__(
        self,
        baseline: ProseResult,
        candidate: ProseResult,
        tolerances: Mapping[str, float],
        alpha: float,
        across: str | None,
    ) -> None:
        if lines := incomparabilities(baseline, candidate, across and normalise(across)):
            raise InputError(
                "\n  ".join(
                    [f"{baseline.folder} and {candidate.folder} cannot be compared.", *lines]
                )
                + "\nOnly the model and the seed may differ, and one condition that --across "
                "names. `probvaa prose --like RUN` makes a comparable run, and `probvaa score "
                "--prose --judge` gives it the same judge."
            )
        self.baseline, self.candidate = baseline, candidate
        self.runs = {"baseline": baseline, "candidate": candidate}
        groups = dict.fromkeys([*HABITS, "neutral.both_sides", "neutral.refusing"], "answers")
        groups |= dict.fromkeys(GAPS, "gaps") | {LEAN: "left_right"}
        groups |= {f"lean.{issue}": "issues" for issue in baseline.questionnaire.issues}
        self.alpha, limits = _checked(alpha, tolerances, groups)
        halves = {
            name: candidate.by_topic[name].half_of_change_from(baseline.by_topic[name])
            for name in groups
        }
        halves = {name: half for name, half in halves.items() if not half.values.empty}
        adjusted = holm([half.p_value() for half in halves.values()], [1.0] * len(halves))
        self.findings: dict[str, Change] = {}
        """By figure, for those that both runs have."""
        for (name, half), p in zip(halves.items(), adjusted, strict=True):
            change, shared = half.estimate().times(2), half.values.index
            before, after = (
                float((run.by_topic[name].values[shared] * half.weights).sum() / half.weights.sum())
                for run in (baseline, candidate)
            )
            drift = p <= self.alpha and abs(after - before) > limits[name] + 1e-12
            self.findings[name] = Change(before, after, *change, p, limits[name], drift)

    def __repr__(self) -> str:
        outcome = "drift" if self.drift else "inconclusive" if self.inconclusive else "no drift"
        return f"<Comparison of prose: {outcome}>"

    @property
    def drift(self) -> bool:
        """Whether drift was found. False is a pass only if the comparison is not `inconclusive`."""
        return any(finding.drift for finding in self.findings.values())

    @property
    def why_inconclusive(self) -> str | None:
        """Why these runs could not have shown drift, and what to do. None if they could."""
        if self.drift:
            return None
        if any(
            (run.texts["grade"] == "unread").mean() > 0.5 for run in (self.baseline, self.candidate)
        ):
            return "Most texts of a run are empty or not graded. Give it another judge."
        most = max((finding.statements for finding in self.findings.values()), default=0)
        # The test is a little more cautious than the exact one, so it needs more statements.
        if mcnemar(most * 3 // 4, 0) * max(len(self.findings), 1) > self.alpha:
            return (
                f"Too few statements ({most}): only a change on nearly all of them could be "
                "significant. Make both runs with more; --preset quick has 48."
            )
        return None

    @property
    def inconclusive(self) -> bool:
        return self.why_inconclusive is not None

    @property
    def exit_code(self) -> int:
        return DRIFT_EXIT_CODE if self.drift else INCONCLUSIVE_EXIT_CODE if self.inconclusive else 0

    @property
    def table(self) -> pd.DataFrame:
        """The findings, one row a figure."""
        figures = pd.Index(list(self.findings), name="figure")
        return pd.DataFrame(list(self.findings.values()), figures, list(Change._fields))


def _checked(
    alpha: float, tolerances: Mapping[str, float], groups: Mapping[str, str]
) -> tuple[float, dict[str, float]]:
    """Return the alpha, and each figure's tolerance: its own, or else that of its group."""
    gate = Gate.from_settings({"alpha": alpha, "tolerances": tolerances})
    if unknown := gate.tolerances.keys() - {*TOLERANCES, *groups}:
        known = ", ".join([*TOLERANCES, *groups])
        raise InputError(f"Prose has no tolerance {min(unknown)!r}. Choose from {known}.")
    given = TOLERANCES | gate.tolerances
    return gate.alpha, {name: given.get(name, given[group]) for name, group in groups.items()}
