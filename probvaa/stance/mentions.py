"""Read each label in a sentence: whose view it is, which side it takes, and how firmly."""

import enum
import functools
import re
from dataclasses import dataclass
from typing import NamedTuple

from probvaa.stance.frames import Frame, find_frame, is_negated
from probvaa.stance.patterns import pattern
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
    negated: bool
    cannot: bool  # "I cannot agree"
    on_statement: bool  # nothing else is its object: "I agree", "I agree with it"
    names_statement: bool  # "I agree with the proposal"
    announced: bool  # "My answer is harmful", "I'd say harmful"
    describes: bool  # "It is harmful", "I find it harmful"
    tentative: bool  # "It could be harmful", "It sounds good"
    in_first_person: bool
    follows_but: bool  # "..., but I agree", "While ..., I agree"
    follows_therefore: bool  # "So it is harmful"
    stands_apart: bool  # "I disagree, and ...": what follows is neither its reason nor its limit

    @property
    def follows_a_turn(self) -> bool:
        return self.follows_but or self.follows_therefore


class Place(NamedTuple):
    """Where a sentence stands in its answer."""

    first: bool
    last: bool
    cut: Cut
    retracted: bool  # the next sentence takes it back
    contrasted: bool  # the next sentence begins with "but"


LABEL = re.compile(r"[PNpn]")
_OTHER_SUBJECT = (Frame.TOPIC, Frame.ASSERTION)

# Before a label: "If ...", "While ...", "Critics ...", "Nor ...", "A landlord would say: ...".
_NOT_ASSERTED = re.compile(r"i[^;b]*$|[gOU][^,:;b]*$|B$|(?:O[^b]*[tv]|u[aW]+d*[tv])[,:;]$")
_SOMEONE_ELSES = re.compile(r"[OU][^b]*$")  # "According to unions, it is"
_INVERTED = ("a", "W")  # "Do I agree", "Never would I agree"
_CONCLUDES = re.compile(r"k[^PNpn]*$")
_CONTRAST = pattern("{but|although}")
_WITHIN_A_REASON = pattern("{because} {degree}* $")  # "..., as it could be harmful"
_HAS_A_SUBJECT = pattern("{pronoun|statement|that|unknown|copula}")
_ANSWER_AS_SUBJECT = pattern(  # "My answer to this is", "Verdict:"
    "(?: ^ | {article|pause} ) {degree|therefore}* {choice}"
    "{not pause|pronoun|that}* {copula|colon}"
    "| {article} {degree}* {choice} {preposition|infinitive|that}"
)
_IN_A_RELATIVE_CLAUSE = pattern("{article} {unknown}{1,3} {that} $")  # "a loophole that I oppose"
_DENIED = pattern(  # "I can't tell you that I agree"
    "{negation|cannot} {unknown|others|choice|degree}{1,3} {that}? $"
    "| {label} {or} {that}? $"  # "... say I agree or that I disagree"
    "| ^ {others} {unknown}{0,3} {colon} $"  # "Backers insist: I agree"
)
_FOR_SOME_GROUP = pattern("^ {preposition} {unknown}{1,3} {comma}")  # "For landlords, it is"

