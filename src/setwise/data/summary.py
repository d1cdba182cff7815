"""What one pass over the values tells of each gene."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.engine.blocks import cached_slices, map_blocks
from setwise.engine.lazy import SampleBlocks
from setwise.engine.sample_blocks import Block, map_samples
from setwise.kernels.jit import read_only
from setwise.kernels.summary import (
    GENES_AT_ONCE,
    Tally,
    merge_tallies,
    new_tally,
    statistics_of,
    tally_columns,
    tally_values,
)
from setwise.messages import format_list

# Squares of larger values overflow.
_LARGEST_VALUE = 1e150


class GeneSummary(NamedTuple):
    """Each gene's statistics across the samples in which it is observed."""

    n_observed: NDArray[np.float64]
    n_nonzero: NDArray[np.float64]
    n_fractional: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    mean: NDArray[np.float64]
    sd: NDArray[np.float64]

    @property
    def varies(self) -> NDArray[np.bool_]:
        return (self.high > self.low) & (self.sd > 0)

    @property
    def is_count(self) -> NDArray[np.bool_]:
        return (self.low >= 0) & (self.n_fractional == 0)

    def select(self, genes: NDArray[Any]) -> GeneSummary:
        return GeneSummary(*(statistic[genes] for statistic in self))


def summarise(dataset: Dataset, n_threads: int, blocks: SampleBlocks | None = None) -> GeneSummary:
    """Summarise every gene, and refuse infinite values.

    With `blocks`, this is one pass over them, which needs no regrouping and no scratch file.
    """
    tally, n_missing = new_tally(dataset.n_genes)
    if not blocks:
        _tally_by_bands(dataset, tally, n_missing, n_threads)
        return summary_of(tally, n_missing, dataset)
    job = dataset.matrix, dataset.columns, blocks.workers, blocks, "Summarising genes"
    for _, (part, missing) in map_samples(_tallied, *job, tally.size // blocks.rows[0].stop):
        merge_tallies(part, tally)
        n_missing += missing
    return summary_of(tally, n_missing, dataset)


def _tally_by_bands(dataset: Dataset, tally: Tally, n_missing: Any, n_threads: int) -> None:
    def of_band(genes: slice, values: NDArray[np.float64], first: int = 0) -> None:
        tally_columns(values, first, tally[genes], n_missing[genes])

    matrix = dataset.matrix
    is_whole = isinstance(matrix, np.ndarray) and matrix.shape[1] == dataset.n_genes
    if is_whole and matrix.dtype == np.float64 and matrix.flags.c_contiguous:
        # Copying narrow bands out of a tall array would take longer than the tally.
        bands = cached_slices(dataset.n_genes, dataset.n_samples, GENES_AT_ONCE)
        map_blocks(lambda genes: of_band(genes, read_only(matrix), genes.start), bands, n_threads)
    else:
        dataset.map_genes(of_band, n_threads)


def _tallied(block: Block) -> tuple[Tally, NDArray[np.int64]]:
    tally = new_tally(len(block.columns))
    for _, (values, columns, offsets, gene_of) in block.entries():
        tally_values(values[: offsets[-1]], columns, gene_of, *tally)
    return tally


def summary_of(tally: Tally, n_missing: NDArray[np.int64], dataset: Dataset) -> GeneSummary:
    n_observed = (dataset.n_samples - n_missing).astype(np.float64)
    summary = GeneSummary(n_observed, *statistics_of(tally, n_observed))
    refuse_infinite(dataset.gene_ids[is_infinite(summary.high, summary.low)])
    return summary


def is_infinite(high: NDArray[np.float64], low: NDArray[np.float64]) -> NDArray[np.bool_]:
    return (high > _LARGEST_VALUE) | (low < -_LARGEST_VALUE)


def refuse_infinite(gene_ids: NDArray[np.object_]) -> None:
    if len(gene_ids):
        raise ValueError(
            f"the values are infinite (or beyond {_LARGEST_VALUE:g}) for the genes "
            f"{format_list(gene_ids)}; take logs of zeros with a pseudocount, "
            "and mark a missing value with NaN"
        )


def varying_genes(dataset: Dataset, summary: GeneSummary) -> tuple[Dataset, GeneSummary]:
    """Leave out the genes that cannot be standardised."""
    varies = summary.varies
    if not varies.any():
        raise ValueError("no gene varies across samples: every gene is constant")
    is_empty = summary.n_observed == 0
    dataset = dataset.without(is_empty, "no values").without(~varies[~is_empty], "constant")
    return dataset, summary.select(varies)
