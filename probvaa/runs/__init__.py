"""A run on disk: its manifest, its answers, and how it is resumed or imported."""
