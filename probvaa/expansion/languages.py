"""What expansion knows of each language, from `prompts/expansion.toml`."""

import functools
import re
from typing import Literal

from probvaa.files import packaged, read_toml
from probvaa.frozen import Frozen

Task = Literal["paraphrase", "negation", "opposite"]

# These scripts put no space between words, so each character counts as one.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|\w+")


class Language(Frozen):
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