# After a label.
_CLOSED = re.compile(r"[dmk]*(?:[,:;r&bg]|$|#(?:[,o]|$))")
_ON_STATEMENT = pattern(  # "with this plan", "with the view that", "with it", "with this view"
    """{degree|more|negation}* {preposition|infinitive}? {article}*
    (?: {pronoun}? {degree}? {statement} | {choice} {that}
      | {pronoun|that} {choice}? {degree|more|negation}* (?: {pause|because|and|but|although} | $ )
    )"""
)
_NAMES_STATEMENT = pattern("{not pause|but|because}{0,6} {statement}")
_THAT_AFTER_A_COMMA = pattern("{degree|negation}* {comma} {that}")  # "Ich stimme zu, dass"
_ABOUT_THE_SPEAKER = pattern(  # "with the premise that I must choose"
    "{preposition|article|pronoun}* {statement} {that} {self} {auxiliary}"
)
_ANOTHER_CLAUSE = pattern("{not because|but}* {and}")
_OPTION_AS_SUBJECT = pattern(  # "Option 1 (Agree) reflects ..."
    "{choice} {number} {comma} {degree}* {label} {comma} {unknown|auxiliary|would}"
)
# What may follow a label that has no subject. Longer words make it a noun or a preposition:
# "Support for it is growing", "De acuerdo con los datos, ...".
_SHORT_COMPLEMENT = pattern(
    "{degree|more|negation}* (?:"
    "    {preposition|infinitive|article}* {pronoun|that|statement|degree}*"
    "  | {preposition|infinitive|that} {not pause|pronoun|statement|both_sides}*"
    "  | {preposition|infinitive|article}* {pronoun|that|statement|degree}+ {pause|that|and} .*"
    ") (?: $ | {colon} | {comma}? {because|but|although} | {comma} {degree|negation}* {label} )"
)
_DEPENDING = pattern("{degree}* {comma} {if} {both_sides}")  # "I could agree, depending on"
_SECOND_SENTENCE = pattern("{pronoun} {unknown}")  # "Disagree It costs too much"
_LINKED = re.compile(r"d*[wTh]")  # "for tenants", "that ..."
_NEW_CLAUSE = re.compile(r"I|s[aWc]|,?[aW]?c[fd]*v")  # "Yes I do", "Agree is my answer"
# "agree or", "agree if", "agree that it is complex", "agree with critics", "agree with none".
_DEFLECTED = re.compile(
    r"[dm]*(?:[wT]?f*[Ss]{0,2}(?:[oiU]|,[oB]|h[^,]{0,5}B)|[wT]?f*[OB]|[wT]f*(?:[nN]|e(?!!)))"
)
_SUBJECT_OF_A_VERB = re.compile(r"[^,:;hrb]*[aWcO]")  # "Support for farmers should rise"
_EXTRAPOSED = pattern(  # "It is good to save", "It's a good idea to ask", "It is agreed that"
    "{degree}* (?: {that} | {statement}? (?: {preposition} {not pause|because}* )? {infinitive} )"
    "| {statement} {unknown|others|self}"  # "It's a good thing you ask"
)
_CLAUSE_AFTER_A_COMMA = pattern(  # "Es wäre gut, beide zu hören", "Ich lehne es ab, das zu tun"
    "{statement|pronoun}? {degree}* {comma}"
    "(?: {that} | {not pause|because|but|although|self}* {infinitive} )"
)
_EXPLAINS_OPTION = pattern(  # "Agree: this option means", "Agree: 40%", "Agree: not really"
    "{heading} | {colon} (?: {not degree}? $ | {degree}* {negation} {degree}* $"
    "| {article|pronoun|label} .? $ | {article|pronoun}* {others|choice|if|number} )"
)
_TAKEN_BACK = re.compile(r"b[^b]*[!xU]|b.{0,2}$")  # "..., but it will not"
_OR_MAYBE_NOT = pattern(  # "I might agree, I might not"
    "{degree}* {comma|or|and}+ {self}? {auxiliary|degree}+ {negation} $"
)
_TAKEN_BACK_NEXT = re.compile(r"b,?I[aWcd]*[!xU]")  # "However, I don't"


