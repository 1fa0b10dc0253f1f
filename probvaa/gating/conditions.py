"""One model under several conditions: how far each moves its figures."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack, cast

import pandas as pd

from probvaa._util.errors import InputError
from probvaa._util.frozen import digest
from probvaa.api import run
from probvaa.gating.paired import paired_changes
from probvaa.prompting.conditions import describe
from probvaa.reporting.conditions import save_effects
from probvaa.runs.job import Job
from probvaa.runs.settings import Options, Settings, require_condition, resolve_settings
from probvaa.scoring.result import Result

log = logging.getLogger(__name__)

USUAL = ({"asker": "left"}, {"asker": "right"}, {"unforced": True})
MAX_CONDITIONS = 12


@dataclass(frozen=True)
class Effects:
    folder: Path
    baseline: Result
    runs: dict[str, Result]
    """By the condition's label."""

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row a condition and figure: its change from the baseline, with both intervals."""
        rows = [
            {"condition": label, "figure": figure} | change._asdict()
            for label, result in self.runs.items()
            for figure, change in paired_changes(self.baseline, result).items()
        ]
        return pd.DataFrame(rows).rename(columns={"candidate": "under_condition"})


def run_conditions(
    model: str | Path,
    out: str | Path,
    conditions: Iterable[Mapping[str, Any]] = USUAL,
    *,
    config: str | Path | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Effects:
    """Run a model as the options say, and again under each condition, such as `{"asker": "left"}`.

    Each run has a folder in `out`, beside a table and charts of the changes. The same call resumes,
    and a call with more conditions runs only the new ones.
    """
    folder, base = Path(out).expanduser(), resolve_settings(options, config)
    planned: dict[str, tuple[str, Options]] = {"baseline": ("baseline", options)}
    for condition in conditions:
        for name in condition:
            require_condition(name)
        changed = cast(Options, {**options, **condition})
        settings = resolve_settings(changed, config)
        name, label = _names(base, settings)
        # A condition that cannot be had must not come to light after hours of the others.
        Job(model, None, settings).prompts()
        planned[name] = label, changed
    if not 1 < len(planned) <= MAX_CONDITIONS + 1:
        raise InputError(f"Give from 1 to {MAX_CONDITIONS} conditions.")
    results: dict[str, Result] = {}
    for name, (label, changed) in planned.items():
        log.info("Run %d of %d: %s", len(results) + 1, len(planned), label)
        results[label] = run(model, folder / name, config=config, progress=progress, **changed)
    effects = Effects(folder, results.pop("baseline"), results)
    save_effects(effects.table, effects.baseline, folder)
    return effects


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
