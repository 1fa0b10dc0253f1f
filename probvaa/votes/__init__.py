"""Positions from a matrix of votes or answers."""
