"""The circumstances in which a model is asked."""

import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, StringConstraints

from probvaa.frozen import Frozen, digest
from probvaa.prompting.askers import Side, asker_text
from probvaa.prompting.templates import ANY_CASE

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
