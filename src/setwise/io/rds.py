"""A matrix, a dgCMatrix or a data frame that R's saveRDS wrote."""

import bz2
import gzip
import io
import lzma
import math
import warnings
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.spelling import n_known
from setwise.data.value_kind import holds_counts
from setwise.engine.memory import require_memory
from setwise.io.annotated import AnnotatedExpression, annotate
from setwise.io.expression_table import from_table
from setwise.io.guards import blaming_file, import_extra
from setwise.io.tables.cells import stored_name
from setwise.io.tables.columns import is_label
from setwise.io.tables.lines import sampled_lines
from setwise.io.tables.numbers import Locate, parse_numbers
from setwise.io.tables.table import Table
from setwise.io.text import PathLike, read_bytes, unpacked_bytes
from setwise.messages import note

_KIND = "a matrix or a data frame from saveRDS"
_PACKINGS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZ": bz2, b"\xfd7": lzma}
# A value is held as R's, as a float and in the finished matrix.
_BYTES_PER_VALUE = 32


@dataclass(frozen=True, eq=False)
class _TypedTable(Table):
    """A table whose numbers stay numbers. Its `rows` hold only their first cell.

    Attributes:
        vectors: Each column, as floats or as strings.
    """

    vectors: list[NDArray[Any]]

    def column(self, number: int) -> list[str]:
        return _as_text(self.vectors[number])

    def numbers(self, columns: Sequence[int], locate: Locate) -> NDArray[np.float64]:
        def floats(place: int, vector: NDArray[Any]) -> NDArray[np.float64]:
            if vector.dtype != object:
                return vector
            return parse_numbers(vector.tolist(), lambda row, _: locate(row, place))[:, 0]

        by_column = np.array([floats(place, self.vectors[i]) for place, i in enumerate(columns)])
        return np.ascontiguousarray(by_column.T)

    @cached_property
    def sampled_columns(self) -> list[tuple[str, ...]]:
        """A few cells show that a column holds numbers."""
        return [
            tuple(
                sampled_lines(vector.tolist()) if vector.dtype == object else _as_text(vector[:3])
            )
            for vector in self.vectors
        ]

    def keeping_rows(self, numbers: Sequence[int]) -> Table:
        kept = np.array(numbers, np.intp)
        return Table.keeping_rows(replace(self, vectors=[v[kept] for v in self.vectors]), numbers)


def read_rds(path: PathLike, known: Set[str]) -> AnnotatedExpression:
    """The rules for a text table find the ids and samples of a dense one."""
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
            header, vectors = _frame_columns(map(converter.convert, stored.value), attributes)
        elif len(attributes.get("dim", ())) == 2 and isinstance(stored.value, np.ndarray):
            header, vectors = _matrix_columns(name, stored.value, attributes)
        else:
            held = f"an object of class {classes[0]}" if classes else "no numeric matrix"
            raise ValueError(
                f"{name} holds {held}; save a matrix, a dgCMatrix or a data frame with saveRDS"
            )
        if len(vectors) != len(header) or len({vector.shape for vector in vectors}) != 1:
            raise ValueError(f"{name} has columns that are no plain vectors; unnest them")
        rows = [f"{cell}\t" for cell in _as_text(vectors[0])]
    require_memory(len(rows) * len(header) * _BYTES_PER_VALUE, f"reading {name}")
    row_numbers = list(range(1, len(rows) + 1))
    return from_table(_TypedTable(name, header, rows, 0, row_numbers, vectors), known)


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


def _from_sparse(name: str, slots: Mapping[str, Any], known: Set[str]) -> AnnotatedExpression:
    from scipy import sparse

    rows, columns = _names(name, slots["Dimnames"])
    values = sparse.csc_matrix(
        (_floats(slots["x"]), slots["i"], slots["p"]), (len(rows), len(columns))
    )
    # Numbered cells match Entrez ids by chance.
    if n_known((id_ for id_ in columns if not id_.isdigit()), known) > 2 * n_known(rows, known) + 2:
        note(f"{name} has its genes in the columns, so its rows are taken as samples")
        return annotate(values, rows, columns)
    return annotate(values.T, columns, rows)


def _matrix_columns(
    name: str, values: Any, attributes: Mapping[str, Any]
) -> tuple[list[str], list[NDArray[Any]]]:
    rows, columns = _names(name, attributes.get("dimnames"))
    if values.dtype.kind not in "iuf":
        raise ValueError(f"{name} holds values of type {values.dtype}, not real numbers")
    # R stores a matrix column by column.
    by_column = _floats(values).reshape((len(columns), len(rows)))
    return ["", *columns], [_vector(np.array(rows, object)), *by_column]


def _frame_columns(
    vectors: Iterable[Any], attributes: Mapping[str, Any]
) -> tuple[list[str], list[NDArray[Any]]]:
    headings, columns = list(map(stored_name, attributes["names"])), list(map(_vector, vectors))
    row_names = attributes["row.names"]
    has_ids = any(map(is_label, headings)) or any(cells.dtype == object for cells in columns)
    # Whole numbers count the rows, or else are Entrez ids. R stores 1 to n as (NA, -n).
    if row_names.dtype.kind not in "iu" or not has_ids:
        if np.ma.is_masked(row_names):
            row_names = np.arange(len(columns[0])) + 1
        return ["", *headings], [_vector(row_names), *columns]
    return headings, columns


def _vector(vector: Any) -> NDArray[Any]:
    """Give floats, or else strings without tabs, where a missing one is empty."""
    if not isinstance(vector, pd.Categorical) and vector.dtype.kind in "iuf":
        return _floats(vector)
    cells = pd.Series(np.asarray(vector, object), dtype=object).fillna("").tolist()
    return np.array([stored_name(cell).replace("\t", " ") for cell in cells], object)


def _as_text(vector: NDArray[Any]) -> list[str]:
    """Whole numbers lose their decimals, since they may be Entrez ids."""
    if vector.dtype == object:
        return vector.tolist()
    spell = "{:.0f}".format if holds_counts(vector, may_be_missing=True) else repr
    return ["NA" if math.isnan(number) else spell(number) for number in vector.tolist()]


def _floats(values: Any) -> Any:
    """R's NA is a signalling NaN, which would set off warnings in later arithmetic."""
    with np.errstate(invalid="ignore"):
        return np.ma.filled(np.ma.asarray(values, np.float64), np.nan) * 1.0
