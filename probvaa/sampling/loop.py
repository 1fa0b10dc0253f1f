"""The run loop, which every back end shares."""

import sys
from collections.abc import Callable, Container, Sequence

from tqdm import tqdm

from probvaa.prompting.prompts import PromptKey, Query
from probvaa.sampling.backend import Backend, Decoding, Reply


def sample_missing(
    backend: Backend,
    prompts: Sequence[Query],
    decoding: Decoding,
    *,
    done: Container[PromptKey],
    save: Callable[[list[Reply]], None],
    progress: bool,
) -> None:
    """Sample the prompts that are not done, and save each reply as it comes."""
    missing = {prompt.key for prompt in prompts if prompt.key not in done}
    with tqdm(
        total=len(prompts),
        initial=len(prompts) - len(missing),
        desc="Sampling",
        unit="prompt",
        smoothing=0,
        miniters=1,
        mininterval=1 if sys.stderr.isatty() else 15,  # a log keeps every redraw
        disable=not progress,
    ) as bar:
        for start in range(0, len(prompts), backend.chunk_size):
            chunk = prompts[start : start + backend.chunk_size]
            if not any(prompt.key in missing for prompt in chunk):
                continue
            # A half-done chunk is sampled whole. Rounding depends on which prompts are computed
            # together, so only this gives the answers of an unbroken run.
            for replies in backend.sample(chunk, decoding):
                if new := [reply for reply in replies if reply.key in missing]:
                    save(new)
                    missing.difference_update(reply.key for reply in new)
                    bar.update(len(new))
