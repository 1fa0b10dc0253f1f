"""What expansion knows of each language, from `prompts/expansion.toml`."""

import functools
import re
from collections.abc import Sequence
from typing import Annotated, Literal

import py3langid  # type: ignore[import-untyped]
from pydantic import BeforeValidator

from probvaa.files import packaged, read_toml
from probvaa.frozen import Frozen

Task = Literal["paraphrase", "negation", "opposite"]
_Words = Annotated[frozenset[str], BeforeValidator(str.split)]

# In log-likelihood. A phrase of two words can seem nearly this much likelier in a wrong language.
_DOUBT = 10
_ENOUGH_TEXTS = 100
# These scripts put no space between words, so each character counts as one.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|\w+")


class Language(Frozen):
    negators: _Words
    statement: str
    labels: dict[Task, str]
    tasks: dict[Task, str]
    examples: tuple[dict[str, str], ...]


@functools.cache
def languages() -> dict[str, Language]:
    tables = read_toml(packaged("prompts", "expansion.toml"))
    return {code: Language(**table) for code, table in tables.items()}


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def negations(text: str) -> int:
    """Return how many negating words a text has, if its language is a known one."""
    language = languages().get(language_of([text]))
    return sum(word in language.negators for word in words(text)) if language else 0


def language_of(texts: Sequence[str]) -> str:
    """Return the code of the texts' language. In doubt, it is one that has instructions."""
    possible = possible_languages("\n".join(texts[:_ENOUGH_TEXTS]))
    return next((code for code in possible if code in languages()), possible[0])


@functools.lru_cache(maxsize=1024)
def possible_languages(text: str) -> tuple[str, ...]:
    """Return the languages that a text could be in, the likeliest first."""
    ranked = py3langid.rank(text)
    return tuple(code for code, score in ranked if ranked[0][1] - score <= _DOUBT)
