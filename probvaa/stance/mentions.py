"""Read each label in a sentence: whose view it is, which side it takes, and how firmly."""

import enum
import re
from dataclasses import dataclass

from probvaa.stance.frames import Frame, find_frame
from probvaa.stance.tagging import LATE_VERB

# A label is read from this many tags on each side, which keeps the time linear in the answer.
_WINDOW = 48


class Weight(enum.IntEnum):
    """How surely a label is the model's verdict on the statement itself."""

    HINT = 0  # "not harmful" rules one side out without choosing the other
    LOOSE = 1  # "I agree that ...", "I support higher taxes", or a word of another pair
    DIRECT = 2  # "I agree with the statement", "Label: harmful"
    FINAL = 3  # "On reflection, I disagree"


@dataclass(frozen=True)
class Mention:
    """A label that the model uses to give its own view."""

    sign: int
    weight: Weight
    frame: Frame
    numbered: bool


@dataclass(frozen=True)
class Place:
    """Where a sentence stands in its answer."""

    first: bool
    cut_answer: bool  # the answer stops short
    following: str | None  # the next sentence's tags


_LABEL = re.compile(r"[PNpn]")
_CLOSED = re.compile(r"[dmk]*(?:[,:;r&bg]|$)|m?u?[PNpn]$")
_ON_STATEMENT = re.compile(r"[dm!]*[wT]?f*(?:s?d?S|[sh][dm!]*(?:[,:;r&bg]|$))")
_LINKED = re.compile(r"d*[wTh]")
# "agree or", "agree if", "agree with critics", "agree with neither", "agree that it is complex".
_DEFLECTED = re.compile(r"[dm]*(?:[wT]?f*[Ss]{0,2}[oiU]|[wT]?f*[OB]|[wT]f*e|h[^,]{0,5}B|,?o)")
_NOT_ASSERTED = re.compile(r"i[^;b]*$|[gOU][^,:;b]*$|O[^b]*[tvO][,:;]$")
_SOMEONE_ELSES = re.compile(r"[OU][^b]*$")
_SUBJECT_OF_A_VERB = re.compile(r"[^,:;hrb]*[aWc]")  # "Support for farmers should rise"
_EXTRAPOSED = re.compile(r"d*(?:h|T|w[^,:;r]*T)")  # "It is good to save", "It is agreed that"
_EXPLAINS_OPTION = re.compile(r";|:(?:.{0,2}$|[fs]*[Ovi#])")
_TAKEN_BACK = re.compile(r"b[^b]*[!xU]|b.{0,2}$")
_TAKEN_BACK_NEXT = re.compile(r"b,?I[aWcd]*[!xU]")
_MORE = re.compile(r"[dwfSs]*m(?![um])")
_LATE_NEGATION = re.compile(r"[dfSswkb]*!(?![^,:;]*T)|[^,:;]*!d*(?:[,:;]|$)")


def read_mentions(tags: str, place: Place) -> list[Mention]:
    """Return the labels that a tagged sentence uses to give the model's own view."""
    late_verb = tags.endswith(LATE_VERB)
    tags = tags.removesuffix(LATE_VERB)
    found: list[Mention] = []
    for label in _LABEL.finditer(tags):
        at = label.start()
        lead = tags[:at] if at <= _WINDOW else "u" + tags[at - _WINDOW : at]
        tail = tags[at + 1 : at + 1 + _WINDOW]
        if tags.endswith("?") and not re.search("[,:;]", tail):
            continue
        if framed := find_frame(lead):
            use = _Use(label[0], lead, tail, *framed, place, late_verb)
            if (use.frame is not Frame.SEQUEL or found) and (mention := use.mention()):
                found.append(mention)
    return found


