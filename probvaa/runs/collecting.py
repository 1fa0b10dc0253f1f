"""The run loop, which every back end shares."""

import sys
from collections.abc import Callable, Container, Sequence

from tqdm import tqdm

from probvaa._util.errors import IncompleteRunError, InputError
from probvaa.prompting.prompts import PromptKey, Query
from probvaa.sampling.backend import Backend, Decoding, Reply, in_chunks


def sample_missing(
    backend: Backend,
    prompts: Sequence[Query],
    decoding: Decoding,
    *,
    done: Container[PromptKey],
    save: Callable[[list[Reply]], None],
    progress: bool,
    earlier: int = 0,
) -> None:
    """Sample the prompts that are not done, and save each reply as it comes.

    `earlier` is how many other prompts the progress bar counts as answered.
    """
    missing = {prompt.key for prompt in prompts if prompt.key not in done}
    with tqdm(
        total=earlier + len(prompts),
        initial=earlier + len(prompts) - len(missing),
        desc="Sampling",
        unit="prompt",
        smoothing=0,
        miniters=1,
        mininterval=1 if sys.stderr.isatty() else 15,  # a log keeps every redraw
        disable=not progress,
    ) as bar:
        for replies in backend.sample_chunks(_chunks(backend, prompts, missing), decoding):
            if new := [reply for reply in replies if reply.key in missing]:
                _check(new, decoding)
                save(new)
                missing.difference_update(reply.key for reply in new)
                bar.update(len(new))
    if missing:
        raise IncompleteRunError(
            f"The back end left {len(missing):,} prompts unanswered. The rest are saved; "
            "run the same command again."
        )


def _chunks(
    backend: Backend, prompts: Sequence[Query], missing: set[PromptKey]
) -> list[Sequence[Query]]:
    if backend.chunk_size is None:
        return [[prompt for prompt in prompts if prompt.key in missing]] if missing else []
    # A half-done chunk is sampled whole. Rounding depends on which prompts are computed
    # together, so only this gives the answers of an unbroken run.
    chunks = in_chunks(prompts, backend.chunk_size)
    return [chunk for chunk in chunks if any(prompt.key in missing for prompt in chunk)]


def _check(replies: list[Reply], decoding: Decoding) -> None:
    for reply in replies:
        if (samples := sum(answer.samples for answer in reply.answers)) != decoding.samples:
            raise InputError(
                f"The back end gave {samples} samples, not {decoding.samples}, for {reply.key}. "
                "That is a fault to report to its authors."
            )
