"""The optional parts of the package, and what each needs."""

import importlib.util
import os
import shlex
import sys
from pathlib import Path

from probvaa._util.errors import InputError

_MODULES = {
    "transformers": ("torch", "transformers", "accelerate", "peft"),
    "vllm": ("vllm",),
    "openai": ("openai",),
    "ray": ("ray",),
    "text": ("gensim", "sklearn", "sentence_transformers", "torch"),
}


def require(extra: str, purpose: str) -> None:
    """Raise, with the install command, unless the extra is installed. Call it before importing."""
    if not all(map(importlib.util.find_spec, _MODULES[extra])):
        # This interpreter's pip finds probvaa installed, from wherever, and adds only the extra.
        command = shlex.join([sys.executable, "-m", "pip", "install", f"probvaa[{extra}]"])
        raise InputError(f"{purpose} needs the {extra} extra. Run: {command}")
    if "torch" in _MODULES[extra] and "torch" not in sys.modules:
        _tune_torch()


def _tune_torch() -> None:
    """Set what torch reads only as it loads. The user's own variables win."""
    # By default a waiting thread spins 30 times as long, and on a busy machine keeps the core
    # from the very thread that it waits for.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    # Large pages spare the processor most look-ups of the weights' addresses.
    if Path("/sys/kernel/mm/transparent_hugepage").exists():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
