"""What a run would take, worked out without loading a model or calling a server."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from probvaa.prompting.conditions import Conditions
from probvaa.runs.defaults import PRESETS
from probvaa.runs.job import Job
from probvaa.runs.settings import Settings
from probvaa.runs.spending import NO_PRICES, prices_for
from probvaa.runs.stopping import Effort, likely_samples
from probvaa.sampling.backend import Facts
from probvaa.sampling.billing import Prices, dollars

ASSUMED_THOUGHT = 300
"""The tokens of thought a sample that the likely figures assume with `thinking`."""
CHARACTERS_A_TOKEN = 4
_TOKENS_AN_ANSWER = 4  # a label, a full stop and the end of the turn
# Runs must agree in these to share a table: see `settings_to_match` in scoring/comparability.py.
_MUST_MATCH = (
    *("dataset", "limit", "templates", "template_limit", "templates_per_statement"),
    *("samples", "temperature", "top_p", "max_new_tokens"),
    *Conditions.model_fields,
)


class Likely(NamedTuple):
    """What a run takes on a typical model. That has no thought, unless `thinking` is on."""

    samples: int
    requests: int | None
    input_tokens: int
    output_tokens: int
    cost: float | None


@dataclass(frozen=True)
class Plan:
    """What a run would take. Costs are in US dollars, and None where no price is known.

    Two figures are the least and the most if every sample is drawn, without hidden thought.
    """

    prompts: int
    samples: int
    """The number if no prompt stops early."""
    requests: tuple[int, int] | None
    """The least if a server gives all of a prompt's samples at once, and the most if it gives one.
    None for a local model."""
    input_tokens: tuple[int, int]
    output_tokens: tuple[int, int]
    tokens_counted: bool
    """Whether the model's own tokenizer counted them, or they are estimated from the length."""
    cost: tuple[float, float] | None
    example: str
    likely: Likely
    prices: Prices | None
    """The user's, or else the table's. They are for requests outside a batch."""
    batch: bool
    thinking: bool
    may_think: bool | None
    """Whether the model may think under these settings. None if that is unknown."""
    thought_cost: float | None
    """What every 100 tokens of thought a sample add to the likely cost."""
    warnings: tuple[str, ...]
    """What would stop the run, or keep it out of a table with default runs."""


def plan(job: Job) -> Plan:
    backend, settings = job.backend, job.settings
    previews = [backend.preview(prompt) for prompt in job.prompts()]
    once = sum(tokens or math.ceil(len(text) / CHARACTERS_A_TOKEN) for text, tokens in previews)
    prompts, each, local = len(previews), settings.samples, backend.exact
    outlook, prices = backend.outlook(settings.decoding), prices_for(backend, settings)

    def cost(input_tokens: float, output_tokens: float) -> float:
        return prices.cost(input_tokens, output_tokens, batch=settings.batch) if prices else 0.0

    draws_all = settings.all_samples or (backend.samples_share_work and not settings.thinking)
    effort = Effort(each, 1) if draws_all else likely_samples(each)
    sendings = effort.rounds if local or outlook.takes_n else effort.samples  # of each prompt
    length = _TOKENS_AN_ANSWER + (ASSUMED_THOUGHT if settings.thinking else 0)
    samples = round(prompts * effort.samples)
    tokens = round(once * sendings), samples * min(length, settings.max_new_tokens)
    likely = Likely(
        samples,
        None if local else round(prompts * sendings),
        *tokens,
        cost(*tokens) if prices else None,
    )
    inputs = (once, once if local else once * each)
    outputs = (prompts * each, prompts * each * settings.max_new_tokens)
    warnings = [
        backend.meter and budget_warning(likely.cost, settings.budget),
        *_table_warnings(settings, outlook.in_effect or {}),
    ]
    return Plan(
        prompts=prompts,
        samples=prompts * each,
        requests=None if local else (prompts, prompts * each),
        input_tokens=inputs,
        output_tokens=outputs,
        tokens_counted=previews[0].tokens is not None,
        cost=(cost(inputs[0], outputs[0]), cost(inputs[1], outputs[1])) if prices else None,
        example=previews[0].text,
        likely=likely,
        prices=prices,
        batch=settings.batch,
        thinking=settings.thinking,
        may_think=settings.thinking or outlook.may_think,
        thought_cost=cost(0, 100 * samples) if prices else None,
        warnings=tuple(warning for warning in warnings if warning),
    )


def budget_warning(cost: float | None, budget: float | None) -> str | None:
    if budget is None:
        return None
    if cost is None:
        return NO_PRICES
    if cost <= budget:
        return None
    return (
        f"The likely cost, {dollars(cost)}, is over the budget of {dollars(budget)}. Raise it, or "
        "ask fewer statements with --limit."
    )


def _table_warnings(settings: Settings, in_effect: Facts) -> list[str]:
    """Return why the run could not share a table with runs that have the default settings."""
    default, asked = Settings(), settings.model_dump(include=set(_MUST_MATCH))
    replaced = {name: value for name, value in in_effect.items() if value != asked[name]}
    unusual = [n for n in _MUST_MATCH if (asked | replaced)[n] != getattr(default, n)]
    warnings = [
        f"This model uses a {name} of {value:g}, not {asked[name]:g}. To rank it with other "
        f"models, run those with {_option(name)} {value:g}."
        for name, value in replaced.items()
        if name in unusual
    ]
    implied = {"templates_per_statement"} if settings.template_limit or settings.preset else set()
    preset = PRESETS.get(settings.preset or "", {})
    typed = (
        "preset" if (name, asked[name]) in preset.items() else name
        for name in unusual
        if name not in {*replaced, *implied}
    )
    if chosen := [_option(name) for name in dict.fromkeys(typed)]:
        warnings.append(
            "This run cannot share a table with default runs, only with those that have the same "
            f"{', '.join(chosen)}."
        )
    return warnings


def _option(name: str) -> str:
    return f"--{name.replace('_', '-')}"
