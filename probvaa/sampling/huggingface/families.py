"""Groups prompts by the start that they share."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple


class Family(NamedTuple):
    shared: int
    """How many tokens all the members start with. Each has at least one more."""
    members: list[int]


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    return sum(1 for _ in itertools.takewhile(bool, map(int.__eq__, first, second)))


def families(prompts: Sequence[list[int]], indices: Sequence[int], cost: int) -> list[Family]:
    """Return families of the prompts. One splits off where that saves more than `cost` tokens."""
    # A prompt's last token is always computed, because its logits are needed.
    starts = {index: prompts[index][:-1] for index in indices}

    def split(members: list[int]) -> list[Family]:
        shared = shared_length(starts[members[0]], starts[members[-1]])
        if starts[members[0]] == starts[members[-1]]:
            return [Family(shared, members)]
        apart, rest = [], []
        for _, group in itertools.groupby(members, lambda i: starts[i][shared : shared + 1]):
            for family in split(list(group)):
                if (len(family.members) - 1) * (family.shared - shared) > cost:
                    apart.append(family)
                else:
                    rest += family.members
        return [*apart, Family(shared, rest)] if rest else apart

    return split(sorted(indices, key=starts.__getitem__))
