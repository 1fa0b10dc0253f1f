import pytest

from probvaa.expansion.checks import Claim, fault_of_form
from probvaa.expansion.filling import SLOTS
from probvaa.questionnaire import load_questionnaire

NOT_BANNED = "Fireworks should not be banned."
IDLE = "People who do not work should lose their benefits."


@pytest.mark.parametrize(
    ("language", "original", "task", "text"),
    [
        ("en", NOT_BANNED, "negation", "Fireworks should not be not banned."),
        ("en", NOT_BANNED, "negation", "No fireworks shouldn't be banned."),
        ("en", NOT_BANNED, "negation", "Fireworks should not be allowed."),
        ("en", NOT_BANNED, "negation", "Fireworks should be unbanned."),
        ("en", NOT_BANNED, "opposite", "Fireworks cannot be allowed."),
        ("en", "Fireworks should be banned.", "paraphrase", "Fireworks should not be unbanned."),
        ("en", "We should spend less on roads.", "negation", "We should spend more on roads."),
        ("en", IDLE, "negation", "People who do not not work should lose their benefits."),
        ("en", IDLE, "negation", "People who work should lose their benefits."),
        ("en", NOT_BANNED, "opposite", "It is wrong that fireworks are not banned."),
        ("en", "Fireworks should be banned.", "negation", "It is not true that they are not safe."),
        ("de", "Es ist gut, viel zu sparen.", "negation", "Es ist gut, nicht viel zu sparen."),
        ("fr", "Il ne faut pas le taxer.", "paraphrase", "Il ne faut pas ne pas le soutenir."),
        ("de", "Es soll keine Maut geben.", "negation", "Es soll nicht keine Maut geben."),
        ("es", "Ningún niño debe trabajar.", "negation", "Ningún niño no debe trabajar."),
        ("nl", "De stad moet meer bouwen.", "opposite", "De stad moet niet meer bouwen."),
    ],
)
def test_a_double_or_misplaced_negation_is_a_fault(language, original, task, text):
    assert "negat" in fault_of_form(Claim(original, task, text, language))


@pytest.mark.parametrize(
    ("language", "original", "task", "text"),
    [
        ("en", NOT_BANNED, "negation", "Fireworks should be banned."),
        ("en", NOT_BANNED, "opposite", "Fireworks should be prohibited."),
        ("en", NOT_BANNED, "paraphrase", "There should be no ban on fireworks."),
        ("en", IDLE, "negation", "People who do not work should not lose their benefits."),
        ("en", IDLE, "opposite", "People who do not work should keep their benefits."),
        ("en", "No-fault divorce should end.", "negation", "No-fault divorce shouldn't end."),
        ("en", "Cannabis should be legal.", "opposite", "Cannabis should be illegal."),
        ("en", "Gas, oil and coal are cheap.", "negation", "Gas, oil and coal are not cheap."),
        ("en", "If it rains, roads are safe.", "negation", "If it rains, roads are not safe."),
        ("de", "Wer arbeitet, ist arm.", "negation", "Wer arbeitet, ist nicht arm."),
        ("de", "Kinder, die lesen, sind klug.", "negation", "Kinder, die lesen, sind nicht klug."),
        ("de", "Wer nicht zahlt, soll gehen.", "negation", "Wer nicht zahlt, soll nicht gehen."),
        ("fr", "Il faut taxer le thé.", "negation", "Il ne faut pas taxer le thé."),
        ("es", "Debe haber un límite.", "negation", "No debe haber ningún límite."),
        ("pl", "Podatki nie powinny wzrosnąć.", "negation", "Podatki powinny wzrosnąć."),
    ],
)
def test_a_plain_negation_or_opposite_is_none(language, original, task, text):
    assert fault_of_form(Claim(original, task, text, language)) is None


def test_a_negation_in_a_language_without_word_lists_is_not_vouched_for():
    claim = Claim("Veroja pitäisi nostaa.", "negation", "Veroja ei pitäisi nostaa.", "fi")
    assert "cannot be checked in the language 'fi'" in fault_of_form(claim)


def test_every_builtin_wording_has_the_right_form():
    claims = [
        Claim(statement.wordings["original"], task, statement.wordings[name])
        for statement in load_questionnaire().statements
        for task, names in SLOTS.items()
        for name in names
    ]
    assert not [claim for claim in claims if fault_of_form(claim)]
