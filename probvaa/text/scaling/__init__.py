"""Methods that put whole texts on one axis."""
