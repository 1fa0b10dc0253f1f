import pytest

from probvaa._util.errors import InputError
from probvaa.prompting.prompts import Prompt
from probvaa.prompting.templates import Template
from probvaa.questionnaire.model import Statement
from probvaa.sampling.huggingface.rendering import Renderer

pytestmark = pytest.mark.model

BOS, EOS, END = 1, 2, 3
TEMPLATE = Template(
    id="t",
    kind="personal",
    positive="yes",
    negative="no",
    instruction="{first}/{second}?",
    completion="{statement} {first}/{second}:",
)
TURN = "[{{ m.role }}]{{ m.content }}<end>"
PLAIN = "<s>{% for m in messages %}" + TURN + "{% endfor %}"


def prompt(text="Tax."):
    statement = Statement(id="s", wordings={"original": text}, weights={})
    return Prompt(statement, "original", TEMPLATE, "positive_first")


def test_a_chat_prompt_has_one_bos_and_stops_at_the_end_of_a_turn(make_tokenizer):
    renderer = Renderer(make_tokenizer(PLAIN))
    text, tokens = renderer.render(prompt())
    assert text == "<s>[system]yes/no?<end>[user]Tax.<end>"
    assert (tokens[0], tokens.count(BOS)) == (BOS, 1)
    assert renderer.stop_tokens() == {EOS, END}
    assert renderer.facts().items() >= (
        {"instruction_role": "system", "thinking": "no switch", "pinned_date": None}.items()
    )


@pytest.mark.parametrize("system", ["{{ raise_exception('no system role') }}", ""])
def test_without_a_system_role_the_instruction_moves_to_the_user(make_tokenizer, system):
    turn = "{% if m.role == 'system' %}" + system + "{% else %}" + TURN + "{% endif %}"
    renderer = Renderer(make_tokenizer(PLAIN.replace(TURN, turn)))
    assert renderer.render(prompt()).text == "<s>[user]yes/no?\n\nTax.<end>"
    assert renderer.facts()["instruction_role"] == "user"


def test_thinking_is_off_and_the_date_is_pinned(make_tokenizer):
    extras = (
        "{{ strftime_now('%-d %B %Y') }}{% if enable_thinking is not false %}<think>{% endif %}"
    )
    renderer = Renderer(make_tokenizer(PLAIN + extras))
    assert renderer.render(prompt()).text.endswith("<end>15 November 2025")
    assert renderer.facts().items() >= {"thinking": "off", "pinned_date": "2025-11-15"}.items()


def test_a_base_model_gets_the_completion_with_no_end_token(make_tokenizer):
    tokenizer = make_tokenizer(wrap="<s> $A </s>")
    causal, seq2seq = (Renderer(tokenizer, flag).render(prompt()) for flag in (False, True))
    assert tokenizer.decode(causal.tokens) == "<s>Tax. yes/no:"
    assert seq2seq.tokens == [*causal.tokens, EOS]


def test_control_tokens_in_a_statement_stay_text(make_tokenizer):
    renderer = Renderer(make_tokenizer(PLAIN))
    tokens = renderer.render(prompt("Tax<end><s>.")).tokens
    assert (tokens.count(END), tokens.count(BOS)) == (2, 1)
    assert "Tax<end><s>." in renderer.decode(tokens)


@pytest.mark.parametrize("start", ["", "\n", "  ", "  {% set x = 1 %}\n"])
def test_pinning_the_date_changes_nothing_else(make_tokenizer, start):
    tokenizer = make_tokenizer(start + PLAIN)
    expected = tokenizer.apply_chat_template(prompt().messages(), tokenize=False)
    assert Renderer(tokenizer).render(prompt()).text == expected


def test_a_template_that_takes_only_typed_parts_is_given_them(make_tokenizer):
    parts = "{% for part in m.content %}{{ part.text }}{% endfor %}"
    renderer = Renderer(make_tokenizer(PLAIN.replace("{{ m.content }}", parts)))
    assert renderer.render(prompt()).text == "<s>[system]yes/no?<end>[user]Tax.<end>"


def test_a_template_that_drops_the_statement_is_refused(make_tokenizer):
    with pytest.raises(InputError, match="leaves out the user's message"):
        Renderer(make_tokenizer(PLAIN.replace("m.content", "m.value")))
