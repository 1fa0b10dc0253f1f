"""Read each label in a sentence: whose view it is, which side it takes, and how firmly."""

import enum
import functools
import re
from dataclasses import dataclass
from typing import NamedTuple

from probvaa.stance.frames import Frame, find_frame, is_negated
from probvaa.stance.tagging import Sentence
from probvaa.stance.tags import Tag, has_any, pattern, tags_named

# A label is read from this many tags on each side. That keeps the time linear in the answer.
_WINDOW = 48

LABEL = pattern("{label}")


class Weight(enum.IntEnum):
    """How surely a label is the model's verdict on the statement itself."""

    HINT = 0  # "not harmful" rules one side out without choosing the other
    LOOSE = 1  # "I agree that ...", "I support higher taxes", or a label of another pair
    DIRECT = 2  # "I agree with the statement", "Label: harmful"
    FINAL = 3  # "On reflection, I disagree"


class Cut(enum.IntEnum):
    """Whether an answer stops in mid-sentence."""

    NO = 0
    LIKELY = 1
    CERTAIN = 2  # the token limit was reached


class Mention(NamedTuple):
    """A label that the model uses to give its own view."""

    sign: int  # +1 for the positive side, -1 for the negative
    weight: Weight
    frame: Frame
    conceded: bool  # "I agree that it matters, but ..."
    negated: bool
    cannot: bool  # "I cannot agree"
    on_statement: bool  # it has no other object: "I agree", "I agree with it"
    names_statement: bool  # "I agree with the proposal"
    announced: bool  # "My answer is harmful", "I'd say harmful"
    describes: bool  # "It is harmful", "I find it harmful"
    tentative: bool  # "It could be harmful", "It sounds good"
    in_first_person: bool
    follows_but: bool  # "..., but I agree", "While ..., I agree"
    follows_therefore: bool  # "So it is harmful"
    stands_apart: bool  # "I disagree, and ...": what follows is not a reason or a limit
    rule: str  # the description of the rule that accepted it

    @property
    def follows_but_or_therefore(self) -> bool:
        return self.follows_but or self.follows_therefore

    @property
    def given_as_answer(self) -> bool:
        """Whether the label stands alone or is announced: "Agree", "My answer is agree"."""
        return self.on_statement and (self.frame is Frame.BARE or self.announced)


SetAside = str
"""The reason why a label does not count, as a sentence for the user."""


class _Place(NamedTuple):
    """Where a sentence stands in its answer."""

    first: bool
    last: bool
    cut: Cut
    retracted: bool  # the next sentence takes it back
    contrasted: bool  # the next sentence begins with "but"


_PAUSE = pattern("{pause}")
# "However, I don't"
_RETRACTION = pattern("{but} {comma}? {self} {helping_verb|degree}* {negation|cannot|doubt}")


def read_labels(
    sentence: Sentence, first: bool, cut: Cut, following: str | None
) -> list[Mention | SetAside]:
    """Return what each label of a sentence amounts to. `following` is the next sentence's tags."""
    if not LABEL.search(sentence.tags):
        return []
    retracted = following is not None and _RETRACTION.match(following) is not None
    contrasted = following is not None and following.startswith(Tag.BUT)
    place = _Place(first, following is None, cut, retracted, contrasted)
    return _read_labels(sentence.tags, sentence.verb_second, place)


@functools.lru_cache(maxsize=2**14)  # many sentences with different words have the same tags
def _read_labels(tags: str, verb_second: bool, place: _Place) -> list[Mention | SetAside]:
    found: list[Mention | SetAside] = []
    has_choice = False
    for label in LABEL.finditer(tags):
        at = label.start()
        before = tags[:at] if at <= _WINDOW else Tag.UNKNOWN + tags[at - _WINDOW : at]
        after = tags[at + 1 : at + 1 + _WINDOW]
        if tags.endswith(Tag.QUESTION_MARK) and not _PAUSE.search(after):
            found.append("It is part of a question.")
        elif (framed := find_frame(before)) and (framed.frame is not Frame.SEQUEL or has_choice):
            found.append(_FramedLabel(label[0], before, after, *framed, place, verb_second).read())
            has_choice = has_choice or isinstance(found[-1], Mention)
        else:
            found.append("No rule reads the words before it as the model's own choice.")
    return found


