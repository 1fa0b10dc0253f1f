"""Positions from documents."""
