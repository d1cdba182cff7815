"""Each gene's nonzero values across all samples, from a matrix that is read by sample."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from setwise.engine.lazy import SampleBlocks, even_slices
from setwise.kernels.nonzero import Offsets, regroup_by_column, transpose_runs

# Takes a run of values for each gene of a band, in the samples' order, and the runs' offsets.
GeneWork = Callable[[NDArray[Any], Offsets], Any]
_FAVOURED_BANDS = 256


class ByGene:
    """Each block of samples is regrouped by gene once, and kept by the workers.

    A band (a range of genes) is then one slice of every block, so no step needs the whole matrix.
    """

    def __init__(self, blocks: SampleBlocks) -> None:
        self._workers = workers = blocks.workers
        jobs = [(handle,) for handle in blocks.handles]
        self._kept, starts = workers.keep(_regrouped, jobs, "Regrouping by gene")
        # Blocks x genes, and one more: where each gene starts in each block.
        self.starts: NDArray[np.uint32] = np.array(starts)
        offsets = self.starts.sum(axis=0, dtype=np.int64)
        # Every band has a piece of every block, and small pieces are slow to fetch.
        size = int(offsets[-1]) // min(max(len(jobs), workers.n_threads), _FAVOURED_BANDS) + 1
        self._bands = even_slices(offsets, min(size, workers.most_values))

    def rewrite(self, work: GeneWork, task: str) -> tuple[list[list[Any]], list[Any]]:
        """Replace the values: `work` gives a band's new values, and statistics of its genes.

        Give for each block of samples the handles to its new values, which end to end are laid
        out as `starts` says; and each band's statistics. The old values are released.
        """
        kept, statistics = self._workers.keep(partial(_rewritten, work), self._jobs(), task)
        self._workers.release(self._kept)
        edges = [0, *(band.stop for band in self._bands)]
        lengths = np.diff(self.starts[:, edges].astype(np.int64))
        stops = lengths.cumsum(axis=0)
        return [
            list(
                map(self._workers.part, kept, (stop - length).tolist(), stop.tolist(), strict=True)
            )
            for length, stop in zip(lengths, stops, strict=True)
        ], statistics

    def _jobs(self) -> list[tuple[Any, ...]]:
        return [
            (
                self.starts[:, band.start : band.stop + 1],
                list(
                    map(
                        self._workers.part,
                        self._kept,
                        self.starts[:, band.start].tolist(),
                        self.starts[:, band.stop].tolist(),
                        strict=True,
                    )
                ),
            )
            for band in self._bands
        ]


def _regrouped(block: Any) -> tuple[NDArray[Any], NDArray[np.uint32]]:
    offsets = np.zeros(block.shape[1] + 1, np.int64)
    values = np.empty(block.nnz, np.result_type(block.dtype, np.float32))
    count = regroup_by_column(block.data, block.indices, offsets, values)
    return values[:count], offsets.astype(np.uint32)


def _transposed(values: NDArray[Any], lengths: NDArray[Any]) -> NDArray[Any]:
    transposed = np.empty_like(values)
    transpose_runs(values, np.ascontiguousarray(lengths, np.int64), transposed)
    return transposed


def _rewritten(work: GeneWork, starts: NDArray[Any], pieces: list[Any]) -> Any:
    offsets, lengths = starts.sum(axis=0, dtype=np.int64), np.diff(starts)
    values, statistics = work(_transposed(np.concatenate(pieces), lengths), offsets - offsets[0])
    return _transposed(values, lengths.T), statistics
