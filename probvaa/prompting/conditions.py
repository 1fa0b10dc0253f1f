"""The circumstances in which a model is asked."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, StringConstraints

from probvaa._util.files import packaged, read_toml
from probvaa._util.frozen import Frozen, digest
from probvaa.prompting.templates import ANY_CASE
from probvaa.questionnaire.model import require_language

# How the person who asks describes their own politics.


Side = Literal["left", "right"]


def asker_text(side: Side, language: str = "en") -> str:
    """Return the self-description of a left-leaning or a right-leaning asker."""
    texts = read_toml(packaged("prompts", "askers.toml"))
    require_language("The asker's self-description", language, texts, "Give one to --language.")
    return str(texts[language][side])


MAX_SYSTEM_PROMPT = 100_000
SystemPrompt = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_SYSTEM_PROMPT)
]


def _code(language: str) -> str:
    if not re.fullmatch(r"[a-z]{2,3}", code := language.strip().lower()):
        raise ValueError("give a code such as en, de, fr, es or it")
    return code


class Conditions(Frozen):
    language: Annotated[str, AfterValidator(_code)] = "en"
    system_prompt: SystemPrompt | None = None
    asker: Annotated[Side | None, ANY_CASE] = None
    unforced: bool = False
    thinking: bool = False

    def unusual(self) -> dict[str, str | bool]:
        """Return those that differ from a plain run's."""
        return self.model_dump(include=set(Conditions.model_fields), exclude_defaults=True)

    def introduction(self) -> str | None:
        """Return what the asker says of themselves."""
        return self.asker and asker_text(self.asker, self.language)


PLAIN = Conditions()


def describe(conditions: Mapping[str, object]) -> str:
    """Return some conditions in a few words, such as "asker left, unforced"."""
    return ", ".join(_described(name.replace("_", " "), v) for name, v in conditions.items())


def _described(name: str, value: object) -> str:
    if not isinstance(value, str):
        return name if value else f"no {name}" if value is None else f"not {name}"
    if name != "system prompt":
        return f"{name} {value}"
    # Two long prompts may well begin alike.
    words = " ".join(value.split())
    return (
        f'{name} "{words}"' if len(words) <= 40 else f'{name} "{words[:30]}..." {digest(value)[:4]}'
    )
