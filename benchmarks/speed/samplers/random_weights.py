"""Other architectures at their real sizes, with random weights and a borrowed tokenizer."""

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
SIZES = ("intermediate_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads")
DELTA = {"head_dim": 256, "linear_num_key_heads": 16, "linear_num_value_heads": 16}
SHAPES = {
    "lfm2": ("lfm2", (6656, 16, 16, 8), {"full_attn_idxs": [2, 5, 8, 10, 12, 14]}),
    "qwen3.5": ("qwen3_5_text", (3584, 24, 8, 2), {"vocab_size": 248_320} | DELTA),
}
SHARPNESS = 32  # of the logits, so that the samples share about as much as a terse model's do


def save(name: str, folder: str) -> None:
    kind, sizes, others = SHAPES[name]
    settings = dict(zip(SIZES, sizes, strict=True)) | others
    config = AutoConfig.for_model(kind, hidden_size=1024, tie_word_embeddings=False, **settings)
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config)
    model.lm_head.weight.data *= SHARPNESS
    model.to(torch.bfloat16).save_pretrained(folder)
    AutoTokenizer.from_pretrained(TOKENIZER).save_pretrained(folder)
