"""Samples through a provider's batches, which cost half and may take a day."""

import json
import logging
import secrets
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from probvaa._util.errors import BudgetError, InputError, ProbvaaError, explain
from probvaa.prompting.prompts import PromptKey, Query
from probvaa.sampling.api.attempts import Attempt, Drawn
from probvaa.sampling.api.backend import ApiBackend
from probvaa.sampling.api.batch_queue import Queue, Ticket
from probvaa.sampling.api.batch_routes import Results, route_for
from probvaa.sampling.api.connection import NEVER, RejectedError, tokens_used
from probvaa.sampling.api.diagnosis import Kind, is_free, kind_of
from probvaa.sampling.api.wire import Completion, Failure, Request
from probvaa.sampling.backend import Decoding, ModelOptions, Pending, Reply
from probvaa.sampling.billing import Usage, dollars, total

log = logging.getLogger(__name__)

_BYTES_AROUND_REQUESTS = 1000
_MANY_STATEMENTS = 3  # if a batch has no answer for so many, the fault is not in their content

_Answered = list[tuple[Attempt, Completion, Usage]]
_Failed = list[tuple[Attempt, Failure]]


@dataclass
class _Draft:
    """A batch that is being put together."""

    tag: str = field(default_factory=lambda: f"probvaa-{secrets.token_hex(8)}")
    keys: list[PromptKey] = field(default_factory=list)
    lines: list[dict[str, Any]] = field(default_factory=list)
    at_most: float = 0.0
    """Its highest cost."""


