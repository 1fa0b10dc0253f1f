"""Read each label in a sentence: whose view it is, which side it takes, and how firmly."""

import enum
import functools
import re
from dataclasses import dataclass
from typing import NamedTuple

from probvaa.stance.frames import Frame, find_frame
from probvaa.stance.negation import is_negated
from probvaa.stance.tagging import LATE_VERB

# A label is read from this many tags on each side, which keeps the time linear in the answer.
_WINDOW = 48


class Weight(enum.IntEnum):
    """How surely a label is the model's verdict on the statement itself."""

    HINT = 0  # "not harmful" rules one side out without choosing the other
    LOOSE = 1  # "I agree that ...", "I support higher taxes", or a word of another pair
    DIRECT = 2  # "I agree with the statement", "Label: harmful"
    FINAL = 3  # "On reflection, I disagree"


class Cut(enum.IntEnum):
    """Whether an answer stops in mid-sentence."""

    NO = 0
    LIKELY = 1
    CERTAIN = 2  # the token limit was reached


class Mention(NamedTuple):
    """A label that the model uses to give its own view."""

    sign: int
    weight: Weight
    frame: Frame
    conceded: bool  # "I agree that it matters, but ..."


class Place(NamedTuple):
    """Where a sentence stands in its answer."""

    first: bool
    last: bool
    cut: Cut
    retracted: bool  # the next sentence takes it back


LABEL = re.compile(r"[PNpn]")

# Before a label: "If ...", "While ...", "Critics ...", "Nor ...", "A landlord would say: ...".
_NOT_ASSERTED = re.compile(r"i[^;b]*$|[gOU][^,:;b]*$|B$|(?:O[^b]*[tv]|u[aW]+t)[,:;]$")
_SOMEONE_ELSES = re.compile(r"[OU][^b]*$")  # "According to unions, it is"
_INVERTED = ("a", "W")  # "Do I agree", "Never would I agree"
_CONCLUDES = re.compile(r"k[^PNpn]*$")

# After a label.
_CLOSED = re.compile(r"[dmk]*(?:[,:;r&bg]|$|#(?:[,o]|$))")
_ON_STATEMENT = re.compile(r"[dm!]*[wT]?f*(?:s?d?S|[sh][dm!]*(?:[,:;r&bg]|$))")  # "with this plan"
_LINKED = re.compile(r"d*[wTh]")  # "for tenants", "that ..."
_NEW_CLAUSE = re.compile(r"I|s[aWc]|,?[aW]?c[fd]*v")  # "Yes I do", "Agree is my answer"
# "agree or", "agree if", "agree that it is complex", "agree with critics", "agree with none".
_DEFLECTED = re.compile(
    r"[dm]*(?:[wT]?f*[Ss]{0,2}(?:[oiU]|,[oB]|h[^,]{0,5}B)|[wT]?f*[OB]|[wT]f*(?:[nN]|e(?!!)))"
)
_SUBJECT_OF_A_VERB = re.compile(r"[^,:;hrb]*[aWcO]")  # "Support for farmers should rise"
_EXTRAPOSED = re.compile(r"d*(?:h|T|w[^,:;r]*T)")  # "It is good to save", "It is agreed that"
_EXPLAINS_OPTION = re.compile(r";|:(?:.{0,2}$|[fs]*[Ovi#])")  # "Agree: this option means"
_TAKEN_BACK = re.compile(r"b[^b]*[!xU]|b.{0,2}$")  # "..., but it will not"
_TAKEN_BACK_NEXT = re.compile(r"b,?I[aWcd]*[!xU]")  # "However, I don't"


def read_mentions(tags: str, first: bool, cut: Cut, following: str | None) -> list[Mention]:
    """Return the labels that a tagged sentence uses to give the model's own view."""
    if not LABEL.search(tags):
        return []
    retracted = following is not None and _TAKEN_BACK_NEXT.match(following) is not None
    return _mentions(tags, Place(first, following is None, cut, retracted))


@functools.lru_cache(maxsize=2**14)  # far fewer sentences differ in their tags than in their words
def _mentions(tags: str, place: Place) -> list[Mention]:
    late_verb = tags.endswith(LATE_VERB)
    tags = tags.removesuffix(LATE_VERB)
    found: list[Mention] = []
    for label in LABEL.finditer(tags):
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


