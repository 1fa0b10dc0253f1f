"""Whether a run differs from a baseline by more than noise."""
