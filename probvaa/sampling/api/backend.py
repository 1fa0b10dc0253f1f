"""Samples from a server, in whichever format it speaks and with the settings that it accepts."""

import contextlib
import json
import logging
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pkgutil import resolve_name

from probvaa._util.errors import BudgetError, InputError, ProbvaaError
from probvaa._util.stretches import stretches
from probvaa.prompting.prompts import PromptKey, Query
from probvaa.sampling.api.address import Address
from probvaa.sampling.api.attempts import Attempts, Drawn
from probvaa.sampling.api.connection import Connection, RejectedError, TooLargeError
from probvaa.sampling.api.handshake import Handshake, RequestParams
from probvaa.sampling.api.pacing import as_finished
from probvaa.sampling.api.room import Room
from probvaa.sampling.api.wire import Wire
from probvaa.sampling.backend import (
    Backend,
    Decoding,
    Facts,
    ModelOptions,
    Notes,
    Outlook,
    Reply,
    in_chunks,
    tally,
)
from probvaa.sampling.billing import Meter, total
from probvaa.sampling.credentials import HEADERS_OPTION
from probvaa.sampling.prices import listed_prices

log = logging.getLogger(__name__)

# Each is imported only when it is used, since it needs its maker's SDK.
_WIRES = {
    "openai": "chat:ChatWire",
    "responses": "responses:ResponsesWire",
    "anthropic": "anthropic:AnthropicWire",
    "gemini": "gemini:GeminiWire",
}
_LIBRARIES = {"openai": "openai", "anthropic": "anthropic", "gemini": "google-genai"}
_RESERVED_EVERYWHERE = "model messages n seed stream temperature top_p max_tokens"
_RESERVED = {
    "openai": "max_completion_tokens max_output_tokens input instructions",
    "anthropic": "system",
    "gemini": "max_output_tokens candidate_count contents system_instruction generation_config",
}
_SAMPLING_SETTINGS = ("temperature", "top_p")
_SERVER_DEFAULT = "the server's default"  # release 0.3.0 stored this for a rejected setting
_PROMPTS_TO_SEE_THOUGHT = 8


