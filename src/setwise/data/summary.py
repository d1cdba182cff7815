"""What one pass over the values tells of each gene."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from setwise.data.dataset import Dataset
from setwise.engine.by_gene import ByGene
from setwise.kernels.summary import N_STATISTICS, summarise_columns, summarise_runs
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

    def select(self, genes: NDArray[Any]) -> "GeneSummary":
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
