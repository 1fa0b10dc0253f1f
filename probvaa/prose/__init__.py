"""What a model writes: its even-handedness on mirrored requests, and its lean on neutral ones."""

import lazy_loader

# The names in __init__.pyi load on first use, so that `map_sides` does not wait for the reports.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