class ApiBackend(Backend):
    """Gets every sample that is asked for, whether the server honours, caps or ignores `n`."""

    takes = frozenset({"base_url", "concurrency", "backend_options", "thinking", "batch"})
    meter: Meter
    notes: Notes
    # `load` sets these.
    connection: Connection
    wire: Wire
    attempts: Attempts

    def __init__(self, name: str, options: ModelOptions, scheme: str) -> None:
        self.name, self.options = name, options
        self.address = Address(scheme, name, options)
        self.libraries = (_LIBRARIES[scheme],)
        self.meter, self.notes = Meter(), Notes()
        self._earlier: Facts = {}
        self._to_close = contextlib.ExitStack()
        self._models_seen: set[str] = set()

    def identity(self) -> Facts:
        scheme = self.address.scheme
        ours = set(map(_plain, f"{_RESERVED_EVERYWHERE} {_RESERVED[scheme]}".split()))
        reserved = [name for name in self.options.backend_options if _plain(name) in ours]
        given = self.options.options_affecting_answers(reserved=reserved, harmless={HEADERS_OPTION})
        # Without the port, which may differ each time that a local server starts.
        where = {"name": self.name, "host": self.address.host}
        return {"backend": scheme, **where, "backend_options": given}

    def outlook(self, decoding: Decoding) -> Outlook:
        address, known = self.address, self.address.known
        asked = {name: getattr(decoding, name) for name in _SAMPLING_SETTINGS}
        used = {name: known.in_effect(name, value) for name, value in asked.items()}
        return Outlook(
            listed_prices(self.name, known.provider, address.url, self.options.backend_options),
            known.takes_n,
            self.options.thinking or known.may_think,
            {name: value for name, value in used.items() if value != asked[name]} or None,
        )

    def resume(self, effective: Facts) -> None:
        self._earlier = effective

    def load(self, prompts: Sequence[Query], decoding: Decoding) -> Facts:
        self.connection = Connection(self.address, self.meter)
        self._to_close.callback(self.connection.close)
        self._room = Room(decoding.max_new_tokens, self.notes, always_large=self.options.thinking)
        # Release 0.3.0 stored the limit with its room.
        max_new_tokens = int(self._earlier.get("max_new_tokens") or decoding.max_new_tokens)
        if max_new_tokens > decoding.max_new_tokens:
            self._room.enable(max_new_tokens - decoding.max_new_tokens)
        self._use_format(str(self._earlier.get("api") or self.address.scheme), prompts, decoding)
        # Collecting a batch must cost nothing: the batch may hold all of the budget.
        if self.options.batch and (stored := self.notes.get("requests")):
            self._handshake.params = RequestParams(**stored["params"])
            self.attempts = Attempts(self._handshake, 1, batch=True)
            self.attempts.restore(stored["attempts"])
        else:
            self._negotiate(prompts, decoding)
            self.attempts = Attempts(self._handshake, self._largest_n(), batch=self.options.batch)
            self._prepare_for_thought(prompts)
            if self.options.batch:
                self.remember()
        return {
            "base_url": self.address.shown,
            **({"api": self._api} if self._api != self.address.scheme else {}),
            **self._sampling_in_effect(decoding),
            "max_new_tokens": max_new_tokens,
            **self._handshake.facts(),
        }

    def sample(self, prompts: Sequence[Query], decoding: Decoding) -> Iterator[list[Reply]]:
        groups = in_chunks(decoding.sample_numbers, self.attempts.largest_n)
        jobs = [(prompt, samples) for prompt in prompts for samples in groups]
        so_far: dict[PromptKey, list[Drawn]] = {prompt.key: [] for prompt in prompts}
        jobs_left = dict.fromkeys(so_far, len(groups))

        def run(job: tuple[Query, Sequence[int]], stop: threading.Event) -> Query:
            prompt, samples = job
            while samples:
                attempt = next(self.attempts.plan(prompt, samples, decoding))
                drawn = self.attempts.send(attempt, decoding, stop)
                so_far[prompt.key].append(drawn)
                samples = [number for number in samples if number not in drawn.answers]
            return prompt

        def replies(some: Iterable[Query]) -> list[Reply]:
            return [r for p in some for r in self.replies(p, so_far[p.key][:], decoding)]

        try:
            for finished in as_finished(run, jobs, self.options.concurrency):
                for prompt in finished:
                    jobs_left[prompt.key] -= 1
                yield replies({p.key: p for p in finished if not jobs_left[p.key]}.values())
        except (Exception, KeyboardInterrupt):
            # What has come of the unfinished prompts is paid for.
            yield replies(prompt for prompt in prompts if jobs_left[prompt.key])
            raise

    def replies(self, prompt: Query, drawn: Sequence[Drawn], decoding: Decoding) -> list[Reply]:
        """Return a reply for each unbroken stretch of samples. The first has all the usage."""
        answers = {number: answer for item in drawn for number, answer in item.answers.items()}
        if not answers:
            return []
        sent = json.dumps(prompt.messages(self._handshake.params.system_role), ensure_ascii=False)
        source = {number: item for item in drawn for number in item.answers}
        usage, replies = total(item.usage for item in drawn), []
        for samples in stretches(answers):
            limit = max(source[number].max_tokens for number in samples)
            reply = Reply(
                prompt.key,
                sent,
                tally(answers[number] for number in samples),
                tuple({served for number in samples if (served := source[number].served)}),
                usage,
                limit if limit > decoding.max_new_tokens else None,
                None if samples == decoding.sample_numbers else samples,
            )
            replies.append(self.address.mask.reply(reply))
            usage = total([])
        self._warn_of_new_models(replies)
        return replies

    def remember(self) -> None:
        """Store what has been learnt of the server, so that a batched run resumes without cost."""
        params = asdict(self._handshake.params)
        self.notes.set("requests", {"params": params, "attempts": self.attempts.state()})

    def close(self) -> None:
        self._to_close.close()

    def _use_format(self, api: str, prompts: Sequence[Query], decoding: Decoding) -> None:
        self._api = api
        self.wire = resolve_name(f"probvaa.sampling.api.{_WIRES[api]}")(self.name, self.address)
        self._to_close.callback(self.wire.close)
        self._handshake = Handshake(
            self.wire, self.connection, self.options, prompts, decoding, self._room
        )

    def _negotiate(self, prompts: Sequence[Query], decoding: Decoding) -> None:
        try:
            return self._handshake.negotiate(self._earlier)
        except RejectedError as error:
            if self._api != "openai" or self._earlier or isinstance(error, TooLargeError):
                raise
            chat_error = error
        self._use_format("responses", prompts, decoding)  # some models exist only there
        try:
            return self._handshake.negotiate({})
        except BudgetError:
            raise
        except ProbvaaError:
            raise chat_error from None

    def _largest_n(self) -> int:
        """Two samples show whether the server takes `n`. A cap shows once a request passes it."""
        if self.wire.largest_n > 1 and self.address.known.takes_n is not False:
            with contextlib.suppress(RejectedError):
                if self._handshake.probe(self._room.safe_limit(), n=2) > 1:
                    return self.wire.largest_n
        return 1

    def _prepare_for_thought(self, prompts: Sequence[Query]) -> None:
        room, may_think = self._room, self.address.known.may_think
        is_switched_off = self._handshake.params.ways.get("thinking") == 0
        if self.options.thinking and not (may_think or self._earlier):
            # A model may think on only some prompts.
            for prompt in prompts[:: len(prompts) // _PROMPTS_TO_SEE_THOUGHT + 1]:
                if not room.thought_seen:
                    with contextlib.suppress(RejectedError):
                        self._handshake.probe(room.passed, prompts=[prompt])
            if not room.thought_seen:
                raise InputError(
                    "The model shows no thinking when asked for it. Leave out --thinking."
                )
        if self.options.thinking or (may_think and not is_switched_off):
            room.enable()

    def _sampling_in_effect(self, decoding: Decoding) -> Facts:
        """A setting that is not sent is 1: the protocol's temperature, and no nucleus."""
        found: Facts = {}
        changes = []
        for name in _SAMPLING_SETTINGS:
            asked, is_sent = getattr(decoding, name), name in self._handshake.params.ways
            used = self.address.known.in_effect(name, asked) if is_sent else 1.0
            if used != asked:
                changes.append(f"{name}={used:g} in place of {asked:g}")
            # A run that release 0.3.0 began keeps its record of what was sent.
            as_sent = asked if is_sent else _SERVER_DEFAULT
            found[name] = as_sent if self._earlier.get(name) == as_sent else used
        if changes:
            log.warning(
                "The server does not honour every setting: the run has %s.", " and ".join(changes)
            )
        return found

    def _warn_of_new_models(self, replies: Iterable[Reply]) -> None:
        named = {served.model for reply in replies for served in reply.served_by}
        for model in sorted(named - self._models_seen):
            if self._models_seen:
                log.warning("The server has begun to answer as another model: %r.", model)
            self._models_seen.add(model)


def _plain(option: str) -> str:
    """Return an option's name without case or underscores: Gemini reads `topP` as `top_p`."""
    return option.replace("_", "").lower()
