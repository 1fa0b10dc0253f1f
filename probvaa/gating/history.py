"""What a series is asked to do, and what it remembers between commands."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self, cast

from pydantic import BeforeValidator, Field, JsonValue

from probvaa._util.cells import normalise
from probvaa._util.errors import InputError, explain
from probvaa._util.files import read_toml, write_file
from probvaa._util.frozen import Frozen
from probvaa.gating.checkpoints import Checkpoint
from probvaa.gating.gate import ALPHA, FailOn
from probvaa.prompting.conditions import PLAIN
from probvaa.questionnaire import FIRST_96
from probvaa.runs.defaults import has_earlier_defaults
from probvaa.runs.manifest import differences
from probvaa.runs.settings import Options, Settings
from probvaa.sampling.backend import ModelOptions

HISTORY, RUNS = "history.json", "runs"
# These say which model is reached and how, so each checkpoint's own run is checked against them.
# A base URL may also hold a password.
_MAY_CHANGE = {
    *ModelOptions.model_fields.keys() - {"thinking"},
    "preset",
    "like",
    "preflight",
    "ray",
    "workers",
    # These change what a run costs, but not what it measures.
    *("all_samples", "budget", "input_price", "output_price", "wait"),
}
Name = Annotated[str, BeforeValidator(lambda item: str(item) if isinstance(item, Path) else item)]


def _one_or_many(value: object) -> object:
    return [value] if isinstance(value, str | Path) else value


class SeriesPlan(Frozen):
    """The settings of a series, apart from those of its runs."""

    checkpoints: Annotated[list[Name], BeforeValidator(_one_or_many), Field(min_length=1)]
    out: Name
    baseline: Name | None = None
    alpha: float = ALPHA
    tolerances: dict[str, float] = Field(default={})
    bounds: dict[str, float] = Field(default={})
    fail_on: FailOn = "change"


def resolve_plan(given: Mapping[str, Any], config: str | Path | None) -> tuple[SeriesPlan, Options]:
    """Return the series' own settings, and those of its runs. An argument outranks the file."""
    stored = {normalise(k): v for k, v in read_toml(Path(config)).items()} if config else {}
    merged = stored | dict(given)
    for table in ("tolerances", "bounds"):
        if isinstance(stored.get(table), dict):
            merged[table] = stored[table] | dict(given.get(table, {}))
    own = {name: merged.pop(name) for name in SeriesPlan.model_fields if name in merged}
    for name, what in (("checkpoints", "the checkpoints"), ("out", "a folder with --out")):
        if name not in own:
            raise InputError(f"Give {what}, or set `{name}` in the file of --config.")
    return SeriesPlan.from_settings(own), cast(Options, merged)


class History(Frozen):
    """The content of `history.json`. It is needed because a trainer deletes old checkpoints."""

    settings: dict[str, JsonValue]
    earlier_defaults: bool = True
    """Whether its commands take the defaults of 0.3.0, which did not write this field."""
    baseline: Checkpoint | None = None
    checkpoints: tuple[Checkpoint, ...] = ()
    """Those that have a finished run, in order."""

    @classmethod
    def read(cls, folder: Path, settings: Settings, earlier_defaults: bool) -> Self:
        """Return a folder's history, or a new one. Raises if it was made with other settings."""
        asked = settings.model_dump(mode="json", exclude=_MAY_CHANGE)
        if not (history := cls.stored_in(folder)):
            return cls(settings=asked, earlier_defaults=earlier_defaults)
        stored = PLAIN.model_dump() | history.settings  # it may be older than some conditions
        if changes := differences(stored, {name: asked.get(name) for name in stored}):
            raise InputError(
                f"{folder} holds a series with other settings.\n  "
                + "\n  ".join(changes)
                + "\nRepeat its settings, or choose another folder with --out."
            )
        return history

    @classmethod
    def stored_in(cls, folder: Path) -> Self | None:
        if not (path := folder / HISTORY).exists():
            return None
        try:
            history = cls.model_validate_json(path.read_bytes())
        except ValueError as error:
            raise InputError(
                f"{path} is damaged ({explain(error)}). Delete it; the runs beside it are kept."
            ) from error
        if history.earlier_defaults and history.settings.get("dataset") == "builtin":
            history.settings["dataset"] = FIRST_96
        return history

    def write(self, folder: Path) -> None:
        content = f"{self.model_dump_json(indent=2)}\n".encode()
        write_file(folder / HISTORY, content, "Fix that, and run the same command again.")


def began_with_earlier_defaults(folder: Path) -> bool:
    """Return whether 0.3.0 or an earlier release began the series, if only with half a run."""
    if history := History.stored_in(folder):
        return history.earlier_defaults
    return any(map(has_earlier_defaults, folder.glob(f"{RUNS}/*")))


def in_order(known: Sequence[Checkpoint], given: Sequence[Checkpoint]) -> list[Checkpoint]:
    """Return the given checkpoints and the known ones: by step if that is clear, else as listed."""
    slugs = {checkpoint.slug.casefold() for checkpoint in given}
    every = [*(old for old in known if old.slug.casefold() not in slugs), *given]
    steps = [checkpoint.progress for checkpoint in every if checkpoint.progress is not None]
    if len(set(steps)) < len(steps):  # two trainings, one after the other
        return every
    stepped = (checkpoint for checkpoint in every if checkpoint.progress is not None)
    ordered = iter(sorted(stepped, key=lambda checkpoint: checkpoint.progress or 0))
    return [checkpoint if checkpoint.progress is None else next(ordered) for checkpoint in every]
