"""Documents: how they are read, cut into sentences and words, and saved."""
