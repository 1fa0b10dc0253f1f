"""Group whole numbers into stretches without a gap."""

import itertools
from collections.abc import Iterable, Iterator


def stretches(numbers: Iterable[int]) -> Iterator[range]:
    # Within a stretch, number minus place stays the same.
    places = enumerate(sorted(set(numbers)))
    for _, group in itertools.groupby(places, lambda pair: pair[1] - pair[0]):
        stretch = [number for _, number in group]
        yield range(stretch[0], stretch[-1] + 1)
