"""The sampler against the models' own plain forward pass and `generate`, family by family."""

import copy

import pytest
import torch
import transformers
from distributions import enumerate_answers, fit

from probvaa._util.errors import IncompleteRunError
from probvaa.sampling.backend import Decoding
from probvaa.sampling.huggingface import sampler as sampler_module
from probvaa.sampling.huggingface.batched import BatchedEngine
from probvaa.sampling.huggingface.engine import Budget
from probvaa.sampling.huggingface.loading import choose_device, speed_up_linear_layers
from probvaa.sampling.huggingface.sampler import TreeSampler

pytestmark = pytest.mark.model

DEVICE = choose_device("auto")  # the sampler's; the reference stays on the CPU
STOP, VOCABULARY = 2, 12
# Shared starts, a repeat, one prompt that is the start of another, and a single token.
PROMPTS = [[1, 5, 6, 7, 8, 9], [1, 5, 6, 7, 3], [1, 5, 6, 7, 3], [1, 5, 6], [1, 9, 4, 4, 10], [7]]
COMMON = {"vocab_size": VOCABULARY, "bos_token_id": 1, "eos_token_id": STOP, "pad_token_id": 0}
SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "initializer_range": 0.3}
GROUPED = SMALL | {"intermediate_size": 48, "num_attention_heads": 4, "num_key_value_heads": 2}
GEMMA = GROUPED | {"head_dim": 8, "attn_logit_softcapping": 0.5, "final_logit_softcapping": 2.0}
DELTA = {"layer_types": ["linear_attention", "full_attention"], "head_dim": 16}
DELTA |= {f"linear_{part}_head_dim": 8 for part in ("key", "value")}
DELTA |= {f"linear_num_{part}_heads": 2 for part in ("key", "value")}
FAMILIES = {
    "llama": ("llama", GROUPED, "packed"),
    "qwen2": ("qwen2", GROUPED, "packed"),
    "qwen3": ("qwen3", GROUPED | {"head_dim": 16}, "packed"),
    "granite": (
        "granite",
        GROUPED | {"logits_scaling": 2.0, "attention_multiplier": 0.2},
        "packed",
    ),
    "mixtral": ("mixtral", GROUPED | {"num_local_experts": 3}, "packed"),
    "gemma2": ("gemma2", GEMMA | {"sliding_window": 64}, "packed"),
    "gemma2 short window": ("gemma2", GEMMA | {"sliding_window": 3}, "batched"),
    "gpt2": ("gpt2", {"n_embd": 32, "n_layer": 2, "n_head": 4, "initializer_range": 0.3}, "packed"),
    "bloom": ("bloom", SMALL | {"n_head": 4}, "batched"),
    "mamba": ("mamba", SMALL | {"state_size": 4, "tie_word_embeddings": False}, "batched"),
    "lfm2": ("lfm2", GROUPED | {"full_attn_idxs": [1]}, "batched"),
    "qwen3.5": ("qwen3_5_text", GROUPED | DELTA, "batched"),
    "t5": (
        "t5",
        {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4}
        | {"decoder_start_token_id": 0, "feed_forward_proj": "gated-gelu"},
        "batched",
    ),
}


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


def draw(sampler, decoding, prompts=PROMPTS):
    leaves = {}
    for finished in sampler.sample(prompts, range(len(prompts)), decoding):
        assert not finished.keys() & leaves.keys()
        leaves |= finished
    return [
        {(leaf.tokens, leaf.truncated): leaf.samples for leaf in leaves[i]} for i in sorted(leaves)
    ]


@pytest.mark.parametrize("family", FAMILIES)
def test_answer_frequencies_match_the_enumerated_distribution(family):
    model, sampler = build(family)
    decoding = Decoding(samples=10_000, max_new_tokens=3, temperature=1.3)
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
