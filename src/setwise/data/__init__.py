"""Gene sets, expression values, and the one door that every input passes."""