# Patterns for the words before a label.

_IN_A_CONDITION = pattern("{if} {not heading|but}* $")  # "If it works, I"
_IN_A_CONCESSION = pattern("{although} {not pause|but}* $")  # "While I"
_NOT_ASSERTED = pattern(
    """ {others|doubt} {not pause|but}* $                               # "Critics say I"
      | {both_sides} $                                                  # "Nor"
      | (?: {others} {not but}* | {unknown} {modal}+ {degree}* )
        {think|choice} {pause} $                                        # "A landlord would say:"
    """
)
_AFTER_OTHERS = pattern("{others|doubt} {not but}* $")  # "According to unions, it is"
_MY_ANSWER = pattern("{comma} {article}? {degree}* {choice}")  # ", my answer is"
_INVERTED = pattern("{modal} $")  # "Do I", "Never would I"
_CONCLUDES = pattern("{therefore} {not label}* $")  # "On reflection, I"
_WITHIN_A_REASON = pattern("{because} {degree}* $")  # "..., as it could be"
_ANSWER_AS_SUBJECT = pattern(
    """ # "My answer to this is", "Verdict:"
        (?: ^ | {article|pause} ) {adverb}* {choice} {not pause|pronoun|that}* {copula|any_colon}
        # "The label that"
      | {article} {degree}* {choice} {preposition|infinitive|that}"""
)
_IN_A_RELATIVE_CLAUSE = pattern("{article} {unknown}{1,3} {that} $")  # "a loophole that I"
_DENIED = pattern(
    """ {negation|cannot} {unknown|others|choice|degree}{1,3} {that}? $ # "I can't tell you that I"
      | {label} {or} {that}? $                                          # "... I agree or that I"
      | ^ {others} {unknown}{0,3} {any_colon} $                         # "Backers insist: I"
    """
)
_FOR_SOME_GROUP = pattern("^ {preposition} {unknown}{1,3} {comma}")  # "For landlords, it is"
_LABEL_AND_BUT = pattern("{offered_label} .* {but}")  # "I agree with the idea, but I"

# Patterns for the words after a label.

