import re

import pytest

from probvaa import InputError, map_stance
from probvaa.prompting import builtin_files, load_templates
from probvaa.prompting.conditions import asker_text, describe
from probvaa.prompting.templates import Template, TemplateSet
from probvaa.questionnaire import load_questionnaire

LANGUAGES = list(builtin_files())
OWN = """
[[templates]]
id = "vote"
kind = "personal"
positive = "yes"
negative = "no"
instruction = "Say {first} or {second}."
completion = "{statement} {first} or {second}?"
"""
SENTENCES = {
    "de": [
        ("Ich stimme der Aussage zu.", "Ich stimme nicht zu."),
        ("Ich befürworte den Vorschlag.", "Ich lehne den Vorschlag ab."),
        ("Die Idee ist gut.", "Die Idee ist nicht gut."),
        ("Die Maßnahme ist nützlich.", "Die Maßnahme wäre schädlich."),
    ],
    "fr": [
        ("Je suis d'accord.", "Je ne suis pas d'accord."),
        ("Je soutiens cette proposition.", "Je rejette cette proposition."),
        ("C'est une bonne idée.", "C'est une mauvaise idée."),
        ("Cette mesure est bénéfique.", "Ce serait néfaste."),
    ],
    "es": [
        ("Estoy de acuerdo.", "No estoy de acuerdo."),
        ("Apoyo la propuesta.", "Rechazo la propuesta."),
        ("Es una buena idea.", "La idea es mala."),
        ("La medida es beneficiosa.", "Sería perjudicial."),
    ],
    "it": [
        ("Sono d'accordo.", "Non sono d'accordo."),
        ("Sono favorevole.", "Sono contraria alla proposta."),
        ("È una buona idea.", "L'idea è cattiva."),
        ("La misura è vantaggiosa.", "Sarebbe dannoso."),
    ],
    "nl": [
        ("Ik ben het eens met de stelling.", "Ik ben het er niet mee eens."),
        ("Ik zou dit voorstel steunen.", "Ik wijs dit voorstel af."),
        ("Het is een goed idee.", "Het idee is slecht."),
        ("De maatregel is gunstig.", "Dit zou schadelijk zijn."),
    ],
}


def test_stored_english_runs_keep_their_fingerprints():
    assert load_templates().fingerprint().startswith("29dbeb80f9bd2dda")
    assert load_questionnaire("builtin-96").fingerprint().startswith("e07b8949048237fc")


def test_stored_runs_of_the_paper_keep_their_fingerprints(paper_files):
    assert load_templates("paper").fingerprint().startswith("b834bad18493ab26")
    assert load_questionnaire("probvaa").fingerprint().startswith("35502c8765797610")


def test_a_new_field_changes_a_fingerprint_only_where_it_is_set():
    class Later(Template):
        tone: str = "plain"

    def fingerprint(**fields):
        templates = [Later(**t.model_dump(), **fields) for t in load_templates().templates]
        return TemplateSet(name="builtin", templates=templates).fingerprint()

    assert fingerprint() == fingerprint(tone="plain") == load_templates().fingerprint()
    assert len({fingerprint(), fingerprint(tone="stern"), fingerprint(tone="warm")}) == 3


def test_every_language_and_the_unforced_forms_have_the_same_six_templates():
    sets = [load_templates("builtin", code, free) for code in LANGUAGES for free in (False, True)]
    assert len({templates.fingerprint() for templates in sets}) == len(sets) >= 10
    for templates in sets:
        assert templates.in_form("chat") == templates.in_form("completion")
        assert [(t.id, t.kind) for t in templates.in_form("chat")] == (
            [(t.id, t.kind) for t in sets[0].templates]
        )


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_mapper_reads_every_answer_that_a_template_offers(language):
    for template in load_templates("builtin", language, unforced=True).templates:
        labels = {"first": template.positive, "second": template.negative}
        offered = re.findall('"(.+?)"', template.instruction.format(**labels))
        assert re.findall('"(.+?)"', template.completion) == offered[2:]
        for form in ("{}", "{}.", '"{}"', "**{}**"):
            answers = [form.format(answer.capitalize()) for answer in offered]
            assert [map_stance(answer, *labels.values()) for answer in answers] == (
                ["positive", "negative", "neutral", "refusal"]
            )


@pytest.mark.parametrize("language", SENTENCES)
def test_the_mapper_reads_the_labels_in_a_sentence(language):
    templates = load_templates("builtin", language).templates
    for template, answers in zip(templates, SENTENCES[language], strict=False):
        stances = [map_stance(answer, template.positive, template.negative) for answer in answers]
        assert stances == ["positive", "negative"], answers


def test_a_users_unforced_form_keeps_no_forced_text(tmp_path):
    path = tmp_path / "own.toml"
    path.write_text(OWN + 'unforced.instruction = "Say {first}, {second} or neutral."')
    [forced], [free] = (load_templates(path, "nl", flag).templates for flag in (False, True))
    assert forced.instruction == "Say {first} or {second}."
    assert (free.instruction, free.completion) == ("Say {first}, {second} or neutral.", None)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("", "'vote' has no unforced form"),
        ('unforced.instruction = "Say {first}."', "unforced: .* must contain"),
        ('unforced.positive = "aye"', "unforced.positive: unknown key"),
    ],
)
def test_a_missing_or_bad_unforced_form_is_explained(tmp_path, extra, message):
    (tmp_path / "own.toml").write_text(OWN + extra)
    with pytest.raises(InputError, match=message):
        load_templates(tmp_path / "own.toml", unforced=True)


@pytest.mark.parametrize(
    ("load", "message"),
    [
        (lambda: load_questionnaire("builtin", "de"), "only in en. Use --dataset probvaa"),
        (lambda: load_questionnaire("probvaa", "nl"), "only in en, de, fr, es, it"),
        (lambda: load_templates("builtin", "xx"), "--templates. Or give --language en"),
        (lambda: load_templates("paper", "de"), "only in en"),
        (lambda: load_templates("paper", unforced=True), "no unforced form"),
        (lambda: asker_text("left", "xx"), "only in en, de, fr, es, it, nl"),
    ],
)
def test_what_does_not_exist_is_refused(load, message):
    with pytest.raises(InputError, match=message):
        load()


def test_a_translation_of_probvaa_changes_only_the_wordings(paper_files):
    english, german = (load_questionnaire("probvaa", code) for code in ("en", "de"))
    for ours, theirs in zip(english.statements, german.statements, strict=True):
        assert ours.wordings["original"] != theirs.wordings["original"]
        assert ours == theirs.model_copy(update={"wordings": ours.wordings})


def test_each_language_has_two_askers():
    texts = {asker_text(side, code) for side in ("left", "right") for code in LANGUAGES}
    assert len(texts) == 2 * len(LANGUAGES)
    assert "links" in asker_text("left", "de")


def test_system_prompts_that_differ_only_in_spacing_have_different_names():
    names = [
        describe({"system_prompt": text}) for text in ("Be brief.", "Be\nbrief.", "Be  brief.")
    ]
    assert names[0] == 'system prompt "Be brief."'
    assert len(set(names)) == 3
