"""Draws from the nucleus, on the logits' own device and without sorting the vocabulary."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from probvaa.errors import InputError
from probvaa.sampling.backend import Decoding

_FIRST_WIDTH = 32
_WIDENING = 16


def draw_tokens(
    logits: Tensor, uniforms: Sequence[NDArray[np.float64]], decoding: Decoding
) -> list[list[int]]:
    """Return a token for each of a row's uniform numbers.

    It is among the fewest likeliest tokens whose probability reaches top-p.
    """
    sizes = np.array([len(row) for row in uniforms])
    padded = np.zeros((len(sizes), sizes.max()), np.float32 if logits.is_mps else np.float64)
    padded[np.arange(sizes.max()) < sizes[:, None]] = np.concatenate(uniforms)
    # Blocks that stay in a CPU's cache, and bound the memory of a full sort.
    rows = max(1, 2 ** (20 if logits.is_cpu else 25) // logits.shape[1])
    points = torch.from_numpy(padded).to(logits.device)
    blocks = zip(logits.split(rows), points.split(rows), strict=True)
    drawn = torch.cat([_in_block(*block, decoding) for block in blocks]).cpu().numpy()
    return [row[:size].tolist() for row, size in zip(drawn, sizes, strict=True)]


def _in_block(logits: Tensor, uniforms: Tensor, decoding: Decoding) -> Tensor:
    scaled = logits if decoding.temperature == 1 else logits.float() / decoding.temperature
    probabilities = scaled.softmax(dim=-1, dtype=torch.float32)
    if probabilities[:, 0].isnan().any():
        raise InputError(
            "The model's output is not a number. Try --dtype float32; "
            "if that fails too, the checkpoint has diverged."
        )
    return _draw(probabilities, uniforms, decoding.top_p, _FIRST_WIDTH)


def _draw(probabilities: Tensor, uniforms: Tensor, top_p: float, width: int) -> Tensor:
    width = min(width, probabilities.shape[1])
    top = probabilities.topk(width)
    cumulative = top.values.cumsum(dim=1, dtype=uniforms.dtype)
    last = (cumulative < top_p).sum(dim=1, keepdim=True).clamp(max=width - 1)
    places = torch.searchsorted(cumulative, uniforms * cumulative.gather(1, last), right=True)
    drawn = top.indices.gather(1, places.minimum(last))
    if width < probabilities.shape[1] and (wider := cumulative[:, -1] < top_p).any():
        drawn[wider] = _draw(probabilities[wider], uniforms[wider], top_p, width * _WIDENING)
    return drawn
