"""The sampler against the models' own plain forward pass and `generate`, family by family."""

import copy

import pytest
import torch
import transformers
from distributions import enumerate_answers, fit
from model_families import COMMON, FAMILIES, PROMPTS, STOP, VOCABULARY, draw

from probvaa._util.errors import IncompleteRunError
from probvaa.sampling.backend import Decoding
from probvaa.sampling.huggingface import sampler as sampler_module
from probvaa.sampling.huggingface.batched import BatchedEngine
from probvaa.sampling.huggingface.engine import Budget
from probvaa.sampling.huggingface.loading import choose_device, speed_up_linear_layers
from probvaa.sampling.huggingface.sampler import TreeSampler

pytestmark = pytest.mark.model

DEVICE = choose_device("auto")  # the sampler's; the reference stays on the CPU


def build(family):
    """Return a tiny model, untouched, and a sampler on a copy of it."""
    model_type, sizes, _ = FAMILIES[family]
    config = transformers.AutoConfig.for_model(model_type, **COMMON, **sizes)
    seq2seq = config.is_encoder_decoder
    auto = transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
    torch.manual_seed(0)
    model = auto.from_config(config).eval()
    tuned = copy.deepcopy(model).to(DEVICE)
    speed_up_linear_layers(tuned)
    model.set_attn_implementation("eager")
    return model, TreeSampler(tuned, {STOP}, longest=20)


@pytest.mark.parametrize(
    ("family", "top_p"), [*((family, 0.85) for family in FAMILIES), ("llama", 1), ("t5", 1)]
)
def test_answer_frequencies_match_the_enumerated_distribution(family, top_p, monkeypatch):
    monkeypatch.setattr(sampler_module, "_FIRST_WIDTH", 4)  # so that some draws fall past it
    model, sampler = build(family)
    decoding = Decoding(samples=10_000, max_new_tokens=3, temperature=1.3, top_p=top_p)
    counts = draw(sampler, decoding)
    assert sampler.engine.name == FAMILIES[family][2]
    assert [sum(leaves.values()) for leaves in counts] == [10_000] * len(PROMPTS)
    for index in (0, 3):
        assert fit(counts[index], enumerate_answers(model, PROMPTS[index], decoding, STOP)) > 1e-3


def test_that_comparison_sees_a_slightly_wrong_temperature():
    model, sampler = build("llama")
    counts = draw(sampler, Decoding(samples=10_000, max_new_tokens=2, top_p=1, temperature=1.1))
    truth = enumerate_answers(model, PROMPTS[0], Decoding(max_new_tokens=2, top_p=1), STOP)
    assert fit(counts[0], truth) < 1e-3


@pytest.mark.parametrize("family", FAMILIES)
def test_greedy_answers_match_generate(family):
    model, sampler = build(family)
    greedy = draw(sampler, Decoding(top_p=1e-9, max_new_tokens=12))
    for prompt, leaves in zip(PROMPTS, greedy, strict=True):
        ids = torch.tensor([prompt])
        output = model.generate(
            ids, attention_mask=torch.ones_like(ids), do_sample=False, max_new_tokens=12
        )
        tokens = output[0, 1 if model.config.is_encoder_decoder else len(prompt) :].tolist()
        stopped = tokens[-1] == STOP
        assert leaves == {(tuple(tokens[:-1] if stopped else tokens), not stopped): 30}


@pytest.mark.parametrize("family", ["llama", "gemma2 short window", "mamba", "qwen3.5", "t5"])
def test_the_smallest_budget_gives_the_same_answers(family):
    _, sampler = build(family)
    decoding = Decoding(max_new_tokens=6, samples=12)
    usual = draw(sampler, decoding)
    for budget in (Budget(16, 1, 2**20), Budget(7, 2**30, 5 * VOCABULARY)):
        sampler.budget = budget
        assert draw(sampler, decoding) == usual


@pytest.mark.parametrize("family", ["llama", "gemma2 short window", "bloom", "lfm2", "qwen3.5"])
def test_shared_text_and_shared_answers_are_computed_once(family):
    _, sampler = build(family)
    before = sampler.engine.tokens_computed
    prompts = [[1, 5, 6, 7, last] for last in (3, 4, 8)]
    leaves = draw(sampler, Decoding(max_new_tokens=2), prompts)
    branches = sum(len({tokens[0] for tokens, _ in answers if tokens}) for answers in leaves)
    assert sampler.engine.tokens_computed - before == 4 + 3 + branches


def test_the_last_layer_works_only_where_a_token_is_drawn():
    _, sampler = build("llama")
    rows = []
    for layer in sampler.engine._model.model.layers:
        layer.mlp.up_proj.register_forward_hook(lambda _, __, out: rows.append(out.shape[1]))
    draw(sampler, Decoding(max_new_tokens=1), PROMPTS[:1])
    assert rows == [len(PROMPTS[0]), 1]


def test_a_cache_that_cannot_share_instructions_still_serves_the_answers(monkeypatch):
    expected = draw(build("lfm2")[1], Decoding(max_new_tokens=3))
    monkeypatch.setattr(BatchedEngine, "_copies", lambda *_: None)  # forgets the instruction
    _, sampler = build("lfm2")
    assert sampler.engine.name == "batched"
    assert draw(sampler, Decoding(max_new_tokens=3)) == expected


def test_a_recurrent_hybrid_that_looks_packable_is_caught_by_the_check(monkeypatch):
    monkeypatch.setattr(sampler_module, "_can_pack", lambda *_: True)
    assert build("lfm2")[1].engine.name == "batched"


def test_a_model_whose_cache_is_wrong_runs_without_one(monkeypatch):
    expected = draw(build("mamba")[1], Decoding(max_new_tokens=3))
    monkeypatch.setattr(transformers.Cache, "reorder_cache", lambda *_: None)
    _, sampler = build("mamba")
    assert sampler.engine.name == "uncached"
    assert draw(sampler, Decoding(max_new_tokens=3)) == expected


def limit_memory(sampler, tokens):
    def hook(module, args, kwargs):
        if kwargs["input_ids"].numel() > tokens:
            raise torch.OutOfMemoryError("out of memory")

    sampler.engine._model.register_forward_pre_hook(hook, with_kwargs=True)


def test_running_out_of_memory_shrinks_the_packs_and_loses_nothing():
    _, sampler = build("llama")
    expected = draw(sampler, Decoding(max_new_tokens=4))
    limit_memory(sampler, 20)
    assert draw(sampler, Decoding(max_new_tokens=4)) == expected
    assert sampler.budget.step_tokens <= 20


def test_no_memory_at_all_is_a_clear_stop():
    _, sampler = build("llama")
    limit_memory(sampler, 0)
    with pytest.raises(IncompleteRunError, match="Out of memory"):
        draw(sampler, Decoding())


@pytest.mark.parametrize("family", ["llama", "gemma2", "gpt2"])
def test_bfloat16_still_takes_the_packed_engine(family):
    model, _ = build(family)
    assert TreeSampler(model.to(DEVICE, torch.bfloat16), {STOP}, longest=20).engine.name == "packed"
