"""Computes in float32 with weights that stay in 16 bits, which halves a model's memory.

Every 16-bit number is also a float32 number. So widening a weight when it is used gives the same
results as widening it when it is loaded.
"""

import contextlib
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_module_registration_hook

# Weights that are widened at once. They should still be in the CPU's cache when they are used.
_BLOCK = 2**22


@contextlib.contextmanager
def building_with(dtype: torch.dtype) -> Iterator[None]:
    """Give this type to the weights of the linear layers and embeddings that are built meanwhile.

    transformers loads each weight in the type that it was built with. Loading the whole model in
    16 bits would also round what it computes for itself, such as Gemma's embedding scale.
    """

    def narrow(parent: nn.Module, name: str, child: nn.Module) -> None:
        if type(child) in (nn.Linear, nn.Embedding) and child.weight.is_meta:
            child.weight.data = child.weight.data.to(dtype)

    with register_module_module_registration_hook(narrow):
        yield


class _Widening(nn.Module):
    """Stands in for a layer. To the rest of the model, its weights are float32."""

    def __init__(self, layer: nn.Linear | nn.Embedding) -> None:
        super().__init__()
        self.stored = layer.weight.detach()

    @property
    def weight(self) -> Tensor:
        return self.stored.float()


class WideningLinear(_Widening):
    """A linear layer that widens its weights block by block."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__(linear)
        self.bias = linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = inputs.contiguous()
        blocks = self.stored.split(max(1, _BLOCK // inputs.shape[-1]))
        wide = inputs.new_empty(blocks[0].shape)
        products = [
            torch.ops.mkldnn._linear_pointwise(
                inputs, wide[: len(block)].copy_(block), None, "none", [], ""
            )
            for block in blocks
        ]
        output = torch.cat(products, dim=-1)
        return output if self.bias is None else output + self.bias


class WideningEmbedding(_Widening):
    """An embedding that widens the rows that it looks up."""

    def forward(self, tokens: Tensor) -> Tensor:
        return self.stored[tokens].float()
