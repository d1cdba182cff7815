"""Pathway scores: a file per method, one runner and one result type."""
