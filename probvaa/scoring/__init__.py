"""From stances to reliability tests and scores. Pure statistics: no model and no disk."""
