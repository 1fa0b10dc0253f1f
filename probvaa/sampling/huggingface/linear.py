"""Faster float32 matrix products on a CPU.

torch's default product repacks the weights on every call, which costs as much as the product
itself when there are few rows. oneDNN, which torch bundles, can keep them packed.
"""

import os

import torch
from torch import Tensor, nn

_TYPICAL_ROWS = 256


class OneDnnLinear(nn.Module):
    def __init__(self, linear: nn.Linear, pack: bool) -> None:
        super().__init__()
        weight = linear.weight.detach()
        self.weight = (
            torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS) if pack else weight
        )
        self.bias = linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self.weight, self.bias, "none", [], ""
        )
        return product


def speed_up_linear_layers(model: nn.Module) -> None:
    """Swap the model's plain linear layers in place, if it computes in float32 on a CPU."""
    first = next(model.parameters())
    if not (first.is_cpu and first.dtype == torch.float32 and torch.backends.mkldnn.is_available()):
        return
    # oneDNN keeps code for each shape that it meets. Packs vary in size, so by default that grows
    # to half a gigabyte, though only the current step's is ever reused.
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "64")
    # Recurrent layers and expert routers use their children's weights directly.
    parents = [model, *(m for m in model.modules() if _calls_its_children(m))]
    embeddings = {id(m.weight) for m in model.modules() if isinstance(m, nn.Embedding)}
    for parent in parents:
        for name in [name for name, child in parent.named_children() if type(child) is nn.Linear]:
            linear = getattr(parent, name)
            # Packing a head that is tied to the embeddings would copy it.
            setattr(parent, name, OneDnnLinear(linear, pack=id(linear.weight) not in embeddings))


def _calls_its_children(module: nn.Module) -> bool:
    return type(module).__name__.endswith(("Attention", "MLP", "ActDense", "DeltaNet", "ShortConv"))
