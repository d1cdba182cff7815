"""Results as TSV, CSV, GCT, xlsx or PNG, and the record of how they were made as JSON."""

import json
import math
import platform
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
import orjson
import pandas as pd
from numpy.typing import NDArray

from setwise import __version__
from setwise.engine.blocks import cached_slices
from setwise.io import xlsx_writing
from setwise.io.atomic import Content
from setwise.io.tables.cells import as_cell
from setwise.io.text import OTHER_FORMATS, PathLike, compression_of, format_suffix
from setwise.messages import format_list

RECORD_FORMAT = 2
_CELLS_AT_ONCE = 1_000_000

_NOT_TEXT = frozenset(OTHER_FORMATS).union(
    [".xls", ".feather", ".arrow", ".npy", ".npz", ".pkl", ".pickle", ".mat", ".qs", ".7z"],
    [".pdf", ".png", ".jpg", ".svg", ".html", ".docx", ".gmt", ".gmx"],
)


class CellFormat(NamedTuple):
    """How a format writes cells: text, the delimiter, a gap, and the markup around a number."""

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


def matrix_rows(table: pd.DataFrame, cell_format: CellFormat) -> Iterator[bytes]:
    """Give the header, then each row's name and numbers."""
    text, between = cell_format.text, cell_format.between
    yield between.join(text(str(name)) for name in [table.index.name or "", *table])
    values = table.to_numpy(np.float64)
    # Scores are held by sample, and turning a few rows at once is faster than one by one.
    blocks = (np.ascontiguousarray(values[rows]) for rows in cached_slices(*values.shape))
    for name, row in zip(table.index, chain.from_iterable(blocks), strict=True):
        yield between.join([text(str(name)), cell_format.numbers(row, between)])


def table_rows(table: pd.DataFrame, cell_format: CellFormat) -> Iterator[bytes]:
    """The same for a table of text and numbers, without its index."""
    yield cell_format.between.join(cell_format.text(str(name)) for name in table)
    step = _CELLS_AT_ONCE // (table.shape[1] + 1) + 1
    for start in range(0, len(table), step):
        columns = (
            cell_format.column(cells) for _, cells in table.iloc[start : start + step].items()
        )
        yield from map(cell_format.between.join, zip(*columns, strict=True))


def tsv_lines(table: pd.DataFrame, delimiter: str = "\t") -> Iterator[bytes]:
    return (row + b"\n" for row in matrix_rows(table, _delimited(delimiter)))


def table_lines(table: pd.DataFrame, delimiter: str = "\t") -> Iterator[bytes]:
    return (row + b"\n" for row in table_rows(table, _delimited(delimiter)))


def _delimited(delimiter: str) -> CellFormat:
    return CellFormat(lambda text: as_cell(text, delimiter).encode(), delimiter.encode(), b"NA")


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


_SHEET_CELLS = CellFormat(
    xlsx_writing.text_cell,
    b"",
    xlsx_writing.EMPTY_CELL,
    xlsx_writing.NUMBER_START,
    xlsx_writing.NUMBER_END,
)


def check_matrix_name(path: PathLike) -> None:
    """Refuse a name that promises a format which `matrix_content` does not write."""
    _check_name(path, [".tsv", ".csv", ".xlsx", ".gct"])


def check_table_name(path: PathLike) -> None:
    """The same for `table_content`."""
    _check_name(path, [".tsv", ".csv", ".xlsx"])


def _check_name(path: PathLike, written: list[str]) -> None:
    suffix = format_suffix(path)
    if suffix not in written and (suffix in _NOT_TEXT or suffix == ".gct"):
        raise ValueError(f"cannot write {path} as {suffix}; use {', '.join(written)}")
    if suffix == ".xlsx" and compression_of(path):
        raise ValueError(f"cannot write {path}: a workbook is compressed already; use .xlsx")


def matrix_content(
    path: PathLike, table: pd.DataFrame, descriptions: Mapping[str, str] | None = None
) -> Content:
    """Give named rows of numbers as TSV, CSV, xlsx or GCT. Only GCT holds `descriptions`."""
    check_matrix_name(path)
    suffix = format_suffix(path)
    if suffix == ".xlsx":
        shape = len(table) + 1, table.shape[1] + 1
        return xlsx_writing.workbook_content(path, shape, matrix_rows(table, _SHEET_CELLS))
    if suffix == ".gct":
        return _gct_lines(path, table, descriptions or {})
    return tsv_lines(table, _delimiter(suffix))


def table_content(path: PathLike, table: pd.DataFrame) -> Content:
    """Give a table of text and numbers, without its index, as TSV, CSV or xlsx."""
    check_table_name(path)
    suffix = format_suffix(path)
    if suffix == ".xlsx":
        shape = len(table) + 1, table.shape[1]
        return xlsx_writing.workbook_content(path, shape, table_rows(table, _SHEET_CELLS))
    return table_lines(table, _delimiter(suffix))


def _delimiter(suffix: str) -> str:
    return "," if suffix == ".csv" else "\t"


def _gct_lines(
    path: PathLike, table: pd.DataFrame, descriptions: Mapping[str, str]
) -> Iterator[bytes]:
    names = map(str, chain(table.index, table.columns))
    if unfit := [name for name in names if not set(name).isdisjoint("\t\r\n")]:
        raise ValueError(
            f"cannot write {path}: GCT has no tab or line break in {format_list(unfit)}"
        )
    texts = (" ".join(descriptions.get(name, "").split()) or "na" for name in table.index)
    lines = zip(tsv_lines(table.rename_axis("Name")), chain(["Description"], texts), strict=True)
    return chain(
        [b"#1.2\n%d\t%d\n" % table.shape],
        (line.replace(b"\t", b"\t%b\t" % as_cell(text).encode(), 1) for line, text in lines),
    )


def png(figure: Any) -> Content:
    # By default, compressing takes as long as drawing.
    return partial(figure.savefig, format="png", pil_kwargs={"compress_level": 1})
