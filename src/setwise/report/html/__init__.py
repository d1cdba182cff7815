"""Results to one HTML page that opens offline."""
