"""Writes the wordings that a list of statements lacks."""
