"""The optional parts of the package, and what each needs."""

import importlib.util

from probvaa.errors import InputError

_MODULES = {
    "transformers": ("torch", "transformers", "accelerate", "peft"),
    "vllm": ("vllm",),
    "openai": ("openai",),
    "ray": ("ray",),
    "text": ("gensim", "sklearn", "sentence_transformers"),
}


def require(extra: str, purpose: str) -> None:
    """Raise, with the install command, unless the extra is installed."""
    if not all(map(importlib.util.find_spec, _MODULES[extra])):
        raise InputError(
            f"{purpose} needs the {extra} extra. "
            f"In a clone of probvaa, run: pip install '.[{extra}]'"
        )
