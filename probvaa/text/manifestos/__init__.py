"""Methods that read manifestos sentence by sentence: RILE, distances and policy issues."""
