"""Models that think: their switches, their markers and their token budget."""

import json

import pytest
import torch
import transformers

import probvaa
from probvaa.prompting.prompts import PlainQuery, PromptKey
from probvaa.runs.answers import AnswerStore
from probvaa.sampling import Decoding
from probvaa.sampling.huggingface.engine import Budget
from probvaa.sampling.huggingface.rendering import Renderer
from probvaa.sampling.huggingface.sampler import TreeSampler
from probvaa.sampling.tree import Forest

pytestmark = pytest.mark.model

SMALL = {"limit": 1, "template_limit": 1, "samples": 10, "device": "cpu", "progress": False}
TURNS = "{% for m in messages %}[{{ m.role }}]{{ m.content }}<end>{% endfor %}"
NO_SYSTEM = "{% if messages[0].role != 'system' %}"
SWITCH = "{% if enable_thinking %}Think first.{% endif %}" + TURNS
# As in Granite 3.3, the switch changes only the template's own system message.
LATE_SWITCH = NO_SYSTEM + "{{ 'Think first.' if thinking else 'Be brief.' }}{% endif %}" + TURNS
# As in gpt-oss, thought can be longer or shorter, but not off.
CHANNELS = "Reasoning: {{ reasoning_effort | default('medium') }}" + TURNS
CHANNEL_TOKENS = ["<|channel|>", "<|message|>", "<|start|>"]
THOUGHT = "I agree at first sight, but wait."
IN_CHANNELS = (
    f"<|channel|>analysis<|message|>{THOUGHT}<end>"
    "<|start|>assistant<|channel|>final<|message|>Disagree"
)


@pytest.fixture(autouse=True)
def _no_report(monkeypatch):
    monkeypatch.setattr("probvaa.reporting.report.report_locked", lambda result: None)


@pytest.fixture
def model_that_writes(make_tokenizer, tmp_path, monkeypatch):
    """Returns a maker of a tiny model, every sample of which is made to draw the given text."""

    def make(text, template, special=()):
        tokenizer = make_tokenizer(template)
        tokenizer.add_special_tokens({"extra_special_tokens": list(special)})
        sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
        config = transformers.LlamaConfig(
            vocab_size=len(tokenizer), num_attention_heads=1, max_position_embeddings=4096, **sizes
        )
        transformers.LlamaForCausalLM(config).save_pretrained(tmp_path / "model")
        tokenizer.save_pretrained(tmp_path / "model")
        script, advance = tokenizer.encode(text + "</s>", add_special_tokens=False), Forest.advance

        def follow_script(forest, branch, drawn):
            return advance(forest, branch, [script[len(branch.tokens)]] * len(drawn))

        monkeypatch.setattr(Forest, "advance", follow_script)
        return tmp_path / "model"

    return make


SPECIAL_MARKERS = pytest.mark.parametrize(
    ("text", "special"),
    [
        (IN_CHANNELS, CHANNEL_TOKENS),
        (f"<|channel>thought\n{THOUGHT}<channel|>Disagree", ["<|channel>", "<channel|>"]),
        (f"[THINK]{THOUGHT}[/THINK]Disagree", ["[THINK]", "[/THINK]"]),
    ],
    ids=["gpt-oss", "Gemma 4", "Magistral"],
)


@SPECIAL_MARKERS
def test_thought_between_special_tokens_is_stored_but_not_scored(
    model_that_writes, tmp_path, text, special
):
    model = model_that_writes(text, SWITCH, special)
    answers = probvaa.run(model, tmp_path / "run", thinking=True, **SMALL).answers
    assert set(answers["response"]) == {text.replace("<end><|start|>", "")}
    assert set(answers["stance"]) == {"negative"}


@SPECIAL_MARKERS
def test_the_preflight_stops_a_model_that_thinks_unexpectedly(
    model_that_writes, tmp_path, text, special
):
    model = model_that_writes(text, TURNS, special)
    with pytest.raises(probvaa.InputError, match=r"In (\d+) of the first \1 .* still thinking"):
        probvaa.run(model, tmp_path / "run", **SMALL | {"limit": 4})


@pytest.mark.parametrize(
    ("text", "template"),
    [
        (IN_CHANNELS, CHANNELS),
        (f"{THOUGHT}</think>Disagree", TURNS + "{{ '<think>' if add_generation_prompt }}"),
        (f"<think>{THOUGHT}</think>Disagree", "Write <think>thoughts</think> first." + TURNS),
    ],
    ids=["channels", "the prompt opens the block", "the template asks for it"],
)
def test_a_model_that_always_thinks_gets_the_tokens_for_it(
    model_that_writes, tmp_path, caplog, text, template
):
    model = model_that_writes(text, template, CHANNEL_TOKENS)
    result = probvaa.run(model, tmp_path / "run", **SMALL)
    assert set(result.answers["stance"]) == {"negative"}
    assert result.manifest.effective["thinking"] == "always"
    assert result.manifest.decoding_in_effect()["max_new_tokens"] == 2048
    assert "always thinks" in caplog.text
    limited = probvaa.run(model, tmp_path / "short", thinking=True, max_new_tokens=20, **SMALL)
    assert limited.answers["truncated"].all()
    assert set(limited.answers["stance"]) == {"unmappable"}


