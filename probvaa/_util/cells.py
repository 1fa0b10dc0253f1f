"""What a table's cell says, however it is spelled: a word, a name or a number."""

import functools
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypeVar

from probvaa._util.errors import InputError

T = TypeVar("T")
Name = TypeVar("Name")

# What a cell says, however it is spelled.


# Excel saves TRUE and FALSE in its own language.
FLAGS = dict.fromkeys(["true", "yes", "1", "wahr", "vrai", "verdadero", "vero"], True)
FLAGS |= dict.fromkeys(["false", "no", "0", "", "falsch", "faux", "falso"], False)

MISSING_WORDS = ("na", "n/a", "#n/a", "nan", "null")
"""What R, pandas, spreadsheets and databases write for a missing value."""
TOTAL_WORDS = ("total", "totals", "sum", "average", "mean")
ACTOR_COLUMNS = ("actor", "doc", "doc_id", "document", "speaker", "party", "party_id")
_LARGEST_COUNT = 1e12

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


def blank_if_missing(text: str) -> str:
    """Return a cell, or "" if it holds a word for a missing value, such as NA."""
    return "" if text.casefold() in MISSING_WORDS else text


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


# Numbers as people write them: with a decimal point or comma, and with thousands separated.


Marks = Mapping[str, bool]
"""For "." and ",": True if it is the decimal mark, False if it separates thousands.

A mark that is left out could be either. That matters only for a number such as 1,000 or 1.234.
"""
POINT: Marks = {".": True}
"""For a number that a program wrote, or that was typed in a command."""
DECIMAL: Marks = {".": True, ",": True}
"""For a number that cannot be as large as a thousand."""

_MINUS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}")
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}"
    r"(?P<thousands>[.,'\N{RIGHT SINGLE QUOTATION MARK} \xa0\u202f])\d{3}(?:(?P=thousands)\d{3})*"
    r"(?:(?!(?P=thousands))[.,]\d+)?"
)


def number(text: str, marks: Marks = POINT) -> float:
    """Return a cell's finite number. It is NaN if there is none, or if `marks` leaves it open."""
    text = _plain_number(text)
    if ambiguous := _AMBIGUOUS.fullmatch(text):
        if (mark := ambiguous["mark"]) not in marks:
            return math.nan
        text = text.replace(mark, "." if marks[mark] else "")
    elif grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped["thousands"], "")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) and "_" not in text else math.nan


def parse_count(text: str, marks: Marks | None = None) -> float:
    """Return a cell's whole number: 0 for a blank, and NaN for anything else.

    1,000 could be one or a thousand, so it is NaN unless `marks` says which.
    """
    value = number(text.strip() or "0", marks or {})
    return value if value.is_integer() and 0 <= value < _LARGEST_COUNT else math.nan


def is_ambiguous(text: str) -> bool:
    """Return whether a cell's mark could be the decimal mark or separate thousands, as in 1,000."""
    return bool(_AMBIGUOUS.fullmatch(_plain_number(text)))


def marks_in(column: Iterable[str], whole: bool = False) -> Marks:
    """Return what a column's clear cells show about its marks: 0,5 shows a decimal comma.

    In a column of `whole` numbers, one without decimals shows that the others have none either.
    """
    shown: set[tuple[str, bool]] = set()
    for text in map(_plain_number, set(column)):
        if math.isnan(number(text, {})):
            continue
        grouped = _GROUPED.fullmatch(text)
        thousands = grouped["thousands"] if grouped else None
        for mark, other in (".,", ",."):
            if mark in text:
                shown |= {(mark, mark != thousands), (other, mark == thousands)}
            elif whole and text.isdigit():
                shown.add((mark, False))
    # Where the cells contradict each other, they show nothing.
    return {mark: decimal for mark, decimal in shown if (mark, not decimal) not in shown}


def _plain_number(text: str) -> str:
    return text.strip().translate(_MINUS)


# Finds actors, items and topics under the names that users type, and that other files give.


_ARTICLES = {"the", "die", "der", "das", "de", "le", "la", "les", "el", "il"}
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_LONGEST = 1_000  # taking a longer run of accents apart would be slow
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]00?")  # as a spreadsheet or pandas may write a whole number


def listed(names: Iterable[object], most: int = 12) -> str:
    shown = [repr(str(name)[:60]) for name in names]
    return ", ".join(shown[:most]) + " ..." * (len(shown) > most)


def identity(name: str) -> str:
    """Return what stays of a name when case, spacing, a final stop or leading zeros change."""
    name = _whole(" ".join(composed(name, "NFKC").casefold().split()))
    name = name.rstrip(".") or name
    return name.lstrip("0") or "0" if name.isdigit() else name


def one_spelling(names: Sequence[str]) -> list[str]:
    """Return the names, with "Red", "RED" and "Red." all spelled as the first of them is."""
    first: dict[str, str] = {}
    usual = {
        name: first.setdefault(identity(name), _whole(composed(name)))
        for name in dict.fromkeys(names)
    }
    return list(map(usual.__getitem__, names))


def find(name: object, names: Iterable[Name], kind: str = "actor") -> Name:
    """Return the one of `names` that is meant: the same, or else the only one with those words."""
    known, wanted = {str(each): each for each in names}, str(name)
    if wanted in known:
        return known[wanted]
    words = _words(wanted)
    found = (
        [each for each in known if identity(each) == identity(wanted)]
        or [each for each in known if _words(each) == words]
        or [each for each in known if set(words) <= set(_words(each))]
    )
    if len(found) > 1:
        raise InputError(f"{wanted!r} fits several: {listed(found)}. Give the whole name.")
    if not found:
        remedy = f"Choose from {listed(known, 20)}." if known else "The data has none."
        raise InputError(f"There is no {kind} {wanted!r}. {remedy}")
    return known[found[0]]


def match_actors(actors: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    """Return another file's name for each actor that it has: "DIE GRÜNEN" for "gruenen".

    Only spelling may differ, or the name may list the actor, as "CDU / CSU" does.
    """
    known = set(names)
    by_spelling: dict[tuple[str, ...], set[str]] = {}
    for name in known:
        for part in (name, *name.split("/")):
            by_spelling.setdefault(_words(part), set()).add(name)
    matches = {}
    for actor in actors:
        found = {actor} & known or by_spelling.get(_words(actor), set())
        if len(found) > 1:
            raise InputError(f"{actor!r} fits {listed(sorted(found))}. Spell one of them so.")
        if found:
            matches[actor] = min(found)
    return matches


def _whole(name: str) -> str:
    return match[1] if (match := _WHOLE_NUMBER.fullmatch(name)) else name


def _words(name: str) -> tuple[str, ...]:
    plain = re.sub(
        "[\u0300-\u036f]",
        "",
        unicodedata.normalize("NFKD", identity(name)[:_LONGEST].translate(_UMLAUTS)),
    )
    first, *rest = re.findall(r"[^\W_]+", plain) or [name]
    return tuple(rest) if rest and first in _ARTICLES else (first, *rest)
