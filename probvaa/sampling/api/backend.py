"""Samples from an OpenAI-compatible server, with the settings that it turns out to take."""

import json
import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from probvaa._util.errors import InputError
from probvaa._util.frozen import digest
from probvaa.prompting.prompts import PromptKey, Query
from probvaa.sampling.api.connection import Address, Completion, Connection, RejectedError
from probvaa.sampling.api.pacing import as_finished
from probvaa.sampling.backend import Backend, Decoding, Facts, ModelOptions, Reply, Served, tally
from probvaa.sampling.credentials import HEADERS_OPTION

log = logging.getLogger(__name__)

# Finds, by trying, which settings a server takes. No two word their rejections alike.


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


# Samples from an OpenAI-compatible server, whatever it makes of `n`.


_LARGEST_N = 128
_SEEDS = 2**31 - _LARGEST_N  # some servers take only 32 bits, with a sign
_RESERVED = {
    *("model", "messages", "n", "seed", "stream", "temperature", "top_p"),
    *("max_tokens", "max_completion_tokens"),
}


class _Part(NamedTuple):
    """Some of a prompt's samples."""

    prompt: Query
    seeds: range


class ApiBackend(Backend):
    takes = frozenset({"base_url", "concurrency", "backend_options", "thinking"})
    libraries = ("openai",)

    def __init__(self, name: str, options: ModelOptions) -> None:
        self._name = name
        self._options = options
        self._address = Address(name, options)
        self._fields = {n: v for n, v in options.backend_options.items() if n != HEADERS_OPTION}
        self._connection: Connection | None = None
        self._earlier_budget: int | None = None
        self._n = _LARGEST_N
        self._first_seeds: dict[PromptKey, int] = {}
        self._models: set[str] = set()

    def identity(self) -> Facts:
        # Not the port, which may differ each time that a local server starts.
        options = self._options.passed_on(reserved=_RESERVED, harmless={HEADERS_OPTION})
        where = {"name": self._name, "host": self._address.host}
        return {"backend": "openai", **where, "backend_options": options}

    def resume(self, effective: Facts) -> None:
        # A model may reason on one try and not on the next.
        self._earlier_budget = int(effective["max_new_tokens"] or 0)

    def load(self, prompts: Sequence[Query], decoding: Decoding) -> Facts:
        self._connection = Connection(self._address)
        self._next_seed = int(digest(decoding.seed)[:8], 16)
        self._first_seeds = {prompt.key: self._take_seeds(decoding.samples) for prompt in prompts}
        never, open_prompts = threading.Event(), list(prompts[:: len(prompts) // 8 + 1])

        def ask(terms: Terms) -> Completion:
            # A prompt that a filter blocks says nothing about the settings.
            while True:
                found = self._request(open_prompts[0], terms, self._take_seeds(1), 1, never)
                if not found.blocked() or len(open_prompts) == 1:
                    return found
                open_prompts.pop(0)

        own, thinking = self._fields, self._options.thinking
        settings = {name: v for name, v in wanted(decoding, thinking).items() if name not in own}
        budget = self._earlier_budget or decoding.max_new_tokens
        self._terms, reasons = negotiate(ask, settings, budget, not self._earlier_budget)
        if thinking and not (reasons or self._earlier_budget):
            raise InputError("The model shows no thinking when asked for it. Leave out --thinking.")
        # Asking for a whole prompt's samples finds out how many a request can bring.
        trial = range(first := self._take_seeds(decoding.samples), first + decoding.samples)
        self._next_samples(open_prompts[0], self._terms, trial[:_LARGEST_N], never)
        return {"base_url": self._address.shown, **self._terms.facts()}

    def _take_seeds(self, count: int) -> int:
        """Return the first of a fresh range. Servers give choice i the request's seed plus i."""
        self._next_seed += count
        return self._next_seed - count

    def sample(self, prompts: Sequence[Query], decoding: Decoding) -> Iterator[list[Reply]]:
        asked = {"temperature": decoding.temperature, "top_p": decoding.top_p}
        settings = {name: asked.get(name, v) for name, v in self._terms.settings.items()}
        terms = replace(self._terms, settings=settings)
        parts = []
        for prompt in prompts:
            first = self._first_seeds.pop(prompt.key, None) or self._take_seeds(decoding.samples)
            seeds = range(first, first + decoding.samples)
            parts += [_Part(prompt, seeds[i : i + self._n]) for i in range(0, len(seeds), self._n)]

        def fetch(part: _Part, stop: threading.Event) -> tuple[Query, list[Completion]]:
            completions, seeds = [], part.seeds
            while seeds:
                completions.append(self._next_samples(part.prompt, terms, seeds, stop))
                seeds = seeds[len(completions[-1].choices) :]
            return part.prompt, completions

        so_far: dict[PromptKey, list[Completion]] = defaultdict(list)
        for batch in as_finished(fetch, parts, self._options.concurrency):
            replies = []
            for prompt, completions in batch:
                so_far[prompt.key] += completions
                if sum(len(item.choices) for item in so_far[prompt.key]) == decoding.samples:
                    replies.append(self._reply(prompt, so_far.pop(prompt.key)))
            yield replies

    def _next_samples(
        self, prompt: Query, terms: Terms, seeds: range, stop: threading.Event
    ) -> Completion:
        """Return from one sample up to one for each seed, and learn the server's cap."""
        while True:
            n = min(self._n, len(seeds))
            try:
                completion = self._request(prompt, terms, seeds[0], n, stop)
            except RejectedError:
                if n == 1:
                    raise
                self._n = min(self._n, (n + 1) // 2)
            else:
                del completion.choices[n:]
                if len(completion.choices) < n:
                    self._n = min(self._n, len(completion.choices))
                return completion

    def _request(
        self, prompt: Query, terms: Terms, seed: int, n: int, stop: threading.Event
    ) -> Completion:
        assert self._connection
        body: dict[str, Any] = {
            "model": self._name,
            "messages": prompt.messages(terms.system_role),
            terms.budget_field: terms.budget,
            **terms.settings,
            **self._fields,
        }
        if "seed" in body:
            body["seed"] = seed % _SEEDS
        if n > 1:  # some reject even n=1
            body["n"] = n
        return self._connection.complete(body, stop)

    def _reply(self, prompt: Query, completions: list[Completion]) -> Reply:
        sent = json.dumps(prompt.messages(self._terms.system_role), ensure_ascii=False)
        answers = tally(choice.answer() for item in completions for choice in item.choices)
        served = tuple(Served(c.model, c.system_fingerprint or "") for c in completions if c.model)
        reply = self._address.mask.reply(Reply(prompt.key, sent, answers, served))
        for model in sorted({item.model for item in reply.served_by} - self._models):
            if self._models:
                log.warning("The server has begun to answer as another model: %r.", model)
            self._models.add(model)
        return reply

    def close(self) -> None:
        if self._connection:
            self._connection.close()
