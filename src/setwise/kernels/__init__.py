"""Arrays in, arrays out: no names, tables or files."""
