"""Attention over a tree of tokens that is packed into one sequence.

Keys and values live in numbered slots of one pool, and a token attends to the slots on its path.
Neighbouring tokens form a tile that gathers just the slots it needs, so the cost does not grow
with the size of the pack, and no cache is ever copied or reordered.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

ATTENTION = "probvaa_tree"

Slots = NDArray[np.int64]


class Segment(NamedTuple):
    """New tokens, and the slots of the whole path that ends with them."""

    tokens: Sequence[int]
    path: Slots


class Tile(NamedTuple):
    queries: slice
    slots: Tensor
    mask: Tensor


class Pool:
    """Each layer's keys and values, by slot. A layer gets its storage when it first asks."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.layers: list[tuple[Tensor, Tensor]] = []

    def bytes_per_slot(self) -> int:
        return sum(tensor.nbytes for layer in self.layers for tensor in layer) // self.capacity

    def store(self, layer: int, slots: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        if layer == len(self.layers):
            keys, values = (new.new_empty(self.capacity, *new.shape[1:]) for new in (key, value))
            self.layers.append((keys, values))
        keys, values = self.layers[layer]
        return keys.index_copy_(0, slots, key), values.index_copy_(0, slots, value)


class Pack:
    """The tokens of one forward pass, and what each may attend to."""

    def __init__(self, segments: Sequence[Segment], pool: Pool, like: Tensor) -> None:
        def joined(parts: Sequence[Any]) -> Tensor:
            return torch.from_numpy(np.concatenate(parts)).to(like.device)

        self.pool = pool
        self.layer = 0
        self.tokens = joined([tokens for tokens, _ in segments])
        self.slots = joined([path[-len(tokens) :] for tokens, path in segments])
        self.positions = joined([np.arange(len(p) - len(t), len(p)) for t, p in segments])
        self.ends = joined([[len(tokens) for tokens, _ in segments]]).cumsum(0) - 1
        self._tiles = {1: list(_tiles(segments, like))}

    def tiles(self, group: int) -> list[Tile]:
        """Return the tiles for `group` query rows a token."""
        if group not in self._tiles:
            self._tiles[group] = [
                Tile(
                    slice(rows.start * group, rows.stop * group),
                    slots,
                    mask.repeat_interleave(group, 0),
                )
                for rows, slots, mask in self._tiles[1]
            ]
        return self._tiles[group]


def _tiles(segments: Sequence[Segment], like: Tensor) -> Iterator[Tile]:
    # Queries times keys. A CPU pays for each masked pair; an accelerator, for each call.
    area = 2**12 if like.is_cpu else 2**22
    first = start = queries = 0
    seen: set[int] = set()
    for index, segment in enumerate(segments):
        seen.update(segment.path.tolist())
        queries += len(segment.tokens)
        if queries * len(seen) >= area or index == len(segments) - 1:
            slots = np.sort(np.fromiter(seen, np.int64))
            mask = torch.from_numpy(_ancestor_mask(segments[first : index + 1], slots, queries))
            yield Tile(
                slice(start, start + queries),
                torch.from_numpy(slots).to(like.device),
                mask.to(like),
            )
            first, start, queries, seen = index + 1, start + queries, 0, set()


def _ancestor_mask(segments: Sequence[Segment], slots: Slots, queries: int) -> NDArray[np.float32]:
    mask = np.full((queries, len(slots)), -np.inf, np.float32)
    row = 0
    for tokens, path in segments:
        columns = slots.searchsorted(path)
        for visible in range(len(path) - len(tokens) + 1, len(path) + 1):
            mask[row, columns[:visible]] = 0
            row += 1
    return mask


def _attend(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    pack: Pack,
    scaling: float | None = None,
    softcap: float | None = None,
    **others: object,
) -> tuple[Tensor, None]:
    """Follows transformers' attention interface: inputs are (1, heads, tokens, features)."""
    extras = {name for name, item in others.items() if isinstance(item, Tensor)} - {"position_ids"}
    if extras or attention_mask is not None:
        raise NotImplementedError(f"attention with {', '.join(extras) or 'a mask of its own'}")
    keys, values = pack.pool.store(
        pack.layer, pack.slots, key[0].transpose(0, 1), value[0].transpose(0, 1)
    )
    pack.layer += 1
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    # The query heads that share a key head become rows of one product: (1, key heads, rows, -).
    heads, group = key.shape[1], query.shape[1] // key.shape[1]
    rows = query.unflatten(1, (heads, group)).transpose(2, 3).flatten(2, 3)
    outputs = []
    for queries, slots, mask in pack.tiles(group):
        q = rows[:, :, queries]
        k = keys.index_select(0, slots).transpose(0, 1)[None]
        v = values.index_select(0, slots).transpose(0, 1)[None]
        if softcap is None:
            outputs.append(scaled_dot_product_attention(q, k, v, mask, scale=scale))
        else:
            scores = torch.tanh(q @ k.mT * (scale / softcap)) * softcap + mask
            outputs.append(scores.softmax(dim=-1, dtype=torch.float32).to(v.dtype) @ v)
    return torch.cat(outputs, dim=2).unflatten(2, (-1, group)).transpose(1, 2).flatten(2, 3), None


AttentionInterface.register(ATTENTION, _attend)
