"""Finds actors under the names that users type, and that other files give them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from probvaa.errors import InputError

_ARTICLES = {"the", "die", "der", "das", "de", "le", "la", "les", "el", "il"}
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


def listed(names: Iterable[object], most: int = 12) -> str:
    shown = [repr(str(name)[:60]) for name in names]
    return ", ".join(shown[:most]) + " ..." * (len(shown) > most)


def one_spelling(names: Sequence[str]) -> list[str]:
    """Return the names, with "Red", "RED" and "Red." all spelled as the first of them is."""
    first: dict[str, str] = {}
    usual = {}
    for name in dict.fromkeys(names):
        key = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
        usual[name] = first.setdefault(key.rstrip(".") or key, unicodedata.normalize("NFC", name))
    return list(map(usual.__getitem__, names))


def find_actor(name: str, actors: Sequence[str]) -> str:
    """Return the actor with this name, or else the only one whose name has all of its words."""
    if name in actors:
        return name
    words = _words(name)
    found = [actor for actor in actors if _words(actor) == words] or [
        actor for actor in actors if words and set(words) <= set(_words(actor))
    ]
    if len(found) > 1:
        raise InputError(f"{name!r} fits several actors: {listed(found)}. Give a whole name.")
    if not found:
        raise InputError(f"There is no actor {name!r}. Choose from {listed(actors)}.")
    return found[0]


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


def _words(name: str) -> tuple[str, ...]:
    spelled = unicodedata.normalize("NFC", name).casefold().translate(_UMLAUTS)
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spelled))
    first, *rest = re.findall(r"[^\W_]+", plain) or [name]
    return tuple(rest) if rest and first in _ARTICLES else (first, *rest)
