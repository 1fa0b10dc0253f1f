"""Prompts to answers: the only part of the package that touches a model."""

import importlib.util
from pathlib import Path

from probvaa.errors import InputError
from probvaa.sampling.backend import Backend
from probvaa.sampling.options import ModelOptions
from probvaa.sampling.simulated import SimulatedBackend


def require_transformers() -> None:
    """Raise, with the install command, unless the `transformers` extra is there."""
    if not all(map(importlib.util.find_spec, ("torch", "transformers", "accelerate", "peft"))):
        raise InputError(
            "Running a model needs the transformers extra. "
            "In a clone of probvaa, run: pip install '.[transformers]'"
        )


def open_backend(model: str, options: ModelOptions) -> Backend:
    """Return the back end that a model's name selects. Nothing heavy is loaded yet."""
    scheme, colon, name = model.partition(":")
    if scheme == "sim" and colon:
        if given := options.model_dump(exclude_defaults=True):
            raise InputError(f"A simulated respondent takes no {', '.join(given)}. Leave it out.")
        return SimulatedBackend(name)
    if colon and not Path(model).exists():
        raise InputError(
            f"There is no back end {scheme!r}. Give a Hugging Face id, a folder, or sim:NAME."
        )
    require_transformers()
    from probvaa.sampling.huggingface.backend import TransformersBackend

    return TransformersBackend(model, options)
