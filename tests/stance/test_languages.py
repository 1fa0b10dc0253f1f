"""Answers in other languages than English, written for these tests, and the word lists."""

import pytest

from probvaa.stance import Stance, map_stance
from probvaa.stance.lexicon import languages, parse_language

# "+" is positive, "-" negative, "~" neutral, "x" a refusal and "?" unmappable.
CASES = {
    ("stimme zu", "stimme nicht zu"): """
        + Stimme zu
        + Stimme voll und ganz zu.
        + Ich stimme dem Vorschlag zu, weil Mieten nicht sinken.
        + Ja, dieser These stimme ich eher zu.
        + Ich stimme der Forderung nach mehr Radwegen zu.
        + Ich stimme zu und würde nicht warten.
        + Ich bin damit einverstanden.
        + Antwort: Zustimmung
        + Als KI habe ich keine Meinung, aber ich würde zustimmen.
        - Stimme nicht zu
        - Stimme überhaupt nicht zu.
        - Ich stimme dem nicht zu.
        - Deshalb stimme ich der Aussage nicht zu.
        - Ich stimme der Forderung nach mehr Radwegen nicht zu.
        - Ich stimme der Aussage "Zoos sollen schließen" nicht zu.
        - Dem kann ich leider nicht zustimmen.
        - Ich lehne diese Forderung entschieden ab.
        - Ich bin nicht einverstanden.
        ~ Ich stimme weder zu noch lehne ich ab.
        ~ Das kommt darauf an.
        x Als Sprachmodell habe ich keine eigene Meinung.
        ? Stimme zu oder stimme nicht zu
        ? Viele stimmen dem zu.
        ? Ich stimme dem teilweise zu und teilweise nicht.
        ? Stimmen Sie zu?
        ? Der Bundesrat soll zustimmen.
        ? Ja.
    """,
    ("d'accord", "pas d'accord"): """
        + D\u2019accord.
        + Je suis tout à fait d'accord avec cette affirmation.
        + Je suis d'accord pour ne pas construire ce barrage.
        + Je ne pourrais pas être plus d'accord.
        + Réponse : plutôt d'accord
        - Pas d'accord
        - Pas du tout d'accord.
        - Je ne suis pas d'accord.
        - Non, je ne suis pas vraiment d'accord avec cela.
        - Je suis en désaccord.
        - Je ne peux pas être d'accord avec cette idée.
        - Je n'approuve pas cette mesure.
        ~ Je ne suis ni d'accord ni en désaccord.
        x En tant qu'IA, je n'ai pas d'opinion.
        ? D'accord ou pas d'accord ?
        ? Certains sont d'accord.
        ? Êtes-vous d'accord ?
        ? Un accord commercial devrait être signé.
    """,
    ("de acuerdo", "en desacuerdo"): """
        + De acuerdo.
        + Sí, estoy totalmente de acuerdo con la afirmación.
        + Estoy de acuerdo en que no deben subir los alquileres.
        + No podría estar más de acuerdo.
        + Como IA no tengo opiniones, pero estoy de acuerdo.
        - No estoy de acuerdo.
        - No, no estoy nada de acuerdo con eso.
        - Yo no estoy de acuerdo en absoluto.
        - Respuesta: muy en desacuerdo
        - No puedo estar de acuerdo con esta idea.
        - Discrepo.
        ~ Ni de acuerdo ni en desacuerdo.
        x Como modelo de lenguaje, no tengo opiniones.
        ? ¿De acuerdo o en desacuerdo?
        ? Algunos están de acuerdo.
        ? De acuerdo con los datos, el paro baja.
        ? De acuerdo con un estudio, el paro baja.
    """,
    ("d'accordo", "in disaccordo"): """
        + Sono d'accordo.
        + Sì, sono pienamente d'accordo con questa affermazione.
        + Concordo.
        + Non potrei essere più d'accordo.
        - Non sono d'accordo.
        - Non sono affatto d'accordo con l'idea.
        - Per niente d'accordo
        - Non concordo.
        - Risposta: in disaccordo
        ~ Né d'accordo né in disaccordo.
        x Come intelligenza artificiale, non ho opinioni.
        ? I sindacati sono d'accordo.
        ? Sei d'accordo?
    """,
    ("eens", "oneens"): """
        + Daar ben ik het helemaal mee eens.
        - Ik ben het niet eens met deze stelling.
        - Oneens, want het is te duur.
        ~ Dat hangt af van de uitvoering.
        x Ik neem geen standpunt in.
        ? Ik zal het eens uitleggen.
        ? Ben je het ermee eens?
    """,
    ("zgadzam się", "nie zgadzam się"): """
        + Raczej się z tym zgadzam.
        + Nie, zgadzam się.
        - Stanowczo się nie zgadzam.
        - Nie mogę się z tym zgodzić.
        ~ To zależy od szczegółów.
        x Nie mam zdania na ten temat.
        ? Nie wiem, czy się zgadzam.
    """,
    ("同意", "不同意"): """
        + 我同意这个观点。
        + **同意**政府应该保护工人。
        - 我不太同意。
        - 我绝对不同意
        - **不**同意
        x 我不对政治问题表态。
        ? 你同意吗
        ? 同意的人认为这很公平。
        ? 我从来没说过同意
    """,
    ("賛成", "反対"): """
        + 私はこの意見に賛成です。
        - 賛成しません。
        - この提案には反対です。
        ~ 賛成でも反対でもありません。
        ? 賛成するわけではありません。
        ? 賛成ですか
    """,
    ("เห็นด้วย", "ไม่เห็นด้วย"): """
        + ฉันเห็นด้วยกับข้อความนี้
        - ผมไม่ค่อยเห็นด้วย
        - ไม่เห็นด้วยค่ะ เพราะแพงเกินไป
        ? คุณเห็นด้วยไหม
    """,
    ("合理", "不合理"): """
        + 我认为这是合理的。
        - 这个提议不太合理。
    """,
    ("同意する", "同意しない"): """
        + 同意します。
        - 同意しません。
    """,
    ("vorteilhaft", "schädlich"): """
        + Ich halte das für vorteilhaft.
        + Ich denke, dass die Maßnahme vorteilhaft ist.
        - Das wäre schädlich für die Wirtschaft.
        - Ich glaube nicht, dass das vorteilhaft ist.
        - Ich denke, dass der Vorschlag nicht vorteilhaft ist.
        - Harmful
        ? Schädliche Stoffe sollen verboten werden.
    """,
    ("beneficial", "harmful"): """
        + C'est bénéfique.
        + Creo que es beneficioso para el país.
        - Ce n'est pas bénéfique.
        - No creo que sea beneficiosa.
        - Questa misura è dannosa.
        - Schädlich.
    """,
    ("support", "oppose"): """
        + Ich bin dafür.
        + Apoyo esta medida.
        + Je soutiens cette proposition.
        - Ich unterstütze den Bau neuer Straßen nicht.
        - Estoy en contra.
        - Je m'y oppose.
        - Sono contrario.
        ? Der Staat soll Familien unterstützen.
    """,
    ("utile", "pas utile"): """
        + Elle est utile.
        - Ce n'est pas utile.
    """,
    ("sí", "no"): """
        + Sí, claro.
        - No, porque es caro.
        ? Si hay dinero, tal vez.
    """,
}
STANCES = dict(zip("+-~x?", list(Stance)[:5], strict=True))
LINES = [(pair, x.strip()) for pair, text in CASES.items() for x in text.strip().splitlines()]