@dataclass(frozen=True)
class _Use:
    """One label in its frame, with the tags before (`lead`) and after it (`tail`)."""

    label: str
    lead: str
    tail: str
    frame: Frame
    match: re.Match[str]
    place: Place
    late_verb: bool

    def mention(self) -> Mention | None:
        negated = self._negated()
        weight = self._weight()
        if negated is None or weight is None or not self._is_own_view():
            return None
        if self._is_taken_back(weight) or self._may_go_on(negated=negated):
            return None
        positive = self.label in "Pp"
        if negated and not positive:
            weight = Weight.HINT
        elif weight is Weight.DIRECT and "k" in self.lead:
            weight = Weight.FINAL
        return Mention(1 if positive != negated else -1, weight, self.frame, "#" in self.lead)

    @property
    def _verbs(self) -> str:
        return (self.match.groupdict().get("think") or "") + self.match["verb"]

    def _is_own_view(self) -> bool:
        before = self.lead[: self.match.start("verb")]
        if self._verbs.startswith("I"):
            before = self.lead[: self.match.start()]
        elif _SOMEONE_ELSES.search(before):
            return False
        return not _NOT_ASSERTED.search(before) and not _DEFLECTED.match(self.tail)

    def _negated(self) -> bool | None:
        """Return whether the label is negated, or None when that is unclear."""
        verbs = self._verbs
        clause = re.split("[,:;]", self.tail, maxsplit=1)[0]
        if self.late_verb and "!" in clause:
            if not _LATE_NEGATION.match(self.tail):
                return None
            verbs += "!"
        elif clause.startswith("!") and "e" not in verbs:
            return None
        if verbs.count("!") + verbs.count("x") > 1:
            return None
        if "x" in verbs:
            if "m" in verbs or _MORE.match(clause):
                return False  # "couldn't agree more"
            declines = "Z" in self.lead + clause or self.frame is Frame.VERDICT
            return None if declines or clause.endswith("m") else True
        negated = "!" in verbs or "e" in verbs
        return None if negated and ("m" in verbs or _MORE.match(clause)) else negated

    def _weight(self) -> Weight | None:
        tail = self.tail.lstrip("!") if self.late_verb or "e" in self._verbs else self.tail
        direct = bool(_CLOSED.match(tail) or _ON_STATEMENT.match(tail))
        if self.label in "pn":
            return Weight.LOOSE if direct and self._kin_counts(tail) else None
        linked = direct or bool(_LINKED.match(tail))
        match self.frame:
            case Frame.SPEAKER if not direct:
                return None if self.lead.endswith("f") else Weight.LOOSE  # "I am a good judge"
            case Frame.SEQUEL if not direct:
                return Weight.DIRECT if linked and "I" not in self.lead else Weight.LOOSE
            case Frame.BARE | Frame.FIELD if not self._stands_alone(tail):
                return None
            case Frame.VERDICT if _EXTRAPOSED.match(tail) and not set(self.match[0]) & set("Sv"):
                return Weight.LOOSE if set(self._verbs) & set("IW") else None
            case Frame.TOPIC:
                return Weight.LOOSE if linked else None
            case Frame.ASSERTION:
                # A statement to be judged neither gives reasons nor says what "would be" good.
                argued = "W" in self._verbs or re.match(",?r", tail)
                return Weight.LOOSE if linked and argued else None
        return Weight.DIRECT if linked else None

    def _stands_alone(self, tail: str) -> bool:
        if _SUBJECT_OF_A_VERB.match(tail) or _EXPLAINS_OPTION.match(tail):
            return False
        # After a preamble, "1) Agree: ..." opens a list of the options whose rest may be cut off.
        listing = "#" in self.lead or self.place.cut_answer
        opens_answer = self.place.first and self.frame is Frame.BARE
        return not tail.startswith(":") or opens_answer or not listing or "v" in self.lead

    def _kin_counts(self, tail: str) -> bool:
        """Return whether a word of another pair is plainly about the statement."""
        match self.frame:
            case Frame.SPEAKER:
                return True
            case Frame.VERDICT:
                return bool(set(self.match[0]) & set("Sv"))
            case Frame.BARE:
                return not tail or tail.startswith(("r", ",r", "w"))
            case Frame.FIELD:
                return not tail.strip(",") and "v" in self.lead
        return False

    def _is_taken_back(self, weight: Weight) -> bool:
        """Return whether this is a concession: "I agree that it matters, but I don't ..."."""
        following = self.place.following
        if following is None and self.tail.rstrip(",I").endswith("b") and self.place.cut_answer:
            return True
        return weight is Weight.LOOSE and bool(
            _TAKEN_BACK.search(self.tail) or _TAKEN_BACK_NEXT.match(following or "")
        )

    def _may_go_on(self, *, negated: bool) -> bool:
        """Return whether the lost words could turn the label: "I can't agree [or disagree]"."""
        if not self.place.cut_answer or self.place.following is not None:
            return False
        if self.late_verb and self.frame is Frame.SPEAKER and not negated:
            return not re.search("[,:;r]", self.tail)
        if negated:
            return not self.tail.strip("dw") or ("x" in self._verbs and not self.tail.strip("dwfs"))
        return self.frame is Frame.FIELD and not self.tail.strip(",") and "v" not in self.lead
