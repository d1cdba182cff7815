"""Timings of setwise beside other tools. Run `python -m benchmarks --help` in a clone."""
