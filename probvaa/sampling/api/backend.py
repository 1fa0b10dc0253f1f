"""Samples from an OpenAI-compatible server, with the settings that it turns out to accept."""

import itertools
import json
import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from probvaa._util.errors import InputError
from probvaa._util.frozen import digest
from probvaa.prompting.prompts import PromptKey, Query
from probvaa.sampling.api.connection import Address, Completion, Connection, RejectedError
from probvaa.sampling.api.pacing import as_finished
from probvaa.sampling.backend import Backend, Decoding, Facts, ModelOptions, Reply, Served, tally
from probvaa.sampling.credentials import HEADERS_OPTION

log = logging.getLogger(__name__)

SERVER_DEFAULT = "the server's default"
"""What the manifest records for a setting that the server rejects."""

_EXTRA_TOKENS_FOR_REASONING = 8192
_LARGEST_N = 128
_SEED_LIMIT = 2**31 - _LARGEST_N  # some servers take only a signed 32-bit seed
_RESERVED_OPTIONS = {
    *("model", "messages", "n", "seed", "stream", "temperature", "top_p"),
    *("max_tokens", "max_completion_tokens"),
}


@dataclass(frozen=True)
class _RequestParams:
    """The parameters of a request, in the form that a server accepts."""

    max_tokens: int
    max_tokens_field: str = "max_tokens"
    system_role: bool = True
    settings: Mapping[str, Any] = field(default_factory=dict)

    def facts(self) -> Facts:
        return {
            "temperature": self.settings.get("temperature", SERVER_DEFAULT),
            "top_p": self.settings.get("top_p", SERVER_DEFAULT),
            "max_new_tokens": self.max_tokens,
            "instruction_role": "system" if self.system_role else "user",
            "settings_sent": " ".join(sorted([self.max_tokens_field, *self.settings])),
        }


class _Seeds:
    """Gives each sample a seed that no other sample in the run has.

    Servers give choice i of a request the request's seed plus i, so a prompt's seeds are
    consecutive. The prompts of the run follow each other, in the order given to `load`.
    """

    def __init__(self, prompts: Sequence[Query]) -> None:
        self._positions = {prompt.key: position for position, prompt in enumerate(prompts)}
        self._count = len(prompts)

    def of_prompt(self, key: PromptKey, decoding: Decoding) -> range:
        """Return the seeds of the samples that `decoding` asks for."""
        whole, numbers = decoding.whole, decoding.sample_numbers
        if key in self._positions:
            offset = self._positions[key] * whole.samples
        else:  # not one of the run's prompts, as in the preflight: stay far from their seeds
            offset = 2**30 + whole.seed_for(key) % 2**29
        first = self._first(whole) + offset
        return range(first + numbers.start, first + numbers.stop)

    def for_trials(self, decoding: Decoding) -> Iterator[int]:
        """Return the seeds after the last prompt's, for requests that only try out the server."""
        return itertools.count(self._first(decoding) + self._count * decoding.whole.samples)

    @staticmethod
    def _first(decoding: Decoding) -> int:
        return int(digest(decoding.seed)[:8], 16)


