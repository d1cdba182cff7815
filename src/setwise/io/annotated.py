"""Expression values with what their file says about the samples and the genes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from setwise.data.memory import require_memory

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

    @property
    def values(self) -> pd.DataFrame:
        return self.to_frame()

    def to_frame(self) -> pd.DataFrame:
        """Give a dense samples x genes table, or raise MemoryError if it would not fit."""
        values = self.matrix
        if not isinstance(values, np.ndarray):
            n_samples, n_genes = values.shape
            require_memory(
                8 * n_samples * n_genes, f"a dense table of {n_samples:,} x {n_genes:,} values"
            )
            values = values.astype(widest_type(values.data), copy=False).toarray()
        samples = pd.Index(self.sample_ids, dtype=object, name="sample_id")
        genes = pd.Index(self.gene_ids, dtype=object, name="gene_id")
        return pd.DataFrame(values, samples, genes, copy=False)

    def to_anndata(self) -> Any:
        """Give an AnnData that shares the matrix."""
        from anndata import AnnData

        obs = self.samples.drop(columns="sample_id").set_axis(self.sample_ids)
        return AnnData(self.matrix, obs=obs, var=self.genes.set_axis(self.gene_ids))


def holds_counts(values: NDArray[Any]) -> bool:
    """Whether all are whole numbers of at least 0."""
    flat = values.ravel(order="K")
    parts = (flat[i : i + _VALUES_AT_ONCE] for i in range(0, len(flat), _VALUES_AT_ONCE))
    return all(((part >= 0) & (part < 2.0**53) & (part == np.rint(part))).all() for part in parts)


def widest_type(values: NDArray[Any]) -> type:
    return np.int64 if holds_counts(values) else np.float64
