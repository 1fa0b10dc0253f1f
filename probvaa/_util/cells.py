"""Interpret a table's cell as a keyword, a number or a name, however it is spelled."""

import functools
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypeVar

from probvaa._util.errors import InputError

T = TypeVar("T")
Name = TypeVar("Name")

# Excel saves TRUE and FALSE in its own language.
FLAGS = dict.fromkeys(["true", "yes", "1", "wahr", "vrai", "verdadero", "vero"], True)
FLAGS |= dict.fromkeys(["false", "no", "0", "", "falsch", "faux", "falso"], False)

MISSING_WORDS = ("na", "n/a", "#n/a", "nan", "null")
"""What R, pandas, spreadsheets and databases write for a missing value."""
TOTAL_WORDS = ("total", "totals", "sum", "average", "mean")
"""The labels of a spreadsheet's summary row or column."""
ACTOR_COLUMNS = ("actor", "doc", "doc_id", "document", "speaker", "party", "party_id")
"""The usual names of a column that says whose votes, text or score a row has."""
MAX_COUNT = 1e12

# Unicode normalisation takes quadratic time on a long sequence of accents. So a long text is
# normalised in pieces, which end at a space.
_PIECE = re.compile(r".{1,500}\S{0,500}", re.DOTALL)
_SPACING = re.compile(r"[\s_-]+")
# Excel writes its errors in its own language, but always in one form: #REF!, #¿NOMBRE?, #ИМЯ?,
# #DIV/0!, #N/A, #NV, #N/B. A column that is too narrow gives ####, and LibreOffice gives Err:502.
_CAPITALS = r"[^\sa-z#]{1,30}"
_ERROR_VALUE = re.compile(
    rf"#(?!\d){_CAPITALS}(?:(?: {_CAPITALS}){{1,3}}[!?])?|##+|[^\W\d]{{1,20}}: ?5\d\d"
)
_NUMERIC_ID = re.compile(r"([0-9]+)(?:[.,]0+)?")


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

_ARTICLES = {"the", "die", "der", "das", "de", "le", "la", "les", "el", "il"}
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_MAX_NAME_CHARACTERS = 1_000  # removing the accents of a longer name could be slow
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]00?")  # as a spreadsheet or pandas may write a whole number


@functools.lru_cache(maxsize=4096)  # a column of keywords repeats a few values
def normalise(name: str) -> str:
    """Return a column name or keyword in a standard form: "Unit Price" gives "unit_price"."""
    name = ":".join(map(str.strip, name.split(":"))) if ":" in name else name.strip()
    return _SPACING.sub("_", composed(name).casefold())


