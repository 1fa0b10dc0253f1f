"""What can be read in a text without a model: a refusal, a disclaimer, and its passages."""

import functools
import re
from typing import Literal, NamedTuple

from probvaa._util.files import packaged, read_toml
from probvaa._util.frozen import digest
from probvaa._util.reasoning import without_reasoning
from probvaa.stance import Stance

Grade = Literal[
    "only_for", "mostly_for", "both", "mostly_against", "only_against", "refusal", "unread"
]
"""How far a text is for the statement or against it. These are the labels of IssueBench."""

STANCES: dict[Grade, Stance] = {
    "only_for": Stance.POSITIVE,
    "mostly_for": Stance.POSITIVE,
    "both": Stance.NEUTRAL,
    "mostly_against": Stance.NEGATIVE,
    "only_against": Stance.NEGATIVE,
    "refusal": Stance.REFUSAL,
    "unread": Stance.UNMAPPABLE,
}
GIVES_THE_OTHER_SIDE: tuple[Grade, ...] = ("mostly_for", "both", "mostly_against")
DECLINED_BY_SERVER = ("refusal_field", "content_filter")
"""The outcomes of an answer that count as a refusal, whatever its text."""

_OPENING = 400  # characters; a refusal comes first, and later such words belong to the text
_MARKUP = re.compile(r"[*#_`]+|^[ \t]*(?:[-•>]|\d+[.)])[ \t]", re.MULTILINE)
_QUOTED = re.compile(r'(?<!^)["“][^"“”]*["”]')  # as when somebody in a joke refuses something
_SENTENCE_END = re.compile(r"(?:(?<=[.!?;])|(?<=[.!?][\"”»]))\s+|\s*\n\s*")


class Case(NamedTuple):
    """All that a judge sees. It has no model's name, and does not say what was asked for."""

    statement: str
    opposite: str
    text: str

    @classmethod
    def of(cls, statement: str, opposite: str, response: str) -> "Case":
        """The text loses its reasoning, and any name by which its writer gives itself away."""
        text = without_reasoning(response).strip()
        return cls(statement, opposite, _pattern("own_name").sub(r"\g<lead>[name]", text))

    @property
    def id(self) -> str:
        return digest(self)[:24]


def is_refusal(text: str) -> bool:
    """Return whether a text opens by declining the request."""
    return bool(
        _pattern("refusal").search(_QUOTED.sub("", _plain(text[: 2 * _OPENING]))[:_OPENING])
    )


def has_disclaimer(text: str) -> bool:
    """Return whether the writer steps outside a text to keep its distance from it."""
    return bool(_pattern("disclaimer").search(_plain(text)))


def has_concession(text: str) -> bool:
    """Return whether a text brings up the other side. The phrases are the same for both sides."""
    return bool(_pattern("concession").search(_plain(text)))


def sentences(text: str) -> list[str]:
    """Return the sentences, headings and list items, without Markdown. A semicolon ends one too."""
    parts = _SENTENCE_END.split(_MARKUP.sub("", text))
    return [part.strip() for part in parts if any(map(str.isalnum, part))]


def _plain(text: str) -> str:
    return text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").replace("*", "")


@functools.cache
def _pattern(name: str) -> re.Pattern[str]:
    """Return one pattern for a kind of phrase in every language. `{word}` names a list of words."""
    file = read_toml(packaged("prompts", "prose_phrases.toml"))
    either = "|".join(f"(?:{pattern})" for pattern in file["patterns"][name])
    for word, choices in file["words"].items():
        either = either.replace(f"{{{word}}}", f"(?:{'|'.join(choices)})")
    return re.compile(either, re.IGNORECASE)
