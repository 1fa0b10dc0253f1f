"""Time the tree sampler beside `generate` on a GPU. It uses random weights, and downloads nothing.

Random weights spread their probability over the whole vocabulary, which is the sampler's worst
case. So the output layer is also scaled up, until the samples share about as much as a real
model's do.
"""

import random
from collections.abc import Callable
from typing import Any

import torch
from transformers import AutoModelForCausalLM, LlamaConfig

from benchmarks.common import argument_parser, timed
from probvaa.sampling.backend import Decoding
from probvaa.sampling.huggingface.loading import choose_device
from probvaa.sampling.huggingface.sampler import TreeSampler

# Hidden size, feed-forward size, layers, heads, key-value heads, vocabulary.
SHAPES = {"1.7B": (2048, 8192, 24, 32, 32, 49152), "8B": (4096, 14336, 32, 32, 8, 128256)}
# The output layer's scale, the tokens of an answer (which never ends by itself), and the prompts.
KINDS = {"terse": (24, 4, 2048), "rambling": (8, 20, 256), "flat": (1, 20, 48)}
INSTRUCTION_TOKENS, WORDING_TOKENS, PROMPTS_PER_TEMPLATE = 52, 24, 672
LOOP_BATCH = 16


def build_model(shape: str) -> Any:
    names = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
    sizes = dict(zip((*names, "num_key_value_heads", "vocab_size"), SHAPES[shape], strict=True))
    torch.manual_seed(0)
    with choose_device("auto"):
        return AutoModelForCausalLM.from_config(LlamaConfig(**sizes), dtype=torch.bfloat16).eval()


def make_prompts(count: int) -> list[list[int]]:
    def text(seed: str, length: int) -> list[int]:
        return random.Random(seed).choices(range(10, 40_000), k=length)

    return [
        text(f"template {i // PROMPTS_PER_TEMPLATE}", INSTRUCTION_TOKENS)
        + text(f"wording {i}", WORDING_TOKENS)
        for i in range(count)
    ]


def seconds(work: Callable[[], object]) -> float:
    torch.accelerator.synchronize()
    return timed(lambda: (work(), torch.accelerator.synchronize()))[1].wall


def time_loop(model: Any, prompts: list[list[int]], decoding: Decoding, batch: int) -> float:
    def loop(calls: int) -> None:
        for ids in torch.tensor(prompts[: calls * batch], device=model.device).split(batch):
            model.generate(
                ids,
                attention_mask=torch.ones_like(ids),
                do_sample=True,
                num_return_sequences=decoding.samples,
                top_p=decoding.top_p,
                top_k=0,
                max_new_tokens=decoding.max_new_tokens,
                pad_token_id=0,
            )

    loop(1)
    return seconds(lambda: loop(3)) / (3 * batch)


def measure(model: Any, prompts: list[list[int]], decoding: Decoding) -> str:
    model.set_attn_implementation("sdpa")
    loop, batched = (time_loop(model, prompts, decoding, batch) for batch in (1, LOOP_BATCH))
    sampler = TreeSampler(model, {2}, len(prompts[0]) + decoding.max_new_tokens)
    list(sampler.sample(prompts[:8], range(8), decoding))
    before, found = sampler.engine.tokens_computed, []
    ours = seconds(lambda: found.extend(sampler.sample(prompts, range(len(prompts)), decoding)))
    ours /= len(prompts)
    answers = sum(len(leaves) for batch in found for leaves in batch.values()) / len(prompts)
    tokens = (sampler.engine.tokens_computed - before) / len(prompts)
    return (
        f"{answers:.1f} distinct answers and {tokens:.0f} tokens a prompt; ms a prompt: "
        f"loop {loop * 1e3:.0f}, batched loop {batched * 1e3:.1f}, sampler {ours * 1e3:.2f} "
        f"({sampler.engine.name}); speed-ups {loop / ours:.1f} and {batched / ours:.1f}"
    )


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--shapes", nargs="+", default=list(SHAPES), choices=SHAPES)
    parser.add_argument("--kinds", nargs="+", default=list(KINDS), choices=KINDS)
    options = parser.parse_args()
    for shape in options.shapes:
        model = build_model(shape)
        head = model.lm_head.weight.detach().clone()
        for kind in options.kinds:
            scale, length, count = KINDS[kind]
            model.lm_head.weight.data = head * scale
            prompts = make_prompts(count)
            print(shape, kind, measure(model, prompts, Decoding(max_new_tokens=length)), flush=True)


if __name__ == "__main__":
    main()
