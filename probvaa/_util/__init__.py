"""What every part needs and none owns: errors, settings, files and tables."""
