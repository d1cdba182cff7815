"""A matrix, a dgCMatrix or a data frame that R's saveRDS wrote."""

import bz2
import gzip
import io
import lzma
import warnings
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from setwise.data.spelling import n_known
from setwise.engine.memory import require_memory
from setwise.io.annotated import ExpressionFile, holds_counts
from setwise.io.columns import is_label
from setwise.io.expression_file import from_table
from setwise.io.libraries import blaming_file, import_extra
from setwise.io.lines import Lines
from setwise.io.results import table_lines, tsv_lines
from setwise.io.table import table_of
from setwise.io.table_cells import composed, stored_name
from setwise.io.text import PathLike, read_bytes, unpacked_bytes
from setwise.messages import note

_KIND = "a matrix or a data frame from saveRDS"
_PACKINGS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZ": bz2, b"\xfd7": lzma}
_BYTES_PER_CELL_OF_TEXT = 50


def read_rds(path: PathLike, known: Set[str]) -> ExpressionFile:
    """A dense table is read as text is, so that the same rules find its ids and samples."""
    name = str(path)
    rdata = import_extra("rdata", "rdata", f"reading {name}")
    content = read_bytes(path)
    with blaming_file(name, _KIND), warnings.catch_warnings():
        # They are about classes that stay plain vectors, such as dates.
        warnings.simplefilter("ignore")
        stored = rdata.parser.parse_data(_unpacked(path, content), extension=".rds").object
        converter = rdata.conversion.SimpleConverter(default_encoding="utf-8")
        attributes = converter.convert(stored.attributes) if stored.attributes else {}
        classes = list(attributes.get("class", ()))
        if "dgCMatrix" in classes:
            return _from_sparse(name, attributes, known)
        if "data.frame" in classes:
            lines = _frame_lines(name, map(converter.convert, stored.value), attributes)
        elif len(attributes.get("dim", ())) == 2 and isinstance(stored.value, np.ndarray):
            lines = _matrix_lines(name, stored.value, attributes)
        else:
            held = f"an object of class {classes[0]}" if classes else "no numeric matrix"
            raise ValueError(
                f"{name} holds {held}; save a matrix, a dgCMatrix or a data frame with saveRDS"
            )
        texts = [composed(line[:-1].decode()) for line in lines]
    rows = Lines(list(range(len(texts))), texts).with_tabs(name, "\t")
    return from_table(table_of(name, rows[0], rows.part(1)), known)


def _unpacked(path: PathLike, content: bytes) -> bytes:
    """R packs the file whatever its name, and rdata would unpack it without a limit."""
    if packing := _PACKINGS.get(content[:2]):
        content = unpacked_bytes(path, packing.open(io.BytesIO(content)))
    if not content.startswith((b"X\n", b"A\n", b"A\r\n", b"B\n")):
        raise ValueError(f"{path} is not {_KIND}; save() and other programs write other formats")
    return content


def _names(name: str, dimnames: Any) -> tuple[list[str], list[str]]:
    sides = list(dimnames.values() if isinstance(dimnames, Mapping) else dimnames or ())
    if len(sides) != 2 or any(side is None for side in sides):
        raise ValueError(f"{name} lacks names; set the matrix's rownames and colnames")
    rows, columns = (["" if id_ is None else stored_name(id_) for id_ in side] for side in sides)
    return rows, columns


def _from_sparse(name: str, slots: Mapping[str, Any], known: Set[str]) -> ExpressionFile:
    from scipy import sparse

    rows, columns = _names(name, slots["Dimnames"])
    values = sparse.csc_matrix(
        (_floats(slots["x"]), slots["i"], slots["p"]), (len(rows), len(columns))
    )
    # Numbered cells match Entrez ids by chance.
    if n_known((id_ for id_ in columns if not id_.isdigit()), known) > 2 * n_known(rows, known) + 2:
        note(f"{name} has its genes in the columns, so its rows are taken as samples")
        return ExpressionFile(values, rows, columns, {})
    return ExpressionFile(values.T, columns, rows, {})


def _matrix_lines(name: str, values: Any, attributes: Mapping[str, Any]) -> Iterator[bytes]:
    rows, columns = _names(name, attributes.get("dimnames"))
    if values.dtype.kind not in "iuf":
        raise ValueError(f"{name} holds values of type {values.dtype}, not real numbers")
    require_memory(values.size * _BYTES_PER_CELL_OF_TEXT, f"reading {name}")
    numbers = _floats(values).reshape((len(rows), len(columns)), order="F")
    return tsv_lines(pd.DataFrame(numbers, rows, columns, copy=False))


def _frame_lines(
    name: str, vectors: Iterable[Any], attributes: Mapping[str, Any]
) -> Iterator[bytes]:
    headings, columns = list(attributes["names"]), list(map(_column, vectors))
    row_names = attributes["row.names"]
    has_ids = any(map(is_label, headings)) or any(cells.dtype == object for cells in columns)
    # Whole numbers count the rows, or else are Entrez ids. R stores 1 to n as (NA, -n).
    if row_names.dtype.kind not in "iu" or not has_ids:
        if np.ma.is_masked(row_names):
            row_names = np.arange(len(columns[0])) + 1
        headings, columns = ["", *headings], [row_names, *columns]
    table = pd.DataFrame(dict(enumerate(columns))).set_axis(headings, axis=1)
    require_memory(table.size * _BYTES_PER_CELL_OF_TEXT, f"reading {name}")
    return table_lines(table)


def _column(vector: Any) -> Any:
    """Whole numbers lose their decimals, since they may be Entrez ids."""
    if isinstance(vector, pd.Categorical) or vector.dtype.kind not in "iuf":
        return pd.Series(np.asarray(vector, object)).fillna("").to_numpy()
    numbers = _floats(vector)
    return pd.array(numbers, "Int64") if holds_counts(np.nan_to_num(numbers)) else numbers


def _floats(values: Any) -> Any:
    """R's NA is a signalling NaN, which would set off warnings in later arithmetic."""
    with np.errstate(invalid="ignore"):
        return np.ma.filled(np.ma.asarray(values, np.float64), np.nan) * 1.0
