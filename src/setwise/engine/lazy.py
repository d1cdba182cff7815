"""Matrices that are read a block of samples at a time: sparse, on disk, or in Dask."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.engine.blocks import slices
from setwise.engine.memory import require_memory
from setwise.engine.sparse_structure import checked, is_sparse
from setwise.engine.workers import MEMORY_GB, Workers
from setwise.kernels.lanes import RANK_LANES

# More blocks make the table of where each gene's values lie in them too large.
_FAVOURED_BLOCKS = 512
# Dask cannot tell how full a sparse matrix is without reading it.
_USUAL_DENSITY = 0.1
_PEEKED_VALUES = 1 << 20


def is_dask(matrix: Any) -> bool:
    return "dask.array" in sys.modules and isinstance(matrix, sys.modules["dask.array"].Array)


def is_out_of_memory(matrix: Any) -> bool:
    """Whether this is a Dask array, or a dense or sparse matrix in an HDF5 file or a zarr store."""
    home = type(matrix).__module__.partition(".")[0]
    return isinstance(matrix, Lazy) or (
        home in ("dask", "h5py", "zarr", "anndata")
        and hasattr(matrix, "dtype")
        and not isinstance(matrix, np.ndarray)
        and not hasattr(matrix, "tocsr")
    )


@dataclass(frozen=True, eq=False)
class Lazy:
    """A samples x genes `source`, and the `steps` that each of its blocks then goes through.

    A source in memory has been `checked`. The blocks of any other are checked as they are read.
    """

    source: Any
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    steps: tuple[Callable[[Any], Any], ...] = ()

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @classmethod
    def of(cls, matrix: Any) -> Lazy:
        if isinstance(matrix, Lazy):
            return matrix
        if np.isnan(matrix.shape).any():
            raise ValueError("the Dask array's shape is unknown; call .compute_chunk_sizes() first")
        return cls(matrix, tuple(matrix.shape), np.dtype(matrix.dtype))

    def then(self, step: Callable[[Any], Any]) -> Lazy:
        """Add a step from one CSR matrix to another, which treats each sample by itself."""
        from scipy import sparse

        sample = step(sparse.csr_array((1, self.shape[1]), dtype=_computable(self.dtype)))
        shape = self.shape[0], sample.shape[1]
        return replace(self, shape=shape, dtype=sample.dtype, steps=(*self.steps, step))

    def workers(self, n_threads: int | None, memory_gb: float) -> Workers:
        if not is_dask(self.source):
            return Workers(n_threads, memory_gb)
        from setwise.engine.dask_workers import DaskWorkers

        return DaskWorkers(n_threads, memory_gb)

    def load(self, is_kept: NDArray[np.bool_] | None = None) -> Any:
        """Give all of it, or the samples of a mask, as a CSR matrix."""
        return self.blocks(self.workers(None, MEMORY_GB)).load(np.arange(self.shape[1]), is_kept)

    def peek(self) -> Any:
        """Give a CSR corner of the source that is cheap to read, to judge the values by."""
        n_samples, n_genes = self.source.shape
        share = min(_PEEKED_VALUES / self._n_values, 1)
        source = self.source
        if is_dask(source):
            # Slicing a chunk already follows its indices.
            source = source.map_blocks(_sliceable, meta=source._meta)
        if self._is_by_gene:
            return _as_csr(checked(_computed(source[:, : int(share * n_genes) + 1])))
        return _as_csr(_computed(_rows_of(source, slice(0, int(share * n_samples) + 1))))

    def blocks(self, workers: Workers, most_samples: float = np.inf) -> SampleBlocks:
        """Cut the samples into blocks. A matrix that is stored by gene is regrouped first."""
        n_samples, source = self.shape[0], self.source
        wanted = max(workers.favoured_values, self._n_values / _FAVOURED_BLOCKS)
        size = min(wanted, workers.most_values) / self._n_values * n_samples
        size = max(int(min(size, most_samples, even_share(n_samples, workers))), 1)
        rows = slices(n_samples, size)
        if self._is_by_gene:
            handles = self._regrouped(rows, workers)
        elif is_dask(source):
            rows, handles = _dask_rows(source, size, workers)
        else:
            handles = [workers.later(_rows_of, source, block) for block in rows]
        prepare, n_genes = partial(_prepared, self.steps), source.shape[1]
        prepared = [
            workers.later(partial(prepare, (block.stop - block.start, n_genes)), raw)
            for block, raw in zip(rows, handles, strict=True)
        ]
        return SampleBlocks(rows, prepared, workers)

    @property
    def _is_by_gene(self) -> bool:
        if is_dask(self.source):
            return self.source.numblocks[0] == 1 and self.source.numblocks[1] > 1
        return getattr(self.source, "format", None) == "csc"

    @property
    def _n_values(self) -> float:
        source = self.source
        if hasattr(source, "group"):
            return source.group["data"].shape[0] + 1
        is_guessed = is_dask(source) and not isinstance(source._meta, np.ndarray)
        size = np.prod(source.shape, dtype=float) * (_USUAL_DENSITY if is_guessed else 1)
        return getattr(source, "nnz", size) + 1

    def _regrouped(self, rows: Sequence[slice], workers: Workers) -> list[Any]:
        source, n_genes = self.source, self.source.shape[1]
        if is_dask(source):
            firsts, bands = np.cumsum([0, *source.chunks[1][:-1]]), source.to_delayed()[0]
        else:
            columns = even_slices(source.group["indptr"][:], workers.most_values)
            firsts = np.array([band.start for band in columns])
            bands = [workers.later(source.__getitem__, (slice(None), band)) for band in columns]
        bounds = np.array([0, *(block.stop for block in rows)])
        jobs = list(zip(bands, firsts.tolist(), strict=True))
        kept, cuts = workers.keep(partial(_entries, bounds), jobs, "Regrouping by sample")
        return [
            workers.later(
                partial(_assembled, block, n_genes),
                [
                    workers.part(band, *at[number : number + 2])
                    for band, at in zip(kept, cuts, strict=True)
                ],
            )
            for number, block in enumerate(rows)
        ]


@dataclass(frozen=True, eq=False)
class SampleBlocks:
    """For each block of `rows`, a handle to its CSR matrix, with sorted and distinct columns."""

    rows: list[slice]
    handles: list[Any]
    workers: Workers

    def load(self, columns: NDArray[np.intp], is_kept: NDArray[np.bool_] | None = None) -> Any:
        """Give some columns of all samples, or of those of a mask, as a CSR matrix in memory."""
        from scipy import sparse

        masks = [None if is_kept is None else is_kept[rows] for rows in self.rows]
        jobs = list(zip(self.handles, masks, strict=True))
        parts = self.workers.results(partial(_part_of, columns), jobs, "Reading")
        return sparse.vstack(list(_while_they_fit(parts, len(jobs))), format="csr")


def whole_tiles(n_samples: int) -> int:
    """Round up to a multiple of the samples that a kernel takes side by side."""
    return -(-n_samples // RANK_LANES) * RANK_LANES


def even_share(n_samples: int, workers: Workers) -> int:
    """The most samples in a block. Several blocks a thread even out the load, and save memory."""
    return whole_tiles(-(-n_samples // (4 * max(workers.n_threads, 2))))


def even_slices(offsets: NDArray[Any], most: int) -> list[slice]:
    """Group consecutive rows of a CSR layout: about `most` values together, or a single row."""
    cuts = np.flatnonzero(np.diff(offsets[:-1].astype(np.int64) // most)) + 1
    return [slice(*bounds) for bounds in pairwise([0, *cuts.tolist(), len(offsets) - 1])]


def _while_they_fit(parts: Iterator[Any], n_parts: int) -> Iterator[Any]:
    first = next(parts)
    require_memory(2 * n_parts * (first.data.nbytes + first.indices.nbytes), "loading the values")
    yield first
    yield from parts


def _part_of(columns: NDArray[np.intp], block: Any, is_kept: NDArray[np.bool_] | None) -> Any:
    block = block if is_kept is None else block[is_kept]
    return block if len(columns) == block.shape[1] else block[:, columns]


def _sliceable(chunk: Any) -> Any:
    return _as_csr(checked(chunk)) if is_sparse(chunk) else chunk


def _computed(part: Any) -> Any:
    return part.compute() if is_dask(part) else part


def _rows_of(source: Any, rows: slice) -> Any:
    if not hasattr(source, "indptr"):
        return checked(source[rows])
    from scipy import sparse

    # Views: scipy's slicing and its constructor would both copy.
    starts = source.indptr[rows.start : rows.stop + 1]
    block, span = sparse.csr_array((len(starts) - 1, source.shape[1])), slice(starts[0], starts[-1])
    block.data, block.indices, block.indptr = (
        source.data[span],
        source.indices[span],
        starts - starts[0],
    )
    return block


def _dask_rows(source: Any, size: int, workers: Workers) -> tuple[list[slice], list[Any]]:
    bounds, grid = np.cumsum([0, *source.chunks[0]]), source.to_delayed()
    groups = even_slices(bounds, size)
    rows = [slice(int(bounds[group.start]), int(bounds[group.stop])) for group in groups]
    return rows, [workers.later(_joined, grid[group].tolist()) for group in groups]


def _joined(grid: list[list[Any]]) -> Any:
    from scipy import sparse

    return sparse.block_array(
        [[_as_csr(checked(part)) for part in row] for row in grid], format="csr"
    )


def _computable(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.float32) if dtype == np.float16 else dtype.newbyteorder("=")


def _as_csr(block: Any) -> Any:
    from scipy import sparse

    if not sparse.issparse(block):
        return sparse.csr_array(np.asarray(block, _computable(block.dtype)))
    return block if block.format == "csr" else sparse.csr_array(block)


def _prepared(steps: Sequence[Callable[[Any], Any]], shape: tuple[int, int], raw: Any) -> Any:
    if raw.shape != shape:
        raise ValueError(f"the Dask array declares a block of shape {shape}, but it is {raw.shape}")
    block = _canonical(_as_csr(raw))
    for step in steps:
        block = _canonical(step(block))
    return block


def _canonical(block: Any) -> Any:
    if not block.has_canonical_format:
        block = block.copy()
        block.sum_duplicates()
    return block


def _entries(bounds: NDArray[np.int64], band: Any, first: int) -> tuple[NDArray[Any], list[int]]:
    """List a band of genes sample by sample, and tell where each block of samples starts."""
    block = _as_csr(checked(band))
    entries = np.empty(block.nnz, [("value", block.dtype), ("sample", "i4"), ("gene", "i4")])
    entries["value"], entries["gene"] = block.data, block.indices + first
    entries["sample"] = np.arange(block.shape[0], dtype=np.int32).repeat(np.diff(block.indptr))
    return entries, block.indptr[bounds].tolist()


def _assembled(rows: slice, n_genes: int, parts: list[NDArray[Any]]) -> Any:
    from scipy import sparse

    entries = np.concatenate(parts)
    places = entries["sample"] - rows.start, entries["gene"]
    return sparse.csr_array((entries["value"], places), (rows.stop - rows.start, n_genes))
