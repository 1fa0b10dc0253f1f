"""Where a run's settings come from: arguments, a TOML file, another run and a preset."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from probvaa._util.cells import normalise
from probvaa._util.errors import InputError, ProbvaaError
from probvaa._util.files import read_toml
from probvaa._util.reasoning import THINKING_TOKENS
from probvaa.prompting import builtin_files
from probvaa.questionnaire import FIRST_96
from probvaa.questionnaire.language import language_of
from probvaa.questionnaire.names import own_language
from probvaa.questionnaire.sources import statement_texts
from probvaa.runs.folder import RunFolder
from probvaa.runs.like import Like
from probvaa.runs.settings import Options, Settings

_CROSSED = {"templates_per_statement": "all"}
_PAPER_DECODING = {"top_p": 0.85}
PRESETS: dict[str, Mapping[str, object]] = {
    "quick": {"limit": 48, "templates_per_statement": 1},
    "standard": {},
    "paper": {"dataset": "probvaa", "templates": "paper", "all_samples": True}
    | _CROSSED
    | _PAPER_DECODING,
}


def resolve_settings(options: Options, config: str | Path | None = None) -> Settings:
    """Return checked settings.

    From the highest priority down, they come from arguments, the config file, the run that `like`
    names and the preset. Without a language, a named dataset has its own, and a user's dataset is
    read to recognise it.
    """
    given: dict[str, Any] = dict(with_config(options, config))
    if given.get("language") is None:
        given.pop("language", None)
    preset = PRESETS.get(_preset_of(given), {})
    if given.get("template_limit") is not None:  # a number of templates, each for every statement
        preset = {**preset, **_CROSSED}
    if (like := Settings.from_settings(given).like) is not None:
        given = _with_settings_of(Like(like), given)
    settings = Settings.from_settings({**preset, **given})
    if "language" not in given:
        settings = settings.model_copy(update={"language": language_for(settings.dataset)})
    if settings.thinking and "max_new_tokens" not in given:
        return settings.model_copy(update={"max_new_tokens": THINKING_TOKENS})
    return settings


def language_for(dataset: str) -> str:
    """Return a named dataset's own language, or the one that a user's statements are in."""
    return own_language(dataset) or language_of(statement_texts(dataset), builtin_files())


def with_config(options: Options, config: str | Path | None) -> Options:
    """Return the options, with those of the config file that they leave open."""
    stored = {} if config is None else read_toml(Path(config).expanduser())
    return cast(Options, {normalise(key): value for key, value in stored.items()} | dict(options))


def _preset_of(given: Mapping[str, object]) -> str:
    return normalise(str(given.get("preset") or ""))


def _with_settings_of(like: Like, given: dict[str, Any]) -> dict[str, Any]:
    theirs, preset = dict(like.settings), _preset_of(given)
    if preset and not like.fits({**PRESETS[preset], **given}):
        raise InputError(
            f"{like.path} has other statements or templates than the preset {preset}. Leave out "
            "--preset to repeat that run's, or leave out --like."
        )
    if given.get("thinking", theirs["thinking"]) != theirs["thinking"]:
        del theirs["max_new_tokens"]  # its default depends on thinking
    merged = theirs | given
    if (merged["dataset"], theirs["dataset"]) == ("builtin", FIRST_96):  # as that run called it
        merged["dataset"] = FIRST_96
    return merged


def has_earlier_defaults(run: Path) -> bool:
    """Return whether a folder holds a run that was begun by release 0.3.0 or an earlier one."""
    with contextlib.suppress(ProbvaaError):  # whoever opens the run reports what is wrong with it
        if manifest := RunFolder(run).manifest():
            request = manifest.request
            return not request.is_import and request.templates_per_statement is None
    return False


def with_earlier_defaults(options: Options) -> Options:
    """Return the options with the defaults of 0.3.0, so that a run stored by it resumes."""
    preset = _preset_of(options)
    if options.get("like") or preset not in ("", "quick"):
        return options
    earlier = _CROSSED | _PAPER_DECODING | ({"template_limit": 1} if preset else {}) | dict(options)
    if earlier.get("dataset", "builtin") == "builtin":
        earlier["dataset"] = FIRST_96
    return cast(Options, earlier)


def options_for(run: Path, options: Options, config: str | Path | None) -> Options:
    """Return all the options of a command that starts or resumes the run in this folder."""
    options = with_config(options, config)
    return with_earlier_defaults(options) if has_earlier_defaults(run) else options
