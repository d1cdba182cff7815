"""A table of results as TSV, and the record of how it was made as JSON."""

import json
import platform
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numba
import numpy as np
import orjson
import pandas as pd

from setwise import __version__
from setwise.io.cells import as_cell
from setwise.io.text import OTHER_FORMATS, PathLike, format_suffix

RECORD_FORMAT = 1


def tsv_lines(table: pd.DataFrame) -> Iterator[bytes]:
    """Give the index and the numbers, each in the fewest digits that read back exactly."""
    yield "\t".join(as_cell(str(name)) for name in [table.index.name, *table]).encode() + b"\n"
    for name, row in zip(table.index, table.to_numpy(np.float64), strict=True):
        numbers = orjson.dumps(np.ascontiguousarray(row), option=orjson.OPT_SERIALIZE_NUMPY)
        cells = numbers[1:-1].replace(b",", b"\t")
        if not np.isfinite(row).all():
            # JSON has only null for all three.
            spelled = (b"NA" if np.isnan(x) else b"%r" % float(x) for x in row[~np.isfinite(row)])
            cells = cells.replace(b"null", b"%b") % tuple(spelled)
        yield b"%b\t%b\n" % (as_cell(str(name)).encode(), cells)


def table_lines(table: pd.DataFrame) -> Iterator[bytes]:
    """The same for a table of text and numbers, without its index."""

    def spelled(column: pd.Series) -> list[str]:
        spell = repr if column.dtype.kind in "iuf" else lambda cell: as_cell(str(cell))
        cells = zip(column.tolist(), column.isna().tolist(), strict=True)
        return [as_cell(str(column.name)), *("NA" if gap else spell(cell) for cell, gap in cells)]

    for row in zip(*(spelled(column) for _, column in table.items()), strict=True):
        yield "\t".join(row).encode() + b"\n"


def check_tsv_name(path: PathLike) -> None:
    suffix = format_suffix(path)
    if suffix in (*OTHER_FORMATS, ".csv", ".gct", ".xls"):
        raise ValueError(f"cannot write {path}: results are tab-separated text; use .tsv")


def record_path(result: PathLike) -> Path:
    """The result's whole name stays, so that a user's own "scores.json" is not replaced."""
    return Path(f"{result}.json")


def record_lines(content: Mapping[str, Any]) -> list[bytes]:
    versions = {
        "setwise": __version__,
        "python": platform.python_version(),
        **{module.__name__: module.__version__ for module in (np, pd, numba)},
    }
    record = {"format_version": RECORD_FORMAT, **content, "versions": versions}
    return [json.dumps(record, indent=2).encode(), b"\n"]
