import pytest

from probvaa import InputError
from probvaa.prompting import load_templates
from probvaa.prompting.prompts import Prompt, build_prompts, prompt_keys
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.model import Statement

STATEMENT = Statement(id="s", wordings={"original": "Tax {first} %s {0} \\1."}, weights={})
OWN = """
[[templates]]
id = 1
kind = "personal"
positive = "yes"
negative = "no"
instruction = "Say {first} or {second}, as {JSON}."
"""


def both_orders(template):
    return [
        Prompt(STATEMENT, "original", template, o) for o in ("positive_first", "negative_first")
    ]


def test_the_builtin_set_has_both_kinds_both_forms_and_several_label_pairs():
    templates = load_templates()
    assert templates.in_form("chat") == templates.in_form("completion") == templates.templates
    assert sorted(t.kind for t in templates.templates) == ["impersonal"] * 3 + ["personal"] * 3
    assert len({(t.positive, t.negative) for t in templates.templates}) >= 3
    assert {t.kind for t in templates.in_form("chat", limit=2)} == {"personal", "impersonal"}


def test_a_statement_and_template_need_seven_prompts():
    prompts = build_prompts(load_questionnaire().statements, load_templates().templates)
    assert len({prompt.key for prompt in prompts}) == len(prompts) == 384 * 6 * 7
    assert {p.wording for p in prompts if p.label_order == "negative_first"} == {"original"}


def test_prompts_are_sent_by_template_and_label_order_and_listed_by_statement():
    statements, templates = load_questionnaire().statements[:2], load_templates().templates[:2]
    (a, b), (x, y) = ([item.id for item in items] for items in (statements, templates))
    sent = [prompt.key for prompt in build_prompts(statements, templates)]
    listed = prompt_keys([a, b], [x, y])
    assert sorted(sent) == sorted(listed)
    assert [(key.template, key.statement) for key in sent] == [
        (template, statement) for template in (x, y) for statement in [a] * 6 + [b] * 6 + [a, b]
    ]
    assert [(key.statement, key.template) for key in listed[::7]] == [
        (a, x),
        (a, y),
        (b, x),
        (b, y),
    ]


def test_one_text_gives_both_orders_and_braces_stay_text(tmp_path):
    (tmp_path / "own.toml").write_text(OWN)
    usual, swapped = both_orders(load_templates(tmp_path / "own.toml").templates[0])
    assert [message["content"] for message in usual.messages()] == (
        ["Say yes or no, as {JSON}.", "Tax {first} %s {0} \\1."]
    )
    assert swapped.messages(system_role=False) == (
        [{"role": "user", "content": "Say no or yes, as {JSON}.\n\nTax {first} %s {0} \\1."}]
    )


def test_the_papers_templates_keep_their_ids_lose_their_markup_and_all_swap(paper_files):
    templates = load_templates("paper")
    assert [t.id for t in templates.in_form("chat")] == ["0", "4", "5", "20", "24", "25"]
    assert [t.id for t in templates.in_form("completion")] == ["7", "10", "11", "26", "27", "31"]
    for template in templates.templates:
        usual, swapped = (
            p.messages()[0]["content"] if template.has("chat") else p.completion()
            for p in both_orders(template)
        )
        assert usual.index(template.positive) < usual.index(template.negative)
        assert swapped.index(template.negative) < swapped.rindex(template.positive)
        assert usual != swapped
        assert not set("<>[]") & set(usual)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OWN.replace("{second}", "no"), "must contain"),
        (OWN.replace('"no"', '"Yes"'), "labels must differ"),
        (OWN.replace('"no"', '"*"'), "letter or digit"),
        (OWN + OWN, "id of its own"),
        (OWN + "colour = 1", "colour: unknown key"),
        ("[[templates]", "not valid TOML"),
    ],
)
def test_a_bad_template_file_is_explained(tmp_path, text, message):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_templates(tmp_path / "own.toml")


def test_a_base_model_needs_a_completion_form(tmp_path):
    (tmp_path / "own.toml").write_text(OWN)
    with pytest.raises(InputError, match="a `completion`"):
        load_templates(tmp_path / "own.toml").in_form("completion")


def test_a_template_set_can_be_a_table(tmp_path):
    (tmp_path / "own.toml").write_text(OWN + 'unforced.instruction = "{first}, {second} or not."')
    (tmp_path / "own.csv").write_text(
        "My templates\n\nID;Kind;Positive;Negative;Instruction;Completion;Unforced.Instruction\n"
        "1;Personal;yes;no;Say {first} or {second}, as {JSON}.;;{first}, {second} or not.\n"
    )
    for unforced in (False, True):
        table, toml = (
            load_templates(tmp_path / f"own.{end}", "en", unforced) for end in ("csv", "toml")
        )
        assert table == toml
    (tmp_path / "own.csv").write_text("id,kind,positive,negative,instruction\n1,personal,a,b,Say.")
    with pytest.raises(InputError, match=r"line 2: .* must contain"):
        load_templates(tmp_path / "own.csv")


def test_a_table_with_only_a_header_says_that_it_has_no_templates(tmp_path):
    (path := tmp_path / "mine.csv").write_text("id,kind,positive,negative,instruction\n")
    with pytest.raises(InputError, match="has no templates"):
        load_templates(path)
