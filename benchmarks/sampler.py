"""Time the tree sampler beside `generate(num_return_sequences=30)`, on the paper's six templates.

    python benchmarks/sampler.py [MODEL ...]

Exits with 1 if a target is missed. Each model gets a process of its own, so that peak memory is its
own. The loop is too slow to run on every prompt, so it gets a seeded draw from each template. The
sampler is timed on all the prompts, and again on that draw alone, where little text is shared.
"""

import argparse
import gc
import multiprocessing
import random
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

from probvaa.prompting import load_templates
from probvaa.prompting.prompts import Prompt, build_prompts
from probvaa.questionnaire import load_questionnaire
from probvaa.questionnaire.subset import balanced_subset
from probvaa.sampling.backend import Decoding
from probvaa.sampling.huggingface.backend import TransformersBackend
from probvaa.sampling.huggingface.linear import OneDnnLinear
from probvaa.sampling.loop import sample_missing
from probvaa.sampling.options import ModelOptions

TARGETS = {
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": 50,
    "HuggingFaceTB/SmolLM2-360M-Instruct": 20,
    "HuggingFaceTB/SmolLM2-135M-Instruct": 3,
    "google/flan-t5-base": 6,
}
SPARE_GIGABYTES = 2
DECODING = Decoding()


class Meter:
    """Counts the operations of a model's linear layers."""

    def __init__(self, model: torch.nn.Module) -> None:
        self.operations = 0
        for module in model.modules():
            if isinstance(module, torch.nn.Linear | OneDnnLinear):
                module.register_forward_hook(self._count)

    def _count(self, module: torch.nn.Module, inputs: Any, output: torch.Tensor) -> None:
        self.operations += 2 * inputs[0].shape[-1] * output.numel()


def peak_operations(dtype: torch.dtype, device: torch.device) -> float:
    """Return the best rate of a large matrix product, by either library that torch has."""
    layer = torch.nn.Linear(4096, 4096, bias=False, dtype=dtype, device=device)
    inputs = torch.randn(1024, 4096, dtype=dtype, device=device)
    packable = device.type == "cpu" and dtype == torch.float32
    seconds = []
    with torch.inference_mode():
        for product in [layer, *([OneDnnLinear(layer, pack=True)] if packable else [])] * 8:
            start = time.perf_counter()
            product(inputs)[0, 0].item()
            seconds.append(time.perf_counter() - start)
    return 2 * 1024 * 4096**2 / min(seconds)


def time_sampler(backend: TransformersBackend, prompts: list[Prompt]) -> float:
    replies: list[Any] = []
    start = time.perf_counter()
    sample_missing(backend, prompts, DECODING, done=(), save=replies.extend, progress=False)
    return (time.perf_counter() - start) / len(replies)


def time_loop(model: Any, prompts: list[list[int]]) -> tuple[float, float]:
    """Return the seconds and the tokens that a prompt costs in the usual loop."""
    torch.manual_seed(0)
    tokens, start = 0, time.perf_counter()
    for prompt in prompts:
        ids = torch.tensor([prompt], device=model.device)
        output = model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            do_sample=True,
            num_return_sequences=DECODING.samples,
            temperature=DECODING.temperature,
            top_p=DECODING.top_p,
            top_k=0,
            max_new_tokens=DECODING.max_new_tokens,
        )
        tokens += output[:, 1:].numel() + len(prompt) * model.config.is_encoder_decoder
    return (time.perf_counter() - start) / len(prompts), tokens / len(prompts)


def measure(name: str, statements: int, drawn: int) -> tuple[str, bool]:
    backend = TransformersBackend(name, ModelOptions())
    chosen = balanced_subset(load_questionnaire("probvaa"), statements).statements
    templates = load_templates("paper").in_form(backend.form())
    prompts = build_prompts(chosen, templates)
    draw = random.Random(0)
    few = [p for t in templates for p in draw.sample(build_prompts(chosen, [t]), drawn)]

    backend.load(prompts, DECODING)
    model, engine = backend.model, backend.sampler.engine
    dtype, device, seq2seq = model.dtype, model.device, model.config.is_encoder_decoder
    meter, before = Meter(model), engine.tokens_computed
    ours = time_sampler(backend, prompts)
    rate = meter.operations / (ours * len(prompts))
    tokens = (engine.tokens_computed - before) / len(prompts)
    ours_on_few = time_sampler(backend, few)
    unit = 1 if sys.platform == "darwin" else 1024
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    encoded = [backend.renderer.render(prompt).tokens for prompt in few]
    del backend, model, engine
    gc.collect()

    peak = peak_operations(dtype, device)
    auto = AutoModelForSeq2SeqLM if seq2seq else AutoModelForCausalLM
    plain = auto.from_pretrained(name, dtype=dtype, device_map=device)
    plain.generate(torch.tensor(encoded[:1], device=device), max_new_tokens=1)  # pages it in
    loop, loop_tokens = time_loop(plain, encoded)
    weights = plain.num_parameters() * dtype.itemsize / 1e9
    target = TARGETS.get(name, 0)
    met = loop / ours >= target and memory <= weights + SPARE_GIGABYTES
    return (
        f"{name} ({dtype}, {device}){'' if met else '  MISSED'}\n"
        f"  loop     {loop:.3g} s and {loop_tokens:.0f} tokens a prompt, on {len(few)} prompts\n"
        f"  sampler  {ours:.3g} s and {tokens:.0f} tokens a prompt, on {len(prompts)} prompts\n"
        f"  speed-up {loop / ours:.1f} (target {target}); "
        f"{loop / ours_on_few:.1f} on the loop's {len(few)} prompts alone\n"
        f"  products {rate / 1e9:.0f} GFLOP/s, {rate / peak:.0%} of the peak of {peak / 1e9:.0f}\n"
        f"  memory   {memory:.2f} GB, of which weights {weights:.2f}"
    ), met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", default=list(TARGETS))
    parser.add_argument("--statements", type=int, default=8, help="42 prompts each")
    parser.add_argument("--drawn", type=int, default=2, help="the loop's prompts a template")
    options = parser.parse_args()
    missed = False
    for name in options.models:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            text, met = process.submit(measure, name, options.statements, options.drawn).result()
        print(text, flush=True)
        missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
