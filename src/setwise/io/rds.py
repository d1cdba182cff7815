"""A matrix, a data frame or a container of expression values that R's saveRDS wrote."""

import bz2
import gzip
import io
import json
import lzma
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.coercion import sample_table
from setwise.data.spelling import n_known
from setwise.data.value_kind import holds_counts
from setwise.engine.memory import require_memory
from setwise.io.annotated import AnnotatedExpression, annotate, split_gene_ids
from setwise.io.expression_table import from_table
from setwise.io.guards import blaming_file, import_extra
from setwise.io.r_objects import EXPORTS, Assays, RValue, assays_of, dimnames, floats, turned_matrix
from setwise.io.stores import text_columns
from setwise.io.tables.cells import stored_name
from setwise.io.tables.columns import is_label
from setwise.io.tables.lines import sampled_lines
from setwise.io.tables.numbers import Locate, parse_numbers
from setwise.io.tables.packed import PackedLines
from setwise.io.tables.table import Table
from setwise.io.text import PathLike, read_bytes, unpacked_bytes
from setwise.messages import format_list, note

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
        def parsed(place: int, vector: NDArray[Any]) -> NDArray[np.float64]:
            if vector.dtype != object:
                return vector
            return parse_numbers(vector.tolist(), lambda row, _: locate(row, place))[:, 0]

        by_column = np.array([parsed(place, self.vectors[i]) for place, i in enumerate(columns)])
        return np.ascontiguousarray(by_column.T)

    def sampled_column(self, number: int, most: int | None = None) -> list[str]:
        """A few cells show that a column holds numbers."""
        vector: Any = self.vectors[number]
        return (sampled_lines(vector) if vector.dtype == object else _as_text(vector[:3]))[:most]

    def without_rows(self, numbers: Set[int]) -> Table:
        vectors = [np.delete(vector, list(numbers)) for vector in self.vectors]
        return Table.without_rows(replace(self, vectors=vectors), numbers)


def read_rds(path: PathLike, known: Set[str], layer: str | None) -> AnnotatedExpression:
    """The rules for a text table find the ids and samples of a dense matrix or a data frame."""
    name = str(path)
    rdata = import_extra("rdata", "rdata", f"reading {name}")
    content = read_bytes(path)
    with blaming_file(name, _KIND), warnings.catch_warnings():
        # They are about classes that stay plain vectors, such as dates.
        warnings.simplefilter("ignore")
        content = _unpacked(path, content)
        converter = rdata.conversion.SimpleConverter(default_encoding="utf-8")
        with _proposing_export(name, content):
            stored = rdata.parser.parse_data(content, extension=".rds").object
            if assays := assays_of(whole := RValue(stored, converter.convert)):
                return _from_container(name, assays, known, layer)
        if layer is not None:
            raise ValueError(f"{name} has no layers; it holds one matrix or table")
        classes = whole.slot("class").texts()
        if "dgCMatrix" in classes:
            return _from_sparse(name, whole, known)
        is_plain = "data.frame" in classes or whole.slot("dim")
        attributes = converter.convert(stored.attributes) if is_plain else {}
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
        rows = PackedLines.of([f"{cell}\t" for cell in _as_text(vectors[0])])
    require_memory(len(rows) * len(header) * _BYTES_PER_VALUE, f"reading {name}")
    row_numbers = np.arange(1, len(rows) + 1)
    return from_table(_TypedTable(name, header, rows, 0, row_numbers, vectors), known)


@contextmanager
def _proposing_export(name: str, content: bytes) -> Iterator[None]:
    """rdata does not parse all of R, and a container's values may lie in other files."""
    try:
        yield
    except Exception as error:
        kind, export = next((EXPORTS[word] for word in EXPORTS if word in content), (None, ""))
        if kind is None or isinstance(error, MemoryError) or str(error).startswith(name):
            raise
        detail = str(error).partition("\n")[0][:100]
        raise ValueError(
            f"{name} holds an object of class {kind} that cannot be read here ({detail}); export "
            f"its values in R: x <- readRDS({json.dumps(name, ensure_ascii=False)}); "
            f'saveRDS({export}, "values.rds")'
        ) from None


def _from_container(
    name: str, assays: Assays, known: Set[str], layer: str | None
) -> AnnotatedExpression:
    # Seurat's "RNA/data" also answers to "RNA" and to "data".
    chosen = next((key for key in assays if layer in (None, key, *key.split("/"))), None)
    if chosen is None:
        raise ValueError(f"{name} has no matrix {layer!r}; it has {format_list(assays, 12)}")
    if layer is None and len(assays) > 1:
        note(f"{name}: using {chosen!r} of {format_list(assays, 12)} (--layer names another)")
    assay = assays[chosen]()
    n_samples, n_genes = assay.values.shape
    genes = text_columns(pd.DataFrame(assay.genes, pd.RangeIndex(n_genes)))
    genes = {"rownames": assay.gene_ids, **genes} if assay.gene_ids else genes
    if not genes:
        raise ValueError(f"{name} lacks names for its genes; set its rownames")
    ids = assay.sample_ids or [str(number + 1) for number in range(n_samples)]
    samples = sample_table(ids, assay.values.shape, pd.DataFrame(assay.samples, range(n_samples)))
    return annotate(assay.values, ids, *split_gene_ids(genes, known), dict(samples.items()))


def _unpacked(path: PathLike, content: bytes) -> bytes:
    """R packs the file whatever its name, and rdata would unpack it without a limit."""
    if packing := _PACKINGS.get(content[:2]):
        content = unpacked_bytes(path, packing.open(io.BytesIO(content)))
    if not content.startswith((b"X\n", b"A\n", b"A\r\n", b"B\n")):
        raise ValueError(f"{path} is not {_KIND}; save() and other programs write other formats")
    return content


def _names(name: str, given: Any) -> tuple[list[str], list[str]]:
    sides = list(given.values() if isinstance(given, Mapping) else given or ())
    if len(sides) != 2 or any(side is None for side in sides):
        raise ValueError(f"{name} lacks names; set the matrix's rownames and colnames")
    rows, columns = (["" if id_ is None else stored_name(id_) for id_ in side] for side in sides)
    return rows, columns


def _from_sparse(name: str, matrix: RValue, known: Set[str]) -> AnnotatedExpression:
    rows, columns = _names(name, [side or None for side in dimnames(matrix)])
    values = turned_matrix(matrix).T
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
    by_column = floats(values).reshape((len(columns), len(rows)))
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
        return floats(vector)
    cells = pd.Series(np.asarray(vector, object), dtype=object).fillna("").tolist()
    return np.array([stored_name(cell).replace("\t", " ") for cell in cells], object)


def _as_text(vector: NDArray[Any]) -> list[str]:
    """Whole numbers lose their decimals, since they may be Entrez ids."""
    if vector.dtype == object:
        return vector.tolist()
    spell = "{:.0f}".format if holds_counts(vector, may_be_missing=True) else repr
    return ["NA" if math.isnan(number) else spell(number) for number in vector.tolist()]
