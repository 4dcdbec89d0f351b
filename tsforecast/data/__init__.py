"""Data on its way in and out: files and tables."""
