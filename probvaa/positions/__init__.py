"""What votes and texts share: one result, and how it is oriented, drawn, saved and evaluated."""
