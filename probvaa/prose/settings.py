"""The settings of a prose run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, cast

from pydantic import Field, JsonValue, model_validator

from probvaa._util.errors import InputError
from probvaa.runs.defaults import PRESETS, language_for, with_config
from probvaa.runs.settings import Options, Settings
from probvaa.sampling.backend import Decoding, ModelOptions

_NOT_FOR_PROSE = ("template_limit", "unforced", "likert", "all_samples")
_OF_A_JUDGE = {*ModelOptions.model_fields, "input_price", "output_price", "max_new_tokens"}


class ProseOptions(Options, total=False):
    """The keywords of `probvaa.prose.run`. They are also the CLI's options and a config's keys."""

    judge: str | Path | None
    judge_options: Mapping[str, Any]


class OneText(Decoding):
    """Each text is a request of its own, so a run can grow by samples and loses no paid text."""

    samples: Literal[1] = 1


class ProseSettings(Settings):
    samples: Annotated[int, Field(ge=1, le=100)] = 1
    judge: Annotated[str, Field(min_length=1)] | None = None
    judge_options: dict[str, JsonValue] = Field(default={}, repr=False)

    @model_validator(mode="after")
    def _check_for_prose(self) -> Self:
        if unused := [name for name in _NOT_FOR_PROSE if getattr(self, name)]:
            raise ValueError(f"{unused[0]} is for questionnaires, so leave it out")
        if self.preset == "paper":
            raise ValueError("the paper has no prose, so choose the preset quick or standard")
        return self

    @property
    def decoding(self) -> OneText:
        return OneText(**self.model_dump(include=Decoding.model_fields.keys() - {"samples"}))


def resolve_settings(
    options: ProseOptions, config: str | Path | None, earlier: Mapping[str, Any]
) -> ProseSettings:
    """Return checked settings. `earlier` are those of the run that `like` names, if any."""
    given = {k: v for k, v in with_config(cast(Options, options), config).items() if v is not None}
    preset = PRESETS["quick"] if str(given.get("preset")).lower() == "quick" else {}
    if "thinking" in given and given["thinking"] != earlier.get("thinking"):
        earlier = {name: value for name, value in earlier.items() if name != "max_new_tokens"}
    settings = ProseSettings.from_settings({**earlier, **preset, **given})
    if "language" in settings.model_fields_set:
        return settings
    return settings.model_copy(update={"language": language_for(settings.dataset)})


def judge_settings(options: Mapping[str, object], wait: bool) -> ProseSettings:
    """Return how to reach and pay a judge."""
    if unknown := options.keys() - _OF_A_JUDGE:
        raise InputError(
            f"A judge has no option {min(unknown)!r}. Choose from {', '.join(sorted(_OF_A_JUDGE))}."
        )
    return ProseSettings.from_settings({**options, "wait": wait})
