"""The collecting loop: asks a back end for the samples that a store lacks, and saves them."""

import contextlib
import logging
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from operator import attrgetter
from typing import Any, TypeVar

from tqdm import tqdm

from probvaa._util.errors import IncompleteRunError, InputError
from probvaa._util.frozen import digest
from probvaa.prompting.prompts import PromptKey, Query
from probvaa.runs.store import Line, Store, Ticket
from probvaa.sampling.backend import Backend, Decoding, Facts, Reply, in_chunks
from probvaa.sampling.credentials import public_name

log = logging.getLogger(__name__)

Prompt = TypeVar("Prompt", bound=Query)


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
        yield {"form": backend.form(), **backend.load(prompts, decoding)}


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
    """Get the samples that `decoding` asks for and the store lacks, and save each as it comes.

    For samples i to j of each prompt, pass `decoding.only(range(i, j))`. `line_for` makes the
    store's line from a prompt, its reply and the numbers of the reply's samples. `key_for` gives
    the key of that line. `progress` is the title of a progress bar, if there is to be one.

    Raises `IncompleteRunError` if some samples still wait in a queue, or never came.
    """
    by_key = {prompt.key: prompt for prompt in prompts}
    # For each stretch of samples, the prompts that lack it.
    gaps: dict[range, set[PromptKey]] = defaultdict(set)
    for key, prompt in by_key.items():
        for samples in store.missing(key_for(prompt), decoding.sample_numbers):
            gaps[samples].add(key)

    def save(replies: list[Reply], samples: range) -> None:
        if new := {reply.key: reply for reply in replies if reply.key in gaps[samples]}:
            _check_counts(new.values(), len(samples))
            store.add(line_for(by_key[key], reply, samples) for key, reply in new.items())
            gaps[samples].difference_update(new)
            bar.update(len(new))

    with _progress_bar(progress, len(by_key), sum(map(len, gaps.values()))) as bar:
        waiting = _fetch_pending(backend, by_key, decoding, store, save)
        for samples, lacking in list(gaps.items()):
            part = decoding.only(samples)
            waiting |= _submit(backend, _among(by_key, lacking - waiting), part, store)
            for replies in backend.sample_chunks(_chunks(backend, by_key, lacking - waiting), part):
                save(replies, samples)
    if unanswered := set[PromptKey]().union(*gaps.values()):
        raise IncompleteRunError(
            f"{len(waiting):,} prompts wait in the back end's queue. All other answers are saved. "
            "Run the same command again later, which fetches them."
            if waiting
            else f"The back end left {len(unanswered):,} prompts unanswered. The rest are saved; "
            "run the same command again."
        )


def _fetch_pending(
    backend: Backend,
    prompts: dict[PromptKey, Prompt],
    decoding: Decoding,
    store: Store[Any, Any],
    save: Callable[[list[Reply], range], None],
) -> set[PromptKey]:
    """Save the pending replies that have arrived, and return the prompts that still wait."""
    waiting: set[PromptKey] = set()
    for ticket in list(store.tickets):
        ours = _among(prompts, set(ticket.prompts))
        if not ours or ticket.asked_of != _hash_of_model(backend, decoding):
            continue
        samples = range(*ticket.samples)
        if (replies := backend.fetch(ticket.id, ours, decoding.only(samples))) is None:
            waiting.update(prompt.key for prompt in ours)
            continue
        save(replies, samples)
        store.tickets.remove(ticket)  # only now, so that a crash loses no paid reply
        store.save_tickets()
    return waiting


def _submit(
    backend: Backend, prompts: Sequence[Query], decoding: Decoding, store: Store[Any, Any]
) -> set[PromptKey]:
    """Offer prompts to the back end's queue, and return those that it took."""
    taken: set[PromptKey] = set()
    samples = decoding.sample_numbers
    for pending in backend.submit(prompts, decoding) if prompts else ():
        ticket = Ticket(
            id=pending.ticket,
            asked_of=_hash_of_model(backend, decoding),
            prompts=pending.keys,
            samples=(samples.start, samples.stop),
        )
        store.tickets.append(ticket)
        store.save_tickets()
        taken.update(pending.keys)
    return taken


def _hash_of_model(backend: Backend, decoding: Decoding) -> str:
    return digest([backend.identity(), decoding.whole.for_fingerprint()])


def _among(prompts: dict[PromptKey, Prompt], keys: Collection[PromptKey]) -> list[Prompt]:
    return [prompt for key, prompt in prompts.items() if key in keys]


def _chunks(
    backend: Backend, prompts: dict[PromptKey, Prompt], lacking: set[PromptKey]
) -> list[Sequence[Prompt]]:
    if backend.chunk_size is None:
        return [_among(prompts, lacking)] if lacking else []
    # A half-done chunk is sampled whole. Rounding depends on which prompts are computed
    # together, so only this gives the answers of an unbroken run.
    chunks = in_chunks(list(prompts.values()), backend.chunk_size)
    return [chunk for chunk in chunks if any(prompt.key in lacking for prompt in chunk)]


def _check_counts(replies: Collection[Reply], asked: int) -> None:
    for reply in replies:
        if (samples := sum(answer.samples for answer in reply.answers)) != asked:
            raise InputError(
                f"The back end gave {samples} samples, not {asked}, for {reply.key}. "
                "Report that fault to its authors."
            )


def _progress_bar(title: str | None, prompts: int, to_do: int) -> "tqdm[Any]":
    return tqdm(
        total=max(prompts, to_do),
        initial=max(prompts - to_do, 0),
        desc=title,
        unit="prompt",
        smoothing=0,
        miniters=1,
        mininterval=1 if sys.stderr.isatty() else 15,  # a log keeps every redraw
        disable=title is None or not to_do,
    )
