"""From what users bring to the values that an analysis takes."""
