"""Expression values with their ids, read in blocks whatever their storage."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

from setwise.data.value_kind import ValueKind
from setwise.engine.blocks import Result, cached_slices, map_blocks
from setwise.engine.lazy import Lazy, SampleBlocks
from setwise.engine.sample_blocks import dense_columns, workers_for

# Fewer genes than this side by side would waste most of each cache line and vector.
_GENES_TOGETHER = 16


@dataclass(frozen=True, eq=False)
class Dataset:
    """Samples x genes. `as_dataset` builds one from whatever a user passes.

    Attributes:
        matrix: The user's array, a CSR matrix or a `Lazy` one, which only scorers read. It is
            never changed.
        gene_ids: An id or None for each gene in use.
        samples: A row per sample, starting with `sample_id`.
        columns: The stored column of each gene in use, in increasing order.
        is_integer: Whether the user stored integers.
        settings: How the values were derived, where they were.
        left_out: The genes dropped on the way, by reason.
        left_out_samples: `sample_id` and `reason` for the samples dropped on the way.
        is_cells: Whether the rows are cells, if that is settled; see `holds_cells`.
    """

    matrix: Any
    gene_ids: NDArray[np.object_]
    samples: pd.DataFrame
    columns: NDArray[np.intp]
    is_integer: bool
    settings: dict[str, Any] = field(default_factory=dict)
    left_out: dict[str, NDArray[np.object_]] = field(default_factory=dict)
    left_out_samples: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["sample_id", "reason"])
    )
    is_cells: bool | None = None

    @cached_property
    def kind(self) -> ValueKind:
        """What the values seem to be, as they are now."""
        return ValueKind(self.matrix, self.samples["sample_id"].array)

    @property
    def holds_cells(self) -> bool:
        return self.kind.is_cells if self.is_cells is None else self.is_cells

    @property
    def n_samples(self) -> int:
        return len(self.samples)

    @property
    def n_genes(self) -> int:
        return len(self.gene_ids)

    @property
    def float_type(self) -> type[np.floating[Any]]:
        """The narrowest floats that hold the values exactly."""
        return np.float32 if np.can_cast(self.matrix.dtype, np.float32) else np.float64

    def select(self, genes: Any) -> "Dataset":
        """Use only some genes, given as a mask or in increasing order. No value is copied."""
        return replace(self, gene_ids=self.gene_ids[genes], columns=self.columns[genes])

    def without(self, genes: NDArray[np.bool_], reason: str) -> "Dataset":
        """Drop the genes of a mask, and record why."""
        left_out = {**self.left_out, reason: self.gene_ids[genes]}
        return replace(self.select(~genes), left_out=left_out) if genes.any() else self

    def sample_block(self, samples: slice) -> NDArray[np.float64]:
        """Some samples x all genes."""
        return dense_columns(self.matrix[samples], self.columns)

    def map_genes(
        self, work: Callable[[slice, NDArray[np.float64]], Result], n_threads: int, task: str = ""
    ) -> list[Result]:
        """Give `work(genes, all samples x those genes)` for one block of genes after another."""
        stored, columns = self.matrix, self.columns
        if not isinstance(stored, np.ndarray):
            stored, columns = stored[:, columns].tocsc(), np.arange(self.n_genes)
        blocks = cached_slices(self.n_genes, self.n_samples, _GENES_TOGETHER)
        return map_blocks(
            lambda genes: work(genes, dense_columns(stored, columns[genes])),
            blocks,
            n_threads,
            task,
        )

    def by_gene(self, dtype: DTypeLike, n_threads: int) -> NDArray[Any]:
        """Give a dense genes x samples copy."""
        values = np.empty((self.n_genes, self.n_samples), dtype)
        self.map_genes(lambda genes, block: np.copyto(values[genes], block.T), n_threads)
        return values


def in_memory(dataset: Dataset, blocks: SampleBlocks | None = None) -> Dataset:
    """Load the genes in use, as a sparse matrix, unless the values are in memory already."""
    if not isinstance(dataset.matrix, Lazy):
        return dataset
    blocks = blocks or dataset.matrix.blocks(workers_for(dataset.matrix, None))
    stored = blocks.load(dataset.columns)
    return replace(dataset, matrix=stored, columns=np.arange(dataset.n_genes))
