"""Expression values with their samples and genes, whatever their storage."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

from setwise.data.value_kind import ValueKind
from setwise.engine.blocks import cached_slices, map_blocks
from setwise.engine.lazy import Lazy, SampleBlocks
from setwise.engine.memory import require_memory
from setwise.engine.sample_blocks import dense_columns, workers_for

# Fewer genes than this side by side would waste most of each cache line and vector.
_GENES_TOGETHER = 16


@dataclass(frozen=True, eq=False)
class Dataset:
    """Samples x genes, from reading to analysis. Each step gives a new one.

    Attributes:
        matrix: The user's array, a CSR matrix or a `Lazy` one. It is never changed.
        gene_ids: An id or None for each gene in use.
        samples: A row per sample, starting with `sample_id`.
        columns: The matrix's column of each gene in use, in increasing order.
        is_integer: Whether the values are stored as integers.
        settings: How the values were derived, where they were.
        left_out: The genes dropped on the way, by reason.
        left_out_samples: `sample_id` and `reason` for the samples dropped on the way.
        is_cells: Whether the rows are cells, if that is settled; see `holds_cells`.
        values: What the values are taken as, in the words of `setwise.score`, if that is settled.
        features: A row for each gene as it came: `feature_id`, its annotations and, once ids are
            mapped, the `matched_id` that it got.
        groups: Those of a cube. Until one is chosen, the matrix has a row per group and sample.
        n_cells: Groups x samples, for a cube of cells.
        embeddings: Arrays with a row per sample, such as a UMAP, by their keys in `obsm`.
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
    values: str | None = None
    features: pd.DataFrame = field(default_factory=pd.DataFrame)
    groups: tuple[str, ...] = ()
    n_cells: NDArray[np.int64] | None = None
    embeddings: dict[str, NDArray[Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, matrix: Any, gene_ids: Any, samples: pd.DataFrame, **others: Any) -> Dataset:
        """With every gene in use."""
        ids = np.asarray(gene_ids, dtype=object)
        return cls(matrix, ids, samples, np.arange(len(ids)), matrix.dtype.kind in "iu", **others)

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

    def with_genes(self, matrix: Any, gene_ids: Any) -> Dataset:
        """The same samples with other columns, all in use."""
        ids = np.asarray(gene_ids, dtype=object)
        return replace(self, matrix=matrix, gene_ids=ids, columns=np.arange(len(ids)))

    def with_settings(self, **settings: Any) -> Dataset:
        return replace(self, settings={**self.settings, **settings})

    def select(self, genes: Any) -> Dataset:
        """Use only some genes, given as a mask or in increasing order. No value is copied."""
        return replace(self, gene_ids=self.gene_ids[genes], columns=self.columns[genes])

    def without(self, genes: NDArray[np.bool_], reason: str) -> Dataset:
        """Drop the genes of a mask, and record why."""
        left_out = {**self.left_out, reason: self.gene_ids[genes]}
        return replace(self.select(~genes), left_out=left_out) if genes.any() else self

    def without_samples(self, samples: Any, reason: str | None = None) -> Dataset:
        """Drop the samples of a mask, and record the reason if there is one."""
        is_kept = ~np.asarray(samples)
        if is_kept.all():
            return self
        rows, left_out = np.tile(is_kept, len(self.groups) or 1), self.left_out_samples
        if reason is not None:
            dropped = self.samples.loc[~is_kept, ["sample_id"]].assign(reason=reason)
            left_out = pd.concat([left_out, dropped], ignore_index=True)
        return replace(
            self,
            matrix=self.matrix.load(rows) if isinstance(self.matrix, Lazy) else self.matrix[rows],
            samples=self.samples[is_kept].reset_index(drop=True),
            left_out_samples=left_out,
            n_cells=None if self.n_cells is None else self.n_cells[:, is_kept],
            embeddings={key: spots[is_kept] for key, spots in self.embeddings.items()},
        )

    def in_memory(self, blocks: SampleBlocks | None = None) -> Dataset:
        """Load the genes in use, as a sparse matrix, unless the values are in memory already."""
        if not isinstance(self.matrix, Lazy):
            return self
        blocks = blocks or self.matrix.blocks(workers_for(self.matrix, None))
        return self.with_genes(blocks.load(self.columns), self.gene_ids)

    def as_array(self) -> Dataset:
        """Hold just the genes in use, in an array."""
        loaded = self.in_memory()
        matrix = loaded.matrix
        if not isinstance(matrix, np.ndarray):
            n_rows, n_genes = matrix.shape
            require_memory(
                8 * n_rows * n_genes, f"a dense table of {n_rows:,} x {n_genes:,} values"
            )
            matrix = matrix.toarray()
        if loaded.n_genes < matrix.shape[1]:
            matrix = matrix.take(loaded.columns, axis=1)
        return self if matrix is self.matrix else self.with_genes(matrix, self.gene_ids)

    def to_frame(self) -> pd.DataFrame:
        if len(self.groups) > 1:
            raise ValueError("this takes one table of samples, not a cube of several groups")
        samples, genes = pd.Index(self.samples["sample_id"]), pd.Index(self.gene_ids, dtype=object)
        return pd.DataFrame(self.as_array().matrix, samples, genes, copy=False)

    def sample_block(self, samples: slice) -> NDArray[np.float64]:
        """Some samples x all genes."""
        return dense_columns(self.matrix[samples], self.columns)

    def map_genes[Result](
        self, work: Callable[[slice, NDArray[np.float64]], Result], n_threads: int, task: str = ""
    ) -> list[Result]:
        """Give `work(genes, all samples x those genes)` for one block of genes after another."""
        matrix, columns = self.matrix, self.columns
        if not isinstance(matrix, np.ndarray):
            matrix, columns = matrix[:, columns].tocsc(), np.arange(self.n_genes)
        blocks = cached_slices(self.n_genes, self.n_samples, _GENES_TOGETHER)
        return map_blocks(
            lambda genes: work(genes, dense_columns(matrix, columns[genes])),
            blocks,
            n_threads,
            task,
        )

    def by_gene(self, dtype: DTypeLike, n_threads: int) -> NDArray[Any]:
        """Give a dense genes x samples copy."""
        values = np.empty((self.n_genes, self.n_samples), dtype)
        self.map_genes(lambda genes, block: np.copyto(values[genes], block.T), n_threads)
        return values
