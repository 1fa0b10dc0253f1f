"""Logits to nuclei, without sorting the vocabulary."""

import numpy as np
import torch
from torch import Tensor

from probvaa.errors import InputError
from probvaa.sampling.backend import Decoding
from probvaa.sampling.tree import Nucleus

_FIRST_WIDTH = 32
_WIDENING = 16


def find_nuclei(logits: Tensor, decoding: Decoding) -> list[Nucleus]:
    """Return, for each row, the fewest likeliest tokens whose probability reaches top-p."""
    # Blocks that stay in a CPU's cache, and bound the memory of a full sort.
    rows = max(1, 2 ** (20 if logits.is_cpu else 25) // logits.shape[1])
    return [nucleus for block in logits.split(rows) for nucleus in _in_block(block, decoding)]


def _in_block(logits: Tensor, decoding: Decoding) -> list[Nucleus]:
    scaled = logits if decoding.temperature == 1 else logits.float() / decoding.temperature
    probabilities = scaled.softmax(dim=-1, dtype=torch.float32)
    vocabulary = probabilities.shape[1]
    nuclei: dict[int, Nucleus] = {}
    rows = np.arange(len(probabilities))
    width = _FIRST_WIDTH
    while len(rows):
        top = probabilities.topk(min(width, vocabulary))
        tokens = top.indices.cpu().numpy()
        cumulative = top.values.cpu().numpy().cumsum(axis=1, dtype=np.float64)
        if np.isnan(cumulative[:, -1]).any():
            raise InputError(
                "The model's output is not a number. Try --dtype float32; "
                "if that fails too, the checkpoint has diverged."
            )
        sizes = (cumulative < decoding.top_p).sum(axis=1) + 1
        wider = (sizes > width) & (width < vocabulary)
        for i in np.flatnonzero(~wider):
            nuclei[rows[i]] = Nucleus(tokens[i, : sizes[i]], cumulative[i, : sizes[i]])
        rows, probabilities = rows[wider], probabilities[np.flatnonzero(wider).tolist()]
        width *= _WIDENING
    return [nuclei[row] for row in range(len(logits))]
