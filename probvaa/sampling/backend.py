"""What a back end is: an identity, and one method that samples."""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple, Protocol

from pydantic import AfterValidator, Field

from probvaa.frozen import Frozen, digest
from probvaa.prompting.prompts import PromptKey, Query
from probvaa.prompting.templates import Form

MIN_SAMPLES = 10
MAX_SAMPLES = 10_000

Facts = dict[str, str | int | bool | None]


def _enough(samples: int) -> int:
    if samples < MIN_SAMPLES:
        raise ValueError(f"use at least {MIN_SAMPLES}; with fewer, coin flips look significant")
    return samples


class Decoding(Frozen):
    """All that shapes the samples. There is no top-k, min-p or repetition penalty."""

    samples: Annotated[int, Field(le=MAX_SAMPLES), AfterValidator(_enough)] = 30
    temperature: Annotated[float, Field(gt=0, le=100)] = 1.0
    top_p: Annotated[float, Field(gt=0, le=1)] = 0.85
    max_new_tokens: Annotated[int, Field(ge=1, le=8192)] = 20
    seed: int = 0

    def seed_for(self, key: PromptKey) -> int:
        """Return a prompt's own seed, which no other prompt and no order of work affects."""
        return int(digest([self.seed, *key])[:32], 16)


class Answer(NamedTuple):
    """A distinct answer to a prompt, and how many samples gave it."""

    text: str
    samples: int
    truncated: bool = False
    stance: str | None = None
    """Set only where an imported table gave the stance."""


class Reply(NamedTuple):
    """All the samples of one prompt."""

    key: PromptKey
    prompt: str
    """The text really sent."""
    answers: tuple[Answer, ...]


class Backend(Protocol):
    libraries: tuple[str, ...]
    """The packages whose versions a run records."""

    def identity(self) -> Facts:
        """Return what tells this model from any other, without loading it."""

    def form(self) -> Form:
        """Return the form of template that the model takes."""

    def load(self, prompts: Sequence[Query], decoding: Decoding) -> Facts:
        """Get ready for these prompts, and return what took effect."""

    @property
    def chunk_size(self) -> int:
        """How many prompts `sample` should be given at once."""

    def sample(self, prompts: Sequence[Query], decoding: Decoding) -> Iterator[list[Reply]]:
        """Yield the replies as they finish. The same call must give the same replies."""
