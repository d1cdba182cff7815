"""Runs a function over blocks of a matrix: threads, scratch files, Dask. It knows no ids."""
