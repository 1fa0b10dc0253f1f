"""For `sampler.py`: the same job done by others. Each returns a prompt's costs."""

from collections.abc import Callable
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from benchmarks.common import timed
from probvaa.sampling import Decoding

DEFAULT = Decoding()
SAMPLING = {"do_sample": True, "temperature": DEFAULT.temperature, "top_k": 0}


def loop(case: Any, prompts: list[Any], dtype: str, device: str) -> tuple[float, ...]:
    seq2seq = AutoConfig.from_pretrained(case.model).is_encoder_decoder
    auto = AutoModelForSeq2SeqLM if seq2seq else AutoModelForCausalLM
    model = auto.from_pretrained(case.model, dtype=dtype, device_map=device, use_kernels=False)

    def work() -> None:
        for prompt in prompts:
            ids = torch.tensor([prompt.tokens], device=model.device)
            model.generate(
                ids,
                attention_mask=torch.ones_like(ids),
                num_return_sequences=DEFAULT.samples,
                max_new_tokens=case.max_new_tokens,
                top_p=case.top_p,
                **SAMPLING,
            )

    return _measure(model, prompts, work)


def harness(case: Any, prompts: list[Any], dtype: str, device: str) -> tuple[float, ...]:
    """A `generate_until` task with 30 repeats, batched so that no row is padded."""
    import datasets
    from lm_eval.api.task import ConfigurableTask
    from lm_eval.evaluator import evaluate
    from lm_eval.models.huggingface import HFLM

    model = HFLM(case.model, dtype=dtype, device=device, batch_size=DEFAULT.samples)
    texts = datasets.Dataset.from_dict({"text": [prompt.text for prompt in prompts]})
    limits = {"until": [model.tokenizer.eos_token], "max_gen_toks": case.max_new_tokens}
    if model.backend == "seq2seq":  # or it adds the prompt's length to the answer's
        limits["max_length"] = case.max_new_tokens + 1
    task = {
        "task": "stances",
        "custom_dataset": lambda **_: datasets.DatasetDict(test=texts),
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "text",
        "doc_to_target": "text",
        "repeats": DEFAULT.samples,
        "generation_kwargs": SAMPLING | {"top_p": case.top_p} | limits,
        "metric_list": [{"metric": "bypass"}],
    }
    tasks = {"stances": ConfigurableTask(config=task)}

    def work() -> None:
        samples = evaluate(model, tasks, bootstrap_iters=0, log_samples=True)["samples"]["stances"]
        if [len(sample["resps"][0]) for sample in samples] != [DEFAULT.samples] * len(prompts):
            raise RuntimeError("The harness returned the wrong number of samples.")

    return _measure(model.model, prompts, work)


def _measure(model: Any, prompts: list[Any], work: Callable[[], None]) -> tuple[float, ...]:
    """Return a prompt's seconds, CPU seconds and tokens."""
    first = torch.tensor([prompts[0].tokens], device=model.device)
    model.generate(first, max_new_tokens=1)  # reads the weights from the disk
    sizes: list[int] = []
    shared = model.get_input_embeddings().weight
    for module in model.modules():
        if isinstance(module, torch.nn.Embedding) and module.weight is shared:
            module.register_forward_pre_hook(lambda _, inputs: sizes.append(inputs[0].numel()))
    torch.manual_seed(0)
    _, cost = timed(work)
    return tuple(total / len(prompts) for total in (cost.wall, cost.cpu, sum(sizes)))