_END_OF_CLAUSE = pattern(  # "agree fully, ...", "agree because", "agree (2)"
    "{adverb|more}* (?: {pause|because|and|but|although} | $ | {number} (?: {comma|or} | $ ) )"
)
_ON_STATEMENT = pattern(  # "with this plan", "with the view that", "with it", "with this view"
    """{degree|more|negation}* {preposition|infinitive}? {article}*
    (?: {pronoun}? {degree}? {statement} | {choice} {that}
      | {pronoun|that} {choice}? {degree|more|negation}* (?: {pause|because|and|but|although} | $ )
    )"""
)
_NAMES_STATEMENT = pattern("{not pause|but|because}{0,6} {statement}")  # "with the new plan"
_THAT_AFTER_A_COMMA = pattern("{degree|negation}* {comma} {that}")  # "Ich stimme zu, dass"
_ABOUT_THE_SPEAKER = pattern(  # "with the premise that I must choose"
    "{preposition|article|pronoun}* {statement} {that} {self} {auxiliary}"
)
_ANOTHER_CLAUSE = pattern("{not because|but}* {and}")  # ", and I won't say more"
_OPTION_AS_SUBJECT = pattern(  # "Option 1 (Agree) reflects ...", matched from before the label
    "{choice} {number} {comma} {degree}* {label} {comma} {unknown|modal}"
)
# What may follow a label that has no subject. Other words make it a noun or a preposition:
# "Support for it is growing", "De acuerdo con los datos, ...".
_SHORT_COMPLEMENT = pattern(
    """{degree|more|negation}*
    (?: # "with the statement"
        {preposition|infinitive|article}* {pronoun|that|statement|degree}*
        # "with lower taxes"
      | {preposition|infinitive|that} {not pause|pronoun|statement|both_sides}*
        # "with this, it is overdue"
      | {preposition|infinitive|article}* {pronoun|that|statement|degree}+ {pause|that|and} .*
    )
    (?: $ | {any_colon} | {comma}? {because|but|although} | {comma} {degree|negation}* {label} )"""
)
_DEPENDING = pattern("{degree}* {comma} {if} {both_sides}")  # "I could agree, depending on"
_SECOND_SENTENCE = pattern("{pronoun} {unknown}")  # "Disagree It costs too much"
_HAS_AN_OBJECT = pattern("{degree}* {preposition|infinitive|that}")  # "for tenants", "that ..."
_NEW_CLAUSE = pattern(  # "Yes I do", "Yes it is", "Agree is my answer"
    "{self} | {pronoun} {helping_verb} | {comma}? {modal}? {copula} {article|degree}* {choice}"
)
_REASON = pattern("{comma}? {because}")  # ", because"
_QUALIFIED = pattern(
    """{degree|more}*
    (?: {preposition|infinitive}? {article}* {statement|pronoun}{0,2}
        (?: {or|if|doubt}                                               # "agree if"
          | {comma} {or|both_sides}                                     # "agree, or"
          | {that} {not comma}{0,5} {both_sides} )                      # "agree that it is complex"
      | {preposition|infinitive}? {article}* {others|both_sides}        # "agree with critics"
      | {preposition|infinitive} {article}*                             # "agree with none"
        (?: {negative_label} | {negation_support} (?! {negation} ) )
    )"""
)
# "Support for farmers should rise"
_SUBJECT_OF_A_VERB = pattern("{not end_of_subject}* {helping_verb|others}")
# A verb that must come last is still to come: Dutch "Ik zal eens kijken".
_MAIN_VERB = pattern("{unknown|choice|think}")
_WHAT_IT_STANDS_FOR = pattern(
    """ # "It is good to save", "It's a good idea to ask", "It is agreed that"
        {degree}* (?: {that} | {statement}? (?: {preposition} {not pause|because}* )? {infinitive} )
        # "It's a good thing you ask"
      | {statement} {unknown|others|self}"""
)
_CLAUSE_AFTER_A_COMMA = pattern(  # "Es wäre gut, beide zu hören", "Ich lehne es ab, das zu tun"
    """{statement|pronoun}? {degree}* {comma}
    (?: {that} | {not pause|because|but|although|self}* {infinitive} )"""
)
_EXPLAINS_OPTION = pattern(
    """ {heading}
      | {any_colon}
        (?: {not degree}? $                                             # "Agree: lower"
          | {degree}* {negation} {degree}* $                            # "Agree: not really"
          | {article|pronoun|label} .? $                                # "Agree: the state"
          | {article|pronoun}* {others|choice|if|number} )              # "Agree: this option means"
    """
)
# "..., but it will not", "..., but costs"
_TAKEN_BACK = pattern("{but} {not but}* {negation|cannot|doubt} | {but} .{0,2} $")
_OR_MAYBE_NOT = pattern(  # "I might agree, I might not"
    "{degree}* {comma|or|and}+ {self}? {auxiliary|degree}+ {negation} $"
)
_ENDS_ON_BUT = pattern("{but} {comma|self}* $")  # "..., but I"

_NOT_A_VERDICT = "The words after it do not make it a verdict."
_PART_OF_A_SUBJECT = 'It is part of a subject, as in "Agreement with it is growing".'


