"""Reading of the tables under tests/data."""

from pathlib import Path

import pandas as pd

DATA = Path(__file__).parent / "data"


def read_table(name):
    """Read a TSV, or its gzipped copy, with ids in the first column and floats to the last bit."""
    path = DATA / name if (DATA / name).exists() else DATA / f"{name}.gz"
    return pd.read_csv(path, sep="\t", index_col=0, float_precision="round_trip")
