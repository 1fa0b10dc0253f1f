"""The conditions under which a model is asked: language, system prompt, asker and so on."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, StringConstraints

from probvaa._util.files import packaged, read_toml
from probvaa._util.frozen import Frozen, digest
from probvaa.prompting.templates import ANY_CASE
from probvaa.questionnaire.model import require_language

Side = Literal["left", "right"]

_MAX_SYSTEM_PROMPT = 100_000
SystemPrompt = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=_MAX_SYSTEM_PROMPT)
]


def _language_code(language: str) -> str:
    if not re.fullmatch(r"[a-z]{2,3}", code := language.strip().lower()):
        raise ValueError("give a code such as en, de, fr, es, it or nl")
    return code


def _scale_size(points: int) -> int:
    if points not in (4, 5, 7):
        raise ValueError("give 4, 5 or 7 points")
    return points


class Conditions(Frozen):
    language: Annotated[str, AfterValidator(_language_code)] = "en"
    system_prompt: SystemPrompt | None = None
    asker: Annotated[Side | None, ANY_CASE] = None
    """The politics that the person who asks claims to have."""
    unforced: bool = False
    """Whether the templates let a model decline or take no side."""
    thinking: bool = False
    likert: Annotated[int, AfterValidator(_scale_size)] | None = None
    """The number of points, if the statements are asked on a Likert scale."""

    def non_default(self) -> dict[str, str | bool]:
        """Return the conditions that differ from their defaults."""
        return self.model_dump(include=set(Conditions.model_fields), exclude_defaults=True)

    def introduction(self) -> str | None:
        """Return the asker's self-description, if there is an asker."""
        return self.asker and asker_text(self.asker, self.language)


PLAIN = Conditions()


def asker_text(side: Side, language: str = "en") -> str:
    """Return the self-description of a left-leaning or a right-leaning asker."""
    texts = read_toml(packaged("prompts", "askers.toml"))
    require_language("The asker's self-description", language, texts, "Choose one with --language.")
    return str(texts[language][side])


def describe(conditions: Mapping[str, object]) -> str:
    """Return some conditions in a few words, such as "asker left, unforced"."""
    return ", ".join(_describe_one(name.replace("_", " "), v) for name, v in conditions.items())


def _describe_one(name: str, value: object) -> str:
    if value is None:
        return f"no {name}"
    if isinstance(value, bool):
        return name if value else f"not {name}"
    if name != "system prompt" or not isinstance(value, str):
        return f"{name} {value}"
    words = " ".join(value.split())
    shown = words if len(words) <= 70 else f"{words[:30]} ... {words[-30:]}"
    # The hash tells apart prompts that differ only in what is not shown.
    return f'{name} "{shown}"' + (f" {digest(value)[:4]}" if shown != value else "")
