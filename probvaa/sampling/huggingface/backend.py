"""The transformers back end's light half, so that a finished run never imports torch."""

import gc
from typing import TYPE_CHECKING, Any

from probvaa.sampling.backend import Facts
from probvaa.sampling.huggingface.tokenwise import TokenBackend, listed

if TYPE_CHECKING:
    from probvaa.sampling.huggingface.sampler import TreeSampler


class TransformersBackend(TokenBackend):
    takes = frozenset({"revision", "adapter", "device", "dtype", "thinking"})
    libraries = ("torch", "transformers", "tokenizers", "peft")
    sampler: "TreeSampler"

    def identity(self) -> Facts:
        asked = {"device": self._options.device.partition(":")[0], "dtype": self._options.dtype}
        return {"backend": "transformers", **self.checkpoint.fingerprints(), **asked}

    def _start(self, longest: int) -> Facts:
        from probvaa.sampling.huggingface.loading import load_model

        model = load_model(self.checkpoint, self._options, longest)
        return {"commit": self.checkpoint.commit} | self._use(model, longest)

    def _use(self, model: Any, longest: int) -> Facts:
        from probvaa.sampling.huggingface.loading import stop_tokens
        from probvaa.sampling.huggingface.sampler import TreeSampler

        stop = stop_tokens(model.generation_config) | self.renderer.stop_tokens()
        self.model = model
        self.sampler = TreeSampler(model, stop, longest)
        self.chunk_size = self.sampler.chunk_size
        return {
            "device": model.device.type,
            "dtype": str(model.dtype).removeprefix("torch."),
            "engine": self.sampler.engine.name,
            "stop_tokens": listed(stop),
        }

    def close(self) -> None:
        if vars(self).pop("sampler", None):
            del self.model
            gc.collect()  # a model holds cycles, and the next one needs its memory
