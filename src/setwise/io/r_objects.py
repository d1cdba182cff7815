"""Finding the values and tables in R's containers: Seurat's, Bioconductor's and edgeR's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.engine.sparse_structure import from_compressed
from setwise.io.tables.cells import stored_name

# For a file that cannot be read here: a word in it that shows its class, the class, and the R that
# gives its values as a plain matrix.
EXPORTS = {
    b"active.assay": (
        "Seurat",
        'as(SeuratObject::GetAssayData(x[["RNA"]], "counts"), "dgCMatrix")',
    ),
    b"int_colData": ("SingleCellExperiment", 'as(SummarizedExperiment::assay(x), "dgCMatrix")'),
    b"colData": ("SummarizedExperiment", "as.matrix(SummarizedExperiment::assay(x))"),
    b"assayData": ("ExpressionSet", "Biobase::exprs(x)"),
    b"DGEList": ("DGEList", "x$counts"),
}


class RValue:
    """A node of rdata's tree. Only what is asked for is converted, so no other slot can fail."""

    def __init__(self, node: Any, convert: Callable[[Any], Any]) -> None:
        while node is not None and node.info.type.name == "REF":
            node = node.referenced_object
        self.node, self._convert = node, convert
        self.kind: str = "NILVALUE" if node is None else node.info.type.name

    def __bool__(self) -> bool:
        # A slot that is NULL holds a symbol.
        return self.kind not in ("NILVALUE", "NIL", "SYM")

    def slot(self, *names: str) -> RValue:
        """R's `x@a@b`, which is NULL where there is none."""
        found = self
        for name in names:
            found = found._attributes.get(name, self._child(None))
        return found

    @cached_property
    def _attributes(self) -> dict[str, RValue]:
        return dict(self._pairs(self.node.attributes)) if self else {}

    def parts(self) -> list[RValue]:
        return list(map(self._child, self.node.value)) if self.kind == "VEC" else []

    def entries(self) -> dict[str, RValue]:
        """Of an environment or a list. Without names, they are numbered from 1."""
        if self.kind == "ENV":
            lists = [self.node.value.frame, *(self.node.value.hash_table.value or ())]
            return {name: value for pairs in lists for name, value in self._pairs(pairs)}
        parts = self.parts()
        names = self.slot("names").texts() or [""] * len(parts)
        named = enumerate(zip(names, parts, strict=True), 1)
        return {name or str(number): part for number, (name, part) in named}

    def texts(self) -> list[str]:
        """Empty unless this is a character vector."""
        cells = map(self._convert, self.node.value) if self.kind == "STR" else ()
        return ["" if cell is None else stored_name(cell) for cell in cells]

    def column(self) -> Any:
        """A factor or a plain vector as pandas holds it, or else None."""
        if self.kind == "STR":
            return np.array([text or None for text in self.texts()], object)
        if self.kind not in ("LGL", "INT", "REAL") or len(self.slot("dim").sizes()) > 1:
            return None
        values = self.node.value
        if self.slot("levels"):
            codes = np.ma.filled(values, 0) - 1
            return pd.Categorical.from_codes(codes, pd.Index(self.slot("levels").texts()))
        if self.kind == "REAL" or (self.kind == "INT" and np.ma.is_masked(values)):
            return floats(values)
        if np.ma.is_masked(values):
            return pd.arrays.BooleanArray(values.data, values.mask)
        return np.asarray(values)

    def sizes(self) -> list[int]:
        return self.node.value.tolist() if self.kind == "INT" else []

    def _child(self, node: Any) -> RValue:
        return RValue(node, self._convert)

    def _pairs(self, node: Any) -> Iterator[tuple[str, RValue]]:
        while node is not None and node.info.type.name == "LIST":
            yield self._convert(node.tag), self._child(node.value[0])
            node = node.value[1]


@dataclass(frozen=True, eq=False)
class Assay:
    """Samples x genes, with the columns of the tables about both."""

    values: Any
    sample_ids: list[str]
    gene_ids: list[str]
    samples: dict[str, Any]
    genes: dict[str, Any]


Assays = dict[str, Callable[[], Assay]]


def assays_of(stored: RValue) -> Assays:
    """Give a reader for each matrix, the counts first. Subclasses are known by their slots."""
    if stored.slot("active.assay"):
        return _of_seurat(stored)
    if stored.slot("colData"):
        return _of_experiment(stored)
    if stored.slot("assayData"):
        samples, genes = (
            _columns(stored.slot(name, "data")) for name in ("phenoData", "featureData")
        )
        return _readers(stored.slot("assayData").entries(), "exprs", samples, genes)
    if "DGEList" in stored.slot("class").texts():
        entries = stored.entries()
        samples, genes = (_columns(entries.get(name)) for name in ("samples", "genes"))
        return _readers({"counts": entries["counts"]}, "counts", samples, genes)
    return {}


def floats(values: Any) -> Any:
    """R's NA is a signalling NaN, which would set off warnings in later arithmetic."""
    with np.errstate(invalid="ignore"):
        return np.ma.filled(np.ma.asarray(values, np.float64), np.nan) * 1.0


def turned_matrix(matrix: RValue) -> Any:
    """R stores a matrix column by column, so the same arrays are its transpose in ours."""
    if "dgCMatrix" in matrix.slot("class").texts():
        data, indices, starts = (matrix.slot(name).node.value for name in "xip")
        n_rows, n_columns = matrix.slot("Dim").sizes()
        indices, starts = (np.ma.filled(array, -1) for array in (indices, starts))
        return from_compressed(floats(data), indices, starts, (n_columns, n_rows))
    if matrix.kind not in ("INT", "REAL") or len(shape := matrix.slot("dim").sizes()) != 2:
        raise NotImplementedError(f"its values are a {(*matrix.slot('class').texts(), 'list')[0]}")
    return floats(matrix.node.value).reshape(shape[::-1])


