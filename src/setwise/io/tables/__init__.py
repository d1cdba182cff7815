"""The reader of delimited text: lines, cells, numbers, and the table among them."""
