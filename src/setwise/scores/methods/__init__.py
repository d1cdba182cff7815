"""A file for each scoring method."""
