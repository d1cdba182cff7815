"""A result in the format that its file's name asks for."""

from collections.abc import Iterator, Mapping
from itertools import chain

import pandas as pd

from setwise.io import xlsx_writing
from setwise.io.atomic import Content
from setwise.io.results import Spelling, matrix_rows, table_lines, table_rows, tsv_lines
from setwise.io.table_cells import as_cell
from setwise.io.text import OTHER_FORMATS, PathLike, compression_of, format_suffix
from setwise.messages import format_list

_NOT_TEXT = frozenset(OTHER_FORMATS).union(
    [".xls", ".feather", ".arrow", ".npy", ".npz", ".pkl", ".pickle", ".mat", ".qs", ".7z"],
    [".pdf", ".png", ".jpg", ".svg", ".html", ".docx", ".gmt", ".gmx"],
)
_SHEET_CELLS = Spelling(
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
