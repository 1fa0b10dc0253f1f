"""Stances to tests and scores: pure functions of a stored run."""
