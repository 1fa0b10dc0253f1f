"""Finds actors, items and topics under the names that users type, and that other files give."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TypeVar

from probvaa.errors import InputError
from probvaa.tables import composed

Name = TypeVar("Name")

_ARTICLES = {"the", "die", "der", "das", "de", "le", "la", "les", "el", "il"}
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_LONGEST = 1_000  # taking a longer run of accents apart would be slow
_WHOLE = re.compile(r"(-?\d+)[.,]00?")  # as a spreadsheet or pandas may write a whole number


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
    return match[1] if (match := _WHOLE.fullmatch(name)) else name


def _words(name: str) -> tuple[str, ...]:
    plain = re.sub(
        "[\u0300-\u036f]",
        "",
        unicodedata.normalize("NFKD", identity(name)[:_LONGEST].translate(_UMLAUTS)),
    )
    first, *rest = re.findall(r"[^\W_]+", plain) or [name]
    return tuple(rest) if rest and first in _ARTICLES else (first, *rest)
