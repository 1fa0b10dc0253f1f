"""Carries a run out: the preflight, the sampling, and the estimate of a dry run."""
