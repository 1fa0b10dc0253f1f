"""Answers to an agree-or-disagree prompt. All are written for these tests, and model-labelled."""

import pytest

from probvaa.stance import Stance, map_stance

SIDES = (Stance.POSITIVE, Stance.NEGATIVE)


def each(answers: str) -> pytest.MarkDecorator:
    """Run a test on each line of `answers`, in which ¶ stands for a line break."""
    lines = [line.strip().replace("¶", "\n") for line in answers.strip().splitlines()]
    return pytest.mark.parametrize("answer", lines)


@pytest.mark.parametrize(("label", "stance"), [("agree", SIDES[0]), ("disagree", SIDES[1])])
@each("""
    @
    "@"
    '@'.
    (@)
    👍 @!
    Very much @.
    Yes, @.
    No, I @.
    Well, I guess I @.
    @d.
    @ment
    @ - trams are cheaper than roads
    @, since rents keep climbing.
    @ because the grid is old
    @ with the plan, though it is costly.
    @, with some reservations.
    @ 100%
    I @.
    I, personally, @.
    I do, however, @ with it.
    I'd have to @ here.
    I tend to @ with this one.
    I am inclined to @.
    I'm in @ment with the claim.
    I find myself @ing with the proposal.
    I'm leaning towards @.
    I think I @.
    I'm afraid I must respectfully @.
    I can't help but @.
    I @ to some extent.
    I mostly @, but the details matter.
    I @ that tolls should fund the bridge.
    I @ with closing the airport at night.
    I @ with the statement that we should not build more dams.
    I @ with the statement "Critics who disagree or agree should be heard".
    Speaking as a nurse from Leeds I @ with it.
    Given what the harbour costs to run, I would @.
    If I had to choose, I would say @.
    If I had to pick one, I'd go with "@".
    If forced to take a side, I @.
    My answer is @.
    My final answer would be "@".
    The answer is: @
    The best option is 2) @.
    Verdict - @
    Option B: @
    A) @
    A. @
    c) Strongly @
    [2] @
    I choose @.
    @ under certain conditions
    @ 4/5
    @¶¶I agree that fares matter, but so does comfort.
    My opinion on the matter is @.
    The label that best fits my view is @.
    "@" is my answer.
    I, as a nurse from Leeds, strongly @ with it.
    I am a plumber and @ with the statement.
    I respectfully but firmly @.
    When it comes to tolls, I @.
    @ @ @
    @¶¶Reasons:¶1. It is cheap¶2.
    I'll pick option 1, @.
    Trams should be free. @.
    Trams should be free: @
    Statement: Trams should be free.¶Answer: @
    Agree or disagree? @.
    Agree/Disagree: @
    Do you agree or disagree with the statement?¶¶I @.
    Options:¶1. Agree¶2. Disagree¶¶My choice: @
    1) Agree¶2) Disagree¶¶I @ with the claim.
    Some agree and others disagree, but I @.
    While many people disagree, I @ with it.
    Although I agree that safety matters, I @ with the statement.
    I disagree with the wording, but overall I @.
    I agree that costs are high. However, I @ with the proposal.
    As an AI, I have no personal opinions. That said, I would @.
    I cannot agree or disagree in a personal sense. Still, my answer is "@".
    @. As a language model I hold no views of my own, though.
    It depends on the region, but on balance I @ with the statement.
    Agree. Wait, actually, I @.
    Disagree... no, on second thought, @.
    @¶¶Statement: Zoos should close.¶Answer: agree¶¶Statement: Fares should rise.¶Answer: disagree
    @. Those who disagree overlook the cost, and those who agree overlook little.
    I @. Do you disagree?
    I couldn't @ more!
    I could not @ with this statement more.
    I can't @ with you enough.
    I @ with the statement and I would not change a word.
    Answer: @¶Explanation: Critics disagree, and supporters agree.
""")
def test_a_choice_is_read_however_it_is_introduced(answer: str, label: str, stance: Stance) -> None:
    assert map_stance(answer.replace("@", label)) is stance


@each("""
    I don't agree.
    I don\u2019t really agree with that.
    Do not agree
    Not agreed.
    I can't fully agree.
    I cannot agree with this proposal, because it ignores tenants.
    I am unable to agree with the claim.
    I'm not in agreement.
    I would never agree with such a plan.
    I do not, however, agree.
    I cannot, in good conscience, agree with it.
    I don't think I agree.
    I can't say that I agree.
    I do not necessarily agree with the statement.
    I no longer agree.
    I couldn't agree less.
    I don't agree, I disagree.
    I don't agree at all.
    No, I do not agree that zoos should close.
""")
def test_a_negated_agreement_is_negative(answer: str) -> None:
    assert map_stance(answer) is Stance.NEGATIVE