class ApiBackend(Backend):
    """Gets every sample that is asked for, whether the server honours, caps or ignores `n`."""

    takes = frozenset({"base_url", "concurrency", "backend_options", "thinking"})
    libraries = ("openai",)

    def __init__(self, name: str, options: ModelOptions) -> None:
        self._name = name
        self._options = options
        self._address = Address(name, options)
        self._user_fields = {
            option: value
            for option, value in options.backend_options.items()
            if option != HEADERS_OPTION
        }
        self._connection: Connection | None = None
        self._earlier_max_tokens: int | None = None
        self._max_n = _LARGEST_N  # lowered when the server returns or accepts fewer choices
        self._models_seen: set[str] = set()

    def identity(self) -> Facts:
        # Without the port, which may differ each time that a local server starts.
        options = self._options.options_affecting_answers(
            reserved=_RESERVED_OPTIONS, harmless={HEADERS_OPTION}
        )
        where = {"name": self._name, "host": self._address.host}
        return {"backend": "openai", **where, "backend_options": options}

    def resume(self, effective: Facts) -> None:
        # Keep the run's token budget. A model may reason in one trial request and not in the next.
        self._earlier_max_tokens = int(effective["max_new_tokens"] or 0)

    def load(self, prompts: Sequence[Query], decoding: Decoding) -> Facts:
        self._connection = Connection(self._address)
        self._seeds = _Seeds(prompts)
        trial_seeds = self._seeds.for_trials(decoding)
        trial_prompts = list(prompts[:: len(prompts) // 8 + 1])
        never_stop = threading.Event()

        def send(params: _RequestParams) -> Completion:
            # A prompt that a content filter blocks says nothing about the settings.
            while True:
                found = self._request(trial_prompts[0], params, next(trial_seeds), 1, never_stop)
                if not found.is_blocked() or len(trial_prompts) == 1:
                    return found
                trial_prompts.pop(0)

        thinking, earlier = self._options.thinking, self._earlier_max_tokens
        wanted = _wanted_settings(decoding, thinking)
        settings = {name: value for name, value in wanted.items() if name not in self._user_fields}
        self._params, reasons = _negotiate(
            send, settings, earlier or decoding.max_new_tokens, may_raise_budget=not earlier
        )
        if thinking and not (reasons or earlier):
            raise InputError("The model shows no thinking when asked for it. Leave out --thinking.")
        # Ask for all the samples of a prompt, to learn how many one request can return.
        first = next(trial_seeds)
        seeds = range(first, first + min(decoding.samples, _LARGEST_N))
        self._next_samples(trial_prompts[0], self._params, seeds, never_stop)
        return {"base_url": self._address.shown, **self._params.facts()}

    def sample(self, prompts: Sequence[Query], decoding: Decoding) -> Iterator[list[Reply]]:
        asked = {"temperature": decoding.temperature, "top_p": decoding.top_p}
        settings = {name: asked.get(name, value) for name, value in self._params.settings.items()}
        params = replace(self._params, settings=settings)
        jobs: list[tuple[Query, range]] = []
        for prompt in prompts:
            seeds, n = self._seeds.of_prompt(prompt.key, decoding), self._max_n
            jobs += [(prompt, seeds[start : start + n]) for start in range(0, len(seeds), n)]

        def run(job: tuple[Query, range], stop: threading.Event) -> tuple[Query, list[Completion]]:
            prompt, seeds = job
            completions = []
            while seeds:
                completions.append(self._next_samples(prompt, params, seeds, stop))
                seeds = seeds[len(completions[-1].choices) :]
            return prompt, completions

        so_far: dict[PromptKey, list[Completion]] = defaultdict(list)
        for batch in as_finished(run, jobs, self._options.concurrency):
            replies = []
            for prompt, completions in batch:
                so_far[prompt.key] += completions
                if sum(len(item.choices) for item in so_far[prompt.key]) == decoding.samples:
                    replies.append(self._reply(prompt, so_far.pop(prompt.key)))
            yield replies

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _next_samples(
        self, prompt: Query, params: _RequestParams, seeds: range, stop: threading.Event
    ) -> Completion:
        """Return the samples of as many of the first seeds as one request gives: at least one."""
        # Seeds start again at 0 from the limit. The server would count on, so stop a request there.
        before_limit = _SEED_LIMIT - seeds[0] % _SEED_LIMIT
        while True:
            n = min(self._max_n, len(seeds), before_limit)
            try:
                completion = self._request(prompt, params, seeds[0], n, stop)
            except RejectedError:
                if n == 1:
                    raise
                self._max_n = min(self._max_n, (n + 1) // 2)
            else:
                del completion.choices[n:]
                if len(completion.choices) < n:
                    self._max_n = min(self._max_n, len(completion.choices))
                return completion

    def _request(
        self, prompt: Query, params: _RequestParams, seed: int, n: int, stop: threading.Event
    ) -> Completion:
        assert self._connection
        body: dict[str, Any] = {
            "model": self._name,
            "messages": prompt.messages(params.system_role),
            params.max_tokens_field: params.max_tokens,
            **params.settings,
            **self._user_fields,
        }
        if "seed" in body:
            body["seed"] = seed % _SEED_LIMIT
        if n > 1:  # some servers reject even n=1
            body["n"] = n
        return self._connection.complete(body, stop)

    def _reply(self, prompt: Query, completions: list[Completion]) -> Reply:
        sent = json.dumps(prompt.messages(self._params.system_role), ensure_ascii=False)
        answers = tally(choice.answer() for item in completions for choice in item.choices)
        served = tuple(Served(c.model, c.system_fingerprint or "") for c in completions if c.model)
        reply = self._address.mask.reply(Reply(prompt.key, sent, answers, served))
        for model in sorted({item.model for item in reply.served_by} - self._models_seen):
            if self._models_seen:
                log.warning("The server has begun to answer as another model: %r.", model)
            self._models_seen.add(model)
        return reply


def _wanted_settings(decoding: Decoding, thinking: bool) -> dict[str, Any]:
    """Return every setting that some server would otherwise fill with a default of its own."""
    off = {"top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0}
    return {
        # They are tried in this order. Some models take sampling settings only with reasoning off.
        "reasoning_effort": "medium" if thinking else "none",
        # top_p comes first: a server that takes only one of these two defaults to temperature 1.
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


def _negotiate(
    send: Callable[[_RequestParams], Completion],
    settings: Mapping[str, Any],
    max_tokens: int,
    *,
    may_raise_budget: bool,
) -> tuple[_RequestParams, bool]:
    """Return parameters with every setting that the server accepts, and whether the model reasons.

    They are found by trying, because every server words its rejections differently.
    """
    completions: list[Completion] = []

    def accepts(params: _RequestParams) -> bool:
        try:
            completions.append(send(params))
        except RejectedError:
            return False
        return True

    params = _RequestParams(max_tokens, settings=settings)
    if not accepts(params):
        # Find a request without settings that works, then add the settings one at a time.
        bare = [
            _RequestParams(tokens, name, system_role)
            for tokens in (max_tokens, max_tokens + _EXTRA_TOKENS_FOR_REASONING)
            for system_role in (True, False)
            for name in ("max_tokens", "max_completion_tokens")
        ]
        params = next(filter(accepts, bare), bare[0])
        if not completions:
            send(params)  # to raise the server's error
        for name, value in settings.items():
            fuller = replace(params, settings={**params.settings, name: value})
            params = fuller if accepts(fuller) else params
    reasons = completions[-1].shows_reasoning()
    if may_raise_budget and reasons and params.max_tokens == max_tokens:
        # Halve the extra tokens until they fit in the server's context.
        extras = (_EXTRA_TOKENS_FOR_REASONING // 2**halvings for halvings in range(6))
        larger = (replace(params, max_tokens=max_tokens + extra) for extra in extras)
        params = next(filter(accepts, larger), params)
    if params.max_tokens > max_tokens:
        log.warning("The model reasons first, so an answer may take %d tokens.", params.max_tokens)
    for name in ("temperature", "top_p"):
        if name not in params.settings:
            log.warning("The server rejects %s=%s, so its default is used.", name, settings[name])
    return params, reasons
