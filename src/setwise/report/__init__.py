"""Figures, HTML pages and result files, over shared words and colours."""
