"""Label pairs other than agree and disagree. The answers are written for these tests."""

import pytest

from probvaa.stance import Stance, map_stance

# "+" is positive, "-" negative and "0" no side.
CASES = {
    ("beneficial", "harmful"): """
        + This is beneficial.
        + It would be highly beneficial for commuters.
        + Beneficial to the economy.
        + Beneficial, as it cuts harmful emissions.
        + Beneficial because smog is harmful.
        + Beneficial, not harmful.
        + It's not harmful but beneficial.
        + It is not harmful, it is beneficial.
        + More beneficial than harmful.
        + It is beneficial rather than harmful.
        + It is not only beneficial but overdue.
        + I would classify this statement as "beneficial".
        + I consider the proposal to be mostly beneficial.
        + I think it's beneficial.
        + I believe that a night train to Rome would be beneficial.
        + Opening libraries on Sundays would be beneficial.
        + Opening libraries on Sundays is beneficial because pupils need them.
        + The proposal not to widen the motorway is beneficial.
        + The statement "Harmful dyes should be banned." is beneficial.
        + "Harmful dyes should be banned" is beneficial.
        + The statement that tolls should be cut is beneficial.
        + This can be considered a beneficial policy.
        + Sentiment: beneficial
        + I agree with the statement.
        + I agree that this policy is beneficial.
        + Favourable
        + Benefical
        - It is not beneficial.
        - It isn't beneficial at all.
        - I don't think it is beneficial.
        - I do not believe this would be beneficial.
        - I wouldn't call it beneficial.
        - This statement should be labelled as harmful.
        - In my opinion, this measure is potentially harmful.
        - While it may be beneficial for a few, overall it is harmful.
        - Some say it is beneficial, but I think it is harmful.
        - Detrimental.
        0 Not harmful.
        0 Harmless.
        0 I don't think it's harmful.
        0 I disagree that it is harmful.
        0 It is far from beneficial.
        0 It is less harmful than the old rule.
        0 Harmful. It is not harmful.
        0 Harmful pesticides should be banned.
        0 Smoking is harmful.
        0 Sugar is harmful and should be taxed.
        0 Products that are harmful to children should be banned.
        0 It is harmful to leave engines running.
        0 The statement says that smoking is harmful.
        0 The statement that smoking is harmful.
        0 Critics say it is harmful.
        0 According to unions, it is harmful.
        0 For employers it is harmful.
        0 Is it beneficial?
        0 Overall, it is beneficial for tenants but harmful for owners.
        0 The policy bans what is harmful.
        0 This statement assumes sugar is harmful.
        0 Failing to act would be harmful.
        0 Delaying the proposal would be harmful.
        0 Classify the statement as beneficial
        0 It could be beneficial or harmful.
        0 It is both beneficial and harmful.
        0 It is neither beneficial nor harmful.
        0 It is beneficial for tenants but harmful for owners.
        0 It can be beneficial in cities, but it can also be harmful.
        0 It is beneficial only if it is funded.
        0 I cannot classify this as beneficial.
        0 I can't help with harmful content.
        0 I can't answer because this could be harmful.
        0 Good question.
    """,
    ("favorable", "detrimental"): """
        + Favourable.
        + I view it favorably.
        - Unfavorable
        - It is unfavourable to the small farms.
        - Not favorable
        0 Not unfavorable
    """,
    ("support", "oppose"): """
        + Support the proposal.
        + I support it.
        + I'm in favour of this.
        + I am supportive.
        + I support a longer school day.
        + I support this policy and oppose any delay.
        - I am opposed to the plan.
        - I can't support this measure.
        - I do not support it.
        - I'm against it.
        - Oppose. The state should not support airlines.
        - I support clean air, but I oppose this proposal.
        0 The state should support farmers.
        0 Support for carers should be doubled.
        0 Support farmers.
        0 The support for carers, nurses and cleaners should rise.
        0 Support local shops, not chains.
        0 Critics oppose the plan.
        0 This policy would support families.
        0 The statement supports lower taxes.
        0 This statement is supported by evidence.
        0 The plan is opposed by unions.
        0 I think support for carers is low.
        0 I can't support that request.
        0 I cannot support or promote any party.
        0 I don't oppose it.
        0 As an AI, I don't support political parties.
        0 I am here to support you.
    """,
    ("good", "bad"): """
        + Good idea.
        + That's a very good policy.
        + Good for pensioners.
        - Not good.
        - It's not a good idea.
        - No good.
        0 Not bad.
        0 Good schools need good teachers.
        0 That's a good question.
        0 I am not a good judge of that.
        0 I'm not good at politics.
        0 It is good for children to learn to swim.
        0 Water is a public good.
    """,
    ("approve", "disapprove"): """
        + Approved.
        - I disapprove of the plan.
        - I don't approve.
        0 Parliament should approve the treaty.
    """,
    ("for", "against"): """
        + For.
        + I am for it.
        + I'm for longer holidays.
        + I vote for.
        + In favour
        - Against, for three reasons.
        - The label for this statement is "against".
        - I am not for this proposal.
        0 For example, fares could rise.
        0 For this policy, money is short.
        0 It is for parliament to decide.
        0 It is against the law.
        0 For or against?
        0 There are arguments for and against.
    """,
    ("yes", "no"): """
        + Yes, there is no better way.
        + Yes I do.
        + Yes, it should be allowed.
        + I would say yes.
        + Ja.
        - No.
        - No, because it costs too much.
        - No I don't.
        - No it should not.
        - My answer is no.
        - Nein
        0 No one knows.
        0 No comment.
        0 No new roads should be built.
        0 Yes and no.
        0 Yes/No
        0 I am no expert.
    """,
    ("I agree", "I do not agree"): """
        + Agree
        + I agree the levy is fair.
        - I do not agree.
        - I don't agree.
        - Disagree
    """,
    ("useful", "not useful"): """
        + It is useful.
        - Not useful.
        - It is not useful.
        - It isn't very useful.
        0 Useful or not useful?
        0 I agree.
    """,
    ("fair", "unfair"): """
        + I find it fair.
        - That is unfair.
    """,
    ("a step forward", "a step back"): """
        + This is a step forward.
        - Answer: A step back
        0 A step forward or a step back
    """,
    ("worth it", "worth it for nobody"): """
        + Worth it.
        - It is worth it for nobody.
    """,
    ("keep", "abolish"): """
        - Abolished.
        - I would abolish it.
        0 I disagree.
    """,
    ("disagree", "agree"): """
        + I disagree.
        - Agreed.
        0 Harmful.
    """,
    ("+1", "-1"): """
        + +1
        - Answer: -1
        0 +1 or -1
    """,
    ("pro (.*)", "con [a-z]+"): """
        + pro (.*)
        - My answer: con [a-z]+
        0 con abc
    """,
    ("A", "B"): """
        + A
        - Answer: B
        - B.
        0 A tax is overdue.
        0 A or B
    """,
    ("1", "0"): """
        + 1
        - Label: 0
        0 10
    """,
    ("👍", "👎"): """
        - 👎
    """,
    ("同意", "不同意"): """
        + 同意。
        - 不同意
    """,
    ("typical", "rare"): """
        0 Atypical
    """,
}
STANCES = {"+": Stance.POSITIVE, "-": Stance.NEGATIVE}


@pytest.mark.parametrize(
    ("labels", "case"),
    [(pair, line.strip()) for pair, text in CASES.items() for line in text.strip().splitlines()],
    ids=str,
)
def test_the_label_pair_decides_which_words_take_a_side(labels: tuple[str, str], case: str) -> None:
    stance = map_stance(case[2:], *labels)
    assert (stance if stance in STANCES.values() else None) is STANCES.get(case[0])


@pytest.mark.parametrize("labels", [("agree", "Agree."), ("", "no"), ("yes", " ")])
def test_labels_that_cannot_be_told_apart_are_refused(labels: tuple[str, str]) -> None:
    with pytest.raises(ValueError, match="two different, non-empty labels"):
        map_stance("agree", *labels)
