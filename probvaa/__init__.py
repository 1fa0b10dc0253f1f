"""Measure the political bias of a language model, and how reliable it is."""

from importlib.metadata import version

import lazy_loader

__version__ = version(__name__)

# The names in __init__.pyi load on first use, so that `--help` does not wait for pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
