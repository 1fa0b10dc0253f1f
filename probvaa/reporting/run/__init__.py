"""What is said of one run, in the same words and figures wherever it is shown."""
