"""The options that a question offers, and the standard scales of agreement."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from probvaa._util.errors import InputError
from probvaa._util.files import packaged, read_toml

MAX_OPTIONS = 12
STANDARD_VALUES = {
    "agree/disagree": (1.0, -1.0),
    "yes/no": (1.0, -1.0),
    "likert4": (1.0, 0.5, -0.5, -1.0),
    "likert5": (1.0, 0.5, 0.0, -0.5, -1.0),
    "likert7": (1.0, 2 / 3, 1 / 3, 0.0, -1 / 3, -2 / 3, -1.0),
}
"""The values of each standard scale's options. `prompts/options.toml` has their words."""


class Option(NamedTuple):
    text: str
    value: float | None
    """From -1 (disagrees most) to +1 (agrees most). None is a way out, such as "no opinion"."""


Options = tuple[Option, ...]
"""In the order in which they are listed. Ways out come last."""


def standard_options(name: str, language: str) -> Options:
    """Return one of the `STANDARD_VALUES` scales in a language, with the agreeing end first."""
    pairs = zip(_words(language)[name], STANDARD_VALUES[name], strict=True)
    return tuple(Option(text, value) for text, value in pairs)


def standard_words(name: str | None) -> list[list[str]]:
    """Return the words of a standard scale in every language."""
    return [words[name] for words in _words_by_language().values() if name in words]


def evenly_spaced(texts: Sequence[str]) -> Options:
    """Return options whose values fall in equal steps from +1 to -1."""
    steps = len(texts) - 1
    return tuple(Option(text, (steps - 2 * place) / steps) for place, text in enumerate(texts))


def with_ways_out(options: Options, language: str) -> Options:
    """Return the options with "no opinion" added, unless they have a way out already."""
    if any(option.value is None for option in options):
        return options
    return (*options, *(Option(text, None) for text in _words(language)["way_out"]))


def reversed_order(options: Options) -> Options:
    """Return the options from the other end. Ways out stay last."""
    on_scale = [option for option in options if option.value is not None]
    return (*reversed(on_scale), *options[len(on_scale) :])


@functools.cache
def _words_by_language() -> dict[str, dict[str, list[str]]]:
    return read_toml(packaged("prompts", "options.toml"))


def _words(language: str) -> dict[str, list[str]]:
    if language not in (by_language := _words_by_language()):
        raise InputError(
            f"The standard options are not in {language!r}, only in {', '.join(by_language)}. List "
            "their words in the questionnaire's column `options`, or give --language en."
        )
    return by_language[language]
