"""The sizes of tiny models of many families, and prompts for them."""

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


def draw(sampler, decoding, prompts=PROMPTS):
    leaves = {}
    for finished in sampler.sample(prompts, range(len(prompts)), decoding):
        assert not finished.keys() & leaves.keys()
        leaves |= finished
    return [
        {(leaf.tokens, leaf.truncated): leaf.samples for leaf in leaves[i]} for i in sorted(leaves)
    ]
