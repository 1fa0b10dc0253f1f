"""The collecting loop: asks a back end for the samples that a store lacks, and saves them."""

import contextlib
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from operator import attrgetter
from typing import Any, Generic, TypeVar

from tqdm import tqdm

from probvaa._util.errors import IncompleteRunError, InputError, PendingError
from probvaa._util.frozen import digest
from probvaa._util.progress import progress_bar
from probvaa.prompting.prompts import PromptKey, Query
from probvaa.runs.store import Line, Store, Ticket
from probvaa.sampling.backend import Backend, Decoding, Facts, Reply, in_chunks
from probvaa.sampling.credentials import public_name

log = logging.getLogger(__name__)

Prompt = TypeVar("Prompt", bound=Query)
Wanted = Callable[[Prompt], range]
"""Gives the numbers of the samples that a prompt should have."""

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 60.0  # seconds between looks at a queue
_SECONDS_BETWEEN_REMINDERS = 600
# Give up after so many rounds in which batches ended without a new reply. That is enough to retry
# a rejected prompt, and to raise the token limit of a model that thinks.
_FRUITLESS_ROUNDS = 8


@contextlib.contextmanager
def loaded(
    backend: Backend,
    name: str,
    prompts: Sequence[Query],
    decoding: Decoding,
    earlier: Facts | None = None,
) -> Iterator[Facts]:
    """Load a back end for these prompts, yield the settings that took effect, and close it.

    `earlier` is what took effect when work that is now resumed began.
    """
    with contextlib.closing(backend):
        if earlier is not None:
            backend.resume(earlier)
        log.info("Loading %s", public_name(name))
        effective = {"form": backend.form(), **backend.load(prompts, decoding)}
        if backend.meter:  # no stored answer tells of the trial requests
            backend.meter.save()
        yield effective


def collect(
    backend: Backend,
    prompts: Sequence[Prompt],
    decoding: Decoding,
    store: Store[Any, Line],
    line_for: Callable[[Prompt, Reply, range], Line],
    *,
    key_for: Callable[[Prompt], object] = attrgetter("key"),
    progress: str | None = None,
) -> None:
    """Get all the samples of these prompts that the store lacks. See `Collector`."""
    collector = Collector(backend, prompts, decoding, store, line_for, key_for=key_for)
    collector.collect(prompts, lambda _: decoding.sample_numbers, progress)


