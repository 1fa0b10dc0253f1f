"""What a model writes, and where that stands among reference documents."""
