"""What expansion knows of each language, from `prompts/expansion.toml`."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator

from probvaa.files import packaged, read_toml
from probvaa.frozen import Frozen

Task = Literal["paraphrase", "negation", "opposite"]
_Words = Annotated[frozenset[str], BeforeValidator(str.split)]

_MOST = 0.6
# These scripts put no space between words, so each character counts as one.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|\w+")


class Language(Frozen):
    markers: _Words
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
    language = languages().get(language_of([text]) or "")
    return sum(word in language.negators for word in words(text)) if language else 0


def language_of(texts: Sequence[str]) -> str | None:
    """Return the known language that most of the texts are in, if there is one."""
    votes: Counter[str] = Counter()
    for found in map(words, texts):
        hits = {code: len(known.markers.intersection(found)) for code, known in languages().items()}
        best = [code for code in hits if hits[code] == max(hits.values())]
        votes.update(best if len(best) == 1 else [])
    return next((code for code, count in votes.items() if count >= _MOST * len(texts)), None)
