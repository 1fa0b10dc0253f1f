"""The grammar: the ways in which the words before a label make it the model's own choice."""

import enum
import functools
import re

from probvaa.stance.patterns import expanded

# Whether a label is negated, from the tags of its verb group and of the words after it.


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


# The grammar: the ways in which the words before a label make it the model's own choice.
#
# The patterns read tags (`lexicon.WORD_CLASSES`, `tagging`). They list what is understood, so an
# unknown word between a subject and its label ("I used to agree", "far from good") gives no match.


class Frame(enum.Enum):
    """How a label is introduced."""

    BARE = enum.auto()  # "2) Strongly agree"
    SPEAKER = enum.auto()  # "I do not agree"
    VERDICT = enum.auto()  # "I would call it harmful", "The statement is harmful"
    TOPIC = enum.auto()  # "I think a higher tax is harmful"
    ASSERTION = enum.auto()  # "A higher tax is harmful", which may only echo the statement
    FIELD = enum.auto()  # "Label: harmful"
    SEQUEL = enum.auto()  # "... but harmful", after another choice in the sentence


_CLAUSE = r"(?:^|[,:;bkr&])[dk#]*"
_VERB_GROUP = r"[aWcdk!ex]*"
_I_THINK = rf"I{_VERB_GROUP}[tvp][tv!ed]*,?h?"
_IS = r"[aWdk!ex]*c[aWcdkm!exfrwTv#:;,]*"
# "The plan to cut taxes", "The idea that taxes should fall", "The label that fits my view".
_LONG_SUBJECT = (
    r"[fs]d?[Sv](?:!?[wT][^,:;chrb]+|h[^,:;hrb]*a[^,:;hrb]*?u|h[ud]+[fs][vS])(?<![aWdk!ex])"
)
_UNKNOWN_SUBJECT = r"[ufwT&#m][ufwTv&#mdPNpn]*"
_MY_VIEW_IS_THAT_IT = expanded(
    "^{article}?{degree}*{choice}{copula}{that}{article|degree}*{statement|pronoun}+"
)

# Negations count inside the named groups only: "a plan not to cut taxes is good" is positive.
_PATTERNS = (
    (Frame.BARE, r"^f?(?:(?:[,:#dkeb!]|v#)*(?:[,:#]|v#))?(?P<verb>[aWdkm!ex]*f?)"),
    (Frame.SPEAKER, rf"(?P<think>{_I_THINK})?(?P<verb>I[aWcdkm!exfSswT]*)"),
    # "I, as a nurse, agree", "I am a nurse and agree"
    (Frame.SPEAKER, r"I(?:,?r[fuw]{1,8},?|cf[uw]{1,8},?&)(?P<verb>[aWdk!x]*)"),
    (
        Frame.VERDICT,
        rf"(?P<verb>I{_VERB_GROUP}[fs]?[tv](?:[aWcdkm!extvfSswThr#:;&]|(?<=[t!#v]),|,(?=#))*)",
    ),
    (Frame.VERDICT, rf"(?:(?P<think>{_I_THINK})|{_CLAUSE})[fd]*[Ssvh][Ssvfwd#]*(?P<verb>{_IS})"),
    (Frame.VERDICT, rf"{_MY_VIEW_IS_THAT_IT}(?P<verb>{_IS})"),
    (
        Frame.VERDICT,
        r"^(?:[dk]+,)?(?P<verb>[dk!e]*[aW]?c[dkm!ef:;]*)",
    ),  # "Es perjudicial", "Classified as"
    (Frame.FIELD, r"(?<![PNpn])[:;][,#:]*(?P<verb>[dkm!e]*)"),
    (
        Frame.VERDICT,
        rf"(?:(?P<think>{_I_THINK})|{_CLAUSE}){_LONG_SUBJECT}(?P<verb>{_IS})",
    ),
    (Frame.TOPIC, rf"(?P<think>{_I_THINK}){_UNKNOWN_SUBJECT}(?P<verb>{_IS})"),
    (Frame.ASSERTION, rf"^[dk,]*{_UNKNOWN_SUBJECT}(?P<verb>{_IS})"),
    (Frame.SEQUEL, r"[b&,](?P<verb>[aWcdkm!exs]*)"),
)
_FRAMES = [(frame, re.compile(pattern + r"\Z")) for frame, pattern in _PATTERNS]


@functools.lru_cache(maxsize=2**14)  # answers that differ mostly do so after their label
def find_frame(lead: str) -> tuple[Frame, re.Match[str], str] | None:
    """Return the first frame that the tags before a label fit, the match and its verbs."""
    for frame, pattern in _FRAMES:
        if match := pattern.search(lead):
            return frame, match, (match.groupdict().get("think") or "") + match["verb"]
    return None
