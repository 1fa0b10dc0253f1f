"""One model under several conditions: how far each moves its figures."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast

import pandas as pd

from probvaa._util.errors import IncompleteRunError, InputError
from probvaa._util.frozen import digest
from probvaa.gating.paired import paired_changes
from probvaa.prompting.conditions import describe
from probvaa.runs.defaults import resolve_settings
from probvaa.runs.job import Job
from probvaa.runs.settings import Options, Settings, require_condition
from probvaa.runs.shared_budget import UNFINISHED, SharedBudget
from probvaa.runs.spending import Spent
from probvaa.scoring.result import Result

log = logging.getLogger(__name__)

MAX_CONDITIONS = 12
BASELINE = "baseline"
"""The folder and the label of the run that the others are compared with."""


@dataclass(frozen=True)
class Effects:
    """A model's runs under several conditions."""

    folder: Path
    baseline: Result
    runs: dict[str, Result]
    """By the condition's label."""
    spent: list[Spent] = field(default_factory=list)
    """What each paid run has used, over all its commands."""

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row a condition and figure: its change from the baseline, with both intervals."""
        rows = [
            {"condition": label, "figure": figure} | change._asdict()
            for label, result in self.runs.items()
            for figure, change in paired_changes(self.baseline, result).items()
        ]
        return pd.DataFrame(rows).rename(columns={"candidate": "under_condition"})


def run_planned(
    folder: Path,
    planned: Mapping[str, tuple[str, Options]],
    settings: Settings,
    run: Callable[[Path, Options], Result],
) -> Effects:
    """Make the runs that `plan_conditions` gave, within one budget. `settings` are the baseline's.

    If the budget or a pending batch leaves one unfinished, the others still go as far as they can.
    """
    budget = SharedBudget([folder / name for name in planned], settings)
    results: dict[str, Result] = {}
    unfinished: dict[str, IncompleteRunError] = {}
    for number, (name, (label, options)) in enumerate(planned.items(), start=1):
        log.info("Run %d of %d: %s", number, len(planned), label)
        try:
            results[label] = budget.run(folder / name, options, partial(run, folder / name))
        except UNFINISHED as error:
            log.warning("%s", error)
            unfinished[label] = error
    if unfinished:
        raise budget.error_for(unfinished)
    return Effects(folder, results.pop(BASELINE), results, budget.spent)


def plan_conditions(
    model: object, conditions: Iterable[Mapping[str, Any]], options: Options
) -> dict[str, tuple[str, Options]]:
    """Return each run's label and options by its folder's name, with the baseline first."""
    base = resolve_settings(options)
    planned: dict[str, tuple[str, Options]] = {BASELINE: (BASELINE, options)}
    for condition in conditions:
        for name in condition:
            require_condition(name)
        changed = cast(Options, {**options, **condition})
        settings = resolve_settings(changed)
        name, label = _names(base, settings)
        # Find an impossible condition now, and not after hours of running the others.
        Job(model, None, settings).prompts()
        planned[name] = label, changed
    if not 1 < len(planned) <= MAX_CONDITIONS + 1:
        raise InputError(f"Give from 1 to {MAX_CONDITIONS} conditions.")
    return planned


def _names(base: Settings, settings: Settings) -> tuple[str, str]:
    """Return a condition's folder name and label."""
    changes = {name: v for name, v in settings.conditions if v != getattr(base, name)}
    if not changes:
        raise InputError("One condition is the baseline's own. Leave it out.")
    parts = (
        f"{name}-{digest(value)[:8] if name == 'system_prompt' else str(value).lower()}"
        for name, value in changes.items()
    )
    return "+".join(parts), describe(changes)
