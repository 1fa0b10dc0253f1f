"""Positions from a matrix of votes or answers."""

import lazy_loader

# The names in __init__.pyi load on first use, so that `--help` does not wait for pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
