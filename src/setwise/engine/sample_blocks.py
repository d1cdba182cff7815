"""Going through a matrix in blocks of samples, in the form that a kernel wants."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from setwise.engine.blocks import CACHED_VALUES, cached_slices, slices
from setwise.engine.lazy import Lazy, SampleBlocks, even_share, whole_tiles
from setwise.engine.workers import MEMORY_GB, Workers
from setwise.kernels.jit import read_only
from setwise.kernels.lanes import RANK_LANES
from setwise.kernels.nonzero import select_dense, select_sparse


class Nonzeros(NamedTuple):
    """For each sample a run of its nonzero or missing values, and of their genes in order."""

    values: NDArray[np.float64]
    genes: NDArray[np.int32]
    offsets: NDArray[np.int64]


class Entries(NamedTuple):
    """Runs as a CSR matrix stores them, perhaps with zeros. An unused column's gene is -1."""

    values: NDArray[Any]
    columns: NDArray[Any]
    offsets: NDArray[np.int64]
    gene_of: NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Block:
    """Some samples.

    Attributes:
        stored: An array, or a CSR matrix with sorted and distinct columns.
        columns: The stored column of each gene in use, in increasing order.
        precomputed: What an earlier pass over all samples found for these ones.
        samples: Their rows in the whole matrix.
    """

    stored: Any
    columns: NDArray[np.intp]
    precomputed: Any = None
    samples: Any = None

    def dense(self, size: int = RANK_LANES) -> Iterator[tuple[slice, NDArray[np.float64]]]:
        """Give samples x genes doubles, for `size` samples at a time or as many as fit a cache."""
        size = max(size, CACHED_VALUES // len(self.columns) // RANK_LANES * RANK_LANES)
        for samples in slices(self.stored.shape[0], size):
            yield samples, dense_columns(self.stored[samples], self.columns)

    def nonzeros(self) -> Iterator[tuple[slice, Nonzeros]]:
        """Give a few tiles of samples at a time."""
        if isinstance(self.stored, np.ndarray):
            for samples, values in self.dense():
                found = _empty_nonzeros(len(values), values.size)
                select_dense(values, *found)
                yield samples, _trimmed(found)
            return
        stored, starts, gene_of = self.stored, self.stored.indptr.astype(np.int64), self._gene_of()
        n_tiles = CACHED_VALUES * stored.shape[0] // (stored.nnz + 1) // RANK_LANES
        for samples in slices(stored.shape[0], min(max(n_tiles, 1), 16) * RANK_LANES):
            own = starts[samples.start : samples.stop + 1]
            span = slice(own[0], own[-1])
            if len(self.columns) == stored.shape[1] and (stored.data[span] != 0).all():
                genes = stored.indices[span].astype(np.int32)
                yield samples, Nonzeros(stored.data[span].astype(np.float64), genes, own - own[0])
                continue
            found = _empty_nonzeros(len(own) - 1, own[-1] - own[0])
            select_sparse(stored.data, stored.indices, own, gene_of, *found)
            yield samples, _trimmed(found)

    def entries(self) -> Iterator[tuple[slice, Entries]]:
        """The same without a copy of sparse values, for a kernel that reads each only once."""
        if isinstance(stored := self.stored, np.ndarray):
            gene_of = np.arange(len(self.columns), dtype=np.int32)
            for samples, (values, genes, offsets) in self.nonzeros():
                yield samples, Entries(read_only(values), read_only(genes), offsets, gene_of)
            return
        runs = read_only(stored.data), read_only(stored.indices), stored.indptr.astype(np.int64)
        yield slice(0, stored.shape[0]), Entries(*runs, self._gene_of())

    def _gene_of(self) -> NDArray[np.int32]:
        gene_of = np.full(self.stored.shape[1], -1, np.int32)
        gene_of[self.columns] = np.arange(len(self.columns))
        return gene_of


def dense_columns(values: Any, columns: NDArray[np.intp]) -> NDArray[np.float64]:
    if len(columns) < values.shape[1]:
        if columns[-1] - columns[0] + 1 == len(columns):
            values = values[:, columns[0] : columns[-1] + 1]
        elif isinstance(values, np.ndarray) and values.flags.c_contiguous:
            values = values.take(columns, axis=1)
        else:
            values = values[:, columns]
    return read_only(values if isinstance(values, np.ndarray) else values.toarray(), np.float64)


def _empty_nonzeros(n_samples: int, n_values: int) -> Nonzeros:
    return Nonzeros(
        np.empty(n_values + 1), np.empty(n_values + 1, np.int32), np.zeros(n_samples + 1, np.int64)
    )


def _trimmed(found: Nonzeros) -> Nonzeros:
    return Nonzeros(found.values[: found.offsets[-1]], found.genes[: found.offsets[-1]], found[2])


MOST_SAMPLES_IN_BLOCK = 4096


def workers_for(matrix: Any, n_threads: int | None, memory_gb: float = MEMORY_GB) -> Workers:
    return Lazy.of(matrix).workers(n_threads, memory_gb)


def sample_blocks(matrix: Any, workers: Workers, width: int) -> SampleBlocks | None:
    """Cut blocks that leave room for `width` results a sample. A dense array is cut later."""
    if isinstance(matrix, np.ndarray):
        return None
    return Lazy.of(matrix).blocks(workers, workers.most_values / (width + 1))


def map_samples[Result](
    work: Callable[[Block], Result],
    matrix: Any,
    columns: NDArray[np.intp],
    workers: Workers,
    blocks: SampleBlocks | None,
    task: str,
    width: int,
    favoured_samples: int = RANK_LANES,
    precompute: Callable[[Sequence[slice]], Sequence[Any]] | None = None,
) -> Iterator[tuple[slice, Result]]:
    """Give each block's samples with `work(block)`, which has `width` numbers for a sample.

    `precompute` takes the samples of all blocks, and gives each block's `precomputed`.
    """
    if blocks:
        rows, handles = blocks.rows, blocks.handles
    else:
        rows = _array_rows(len(matrix), len(columns), favoured_samples, workers)
        handles = [matrix[samples] for samples in rows]
    precomputed = precompute(rows) if precompute else [None] * len(rows)
    jobs = list(zip(handles, precomputed, rows, strict=True))
    on_block = partial(_on_block, work, columns)
    return zip(rows, workers.results(on_block, jobs, task, 8 * width * rows[0].stop), strict=True)


def _on_block[Result](
    work: Callable[[Block], Result], columns: NDArray[np.intp], stored: Any, *more: Any
) -> Result:
    return work(Block(stored, columns, *more))


def _array_rows(n_samples: int, n_genes: int, favoured: int, workers: Workers) -> list[slice]:
    size = whole_tiles(max(favoured, cached_slices(n_samples, n_genes)[0].stop))
    return slices(n_samples, min(size, even_share(n_samples, workers), MOST_SAMPLES_IN_BLOCK))
