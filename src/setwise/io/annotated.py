"""Expression values with what their file says about the samples and the genes."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.spelling import n_known
from setwise.engine.memory import require_memory
from setwise.io.column_types import typed_column
from setwise.io.columns import is_label, is_row_numbers
from setwise.io.table_cells import is_number
from setwise.messages import note

_VALUES_AT_ONCE = 1 << 16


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
    """

    matrix: Any
    sample_ids: list[str]
    gene_ids: list[str]
    genes: pd.DataFrame
    samples: pd.DataFrame

    def to_frame(self) -> pd.DataFrame:
        """Give a dense samples x genes table, or raise MemoryError if it would not fit."""
        samples = pd.Index(self.sample_ids, dtype=object, name="sample_id")
        return pd.DataFrame(dense(self.matrix), samples, self.genes.index, copy=False)

    def to_anndata(self) -> Any:
        """Give an AnnData that shares the matrix."""
        from anndata import AnnData

        obs = self.samples.drop(columns="sample_id").set_axis(self.sample_ids)
        return AnnData(self.matrix, obs=obs, var=self.genes.set_axis(self.gene_ids))


@dataclass(frozen=True, eq=False)
class ExpressionFile:
    """Samples x genes `values`, as an array or a CSR matrix, and the file's other columns.

    Attributes:
        annotations: Those about the genes, as text.
        sample_fields: Those about the samples: lists of text, or columns that have a type.
    """

    values: Any
    sample_ids: list[str]
    gene_ids: list[str]
    annotations: dict[str, list[str]]
    sample_fields: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def choosing_ids(
        cls,
        values: Any,
        sample_ids: list[str],
        gene_columns: Mapping[str, list[str]],
        known: Set[str],
    ) -> "ExpressionFile":
        """The gene ids are the column that holds most of `known`, or else the first."""
        first = next(iter(gene_columns))
        matches = {
            name: n_known(cells, known)
            for name, cells in gene_columns.items()
            # Numbers are mostly statistics, which would match Entrez ids by chance.
            if name == first or is_label(name) or not all(map(is_number, filter(None, cells[:20])))
            if not is_row_numbers(cells)
        }
        best = max(matches, key=matches.__getitem__, default=first)
        if best != first:
            note(f"the gene ids are those of column {best!r}")
        others = {name: cells for name, cells in gene_columns.items() if name != best}
        return cls(values, sample_ids, gene_columns[best], others)

    def sample_table(self) -> pd.DataFrame:
        fields = {
            name: typed_column(cells) if isinstance(cells, list) else cells
            for name, cells in self.sample_fields.items()
            if name and name != "sample_id"
        }
        return pd.DataFrame({"sample_id": self.sample_ids, **fields})

    def annotated(self) -> AnnotatedExpression:
        index = pd.Index(self.gene_ids, dtype=object, name="gene_id")
        genes = pd.DataFrame(self.annotations, index)
        return AnnotatedExpression(
            self.values, self.sample_ids, self.gene_ids, genes, self.sample_table()
        )


def dense(values: Any) -> NDArray[Any]:
    if isinstance(values, np.ndarray):
        return values
    n_samples, n_genes = values.shape
    require_memory(8 * n_samples * n_genes, f"a dense table of {n_samples:,} x {n_genes:,} values")
    return values.astype(widest_type(values.data), copy=False).toarray()


def holds_counts(values: NDArray[Any]) -> bool:
    """Whether all are whole numbers of at least 0."""
    flat = values.ravel(order="K")
    parts = (flat[i : i + _VALUES_AT_ONCE] for i in range(0, len(flat), _VALUES_AT_ONCE))
    return all(((part >= 0) & (part < 2.0**53) & (part == np.rint(part))).all() for part in parts)


def widest_type(values: NDArray[Any]) -> type:
    return np.int64 if holds_counts(values) else np.float64