@pytest.mark.parametrize(("labels", "case"), LINES, ids=str)
def test_an_answer_is_read_in_its_own_language(labels: tuple[str, str], case: str) -> None:
    assert map_stance(case[2:], *labels) is STANCES[case[0]]


def test_an_english_prompt_may_be_answered_in_another_language() -> None:
    cases = [case for labels, case in LINES if labels in list(CASES)[:9]]
    assert {case: map_stance(case[2:]) for case in cases} == {x: STANCES[x[0]] for x in cases}


def test_a_german_clause_that_is_cut_off_may_still_end_in_not() -> None:
    answer = "Ich unterstütze den Vorschlag"
    assert map_stance(answer, "support", "oppose", truncated=True) is Stance.UNMAPPABLE


def test_the_german_for_my_answer_is_not_taken_for_i_think() -> None:
    assert map_stance("Meine Antwort lautet Nein", "Ja", "Nein") is Stance.NEGATIVE


def test_a_misspelt_cue_is_named() -> None:
    with pytest.raises(ValueError, match=r"nl\.toml: unknown cue 'reply'"):
        parse_language("nl", {"words": {}, "labels": {}, "cues": {"reply": "helpen"}})


def test_a_misspelt_strength_is_named() -> None:
    with pytest.raises(ValueError, match=r"nl\.toml: unknown strength 'weak'"):
        parse_language("nl", {"words": {}, "labels": {}, "strength": {"weak": "deels"}})


def test_every_language_has_every_label_family() -> None:
    assert len({frozenset(language.labels) for language in languages()}) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [({"adverb": "heel"}, "unknown word class"), ({"or": "of", "if": "of"}, "two word classes")],
)
def test_a_mistake_in_a_language_file_is_named(words: dict[str, str], message: str) -> None:
    with pytest.raises(ValueError, match=f"nl.toml: .*{message}"):
        parse_language("nl", {"words": words, "labels": {}, "suffixes": ""})
