"""Reading of the tables under tests/data."""

from pathlib import Path

import pandas as pd

DATA = Path(__file__).parent / "data"


def read_table(name):
    """Read a TSV exactly, ids first. Text names a file under DATA, which may be gzipped."""
    path = name
    if isinstance(name, str):
        path = DATA / name if (DATA / name).exists() else DATA / f"{name}.gz"
    return pd.read_csv(path, sep="\t", index_col=0, dtype={0: str})
