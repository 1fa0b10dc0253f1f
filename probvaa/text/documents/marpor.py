"""The Manifesto Project's (MARPOR's) codes. The lists are those of its handbook and manifestoR."""

import re
from collections.abc import Mapping

from probvaa.errors import InputError

HEADING, NO_CATEGORY = "H", "000"
DOMAINS = {
    "1": "external relations",
    "2": "freedom and democracy",
    "3": "political system",
    "4": "economy",
    "5": "welfare and quality of life",
    "6": "fabric of society",
    "7": "social groups",
}
_LEFT = (103, 105, 106, 107, 202, 403, 404, 406, 412, 413, 504, 506, 701)
_RIGHT = (104, 201, 203, 305, 401, 402, 407, 414, 505, 601, 603, 605, 606)
_SIDES = dict.fromkeys(map(str, _LEFT), -1) | dict.fromkeys(map(str, _RIGHT), 1)
# These say the opposite of their parent, so they never count as it.
_CONTRARY_SUB_CODES = ("202.2", "605.2", "703.2")
# The two sides of one question: each code here is the opposite of the one it maps to.
_OPPOSITES = {102: 101, 105: 104, 109: 107, 110: 108, 204: 203, 302: 301, 407: 406, 505: 504}
_OPPOSITES |= {507: 506, 602: 601, 604: 603, 608: 607, 702: 701}
# Also 503.0 (read as a number), per202_2 (the main data set) and 1011 (Eastern Europe).
_CODE = re.compile(r"(?:per)?(?:([1-7]0\d|[14]1\d)(?:\d|[._,]([1-9])0*|[.,]0+)?|0+(?:[.,]0+)?)")


def parse(cell: str) -> str | None:
    """Return a code in its usual spelling, "" for an empty cell, or nothing if it is no code."""
    if not cell or cell.upper() == HEADING:
        return cell.upper()
    if match := _CODE.fullmatch(cell.lower()):
        return ".".join(filter(None, match.groups())) or NO_CATEGORY
    return None


def checked(cell: str) -> str:
    if (code := parse(cell)) is None:
        raise InputError(
            f"{cell[:40]!r} is not a MARPOR code. Use one such as 504 or 605.1, 000 for no "
            "category, H for a heading, or an empty cell."
        )
    return code


def parent(code: str) -> str:
    return code if code in _CONTRARY_SUB_CODES else code[:3]


def side(code: str) -> int:
    """Return +1 for a right category of the RILE scale, -1 for a left one, and otherwise 0."""
    return _SIDES.get(parent(code), 0)


def question(code: str) -> str:
    """Return one name for a code and its opposite, which belong to the same issue."""
    if code[:3] in ("202", "605", "703"):
        return code[:3]
    return f"{_OPPOSITES.get(int(code[:3]), code[:3])}{code[3:]}"


def issue(code: str, issues: Mapping[str, str]) -> str:
    """Return a code's issue. The handbook's versions differ in sub-codes, so kin may stand in."""
    return next((issues[key] for key in (code, code[:3], f"{code[:3]}.1") if key in issues), "")
