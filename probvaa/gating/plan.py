"""What a series is asked to do, from arguments and a TOML file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, cast

from pydantic import BeforeValidator, Field

from probvaa.errors import InputError
from probvaa.files import read_toml
from probvaa.frozen import Frozen
from probvaa.gating.gate import ALPHA
from probvaa.settings import Options
from probvaa.tables import normalise

Name = Annotated[str, BeforeValidator(lambda item: str(item) if isinstance(item, Path) else item)]


def _one_or_many(value: object) -> object:
    return [value] if isinstance(value, str | Path) else value


class SeriesPlan(Frozen):
    checkpoints: Annotated[list[Name], BeforeValidator(_one_or_many), Field(min_length=1)]
    out: Name
    baseline: Name | None = None
    alpha: float = ALPHA
    tolerances: dict[str, float] = Field(default={})


def resolve_plan(given: Mapping[str, Any], config: str | Path | None) -> tuple[SeriesPlan, Options]:
    """Return the series' own settings, and those of its runs. An argument outranks the file."""
    stored = {normalise(k): v for k, v in read_toml(Path(config)).items()} if config else {}
    merged = stored | dict(given)
    if isinstance(stored.get("tolerances"), dict):
        merged["tolerances"] = stored["tolerances"] | dict(given.get("tolerances", {}))
    own = {name: merged.pop(name) for name in SeriesPlan.model_fields if name in merged}
    for name, what in (("checkpoints", "the checkpoints"), ("out", "a folder with --out")):
        if name not in own:
            raise InputError(f"Give {what}, or set `{name}` in the file of --config.")
    return SeriesPlan.from_settings(own), cast(Options, merged)