def dimnames(matrix: RValue) -> list[list[str]]:
    sides = (matrix.slot("Dimnames") or matrix.slot("dimnames")).parts()
    return [side.texts() for side in sides] or [[], []]


def _columns(table: RValue | None) -> dict[str, Any]:
    """The plain columns of a data frame, or of Bioconductor's DataFrame."""
    entries = (table.slot("listData") or table).entries() if table else {}
    columns = {name: entry.column() for name, entry in entries.items()}
    return {name: column for name, column in columns.items() if column is not None}


def _readers(
    matrices: dict[str, RValue],
    usual: str,
    samples: dict[str, Any],
    genes: dict[str, Any],
    names: tuple[list[str], list[str]] | None = None,
) -> Assays:
    def read(matrix: RValue) -> Assay:
        gene_ids, sample_ids = names or dimnames(matrix)
        return Assay(turned_matrix(matrix), sample_ids, gene_ids, samples, genes)

    order = sorted(matrices, key=lambda name: name != usual)
    return {name: partial(read, matrices[name]) for name in order}


def _of_experiment(stored: RValue) -> Assays:
    assays, ranges = stored.slot("assays"), stored.slot("rowRanges")
    # Older objects keep their assays in an environment.
    listed = assays.slot("data") or assays.slot(".xData").entries()["data"]
    gene_ids = (
        stored.slot("NAMES")
        or ranges.slot("partitioning", "NAMES")
        or ranges.slot("ranges", "NAMES")
    ).texts()
    genes = _columns((ranges or stored).slot("elementMetadata"))
    names = gene_ids, stored.slot("colData", "rownames").texts()
    samples = _columns(stored.slot("colData"))
    return _readers(listed.slot("listData").entries(), "counts", samples, genes, names)


def _of_seurat(stored: RValue) -> Assays:
    """The active assay may be integrated or of proteins, so RNA comes first."""
    assays, (active,) = stored.slot("assays").entries(), stored.slot("active.assay").texts()
    found: Assays = {}
    for name in sorted(assays, key=lambda name: (name != "RNA", name != active)):
        for layer in ("counts", "data"):
            if parts := _seurat_parts(assays[name], layer):
                found[f"{name}/{layer}"] = partial(_joined, stored, assays[name], parts)
    return found


def _seurat_parts(assay: RValue, layer: str) -> dict[str, RValue]:
    """Version 5 may split a layer by sample, into `counts.1`, `counts.2` and so on."""
    if assay.slot("layers"):
        layers = assay.slot("layers").entries()
        if layer in layers:
            return {layer: layers[layer]}
        return {name: part for name, part in layers.items() if name.startswith(f"{layer}.")}
    matrix = assay.slot(layer)
    return {layer: matrix} if all((matrix.slot("Dim") or matrix.slot("dim")).sizes() or [0]) else {}


def _joined(stored: RValue, assay: RValue, parts: dict[str, RValue]) -> Assay:
    if assay.slot("layers"):
        values, cells, genes = _stacked_layers(assay, parts)
        features = _columns(assay.slot("meta.data"))
        is_kept = np.isin(dimnames(assay.slot("features"))[0], genes)
        features = {name: column[is_kept] for name, column in features.items()}
    else:
        (matrix,) = parts.values()
        values, (genes, cells) = turned_matrix(matrix), dimnames(matrix)
        features = _columns(assay.slot("meta.features"))
    table = stored.slot("meta.data")
    listed = table.slot("row.names").texts() or stored.slot("active.ident", "names").texts()
    rows = pd.Index(listed).get_indexer(pd.Index(cells))
    if (rows < 0).any():
        raise ValueError("its meta.data lacks some of its cells")
    columns = _columns(table)
    # The identities are often the only place where the cell types were written.
    if listed == stored.slot("active.ident", "names").texts():
        columns.setdefault("ident", stored.slot("active.ident").column())
    return Assay(values, cells, genes, {name: c[rows] for name, c in columns.items()}, features)


def _stacked_layers(assay: RValue, parts: dict[str, RValue]) -> tuple[Any, list[str], list[str]]:
    """As in Seurat's JoinLayers, a gene that a layer lacks has no counts in its cells."""
    from scipy import sparse

    (cells, has_cell), (genes, has_gene) = (_members(assay.slot(s)) for s in ("cells", "features"))
    is_used = np.any([has_gene[name] for name in parts], axis=0)
    blocks = []
    for name, part in parts.items():
        block, places = (
            sparse.csr_matrix(turned_matrix(part)),
            np.flatnonzero(has_gene[name][is_used]),
        )
        if block.shape != (has_cell[name].sum(), len(places)):
            raise ValueError(f"its layer {name} does not fit its names")
        arrays = block.data, places.astype(np.int32)[block.indices], block.indptr
        blocks.append(sparse.csr_matrix(arrays, (block.shape[0], is_used.sum())))
    rows = np.concatenate([np.flatnonzero(has_cell[name]) for name in parts])
    values = blocks[0] if len(blocks) == 1 else sparse.vstack(blocks, "csr")[np.argsort(rows)]
    return values, cells[np.sort(rows)].tolist(), genes[is_used].tolist()


def _members(table: RValue) -> tuple[NDArray[np.object_], dict[str, NDArray[np.bool_]]]:
    """Seurat's LogMap: all names, and for each layer which of them it has."""
    names, layers = dimnames(table)
    marks = np.ma.filled(table.node.value, False).reshape(len(layers), len(names))
    return np.array(names, object), dict(zip(layers, marks, strict=True))
