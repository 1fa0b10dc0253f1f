"""Disable the garbage collector while building many small objects."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def gc_paused() -> Iterator[None]:
    """Pause garbage collection. Use it only where the new objects have no reference cycles.

    Otherwise the collector takes a third of the time of reading a run, or of scheduling the tokens
    of a model that gives long answers.
    """
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