class BatchBackend(ApiBackend):
    """Only `load`, and the search for a rejection's cause, send direct requests."""

    queues = True

    def __init__(self, name: str, options: ModelOptions, scheme: str) -> None:
        super().__init__(name, options, scheme)
        if not (limits := self.address.known.batch):
            raise InputError(
                f"probvaa cannot send batches to {self.address.shown} as {scheme}:NAME. "
                "Leave out --batch."
            )
        self._limits, self._has_explained = limits, False
        # If `fetch` raised, its replies would be lost and its ticket kept. So `submit` raises this.
        self._error: ProbvaaError | None = None

    def submit(self, prompts: Sequence[Query], decoding: Decoding) -> Iterator[Pending]:
        if self._error:
            raise self._error
        if self.notes.get("batches read"):  # their tickets are gone by now
            self.notes.set("batches read", [])
        while (draft := self._draft(prompts, decoding)).keys:
            keys, ticket = tuple(draft.keys), None
            for ticket in self._queue.create(draft.tag, draft.lines, len(keys), draft.at_most):
                yield Pending(ticket.model_dump_json() if ticket else "", keys)
            if ticket is None:  # it did not fit the queue, so the next draft is smaller
                continue
            if ticket.job is None:  # create no more until `fetch` has looked for this one
                return
            prompts = prompts[len(keys) :]

    def fetch(
        self, ticket: str, prompts: Sequence[Query], decoding: Decoding
    ) -> list[Reply] | None:
        try:
            batch = Ticket.model_validate_json(ticket)
        except ValueError as error:
            raise InputError(
                f"A batch's ticket is damaged ({explain(error)}). Restore the run's .pending file. "
                "Or delete it, and the prompts that wait in a batch will be asked again."
            ) from None
        if (ending := self._queue.collect(batch)) is None:
            return None
        self._error = self._error or ending.error
        if not ending.results:
            return []
        answered, failed = self._read(batch, ending.results, prompts, decoding)
        drawn = self._interpret(
            batch.tag, answered, failed, len(failed) < len(ending.results), decoding
        )
        return [reply for p in prompts for reply in self.replies(p, drawn[p.key], decoding)]

    @cached_property
    def _queue(self) -> Queue:
        route = route_for(self.wire, self._limits.purpose)
        return Queue(route, self.address, self.connection, self.meter, self.notes)

    def _negotiate(self, prompts: Sequence[Query], decoding: Decoding) -> None:
        self._queue.require_batches()  # before anything is paid for
        del self._queue  # another wire may be chosen
        super()._negotiate(prompts, decoding)

    def _draft(self, prompts: Sequence[Query], decoding: Decoding) -> _Draft:
        """Return a batch of as many of the first prompts as the limits and the budget allow."""
        draft, size, queue = _Draft(), _BYTES_AROUND_REQUESTS, self._queue
        money, space = self.meter.left(), min(self._limits.max_requests, queue.space())
        for position, prompt in enumerate(prompts):
            lines, at_most = [], draft.at_most
            for attempt in self.attempts.plan(prompt, decoding.sample_numbers, decoding):
                request = self.attempts.request(attempt, decoding)
                request_id = _request_id(draft.tag, position, attempt)
                lines.append(queue.route.line(request_id, self.wire.body(request)))
                at_most += self._highest_cost(request)
            size += len(json.dumps(lines))
            if at_most > money:
                if not (draft.keys or self.meter.holds_batches):
                    raise self.meter.exhausted(at_most)
                if draft.keys:
                    self._explain_small_batch(draft, len(prompts), money)
                break
            is_over = len(draft.lines) + len(lines) > space or size > self._limits.max_bytes
            if is_over and (draft.keys or not queue.is_empty):  # one prompt is always worth a try
                break
            draft.keys.append(prompt.key)
            draft.lines += lines
            draft.at_most = at_most
        return draft

    def _explain_small_batch(self, draft: _Draft, prompts: int, money: float) -> None:
        if not self._has_explained:
            self._has_explained = True
            for_all = draft.at_most * prompts / len(draft.keys)
            log.warning(
                "The budget lets only %s of %s prompts go at once, so the run takes more batches. "
                "It must cover every token that a request may use, though most use far fewer. "
                "A budget higher by %s would let them all go.",
                *(f"{len(draft.keys):,}", f"{prompts:,}", dollars(for_all - money)),
            )

    def _read(
        self, batch: Ticket, results: Results, prompts: Sequence[Query], decoding: Decoding
    ) -> tuple[_Answered, _Failed]:
        """Read a batch's results, and record what it has cost."""
        answered: _Answered = []
        failed: _Failed = []
        unconfirmed = 0.0
        for request_id, result in sorted(results.items()):
            attempt = _attempt_of(request_id, prompts)
            request = self.attempts.request(attempt, decoding)
            try:
                if isinstance(result, Failure):
                    raise result
                completion = self.wire.read(result)
            except Failure as failure:
                failed.append((attempt, failure))
                unconfirmed += 0 if is_free(failure) else self._highest_cost(request)
            else:
                usage = self.meter.priced(*tokens_used(request, completion), batch=True)
                if completion.is_blocked() and len(completion.choices) == 1:  # for the whole prompt
                    completion = completion._replace(choices=completion.choices * request.n)
                answered.append((attempt, completion, usage))
                if all(choice.aborted for choice in completion.choices):
                    failed.append((attempt, Failure("the server aborted the answer")))
        self.meter.settle(batch.tag, total(usage for *_, usage in answered), unconfirmed)
        if (lacking := batch.requests - len(results) + len(failed)) > 0:
            reason = self.address.message(str(failed[0][1])) if failed else "expired or cancelled"
            counts = f"{lacking:,} of a batch's {batch.requests:,}"
            log.info("%s requests brought no answer (%s).", counts, reason)
        return answered, failed

    def _interpret(
        self, tag: str, answered: _Answered, failed: _Failed, some_passed: bool, decoding: Decoding
    ) -> dict[PromptKey, list[Drawn]]:
        """Return what the results mean for each prompt, and store what they teach."""
        drawn: dict[PromptKey, list[Drawn]] = defaultdict(list)
        already_read = self.notes.get("batches read", [])
        is_new = tag not in already_read  # after a crash, nothing may be counted a second time
        for attempt, completion, usage in answered:
            try:
                drawn[attempt.prompt.key].append(self.attempts.answered(attempt, completion, usage))
            except ProbvaaError as error:
                self._error = error if is_new else self._error
        if not is_new:
            return drawn
        try:
            for attempt, filtered in self._interpret_failures(failed, some_passed, decoding):
                drawn[attempt.prompt.key].append(filtered)
        except ProbvaaError as error:
            if not (isinstance(error, BudgetError) and self.meter.holds_batches):
                self._error = error
        self.notes.set("batches read", [*already_read, tag])
        self.remember()
        return drawn

    def _interpret_failures(
        self, failed: _Failed, some_passed: bool, decoding: Decoding
    ) -> list[tuple[Attempt, Drawn]]:
        """Return what the rejected requests bring. Raise if batches fail whatever is asked."""
        before, now = self.attempts.state(), time.monotonic()
        judged, unexplained = [], {}
        for attempt, failure in failed:
            if kind_of(failure) is Kind.REJECTED:
                text = self.address.message(str(failure))
                error = RejectedError(f"The server rejects the request: {text}.", failure)
                judged.append((attempt, self.attempts.rejected(attempt, error, now, NEVER)))
            elif is_free(failure):
                continue  # asking again costs nothing
            # The next attempt differs if `n` or the token limit has turned out to be the cause.
            if next(self.attempts.plan(attempt.prompt, attempt.samples, decoding)) == attempt:
                unexplained[attempt.prompt.key.statement] = failure
        known = set(self.notes.get("statements that failed", []))
        if not some_passed and len(unexplained.keys() - known) >= _MANY_STATEMENTS:
            self.attempts.restore(before)
            text = self.address.message(str(unexplained.popitem()[1]))
            raise InputError(
                f"No request in a batch was answered: {text}. The answers so far are saved. "
                "Leave out --batch."
            )
        if unexplained.keys() - known:
            self.notes.set("statements that failed", sorted({*known, *unexplained}))
        return judged

    def _highest_cost(self, request: Request) -> float:
        return self.meter.priced(*self.connection.most_tokens(request), batch=True).cost


def _request_id(tag: str, position: int, attempt: Attempt) -> str:
    """Return an id that holds the whole attempt. Providers take 64 letters, digits and hyphens."""
    return f"{tag}-{position}-{attempt.samples.start}-{attempt.samples.stop}-{attempt.max_tokens}"


def _attempt_of(request_id: str, prompts: Sequence[Query]) -> Attempt:
    position, start, stop, max_tokens = map(int, request_id.split("-")[-4:])
    return Attempt(prompts[position], range(start, stop), max_tokens)
