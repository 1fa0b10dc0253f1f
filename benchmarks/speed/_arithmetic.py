"""For `sampler.py`: how much arithmetic a model does, and how much the device could do."""

import time
from typing import Any

import torch
from transformers import Conv1D

from probvaa.sampling.huggingface.loading import OneDnnLinear
from probvaa.sampling.huggingface.widening import WideningLinear


class OperationCounter:
    """Counts the operations of a model's linear layers."""

    def __init__(self, model: torch.nn.Module) -> None:
        self.operations = 0
        for module in model.modules():
            if isinstance(module, torch.nn.Linear | OneDnnLinear | WideningLinear | Conv1D):
                module.register_forward_hook(self._count)

    def _count(self, module: torch.nn.Module, inputs: Any, output: torch.Tensor) -> None:
        self.operations += 2 * inputs[0].shape[-1] * output.numel()


def peak_operations(dtype: torch.dtype, device: torch.device) -> float:
    """Return the most operations a second in a large matrix product, with or without oneDNN."""
    layer = torch.nn.Linear(4096, 4096, bias=False, dtype=dtype, device=device)
    inputs = torch.randn(1024, 4096, dtype=dtype, device=device)
    packable = device.type == "cpu" and dtype == torch.float32
    seconds = []
    with torch.inference_mode():
        for product in [layer, *([OneDnnLinear(layer, pack=True)] if packable else [])] * 8:
            start = time.perf_counter()
            product(inputs)[0, 0].item()
            seconds.append(time.perf_counter() - start)
    return 2 * 1024 * 4096**2 / min(seconds)