def test_a_loaded_model_that_always_thinks_answers_too(model_that_writes, tmp_path):
    folder = model_that_writes(IN_CHANNELS, CHANNELS, CHANNEL_TOKENS)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, use_kernels=False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    result = probvaa.run(model, tmp_path / "run", tokenizer=tokenizer, limit=1, template_limit=1)
    assert set(result.answers["stance"]) == {"negative"}


@pytest.mark.parametrize(
    "template",
    [
        "{{ 'ON' if enable_thinking is not false }}",
        "{{ 'ON' if thinking }}",
        "{{ 'ON' if reasoning | default(true) }}",
        "{{ 'ON' if thinking_budget | default(-1) != 0 }}",
        "{{ 'ON' if reasoning_effort != 'none' }}",
        "{{ 'ON' if reasoning_effort != 'no_think' }}",
        "{{ 'ON' if thinking_mode != 'disabled' }}",
    ],
)
def test_each_kind_of_switch_is_off_unless_asked_for(make_tokenizer, template):
    query = PlainQuery(PromptKey("s", "original", "t", ""), "Tax.")
    for thinking, position in ((False, "off"), (True, "on")):
        renderer = Renderer(make_tokenizer(template + TURNS), thinking=thinking)
        assert renderer.render(query).text.startswith("ON") == thinking
        assert renderer.facts()["thinking"] == position


@pytest.mark.parametrize(
    "template",
    [LATE_SWITCH, NO_SYSTEM + "Think first. [THINK]Like this.[/THINK]{% endif %}" + TURNS],
    ids=["Granite 3.3", "Magistral"],
)
def test_a_system_message_that_would_stop_the_thinking_moves_to_the_user(
    model_that_writes, tmp_path, template
):
    model = model_that_writes("<response>Agree</response>", template)
    for thinking, start, facts in (
        (False, "[system]You are", {"thinking": "off", "instruction_role": "system"}),
        (True, "Think first.", {"thinking": "on", "instruction_role": "user"}),
    ):
        result = probvaa.run(model, tmp_path / str(thinking), thinking=thinking, **SMALL)
        assert result.manifest.effective.items() >= facts.items()
        assert result.answers["prompt"].str.startswith(start).all()
        assert result.answers["prompt"].str.contains("You are filling in a survey").all()


def start_as_release_0_3(model, out, monkeypatch):
    """Leave an unfinished run, with the facts that release 0.3.0 recorded for such a model."""
    facts, save = Renderer.facts, AnswerStore.add

    def old_facts(renderer):
        found = facts(renderer) | {"thinking": "no switch"}
        del found["thought_markers"]
        renderer.switch = "none"
        return found

    def save_and_stop(file, replies):
        save(file, list(replies)[:1])
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Renderer, "facts", old_facts)
        patch.setattr(AnswerStore, "add", save_and_stop)
        probvaa.run(model, out, **SMALL)


@pytest.mark.parametrize("template", [LATE_SWITCH, TURNS + "<think>"])
def test_a_run_that_recorded_no_switch_resumes(model_that_writes, tmp_path, monkeypatch, template):
    model = model_that_writes("Agree", template)
    start_as_release_0_3(model, tmp_path / "run", monkeypatch)
    before = json.loads((tmp_path / "run/manifest.json").read_text())["effective"]
    result = probvaa.run(model, tmp_path / "run", **SMALL)
    assert result.answers["count"].sum() == 70
    assert result.manifest.effective == before


def test_a_run_whose_markers_were_dropped_is_not_continued(
    model_that_writes, tmp_path, monkeypatch
):
    model = model_that_writes(IN_CHANNELS, CHANNELS, CHANNEL_TOKENS)
    start_as_release_0_3(model, tmp_path / "run", monkeypatch)
    with pytest.raises(probvaa.InputError, match="thought_markers"):
        probvaa.run(model, tmp_path / "run", **SMALL)


def test_long_answers_share_their_forward_passes_in_a_small_cache(monkeypatch):
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    config = transformers.LlamaConfig(vocab_size=50, num_attention_heads=1, **sizes)
    model = transformers.LlamaForCausalLM(config).eval()
    sampler, passes, advance = TreeSampler(model, {50}, longest=1026), [], Forest.advance
    sampler.budget = Budget(step_tokens=384, cache_bytes=1, logits=2**20)
    model.register_forward_hook(lambda *_: passes.append(1))

    def stop_at_200(forest, branch, drawn):
        return advance(forest, branch, [50] * len(drawn) if len(branch.tokens) == 200 else drawn)

    monkeypatch.setattr(Forest, "advance", stop_at_200)
    list(sampler.sample([[1, 2]], [0], Decoding(samples=20, max_new_tokens=1024)))
    assert len(passes) < 20 * 200 / 3