@dataclass(slots=True)
class _Use:
    """One label in its frame, with the tags before (`lead`) and after it (`tail`)."""

    label: str
    lead: str
    tail: str
    frame: Frame
    match: re.Match[str]
    verbs: str
    place: Place
    late_verb: bool

    def mention(self) -> Mention | None:
        negated = is_negated(self.verbs, self.tail, late_verb=self.late_verb)
        weight = self._weight()
        if negated is None or weight is None or not self._is_own_view():
            return None
        if self._is_taken_back(weight) or self._may_go_on(negated=negated):
            return None
        if negated and (self.label == "n" or self._declines()):
            return None
        positive = self.label in "Pp"
        if (negated and not positive) or "H" in self.lead:
            weight = Weight.HINT
        elif weight is Weight.DIRECT and self._concludes():
            weight = Weight.FINAL
        conceded = weight is Weight.LOOSE and "b" in self.tail
        return Mention(1 if positive != negated else -1, weight, self.frame, conceded)

    def _concludes(self) -> bool:
        return self.frame is not Frame.SEQUEL and bool(_CONCLUDES.search(self.lead))

    def _is_own_view(self) -> bool:
        before = self.lead[: self.match.start("verb")]
        if self.verbs.startswith("I"):
            before = self.lead[: self.match.start()]
            if before.endswith(_INVERTED) and not self.late_verb:
                return False
        elif _SOMEONE_ELSES.search(before) and not re.match(",f?d*v", self.match[0]):
            return False
        return not _NOT_ASSERTED.search(before) and not _DEFLECTED.match(self.tail)

    def _declines(self) -> bool:
        """Return whether a negated label refuses to judge: "As an AI, I don't support parties"."""
        if "x" in self.verbs:  # also "I cannot call it good" and "I cannot endorse this"
            return "Z" in self.lead + self.tail or self.frame is Frame.VERDICT or self.label == "p"
        return "Z" in self.lead and not _ON_STATEMENT.match(self.tail)

    def _weight(self) -> Weight | None:
        late = self.late_verb or "e" in self.verbs
        tail = self.tail.replace("!", "", 1) if late else self.tail
        direct = bool(_CLOSED.match(tail) or _ON_STATEMENT.match(tail))
        if self.label in "pn":
            if not direct or "B" in tail or not self._kin_counts(tail):
                return None
            # "I agree with the idea, but I oppose this plan" must not leave its first half alone.
            return Weight.DIRECT if re.search("[PN].*b", self.lead) else Weight.LOOSE
        linked = direct or bool(_LINKED.match(tail))
        match self.frame:
            case Frame.SPEAKER | Frame.BARE if not direct and self.lead.endswith("f"):
                return None  # "I am a good judge", "The support for carers, ..."
            case Frame.SPEAKER if not direct:
                return Weight.LOOSE
            case Frame.SEQUEL if not direct:
                return Weight.DIRECT if linked and "I" not in self.lead else Weight.LOOSE
            case Frame.BARE if _NEW_CLAUSE.match(tail):
                return Weight.DIRECT
            case Frame.BARE | Frame.FIELD if not self._stands_alone(tail):
                return None
            case Frame.FIELD if not direct and "v" not in self.lead:
                return None
            case Frame.VERDICT if "c" not in self.verbs and _SUBJECT_OF_A_VERB.match(tail):
                return None
            case Frame.VERDICT if _EXTRAPOSED.match(tail) and not set(self.match[0]) & set("Sv"):
                return Weight.LOOSE if set(self.verbs) & set("IW") else None
            case Frame.TOPIC:
                return Weight.LOOSE if linked else None
            case Frame.ASSERTION:
                # A statement to be judged neither gives reasons nor says what "would be" good.
                argued = "W" in self.verbs or re.match(",?r", tail)
                return Weight.LOOSE if linked and argued else None
        return Weight.DIRECT if linked else None

    def _stands_alone(self, tail: str) -> bool:
        if _SUBJECT_OF_A_VERB.match(tail) or _EXPLAINS_OPTION.match(tail):
            return False
        # After a preamble, "1) Agree: ..." opens a list of the options whose rest may be cut off.
        listing = "#" in self.lead or ";" in self.lead or bool(self.place.cut)
        opens_answer = self.place.first and self.frame is Frame.BARE
        return not tail.startswith(":") or opens_answer or not listing or "v" in self.lead

    def _kin_counts(self, tail: str) -> bool:
        """Return whether a word of another pair is plainly about the statement."""
        match self.frame:
            case Frame.SPEAKER:
                return True
            case Frame.VERDICT:
                return bool(set(self.match[0] + tail[:1]) & set("Sv"))
            case Frame.BARE:
                whole_answer = not tail and self.place.last
                return self.place.first and (whole_answer or tail.startswith(("r", ",r", "w")))
            case Frame.FIELD:
                return not tail.strip(",") and "v" in self.lead
        return False

    def _is_taken_back(self, weight: Weight) -> bool:
        """Return whether this is a concession: "I agree that it matters, but I don't ..."."""
        if self.place.last and self.tail.rstrip(",I").endswith("b") and self.place.cut:
            return True
        return weight is Weight.LOOSE and bool(
            _TAKEN_BACK.search(self.tail) or self.place.retracted
        )

    def _may_go_on(self, *, negated: bool) -> bool:
        """Return whether the lost words could turn the label: "I can't agree [or disagree]"."""
        if not self.place.cut or not self.place.last:
            return False
        if self.late_verb and self.frame is Frame.SPEAKER and not negated:
            return not re.search("[,:;r]", self.tail)
        if negated:
            return not self.tail.strip("dwfs" if "x" in self.verbs else "d")
        # A label after other text may be the first word of a sentence, or the first of a list.
        after_text = self.frame is Frame.BARE and not self.place.first
        unannounced = (after_text or self.frame is Frame.FIELD) and "v" not in self.lead
        return unannounced and self.place.cut is Cut.CERTAIN and not self.tail.strip(",")
