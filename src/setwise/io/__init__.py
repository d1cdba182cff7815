"""Paths to objects and back."""
