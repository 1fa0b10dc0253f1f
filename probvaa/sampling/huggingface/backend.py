"""The transformers back end's light half, so that a finished run never imports torch."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from probvaa.prompting.prompts import Query
from probvaa.prompting.templates import Form
from probvaa.sampling.backend import Answer, Decoding, Facts, Reply
from probvaa.sampling.huggingface.checkpoint import Checkpoint, find_checkpoint
from probvaa.sampling.options import ModelOptions
from probvaa.sampling.tree import Leaf

if TYPE_CHECKING:
    from probvaa.sampling.huggingface.rendering import Renderer


class TransformersBackend:
    libraries: tuple[str, ...] = ("torch", "transformers", "tokenizers", "peft")

    def __init__(self, model: str, options: ModelOptions) -> None:
        self._model = model
        self._options = options

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return find_checkpoint(self._model, self._options)

    @cached_property
    def renderer(self) -> "Renderer":
        from probvaa.sampling.huggingface.loading import load_renderer

        return load_renderer(self.checkpoint)

    def identity(self) -> Facts:
        asked = {"device": self._options.device.partition(":")[0], "dtype": self._options.dtype}
        return {"backend": "transformers", **self.checkpoint.fingerprints(), **asked}

    def form(self) -> Form:
        return self.renderer.form

    def load(self, prompts: Sequence[Query], decoding: Decoding) -> Facts:
        from probvaa.sampling.huggingface.loading import load_model, stop_tokens
        from probvaa.sampling.huggingface.sampler import TreeSampler

        longest = max(len(self.renderer.render(prompt).tokens) for prompt in prompts)
        longest += decoding.max_new_tokens
        self.model = model = load_model(self.checkpoint, self._options, longest)
        stop = stop_tokens(model) | self.renderer.stop_tokens()
        self.sampler = TreeSampler(model, stop, longest)
        return {
            "commit": self.checkpoint.commit,
            "device": model.device.type,
            "dtype": str(model.dtype).removeprefix("torch."),
            "engine": self.sampler.engine.name,
            "stop_tokens": " ".join(map(str, sorted(stop))),
            **self.renderer.facts(),
        }

    @property
    def chunk_size(self) -> int:
        return self.sampler.chunk_size

    def sample(self, prompts: Sequence[Query], decoding: Decoding) -> Iterator[list[Reply]]:
        rendered = [self.renderer.render(prompt) for prompt in prompts]
        seeds = [decoding.seed_for(prompt.key) for prompt in prompts]
        for finished in self.sampler.sample([item.tokens for item in rendered], seeds, decoding):
            yield [
                Reply(prompts[index].key, rendered[index].text, self._answers(leaves))
                for index, leaves in finished.items()
            ]

    def _answers(self, leaves: list[Leaf]) -> tuple[Answer, ...]:
        counts: Counter[tuple[str, bool]] = Counter()
        for leaf in leaves:  # different tokens can spell the same text
            counts[self.renderer.decode(leaf.tokens), leaf.truncated] += leaf.samples
        ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
        return tuple(Answer(text, samples, truncated) for (text, truncated), samples in ranked)