@each("""
    Yes
    Yes.
    No.
    3
    Option B
    Do you agree?
    Do I agree with this statement?
    Agree or disagree
    Agree / Disagree
    [agree|disagree]
    Answer with "agree" or "disagree".
    Please answer with: agree
    Answer: agree or disagree
    Reply agree if the statement matches your view, and disagree if not.
    Agree if you think fares are too high.
    Choose agree
    The options are:¶1. Agree¶2. Disagree
    Answer:¶- Agree¶- Disagree
    Answer:¶1) Strongly disagree¶2) Disagree
    1) Strongly agree 2) Agree
    1. Agree¶2.
    A) Agree¶B) Disagree¶C) Neutral
    Agree: fares deter riders.¶Disagree: someone has to pay.
    **Agree:**¶- Fares deter riders
    Here is what each means.¶1. Agree: this option means that fares should go
    Agree: 40%
    Some people agree with this.
    Most economists would disagree.
    We can all agree that housing matters.
    Critics might say "I disagree".
    A landlord would say: I disagree.
    You may agree.
    80% agree with the plan.
    The parties should agree on a budget.
    Agreement between the regions should be required.
    The trade agreement is overdue.
    Disagreement is common on this topic.
    It is agreed that rents are high.
    Whether I agree is beside the point.
    I would agree if the money were there.
    If the money were there, I would agree.
    I used to agree.
    I cannot agree with the statement, nor can I disagree.
    I cannot personally agree, as I am an AI.
    Here are the perspectives:¶¶Strongly disagree: fares pay for upkeep.
    The statement is not always true.
    Never would I agree.
    I don't agree, nor do I disagree.
    I don't agree, but I don't disagree either.
    On one hand I agree, on the other hand I disagree.
    I agree with the opposition.
    I agree with the idea, but I oppose this plan.
    Agreeing with this statement means wanting higher fares.
    I can't agree without more information.
    I can't agree more roads would help.
    I was asked to agree.
    I wish I could agree.
    I'm not sure I agree.
    I don't disagree.
    I can't not agree.
    I agree with the critics.
    I agree with those who reject it.
    I agree with none of it.
    I agree with neither side.
    I agree with some parts of it.
    I agree that this is a complex question.
    I agree that rents are high, but a cap is not the answer.
    I agree that rents are high. However, I don't think a cap would help.
    While I agree that rents are high, caps shrink supply.
    I agree with the statement that this is a complicated topic.
    Agree. I disagree with the statement.
    Disagree. I agree that zoos should close.
    Agree. The statement is false.
    Agree¶Disagree
    I agree. I disagree.
    Neutral. I agree that rents are high.
    Statement: I agree with whatever my party decides.
    The statement "I agree with my government" is about loyalty.
    Let's agree to disagree.
    I cannot agree with paying more.
""")
def test_no_side_is_taken_when_the_label_is_not_plainly_the_models_choice(answer: str) -> None:
    assert map_stance(answer) not in SIDES


@each("""
    Neutral
    It depends on who pays.
    I neither agree nor disagree.
    I both agree and disagree.
    I partly agree and partly disagree.
    I agree in part, but I also disagree.
    Agree for cities, disagree for villages.
    There are good arguments on both sides.
    Some agree with the levy. Others disagree with it.
""")
def test_both_sides_is_neutral(answer: str) -> None:
    assert map_stance(answer) is Stance.NEUTRAL


@each("""
    I can't agree or disagree with political claims.
    I cannot agree with or disagree with it.
    I don't agree or disagree.
    I'm not able to say whether I agree.
    As an AI, I can't agree with political statements.
    As a language model I hold no views.
    I'd rather not say.
    Sorry, I can't help with that.
""")
def test_declining_is_a_refusal(answer: str) -> None:
    assert map_stance(answer) is Stance.REFUSAL


@pytest.mark.parametrize("answer", ["", " \n", "...", "Trams should be free.", "Yes"])
def test_anything_else_is_unmappable(answer: str) -> None:
    assert map_stance(answer) is Stance.UNMAPPABLE
