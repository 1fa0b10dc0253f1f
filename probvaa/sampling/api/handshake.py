"""Finds, by trying, which settings a server takes. No two word their rejections alike."""

import json
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from probvaa.sampling.api.completion import Completion
from probvaa.sampling.api.connection import RejectedError
from probvaa.sampling.backend import Decoding, Facts

log = logging.getLogger(__name__)

REASONING_TOKENS = 8192
SERVERS_OWN = "the server's default"


@dataclass(frozen=True)
class Terms:
    """How a request is put."""

    budget: int
    budget_field: str = "max_tokens"
    system_role: bool = True
    settings: Mapping[str, Any] = field(default_factory=dict)

    def facts(self) -> Facts:
        return {
            "temperature": self.settings.get("temperature", SERVERS_OWN),
            "top_p": self.settings.get("top_p", SERVERS_OWN),
            "max_new_tokens": self.budget,
            "instruction_role": "system" if self.system_role else "user",
            "settings_sent": " ".join(sorted([self.budget_field, *self.settings])),
        }


Ask = Callable[[Terms], Completion]


def wanted(decoding: Decoding, thinking: bool) -> dict[str, Any]:
    """Return every setting that some server would otherwise fill with a default of its own."""
    off = {"top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0}
    return {
        # The order counts. Some models take sampling settings only while they do not reason.
        "reasoning_effort": "medium" if thinking else "none",
        # A server that takes only one of the next two has 1 as its own temperature.
        "top_p": decoding.top_p,
        "temperature": decoding.temperature,
        "seed": 0,  # each request puts its own here
        "frequency_penalty": 0.0,
        "presence_penalty": 0.0,
        **off,
        "repeat_penalty": 1.0,  # llama.cpp's name
        "generation_config": json.dumps({"do_sample": True, **off}),  # for `transformers serve`
        "chat_template_kwargs": {"enable_thinking": thinking, "thinking": thinking},
    }


def negotiate(
    ask: Ask, settings: Mapping[str, Any], budget: int, find_budget: bool
) -> tuple[Terms, bool]:
    """Return the fullest terms that the server accepts, and whether the model then reasons."""
    completions: list[Completion] = []

    def accepts(terms: Terms) -> bool:
        try:
            completions.append(ask(terms))
        except RejectedError:
            return False
        return True

    terms = Terms(budget, settings=settings)
    if not accepts(terms):
        plainest = [
            Terms(tokens, name, system_role)
            for tokens in (budget, budget + REASONING_TOKENS)
            for system_role in (True, False)
            for name in ("max_tokens", "max_completion_tokens")
        ]
        terms = next(filter(accepts, plainest), plainest[0])
        if not completions:
            ask(terms)  # for its error
        for name, value in settings.items():
            fuller = replace(terms, settings={**terms.settings, name: value})
            terms = fuller if accepts(fuller) else terms
    reasons = completions[-1].reasons()
    if find_budget and reasons and terms.budget == budget:
        # Less, if the server's context is too short for it.
        larger = (replace(terms, budget=budget + (REASONING_TOKENS >> i)) for i in range(6))
        terms = next(filter(accepts, larger), terms)
    if terms.budget > budget:
        log.warning("The model reasons first, so an answer may take %d tokens.", terms.budget)
    for name in ("temperature", "top_p"):
        if name not in terms.settings:
            log.warning("The server rejects %s=%s, so its own default holds.", name, settings[name])
    return terms, reasons
