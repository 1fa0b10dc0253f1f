"""Maps a run's answers. Where many differ, it uses every core and keeps the result in the cache."""

import contextlib
import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from probvaa import reasoning, stance
from probvaa.files import home, sha256, write_cache
from probvaa.frozen import digest
from probvaa.stance import Stance, map_stances

CODES = {kind.value: code for code, kind in enumerate(Stance)}

# Distinct answers. Fewer take less time than a file, or than starting a process.
_WORTH_KEEPING = 2_000
_WORTH_A_WORKER = 10_000

Labels = tuple[str, str]


def stance_codes(texts: list[str], labels: Labels, truncated: list[bool]) -> NDArray[np.uint8]:
    """Return the code of each answer's stance."""
    if (distinct := len(set(texts))) < _WORTH_KEEPING:
        return np.frombuffer(_mapped(texts, labels, truncated), np.uint8)
    path = home() / "stances" / digest([_rules(), labels, texts, truncated])
    with contextlib.suppress(OSError):  # a cache only saves time
        kept = np.frombuffer(path.read_bytes(), np.uint8)
        if len(kept) == len(texts) and kept.max() < len(CODES):
            return kept
    codes = _in_parallel(texts, labels, truncated, distinct // _WORTH_A_WORKER)
    write_cache(path, codes)
    return np.frombuffer(codes, np.uint8)


def _in_parallel(texts: list[str], labels: Labels, truncated: list[bool], parts: int) -> bytes:
    if parts < 2:
        return _mapped(texts, labels, truncated)
    import joblib  # type: ignore[import-untyped]

    size = len(texts) // (4 * parts) + 1  # small enough for the workers to end together
    cuts = (slice(start, start + size) for start in range(0, len(texts), size))
    # Sent as the mapper's own function, so that a worker need not import pandas.
    jobs = (joblib.delayed(map_stances)(texts[cut], *labels, truncated[cut]) for cut in cuts)
    return b"".join(map(_encoded, joblib.Parallel(min(parts, joblib.cpu_count()))(jobs)))


def _mapped(texts: list[str], labels: Labels, truncated: list[bool]) -> bytes:
    return _encoded(map_stances(texts, *labels, truncated))


def _encoded(stances: Sequence[Stance]) -> bytes:
    return bytes(map(CODES.__getitem__, stances))


@functools.cache
def _rules() -> list[str]:
    """Return hashes of the mapper's files, since a user may add words and leave its version."""
    folder = Path(stance.__file__).parent
    paths = [*folder.glob("*.py"), *folder.glob("languages/*"), Path(reasoning.__file__)]
    return [sha256(path) for path in sorted(paths)]
