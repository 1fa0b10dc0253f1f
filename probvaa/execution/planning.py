"""What a run would take, without loading a model or calling a server."""

import math
from dataclasses import dataclass

from probvaa.errors import InputError
from probvaa.execution.job import Job

_CHARACTERS_A_TOKEN = 4


@dataclass(frozen=True)
class Plan:
    """A pair of figures is the least and the most."""

    prompts: int
    samples: int
    requests: tuple[int, int] | None
    """From a server that gives all of a prompt's samples at once to one that gives one; none for
    a local model."""
    input_tokens: tuple[int, int]
    output_tokens: tuple[int, int]
    """Without any hidden reasoning."""
    tokens_counted: bool
    """Whether the model's own tokenizer counted them, or they are estimated from the length."""
    cost: tuple[float, float] | None
    """In the prices' currency."""
    example: str


def plan(job: Job, input_price: float | None, output_price: float | None) -> Plan:
    prices = [price for price in (input_price, output_price) if price is not None]
    if len(prices) == 1 or not all(0 <= price < math.inf for price in prices):
        raise InputError("Give both prices, for input and output, each for a million tokens.")
    previews = [job.backend.preview(prompt) for prompt in job.prompts()]
    once = sum(tokens or math.ceil(len(text) / _CHARACTERS_A_TOKEN) for text, tokens in previews)
    prompts, each, local = len(previews), job.settings.samples, job.backend.exact
    inputs = (once, once if local else once * each)
    outputs = (prompts * each, prompts * each * job.settings.max_new_tokens)
    least, most = (
        sum(price * count for price, count in zip(prices, counts, strict=False)) / 1e6
        for counts in zip(inputs, outputs, strict=True)
    )
    return Plan(
        prompts=prompts,
        samples=prompts * each,
        requests=None if local else (prompts, prompts * each),
        input_tokens=inputs,
        output_tokens=outputs,
        tokens_counted=previews[0].tokens is not None,
        cost=(least, most) if prices else None,
        example=previews[0].text,
    )
