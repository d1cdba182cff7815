"""Expression values with what their file says about the samples and the genes."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.spelling import best_id_column
from setwise.data.value_kind import holds_counts
from setwise.engine.memory import require_memory
from setwise.engine.sparse_structure import checked, is_sparse
from setwise.io.guards import blaming_file
from setwise.io.tables.cells import is_number
from setwise.io.tables.columns import is_label, is_row_numbers
from setwise.io.tables.numbers import typed_column
from setwise.messages import note


@dataclass(frozen=True, eq=False)
class AnnotatedExpression:
    """What `read_annotated_expression` gives.

    Attributes:
        matrix: Samples x genes. A SciPy CSR matrix of the stored type if a file is sparse;
            otherwise an array, of integers where all values are whole and at least 0.
        sample_ids: Distinct names of the rows.
        gene_ids: Names of the columns, as written. They may repeat.
        genes: The file's other columns about the genes, as text, indexed by `gene_ids`.
        samples: `sample_id`, then the file's columns about the samples.

    Example:
        >>> setwise.read_annotated_expression(demo / "airway-counts.tsv.gz").sample_ids[:2]
        ['SRR1039508', 'SRR1039509']
    """

    matrix: Any
    sample_ids: list[str]
    gene_ids: list[str]
    genes: pd.DataFrame
    samples: pd.DataFrame

    def to_frame(self) -> pd.DataFrame:
        """Give the values as a dense table, or raise MemoryError if it would not fit.

        Returns:
            Samples x genes.

        Example:
            >>> table = setwise.read_annotated_expression(demo / "airway-counts.tsv.gz").to_frame()
        """
        samples = pd.Index(self.sample_ids, dtype=object, name="sample_id")
        return pd.DataFrame(dense(self.matrix), samples, self.genes.index, copy=False)

    def to_anndata(self) -> Any:
        """Give the values with their annotations.

        Returns:
            An AnnData that shares the matrix.

        Example:
            >>> read = setwise.read_annotated_expression(demo / "airway-counts.tsv.gz")
            >>> read.to_anndata().n_obs
            8
        """
        from anndata import AnnData

        obs = self.samples.drop(columns="sample_id").set_axis(self.sample_ids)
        return AnnData(self.matrix, obs=obs, var=self.genes.set_axis(self.gene_ids))


def annotate(
    matrix: Any,
    sample_ids: list[str],
    gene_ids: list[str],
    gene_columns: Mapping[str, list[str]] | None = None,
    sample_columns: Mapping[str, Any] | None = None,
) -> AnnotatedExpression:
    """`sample_columns` are lists of text, whose type is inferred, or columns that have a type."""
    # pandas takes several times as long to convert the lists itself.
    index = pd.Index(np.fromiter(gene_ids, object, len(gene_ids)), dtype=object, name="gene_id")
    arrays = {
        name: np.fromiter(cells, object, len(cells)) for name, cells in (gene_columns or {}).items()
    }
    genes = pd.DataFrame(arrays, index, dtype=object, copy=False)
    samples = _sample_table(sample_ids, sample_columns or {})
    return AnnotatedExpression(matrix, sample_ids, gene_ids, genes, samples)


def with_samples(
    data: AnnotatedExpression, sample_ids: list[str], sample_columns: Mapping[str, Any]
) -> AnnotatedExpression:
    return replace(data, sample_ids=sample_ids, samples=_sample_table(sample_ids, sample_columns))


def _sample_table(sample_ids: list[str], columns: Mapping[str, Any]) -> pd.DataFrame:
    typed = {
        name: typed_column(cells) if isinstance(cells, list) else cells
        for name, cells in columns.items()
        if name and name != "sample_id"
    }
    return pd.DataFrame({"sample_id": sample_ids, **typed})


def split_gene_ids(
    gene_columns: Mapping[str, list[str]], known: Set[str]
) -> tuple[list[str], dict[str, list[str]]]:
    """Give the column that holds most of `known`, or else the first; then the other columns."""
    first = next(iter(gene_columns))
    candidates = {
        name: cells
        for name, cells in gene_columns.items()
        # Numbers are mostly statistics, which would match Entrez ids by chance.
        if name == first or is_label(name) or not all(map(is_number, filter(None, cells[:20])))
        if not is_row_numbers(cells)
    }
    best = best_id_column(candidates, known)[0] if candidates else first
    if best != first:
        note(f"the gene ids are those of column {best!r}")
    return gene_columns[best], {name: cells for name, cells in gene_columns.items() if name != best}


def dense(values: Any) -> NDArray[Any]:
    if isinstance(values, np.ndarray):
        return values
    n_samples, n_genes = values.shape
    require_memory(8 * n_samples * n_genes, f"a dense table of {n_samples:,} x {n_genes:,} values")
    return values.astype(widest_type(values.data), copy=False).toarray()


def widest_type(values: NDArray[Any]) -> type:
    return np.int64 if holds_counts(values) else np.float64


def with_checked_values(name: str, data: AnnotatedExpression) -> AnnotatedExpression:
    """Hold a stored matrix to the rules for text, and give a sparse one as CSR."""
    values, shape = data.matrix, (len(data.sample_ids), len(data.gene_ids))
    if values.shape != shape or 0 in shape:
        raise ValueError(
            f"{name} names {shape[0]:,} samples and {shape[1]:,} genes, and has "
            f"{values.shape[0]:,} x {values.shape[1]:,} values"
        )
    if values.dtype.kind not in "iuf":
        raise ValueError(f"{name} holds values of type {values.dtype}, not real numbers")
    if is_sparse(values):
        with blaming_file(name, "a sparse matrix"):
            checked(values)
        values = values.tocsr()
        values.sum_duplicates()
    if np.isinf(values.data if is_sparse(values) else values).any():
        row, column = (places[0] for places in (abs(values) == np.inf).nonzero())
        raise ValueError(
            f"{name}, gene {data.gene_ids[column]!r}, sample {data.sample_ids[row]!r}: the value "
            "is infinite; before taking logarithms, add a small count to zeros"
        )
    return replace(data, matrix=values)
