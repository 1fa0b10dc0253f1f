"""What every part of the package shares: errors, checked settings, files and tables."""
