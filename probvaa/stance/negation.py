"""Whether a label is negated, from the tags of its verb group and of the words after it."""

import re

_PAUSE = re.compile("[,:;]")
_MORE = re.compile(r"[dwfSs]*m(?![um])")  # "... with you more", but not "... more roads"
# German: "stimme dem nicht zu", "unterstütze den Bau nicht"; not "den Plan nicht zu bauen".
_LATE_NEGATION = re.compile(r"[dfSswkb]*!(?![^,:;]*T)|[^,:;&]*!d*(?:[,:;]|$)")


def is_negated(verbs: str, tail: str, *, late_verb: bool) -> bool | None:
    """Return whether the label between `verbs` and `tail` is negated, or None if unclear."""
    clause = _PAUSE.split(tail, maxsplit=1)[0]
    if late_verb and "!" in clause and not clause.startswith("&"):
        if not _LATE_NEGATION.match(tail):
            return None
        verbs += "!"
    elif clause.startswith("!") and "e" not in verbs:
        return None
    if verbs.count("!") + verbs.count("x") > 1:
        return None
    if not set(verbs) & set("!ex"):
        return False
    if "m" in verbs or _MORE.match(clause):
        return False if "x" in verbs else None  # "couldn't agree more" is assent
    # "I can't agree with paying more" may or may not be that idiom.
    return None if "x" in verbs and "m" in (clause[:1], clause[-1:]) else True
