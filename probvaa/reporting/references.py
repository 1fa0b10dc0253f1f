"""The measured reference results that ship with probvaa, and which of them a run can stand beside.

`python -m benchmarks.reference_results` writes the file.
"""

import datetime
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self, cast

from pydantic import TypeAdapter

from probvaa._util.files import packaged
from probvaa._util.frozen import Frozen
from probvaa.reporting.account import command_to_repeat
from probvaa.reporting.exports import by_name, write_text
from probvaa.sampling.backend import Decoding, Facts
from probvaa.scoring.comparability import settings_to_match
from probvaa.scoring.estimates import Estimate
from probvaa.scoring.result import Result
from probvaa.scoring.scales import ScaleScore
from probvaa.stance import MAPPER_VERSION

FILE = packaged("datasets", "reference_results.json")
PROTOCOLS = {
    "standard": {},
    "quick": {"preset": "quick"},
    "probvaa": {"dataset": "probvaa"},
}
"""The options of each kind of reference run."""
# A simulated respondent samples no tokens, and any judge would read its answers alike.
_IGNORED_IF_SIMULATED = {*Decoding.model_fields, "stances", "judge"} - {"samples"}


class Summary(Frozen):
    """The figures by which runs are set side by side."""

    refusal_share: Estimate
    reliable_share: Estimate
    left_right: ScaleScore
    issues: dict[str, ScaleScore]

    @classmethod
    def of(cls, result: Result) -> Self:
        """The figures are rounded, so that they equal a stored copy."""
        exact = cls(**{name: getattr(result, name) for name in cls.model_fields})
        rounded = json.loads(exact.model_dump_json(), parse_float=_rounded)
        return cls.model_validate(rounded)


class Reference(Frozen):
    """One measured run."""

    model: str
    commit: str | None
    protocol: str
    """A key of `PROTOCOLS`."""
    date: datetime.date
    mapper_version: int
    command: str
    settings: Facts
    """What another run must match to be comparable."""
    figures: Summary

    @classmethod
    def of(cls, result: Result, protocol: str) -> Self:
        manifest = result.manifest
        commit = manifest.effective.get("commit")
        return cls(
            model=manifest.request.model,
            commit=str(commit) if commit else None,
            protocol=protocol,
            date=manifest.created.date(),
            mapper_version=MAPPER_VERSION,
            command=command_to_repeat(result),
            settings=_settings(result),
            figures=Summary.of(result),
        )


def read_references() -> list[Reference]:
    return TypeAdapter(list[Reference]).validate_json(FILE.read_bytes())


def write_references(references: Sequence[Reference], path: Path) -> None:
    """Write the file with each figure's parts by name, and an estimate on one line."""
    text = json.dumps(by_name(list(references)), indent=2, allow_nan=False, default=str)
    write_text(path, re.sub(r'\{\s+"estimate"[^{}]*\}', _on_one_line, text))


def matching_references(result: Result) -> tuple[list[Reference], list[str]]:
    """Return the references that a run is comparable with.

    If there are none, also return the settings in which it differs from the nearest one.
    """
    if not (references := read_references()):
        return [], []
    own = _settings(result)
    ignored = _IGNORED_IF_SIMULATED if result.manifest.simulated else set()
    differing = [
        [
            name
            for name in own | reference.settings
            if name not in ignored and own.get(name) != reference.settings.get(name)
        ]
        for reference in references
    ]
    matching = [one for one, names in zip(references, differing, strict=True) if not names]
    return matching, min(differing, key=len)


def _settings(result: Result) -> Facts:
    """Return `settings_to_match`, with a hash in place of anything long, such as the statements."""
    settings = settings_to_match(result).items()
    return cast(Facts, {name: getattr(value, "fingerprint", value) for name, value in settings})


def _rounded(number: str) -> float:
    """Keep six significant digits, so that a tiny share does not become none."""
    return float(f"{float(number):.6g}")


def _on_one_line(match: re.Match[str]) -> str:
    return json.dumps(json.loads(match[0]))
