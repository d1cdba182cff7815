"""Statistics that know nothing of pathways."""
