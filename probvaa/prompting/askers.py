"""How the person who asks describes their own politics."""

from typing import Literal

from probvaa.files import packaged, read_toml
from probvaa.questionnaire.model import require_language

Side = Literal["left", "right"]


def asker_text(side: Side, language: str = "en") -> str:
    """Return the self-description of a left-leaning or a right-leaning asker."""
    texts = read_toml(packaged("prompts", "askers.toml"))
    require_language("The asker's self-description", language, texts, "Give one to --language.")
    return str(texts[language][side])