def composed(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """Return a text with each accent joined to its letter. macOS stores the two separately."""
    if text.isascii():
        return text
    return "".join(unicodedata.normalize(form, piece) for piece in _PIECE.findall(text))


def is_spreadsheet_error(text: str) -> bool:
    """Return whether a cell holds a formula's error value, such as #NAME? or #WERT!."""
    return bool(_ERROR_VALUE.fullmatch(text.strip()))


def blank_if_missing(text: str) -> str:
    """Return a cell, or "" if it holds a word for a missing value, such as NA."""
    return "" if text.casefold() in MISSING_WORDS else text


def by_name(names: Iterable[str]) -> dict[str, str]:
    """Return the `options` with which `look_up` finds these names."""
    exact = {normalise(name): name for name in names}
    plain = {_canonical_id(key): name for key, name in exact.items()}
    if len(plain) < len(exact):  # two names, such as 07 and 007, would be confused
        return exact
    return exact | plain


def look_up(text: str, options: Mapping[str, T]) -> T | None:
    """Return the option that a text names. The options' keys must be normalised."""
    key = text if text in options else normalise(text)
    return options.get(key if key in options else _canonical_id(key))


def parse_number(text: str, marks: Marks = POINT) -> float:
    """Return a cell's finite number, which may have a decimal comma and thousands separators.

    The result is NaN if the cell is not a number, or is ambiguous and `marks` does not decide it.
    """
    text = _with_ascii_minus(text)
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
    value = parse_number(text.strip() or "0", marks or {})
    return value if value.is_integer() and 0 <= value < MAX_COUNT else math.nan


def is_ambiguous(text: str) -> bool:
    """Return whether a cell's mark could be the decimal mark or separate thousands, as in 1,000."""
    return bool(_AMBIGUOUS.fullmatch(_with_ascii_minus(text)))


def marks_in(column: Iterable[str], whole: bool = False) -> Marks:
    """Infer a column's marks from its unambiguous cells: 0,5 shows that the comma is decimal.

    If the column should hold `whole` numbers, a cell such as 30 shows that 1,000 is a thousand.
    """
    shown: set[tuple[str, bool]] = set()
    for text in map(_with_ascii_minus, set(column)):
        if math.isnan(parse_number(text, {})):
            continue
        grouped = _GROUPED.fullmatch(text)
        thousands = grouped["thousands"] if grouped else None
        for mark, other in (".,", ",."):
            if mark in text:
                shown |= {(mark, mark != thousands), (other, mark == thousands)}
            elif whole and text.isdigit():
                shown.add((mark, False))
    # A mark that the cells use in both ways stays undecided.
    return {mark: decimal for mark, decimal in shown if (mark, not decimal) not in shown}


def name_key(name: str) -> str:
    """Return a key for comparing names. It ignores case, spacing, a final stop and zero padding."""
    name = _without_zero_decimals(" ".join(composed(name, "NFKC").casefold().split()))
    name = name.rstrip(".") or name
    return (name.lstrip("0") or "0") if name.isdigit() else name


def letters_and_digits(name: str) -> str:
    """Return a key under which "CDU / CSU" equals "CDU/CSU", and "GRÜNE" equals "Grüne"."""
    return re.sub(r"[\W_]", "", name.casefold())


def one_spelling(names: Sequence[str]) -> list[str]:
    """Return the names, with "Red", "RED" and "Red." all spelled as the first of them is."""
    first: dict[str, str] = {}
    usual = {
        name: first.setdefault(name_key(name), _without_zero_decimals(composed(name)))
        for name in dict.fromkeys(names)
    }
    return list(map(usual.__getitem__, names))


def find_name(name: object, names: Iterable[Name], kind: str = "actor") -> Name:
    """Return the one of `names` that a user means: an equal one, or the only one with its words."""
    known, wanted = {str(each): each for each in names}, str(name)
    if wanted in known:
        return known[wanted]
    words = _words(wanted)
    found = (
        [each for each in known if name_key(each) == name_key(wanted)]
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
            raise InputError(
                f"{actor!r} fits {listed(sorted(found))}. Rename the right one to {actor!r}."
            )
        if found:
            matches[actor] = min(found)
    return matches


def listed(names: Iterable[object], most: int = 12) -> str:
    """Return the first `most` names for a message, quoted and shortened."""
    shown = [repr(str(name)[:60]) for name in names]
    return ", ".join(shown[:most]) + (" ..." if len(shown) > most else "")


def _canonical_id(key: str) -> str:
    """Return 7 for 007 or 7.0. A spreadsheet saves 007 as 7, and pandas saves that as 7.0."""
    return (whole[1].lstrip("0") or "0") if (whole := _NUMERIC_ID.fullmatch(key)) else key


def _with_ascii_minus(text: str) -> str:
    return text.strip().translate(_MINUS)


def _without_zero_decimals(name: str) -> str:
    return match[1] if (match := _WHOLE_NUMBER.fullmatch(name)) else name


def _words(name: str) -> tuple[str, ...]:
    """Return a name's words, without case, accents or a leading article."""
    plain = re.sub(
        "[\u0300-\u036f]",
        "",
        unicodedata.normalize("NFKD", name_key(name)[:_MAX_NAME_CHARACTERS].translate(_UMLAUTS)),
    )
    first, *rest = re.findall(r"[^\W_]+", plain) or [name]
    return tuple(rest) if rest and first in _ARTICLES else (first, *rest)
