"""A table of results as rows of cells, and the record of how it was made as JSON."""

import json
import math
import platform
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
import orjson
import pandas as pd
from numpy.typing import NDArray

from setwise import __version__
from setwise.io.table_cells import as_cell
from setwise.io.text import PathLike

RECORD_FORMAT = 1
_CELLS_AT_ONCE = 1_000_000


class Spelling(NamedTuple):
    """How a format writes cells: text, what parts two, a gap, and what is around a number."""

    text: Callable[[str], bytes]
    between: bytes
    missing: bytes
    before: bytes = b""
    after: bytes = b""

    def numbers(self, values: NDArray[Any], between: bytes) -> bytes:
        """Give each number in the fewest digits that read back exactly."""
        if not len(values):
            return b""
        listed = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
        inner = listed[1:-1].replace(b",", self.after + between + self.before)
        cells = b"".join([self.before, inner, self.after])
        if np.isfinite(values).all():
            return cells
        # JSON has only null for all three.
        odd = values[~np.isfinite(values)].tolist()
        spelled = (self.missing if math.isnan(x) else self.text(repr(x)) for x in odd)
        return cells.replace(self.before + b"null" + self.after, b"%b") % tuple(spelled)

    def column(self, column: pd.Series) -> list[bytes]:
        if column.dtype.kind in "iuf":
            is_missing = column.isna().to_numpy()
            kind: Any = {"i": np.int64, "u": np.uint64, "f": np.float64}[column.dtype.kind]
            cells = self.numbers(column.to_numpy(kind, na_value=0), b"\0").split(b"\0")
            for place in np.flatnonzero(is_missing).tolist():
                cells[place] = self.missing
            return cells
        texts = list(map(str, column.tolist()))
        spelled = {text: self.text(text) for text in set(texts)}
        gaps = column.isna().tolist()
        return [self.missing if gap else spelled[t] for t, gap in zip(texts, gaps, strict=True)]


def matrix_rows(table: pd.DataFrame, spelling: Spelling) -> Iterator[bytes]:
    """Give the header, then each row's name and numbers."""
    text, between = spelling.text, spelling.between
    yield between.join(text(str(name)) for name in [table.index.name or "", *table])
    for name, row in zip(table.index, table.to_numpy(np.float64), strict=True):
        yield between.join([text(str(name)), spelling.numbers(row, between)])


def table_rows(table: pd.DataFrame, spelling: Spelling) -> Iterator[bytes]:
    """The same for a table of text and numbers, without its index."""
    yield spelling.between.join(spelling.text(str(name)) for name in table)
    step = _CELLS_AT_ONCE // (table.shape[1] + 1) + 1
    for start in range(0, len(table), step):
        columns = (spelling.column(cells) for _, cells in table.iloc[start : start + step].items())
        yield from map(spelling.between.join, zip(*columns, strict=True))


def tsv_lines(table: pd.DataFrame, delimiter: str = "\t") -> Iterator[bytes]:
    return (row + b"\n" for row in matrix_rows(table, _delimited(delimiter)))


def table_lines(table: pd.DataFrame, delimiter: str = "\t") -> Iterator[bytes]:
    return (row + b"\n" for row in table_rows(table, _delimited(delimiter)))


def _delimited(delimiter: str) -> Spelling:
    return Spelling(lambda text: as_cell(text, delimiter).encode(), delimiter.encode(), b"NA")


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
