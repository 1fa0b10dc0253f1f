"""The progress bar of every long job."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(
    title: str | None, items: Iterable[Any] | None = None, *, shown: bool = True, **options: Any
) -> "tqdm[Any]":
    """Return a tqdm bar. It is seldom redrawn in a log file, which keeps every redraw."""
    seconds = 1 if sys.stderr.isatty() else 15
    return tqdm(items, title, mininterval=seconds, disable=not shown, **options)
