"""Reading of the tables under tests/data."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

DATA = Path(__file__).parent / "data"


def read_table(name):
    """Read a TSV exactly, ids first. Text names a file under DATA, which may be gzipped."""
    path = name
    if isinstance(name, str):
        path = DATA / name if (DATA / name).exists() else DATA / f"{name}.gz"
    # pandas 2 loses last bits without an option that pandas 3.1 deprecates, so Python parses.
    return pd.read_csv(path, sep="\t", index_col=0, dtype=str).apply(_parsed)


def _parsed(column):
    for number in int, float:
        with suppress(ValueError):
            return pd.Series([number(cell) for cell in column.tolist()], column.index)
    return column
