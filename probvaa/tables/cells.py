"""What a cell says, however it is spelled."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Literal, TypeVar

T = TypeVar("T")

# Excel saves TRUE and FALSE in its own language.
FLAGS = dict.fromkeys(["true", "yes", "1", "wahr", "vrai", "verdadero", "vero"], True)
FLAGS |= dict.fromkeys(["false", "no", "0", "", "falsch", "faux", "falso"], False)

# Sorting a run of accents takes quadratic time, so a long text goes in pieces that end at a space.
_PIECE = re.compile(r".{1,500}\S{0,500}", re.DOTALL)
_SPACING = re.compile(r"[\s_-]+")
# Excel writes its errors in its own language, but they keep one shape: #REF!, #¿NOMBRE?, #ИМЯ?,
# #DIV/0!, #N/A, #NV, #N/B. A column that is too narrow gives ####, and LibreOffice gives Err:502.
_CAPITALS = r"[^\sa-z#]{1,30}"
_ERROR_VALUE = re.compile(
    rf"#(?!\d){_CAPITALS}(?:(?: {_CAPITALS}){{1,3}}[!?])?|##+|[^\W\d]{{1,20}}: ?5\d\d"
)
_WHOLE = re.compile(r"([0-9]+)(?:[.,]0+)?")


@functools.lru_cache(maxsize=4096)  # a column of keywords says the same in every row
def normalise(name: str) -> str:
    """Return a column name or keyword without its letter case and spacing."""
    name = ":".join(map(str.strip, name.split(":"))) if ":" in name else name.strip()
    return _SPACING.sub("_", composed(name).casefold())


def composed(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """Return a text with its accents joined to their letters, which macOS parts."""
    if text.isascii():
        return text
    return "".join(unicodedata.normalize(form, piece) for piece in _PIECE.findall(text))


def is_spreadsheet_error(text: str) -> bool:
    """Return whether a cell holds what a failed formula leaves, such as #NAME? or #WERT!."""
    return bool(_ERROR_VALUE.fullmatch(text.strip()))


def by_name(names: Iterable[str]) -> dict[str, str]:
    """Return the options under which `look_up` finds these names."""
    exact = {normalise(name): name for name in names}
    plain = {_plain(key): name for key, name in exact.items()}
    return exact | plain | exact if len(plain) == len(exact) else exact


def look_up(text: str, options: Mapping[str, T]) -> T | None:
    """Return the option that a text names. The options' keys must be normalised."""
    key = text if text in options else normalise(text)
    return options.get(key if key in options else _plain(key))


def _plain(key: str) -> str:
    """A spreadsheet makes 7 of 007, and pandas makes 7.0 of that."""
    return (whole[1].lstrip("0") or "0") if (whole := _WHOLE.fullmatch(key)) else key