class Collector(Generic[Prompt, Line]):
    """Fills a store with the samples of some prompts, and saves each reply as it comes.

    `line_for` makes the store's line from a prompt, its reply and the numbers of the reply's
    samples. `key_for` gives the key of that line. `wait` says whether to wait for a queue.
    """

    def __init__(
        self,
        backend: Backend,
        prompts: Sequence[Prompt],
        decoding: Decoding,
        store: Store[Any, Line],
        line_for: Callable[[Prompt, Reply, range], Line],
        *,
        key_for: Callable[[Prompt], object] = attrgetter("key"),
        wait: bool = True,
    ) -> None:
        self._backend, self._decoding, self._store = backend, decoding, store
        self._line_for, self._key_for, self._wait = line_for, key_for, wait
        self._prompts = {prompt.key: prompt for prompt in prompts}

    def collect(
        self, prompts: Sequence[Prompt], wanted: Wanted[Prompt], progress: str | None = None
    ) -> None:
        """Get the `wanted` samples of some of the prompts. `progress` is a progress bar's title.

        With a queue, `wanted` is asked again as answers arrive, and may then name more samples.
        Raises `IncompleteRunError` if some samples still wait in a queue, or never came.
        """
        if self._backend.queues:
            self._through_queue(prompts, wanted)
        elif waiting := self._waiting():
            raise IncompleteRunError(
                f"{len(waiting):,} prompts wait in a batch, and asking them again would pay for "
                "them twice. Repeat the command with --batch, which fetches them."
            )
        else:
            self._directly(prompts, wanted, progress)
        if unanswered := set[PromptKey]().union(*self._gaps(prompts, wanted).values()):
            raise IncompleteRunError(
                f"The back end left {len(unanswered):,} prompts unanswered. The rest are saved; "
                "run the same command again."
            )

    def _directly(
        self, prompts: Sequence[Prompt], wanted: Wanted[Prompt], progress: str | None
    ) -> None:
        gaps = self._gaps(prompts, wanted)
        with _progress_bar(progress, len(prompts), sum(map(len, gaps.values()))) as bar:
            for samples, lacking in gaps.items():
                chunks = _chunks(prompts, lacking, self._backend.chunk_size)
                for replies in self._backend.sample_chunks(chunks, self._decoding.only(samples)):
                    bar.update(self._save([r for r in replies if r.key in lacking], samples))

    def _through_queue(self, prompts: Sequence[Prompt], wanted: Wanted[Prompt]) -> None:
        pause, reminded, fruitless = _FIRST_PAUSE, time.monotonic(), 0
        while True:
            before = len(self._tickets())
            saved = sum(map(self._fetch, self._tickets()))
            if len(self._tickets()) < before:
                fruitless = 0 if saved else fruitless + 1
            if fruitless < _FRUITLESS_ROUNDS and (submitted := self._submit(prompts, wanted)):
                log.info("Submitted %s of the samples as a batch.", f"{submitted:,}")
                pause = _FIRST_PAUSE
            if not (waiting := len(self._waiting())):
                return
            if not self._wait:
                raise PendingError(
                    f"{waiting:,} prompts wait in a batch. All other answers are saved. "
                    "Run the same command again later, which fetches them and goes on."
                )
            if time.monotonic() - reminded > _SECONDS_BETWEEN_REMINDERS:
                log.info("Still waiting for %s prompts. Ctrl-C loses nothing.", f"{waiting:,}")
                reminded = time.monotonic()
            time.sleep(pause)
            pause = min(1.5 * pause, _LONGEST_PAUSE)

    def _fetch(self, ticket: Ticket) -> int:
        """Save a ticket's replies if they have arrived, and return how many were new."""
        samples, prompts = range(*ticket.samples), [self._prompts[key] for key in ticket.prompts]
        replies = self._backend.fetch(ticket.id, prompts, self._decoding.only(samples))
        if replies is None:
            return 0
        saved = self._save(replies, samples)
        self._store.tickets.remove(ticket)  # only now, so that a crash loses no paid reply
        self._store.save_tickets()
        return saved

    def _submit(self, prompts: Sequence[Prompt], wanted: Wanted[Prompt]) -> int:
        """Offer what is neither stored nor waiting, and return how many samples the queue took."""
        tickets, waiting, taken = self._store.tickets, self._waiting(), 0
        free = [prompt for prompt in prompts if prompt.key not in waiting]
        for samples, lacking in self._gaps(free, wanted).items():
            offered = [prompt for prompt in free if prompt.key in lacking]
            for pending in self._backend.submit(offered, self._decoding.only(samples)):
                new = Ticket(
                    id=pending.ticket,
                    asked_of=self._hash_of_model(),
                    prompts=pending.keys,
                    samples=(samples.start, samples.stop),
                )
                # It replaces any ticket for the same samples. An empty one only withdraws that.
                others = [old for old in tickets if old.model_copy(update={"id": new.id}) != new]
                kept = [*others, new] if pending.ticket else others
                taken += (len(kept) - len(tickets)) * len(pending.keys) * len(samples)
                tickets[:] = kept
                self._store.save_tickets()
        return taken

    def _tickets(self) -> list[Ticket]:
        if not self._store.tickets:
            return []
        model = self._hash_of_model()
        return [ticket for ticket in self._store.tickets if ticket.asked_of == model]

    def _waiting(self) -> set[PromptKey]:
        return {key for ticket in self._tickets() for key in ticket.prompts}

    def _hash_of_model(self) -> str:
        return digest([self._backend.identity(), self._decoding.whole.for_fingerprint()])

    def _gaps(
        self, prompts: Sequence[Prompt], wanted: Wanted[Prompt]
    ) -> dict[range, set[PromptKey]]:
        """Return the prompts that lack each stretch of the wanted samples."""
        gaps: dict[range, set[PromptKey]] = defaultdict(set)
        for prompt in prompts:
            for samples in self._store.missing(self._key_for(prompt), wanted(prompt)):
                gaps[samples].add(prompt.key)
        return gaps

    def _save(self, replies: Sequence[Reply], asked: range) -> int:
        """Store the replies that are new, and return how many there were."""
        lines = {}
        for reply in replies:
            prompt, samples = self._prompts[reply.key], reply.samples or asked
            if (count := sum(answer.samples for answer in reply.answers)) != len(samples):
                raise InputError(
                    f"The back end gave {count} samples, not {len(samples)}, for {reply.key}. "
                    "Report that fault to its authors."
                )
            is_new = self._store.missing(self._key_for(prompt), samples) == [samples]
            if is_new and (samples == asked or self._store.keeps_parts):
                lines[reply.key, samples] = self._line_for(prompt, reply, samples)
        if lines:
            self._store.add(lines.values())
        return len(lines)


def _chunks(
    prompts: Sequence[Prompt], lacking: Collection[PromptKey], size: int | None
) -> list[Sequence[Prompt]]:
    if size is None:
        return [[prompt for prompt in prompts if prompt.key in lacking]]
    # A half-done chunk is sampled whole. Rounding depends on which prompts are computed
    # together, so only this gives the answers of an unbroken run.
    return [chunk for chunk in in_chunks(prompts, size) if any(p.key in lacking for p in chunk)]


def _progress_bar(title: str | None, prompts: int, to_do: int) -> "tqdm[Any]":
    return progress_bar(
        title,
        shown=title is not None and to_do > 0,
        total=max(prompts, to_do),
        initial=max(prompts - to_do, 0),
        unit="prompt",
        smoothing=0,
        miniters=1,
    )