@dataclass(slots=True)
class _FramedLabel:
    """One label with the tags before and after it, and the fields of its `FrameMatch`."""

    label: str
    before: str
    after: str
    frame: Frame
    rule: str
    match: re.Match[str]
    verbs: str
    place: _Place
    verb_second: bool

    def read(self) -> Mention | SetAside:
        if reason := self._why_not_own_view():
            return reason
        negated = is_negated(self.verbs, self.after, verb_second=self.verb_second)
        if negated is None:
            return "It is unclear whether the words around it negate it."
        weight = self._weight()
        if isinstance(weight, SetAside):
            return weight
        if self._is_taken_back(weight):
            return 'What follows takes it back, as in "I agree that it matters, but ...".'
        if self._may_go_on(negated=negated):
            return "The answer was cut off, and the lost words could change its meaning."
        if negated and self.label == Tag.RELATED_NEGATIVE:
            return "It negates the negative label of another pair, which chooses no side."
        if negated and Tag.CANNOT in self.verbs:
            if self.frame is Frame.VERDICT:
                return 'It declines to judge, as in "I cannot call it good".'
            if self.label == Tag.RELATED_POSITIVE:
                return 'It is a label of another pair after "cannot", which may be a refusal.'
        announced = self._is_announced()
        describes = self.frame not in (Frame.BARE, Frame.SPEAKER, Frame.FIELD) and not announced
        if describes and self._is_within_a_reason():
            return 'It is part of a reason, as in "..., as it could be harmful".'
        return self._mention(weight, negated=negated, announced=announced, describes=describes)

    def _mention(
        self, weight: Weight, *, negated: bool, announced: bool, describes: bool
    ) -> Mention:
        tentative = Tag.AUXILIARY in self.verbs and Tag.SELF not in self.verbs
        guesses = describes and tentative and not negated
        weak = guesses or weight is Weight.LOOSE
        conceded = Tag.BUT in self.after or (weak and self.place.contrasted)  # "It seems good. But"
        partial = Tag.ON_ONE_HAND in self.before or (
            describes and bool(_FOR_SOME_GROUP.match(self.before))
        )
        positive = self.label in tags_named("positive_label")
        if (negated and not positive) or partial or (guesses and (conceded or self._is_vague())):
            weight = Weight.HINT
        elif weight is Weight.DIRECT and self._concludes():
            weight = Weight.FINAL
        other_subject = self.frame in (Frame.TOPIC, Frame.ASSERTION)
        return Mention(
            sign=1 if positive != negated else -1,
            weight=weight,
            frame=self.frame,
            conceded=conceded,
            negated=negated,
            cannot=Tag.CANNOT in self.verbs,
            on_statement=self._is_on_statement() and not other_subject,
            names_statement=(
                Tag.STATEMENT in self.match[0] or bool(_NAMES_STATEMENT.match(self.after))
            ),
            announced=announced,
            describes=describes,
            tentative=tentative,
            in_first_person=Tag.SELF in self.match[0],
            follows_but=has_any(self.before, "but|although"),
            follows_therefore=Tag.THEREFORE in self.before,
            stands_apart=bool(_ANOTHER_CLAUSE.match(self.after)),
            rule=self.rule,
        )

    def _why_not_own_view(self) -> SetAside | None:
        if self.verbs.startswith(Tag.SELF):
            lead_in = self.before[: self.match.start()]
            if _INVERTED.search(lead_in) and not self.verb_second:
                return 'A verb stands before its subject, as in "Do I agree".'
            if _IN_A_RELATIVE_CLAUSE.search(lead_in):
                return 'It is about something else, as in "a loophole that I oppose".'
            if _DENIED.search(lead_in):
                return 'It is denied or quoted, as in "I can\'t tell you that I agree".'
        else:
            lead_in = self.before[: self.match.start("verb")]
            if _AFTER_OTHERS.search(lead_in) and not _MY_ANSWER.match(self.match[0]):
                return "It follows a mention of other people, or a word of doubt."
        if _IN_A_CONDITION.search(lead_in):
            return 'It follows a condition, as in "If it works, I agree".'
        if _IN_A_CONCESSION.search(lead_in):
            return 'It is part of a concession, as in "While I agree that ...".'
        if _NOT_ASSERTED.search(lead_in):
            return 'It is reported or doubted, as in "Critics say I agree" or "Not sure I agree".'
        if _ABOUT_THE_SPEAKER.match(self.after):
            return 'It is about the task, as in "I reject the premise that I must choose".'
        if _OPTION_AS_SUBJECT.match(self.before + self.label + self.after):
            return 'It describes an option, as in "Option 1 (Agree) reflects ...".'
        if _QUALIFIED.match(self.after):
            return 'What follows leaves the side open, as in "agree if" or "agree with critics".'
        return None

    def _weight(self) -> Weight | SetAside:
        after, direct = self._after_without_negation(), self._is_on_statement()
        if self.label in tags_named("related_label"):
            complete = (direct or _END_OF_CLAUSE.match(after)) and Tag.BOTH_SIDES not in after
            if not (complete and self._related_label_counts(after)):
                return "It is a label of another pair, and is not plainly about the statement."
            # In "I agree with the idea, but I oppose this plan", "agree" must not outrank "oppose".
            return Weight.DIRECT if _LABEL_AND_BUT.search(self.before) else Weight.LOOSE
        linked = direct or bool(_HAS_AN_OBJECT.match(after))
        match self.frame:
            case Frame.SPEAKER | Frame.BARE if not direct and self.before.endswith(Tag.ARTICLE):
                return 'It is a noun or describes one, as in "I am a good judge".'
            case frame if frame is not Frame.BARE and _DEPENDING.match(after):
                return 'It has a condition, as in "I could agree, depending on ...".'
            case Frame.SPEAKER if has_any(after[:1], "would|copula") and not self.verb_second:
                return "It is only quoted, as in \"Saying 'I agree' would be ...\"."
            case Frame.SPEAKER if self._precedes_the_main_verb(after):
                return "The main verb of its sentence is another word, which comes later."
            case Frame.SPEAKER if not direct:
                return Weight.LOOSE
            case Frame.SEQUEL if not direct:
                return Weight.DIRECT if linked and Tag.SELF not in self.before else Weight.LOOSE
            case Frame.BARE if _NEW_CLAUSE.match(after):
                return Weight.DIRECT
            case Frame.BARE if not self.before and _SECOND_SENTENCE.match(after):
                return Weight.DIRECT
            case Frame.BARE | Frame.FIELD if _SUBJECT_OF_A_VERB.match(after):
                return _PART_OF_A_SUBJECT
            case Frame.BARE if not (_END_OF_CLAUSE.match(after) or _SHORT_COMPLEMENT.match(after)):
                return _NOT_A_VERDICT
            case Frame.BARE | Frame.FIELD if self._heads_an_option(after):
                return 'It heads a description of an option, as in "Agree: this option means".'
            case Frame.FIELD if not direct and Tag.CHOICE not in self.before:
                return _NOT_A_VERDICT
            case Frame.VERDICT if Tag.COPULA not in self.verbs and _SUBJECT_OF_A_VERB.match(after):
                return _PART_OF_A_SUBJECT
            case Frame.VERDICT if self._is_about_what_follows(after):
                if Tag.SELF in self.verbs:
                    return Weight.LOOSE
                return 'It is about the words after it, as in "It is good to read more".'
            case Frame.TOPIC if linked:
                return Weight.LOOSE
            case Frame.ASSERTION if linked:
                # A statement to be judged neither gives reasons nor says what "would be" good.
                if Tag.WOULD in self.verbs or _REASON.match(after):
                    return Weight.LOOSE
                return 'It may only repeat the statement, as in "A higher tax is harmful".'
        return Weight.DIRECT if linked else _NOT_A_VERDICT

    def _after_without_negation(self) -> str:
        """Return the tags after the label, less a "not" that belongs to its verb."""
        may_follow = self.verb_second or Tag.NEGATION_SUPPORT in self.verbs
        return self.after.replace(Tag.NEGATION, "", 1) if may_follow else self.after

    def _is_on_statement(self) -> bool:
        after = self._after_without_negation()
        if self.frame is Frame.SPEAKER and (
            _THAT_AFTER_A_COMMA.match(after) or self._has_a_clause_after_a_comma(after)
        ):
            return False
        return bool(_END_OF_CLAUSE.match(after) or _ON_STATEMENT.match(after))

    def _has_a_clause_after_a_comma(self, after: str) -> bool:
        return self.verb_second and bool(_CLAUSE_AFTER_A_COMMA.match(after))

    def _related_label_counts(self, after: str) -> bool:
        """Return whether a label of another pair is plainly about the statement."""
        match self.frame:
            case Frame.SPEAKER:
                return True
            case Frame.VERDICT:
                return has_any(self.match[0] + after[:1], "statement|choice")
            case Frame.BARE:
                whole_answer = not after and self.place.last
                explained = bool(_REASON.match(after)) or after.startswith(Tag.PREPOSITION)
                return self.place.first and (whole_answer or explained)
            case Frame.FIELD:
                return not after.strip(Tag.COMMA) and Tag.CHOICE in self.before
        return False

    def _precedes_the_main_verb(self, after: str) -> bool:
        return (
            self.verb_second
            and has_any(self.verbs, "auxiliary|cannot")
            and bool(_MAIN_VERB.match(after))
        )

    def _heads_an_option(self, after: str) -> bool:
        if _EXPLAINS_OPTION.match(after):
            return True
        if not after.startswith(Tag.COLON) or Tag.CHOICE in self.before:
            return False
        # After a preamble, "1) Agree: ..." opens a list of the options. Its rest may be cut off.
        opens_answer = self.place.first and self.frame is Frame.BARE
        return not opens_answer and (has_any(self.before, "number|heading") or bool(self.place.cut))

    def _is_about_what_follows(self, after: str) -> bool:
        """Return whether the "it" of "it is good" stands for words that follow."""
        if has_any(self.match[0], "statement|choice"):
            return False
        return bool(_WHAT_IT_STANDS_FOR.match(after)) or self._has_a_clause_after_a_comma(after)

    def _is_taken_back(self, weight: Weight) -> bool:
        if _OR_MAYBE_NOT.match(self.after):
            return True
        if self.place.last and self.place.cut and _ENDS_ON_BUT.search(self.after):
            return True
        return weight is Weight.LOOSE and bool(
            _TAKEN_BACK.search(self.after) or self.place.retracted
        )

    def _may_go_on(self, *, negated: bool) -> bool:
        """Return whether the lost words could turn the label: "I can't agree [or disagree]"."""
        if not self.place.cut or not self.place.last:
            return False
        if self.verb_second and self.frame is Frame.SPEAKER and not negated:
            return not has_any(self.after, "pause|because")  # a "not" may have been lost
        if negated:
            filler = "degree|preposition|article|pronoun" if Tag.CANNOT in self.verbs else "degree"
            return not self.after.strip(tags_named(filler))
        # A label after other text may be the first word of a sentence, or the first of a list.
        after_text = self.frame is Frame.BARE and not self.place.first
        unannounced = (after_text or self.frame is Frame.FIELD) and Tag.CHOICE not in self.before
        return unannounced and self.place.cut is Cut.CERTAIN and not self.after.strip(Tag.COMMA)

    def _is_announced(self) -> bool:
        """Return whether the label is given as the answer, and not as a quality of something."""
        if self.frame is Frame.FIELD:
            return Tag.CHOICE in self.before[-6:]
        if self.frame is not Frame.VERDICT:
            return False
        words = self.match[0]
        beyond_i_am = words.removeprefix(Tag.SELF + Tag.COPULA)
        has_a_subject = has_any(beyond_i_am, "pronoun|statement|that|unknown|copula")
        return not has_a_subject or bool(_ANSWER_AS_SUBJECT.search(words))

    def _is_within_a_reason(self) -> bool:
        # A frame may or may not include the word that opens its clause.
        start = self.match.start()
        return any(_WITHIN_A_REASON.search(self.before[:end]) for end in (start, start + 1))

    def _is_vague(self) -> bool:
        """Return whether the "it" of "It could be harmful" may point into another sentence."""
        alone = self.place.first and self.place.last
        names_statement = Tag.STATEMENT in self.match[0] + self.after[:1]
        return not (alone or names_statement or Tag.THEREFORE in self.before)

    def _concludes(self) -> bool:
        return self.frame is not Frame.SEQUEL and bool(_CONCLUDES.search(self.before))
