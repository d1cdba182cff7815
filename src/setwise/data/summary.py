"""What one pass over the values tells of each gene."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.engine.by_gene import ByGene
from setwise.engine.lazy import SampleBlocks
from setwise.engine.sample_blocks import Block, map_samples
from setwise.engine.workers import Workers
from setwise.kernels.lanes import empty_tile
from setwise.kernels.summary import (
    HIGH,
    LOW,
    N_STATISTICS,
    merge_tallies,
    summarise_columns,
    summarise_runs,
    tally_values,
)
from setwise.messages import format_list

# Squares of larger values overflow.
_LARGEST_VALUE = 1e150
# A tally is as large as eight samples, so it should serve many more.
_SAMPLES_IN_TALLY = 256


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


def summarise(dataset: Dataset, n_threads: int) -> GeneSummary:
    """Summarise every gene, and refuse infinite values."""

    def of_block(genes: slice, block: NDArray[np.float64]) -> NDArray[np.float64]:
        statistics = np.empty((N_STATISTICS, block.shape[1]))
        summarise_columns(block, statistics)
        return statistics

    return _completed(np.hstack(dataset.map_genes(of_block, n_threads)), dataset)


def summarise_by_gene(dataset: Dataset, by_gene: ByGene) -> GeneSummary:
    """The same from nonzero values."""
    bands = by_gene.map(partial(band_statistics, dataset.n_samples), "Summarising genes")
    return summary_of_bands(list(bands), dataset)


def summarise_by_tally(
    dataset: Dataset, workers: Workers, blocks: SampleBlocks | None
) -> GeneSummary:
    """The same in one pass over blocks of samples, which needs no regrouping and no scratch file.

    Neither the blocks nor the order of the samples changes a mean's last bit. A standard deviation
    that is tiny beside its mean is only rough.
    """
    tally, n_observed = (
        _empty_tally(dataset.n_genes),
        np.full(dataset.n_genes, float(dataset.n_samples)),
    )
    job = dataset.matrix, dataset.columns, workers, blocks, "Summarising genes"
    width = tally.size // (blocks.rows[0].stop if blocks else _SAMPLES_IN_TALLY)
    for _, (part, n_missing) in map_samples(_tallied, *job, width, _SAMPLES_IN_TALLY):
        merge_tallies(part, tally)
        n_observed -= n_missing
    n_nonzero, n_fractional, low, high, total, total_error, squares, squares_error = tally.T.copy()
    low, high = np.where(n_nonzero < n_observed, [low.clip(max=0), high.clip(min=0)], [low, high])
    refuse_infinite(dataset.gene_ids[is_infinite(high, low)])
    with np.errstate(all="ignore"):
        mean = (total + total_error) / n_observed
        squares = squares + squares_error - n_observed * np.square(mean)
        # The two ends alone give this much, whatever the subtraction has lost.
        sd = np.sqrt(np.maximum(squares, np.square(high - low) / 2) / (n_observed - 1))
    return GeneSummary(n_observed, n_nonzero, n_fractional, low, high, mean, sd)


def _empty_tally(n_genes: int) -> NDArray[np.float64]:
    tally = empty_tile(n_genes)
    tally[:] = 0
    tally[:, LOW], tally[:, HIGH] = np.inf, -np.inf
    return tally


def _tallied(block: Block) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    tally, n_missing = _empty_tally(len(block.columns)), np.zeros(len(block.columns), np.int64)
    for _, (values, columns, offsets, gene_of) in block.entries():
        tally_values(values[: offsets[-1]], columns, gene_of, tally, n_missing)
    return tally, n_missing


def band_statistics(n_samples: int, values: Any, offsets: Any) -> NDArray[np.float64]:
    """Its first row is the number of each gene's observed values."""
    statistics = np.empty((N_STATISTICS, len(offsets) - 1))
    summarise_runs(values, offsets, n_samples, statistics)
    return statistics


def summary_of_bands(bands: Sequence[NDArray[np.float64]], dataset: Dataset) -> GeneSummary:
    return _completed(np.hstack(bands)[:, dataset.columns], dataset)


def _completed(statistics: NDArray[np.float64], dataset: Dataset) -> GeneSummary:
    summary = GeneSummary(*statistics)
    refuse_infinite(dataset.gene_ids[is_infinite(summary.high, summary.low)])
    with np.errstate(all="ignore"):
        squares = summary.sd + (summary.n_observed - summary.n_nonzero) * np.square(summary.mean)
        return summary._replace(sd=np.sqrt(squares / (summary.n_observed - 1)))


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
