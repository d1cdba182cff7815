"""Subtypes: finding them in cohorts, and calling them in one sample from its ranks."""
