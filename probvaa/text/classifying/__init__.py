"""Classifiers of speeches and of sentences."""