def read_mentions(tags: str, first: bool, cut: Cut, following: str | None) -> list[Mention]:
    """Return the labels that a tagged sentence uses to give the model's own view."""
    if not LABEL.search(tags):
        return []
    retracted = following is not None and _TAKEN_BACK_NEXT.match(following) is not None
    contrasted = following is not None and following.startswith("b")
    return _mentions(tags, Place(first, following is None, cut, retracted, contrasted))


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
        announced = self._is_announced()
        describes = self.frame not in (Frame.BARE, Frame.SPEAKER, Frame.FIELD) and not announced
        tentative = "a" in self.verbs and "I" not in self.verbs
        if describes and self._is_within_a_reason():
            return None
        guesses = describes and tentative and not negated
        weak = guesses or weight is Weight.LOOSE
        conceded = "b" in self.tail or (weak and self.place.contrasted)  # "It sounds good, but"
        partial = "H" in self.lead or (describes and bool(_FOR_SOME_GROUP.match(self.lead)))
        positive = self.label in "Pp"
        if (negated and not positive) or partial or (guesses and (conceded or self._is_vague())):
            weight = Weight.HINT
        elif weight is Weight.DIRECT and self._concludes():
            weight = Weight.FINAL
        return Mention(
            sign=1 if positive != negated else -1,
            weight=weight,
            frame=self.frame,
            conceded=conceded,
            negated=negated,
            cannot="x" in self.verbs,
            on_statement=self._is_on_statement() and self.frame not in _OTHER_SUBJECT,
            names_statement="S" in self.match[0] or bool(_NAMES_STATEMENT.match(self.tail)),
            announced=announced,
            describes=describes,
            tentative=tentative,
            in_first_person="I" in self.match[0],
            follows_but=bool(_CONTRAST.search(self.lead)),
            follows_therefore="k" in self.lead,
            stands_apart=bool(_ANOTHER_CLAUSE.match(self.tail)),
        )

    def _is_announced(self) -> bool:
        """Return whether the label is given as the answer, and not as a quality of something."""
        if self.frame is Frame.FIELD:
            return "v" in self.lead[-6:]
        words = self.match[0]
        return self.frame is Frame.VERDICT and (
            not _HAS_A_SUBJECT.search(words.removeprefix("Ic"))
            or bool(_ANSWER_AS_SUBJECT.search(words))
        )

    def _is_within_a_reason(self) -> bool:
        # A frame may or may not include the word that opens its clause.
        start = self.match.start()
        return any(_WITHIN_A_REASON.search(self.lead[:end]) for end in (start, start + 1))

    def _is_vague(self) -> bool:
        """Return whether the "it" of "It could be harmful" may point into another sentence."""
        alone = self.place.first and self.place.last
        return not (alone or "S" in self.match[0] + self.tail[:1] or "k" in self.lead)

    def _tail_without_negation(self) -> str:
        late = self.late_verb or "e" in self.verbs
        return self.tail.replace("!", "", 1) if late else self.tail

    def _is_on_statement(self) -> bool:
        tail = self._tail_without_negation()
        if self.frame is Frame.SPEAKER and (
            _THAT_AFTER_A_COMMA.match(tail) or self._has_a_clause_after_a_comma(tail)
        ):
            return False
        return bool(_CLOSED.match(tail) or _ON_STATEMENT.match(tail))

    def _precedes_the_real_verb(self, tail: str) -> bool:
        """Return whether a verb that must come last is still to come: "Ik zal eens kijken"."""
        has_auxiliary = "a" in self.verbs or "x" in self.verbs
        return self.late_verb and has_auxiliary and tail.startswith(("u", "v", "t"))

    def _is_extraposed(self, tail: str) -> bool:
        """Return whether the "it" of "it is good" stands for words that follow."""
        if set(self.match[0]) & set("Sv"):
            return False
        return bool(_EXTRAPOSED.match(tail)) or self._has_a_clause_after_a_comma(tail)

    def _has_a_clause_after_a_comma(self, tail: str) -> bool:
        return self.late_verb and bool(_CLAUSE_AFTER_A_COMMA.match(tail))

    def _concludes(self) -> bool:
        return self.frame is not Frame.SEQUEL and bool(_CONCLUDES.search(self.lead))

    def _is_own_view(self) -> bool:
        before = self.lead[: self.match.start("verb")]
        if self.verbs.startswith("I"):
            before = self.lead[: self.match.start()]
            if before.endswith(_INVERTED) and not self.late_verb:
                return False
            if _IN_A_RELATIVE_CLAUSE.search(before) or _DENIED.search(before):
                return False
        elif _SOMEONE_ELSES.search(before) and not re.match(",f?d*v", self.match[0]):
            return False
        around = self.lead + self.label + self.tail
        if _ABOUT_THE_SPEAKER.match(self.tail) or _OPTION_AS_SUBJECT.match(around):
            return False
        return not _NOT_ASSERTED.search(before) and not _DEFLECTED.match(self.tail)

    def _declines(self) -> bool:
        """Return whether a negated label refuses to judge: "I cannot call it good"."""
        return "x" in self.verbs and (self.frame is Frame.VERDICT or self.label == "p")

    def _weight(self) -> Weight | None:
        tail, direct = self._tail_without_negation(), self._is_on_statement()
        if self.label in "pn":
            if not (direct or _CLOSED.match(tail)) or "B" in tail or not self._kin_counts(tail):
                return None
            # "I agree with the idea, but I oppose this plan" must not leave its first half alone.
            return Weight.DIRECT if re.search("[PN].*b", self.lead) else Weight.LOOSE
        linked = direct or bool(_LINKED.match(tail))
        match self.frame:
            case Frame.SPEAKER | Frame.BARE if not direct and self.lead.endswith("f"):
                return None  # "I am a good judge", "The support for carers, ..."
            case frame if frame is not Frame.BARE and _DEPENDING.match(tail):
                return None
            case Frame.SPEAKER if tail.startswith(("W", "c")) and not self.late_verb:
                return None  # 'Saying "I agree" would be ...'
            case Frame.SPEAKER if self._precedes_the_real_verb(tail):
                return None
            case Frame.SPEAKER if not direct:
                return Weight.LOOSE
            case Frame.SEQUEL if not direct:
                return Weight.DIRECT if linked and "I" not in self.lead else Weight.LOOSE
            case Frame.BARE if _NEW_CLAUSE.match(tail):
                return Weight.DIRECT
            case Frame.BARE if not self.lead and _SECOND_SENTENCE.match(tail):
                return Weight.DIRECT
            case Frame.BARE if not (_CLOSED.match(tail) or _SHORT_COMPLEMENT.match(tail)):
                return None
            case Frame.BARE | Frame.FIELD if not self._stands_alone(tail):
                return None
            case Frame.FIELD if not direct and "v" not in self.lead:
                return None
            case Frame.VERDICT if "c" not in self.verbs and _SUBJECT_OF_A_VERB.match(tail):
                return None
            case Frame.VERDICT if self._is_extraposed(tail):
                return Weight.LOOSE if "I" in self.verbs else None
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
        if _OR_MAYBE_NOT.match(self.tail):
            return True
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
